//! rocprof-compute's `sysinfo.csv`: the host, the command and the GPU.

use serde_json::{Map, Value};

use crate::base::error::{Error, Fault, Result};
use crate::base::text;
use crate::base::workers::Workers;
use crate::storage::csv::{Header, Row, Table};
use crate::storage::text::TextFile;
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::recorded_agent::{MEASURED_PEAKS, RecordedAgent};

/// Each property as rocprofiler-sdk names it, if it has one, with its columns in newer and older
/// files.
const PROPERTIES: [(&str, &[&str]); 12] = [
    ("cu_count", &["cu_per_gpu", "numCU"]),
    ("simd_per_cu", &["simd_per_cu", "numSIMD"]),
    ("num_shader_banks", &["se_per_gpu", "numSE"]),
    ("wave_front_size", &["wave_size", "waveSize"]),
    ("workgroup_max_size", &["workgroup_max_size", "maxWorkgroupSize"]),
    ("max_waves_per_cu", &["max_waves_per_cu", "maxWavesPerCU"]),
    ("max_engine_clk_fcompute", &["max_sclk", "sclk"]),
    ("num_xcc", &["num_xcd"]),
    ("device_id", &["gpu_chip_id", "chip_id"]),
    ("max_memory_clock_mhz", &["max_mclk", "mclk"]),
    ("memory_channels", &["num_memory_channels", "num_hbm_channels"]),
    ("l2_channels", &["total_l2_chan"]),
];

pub fn is_header(header: &Header) -> bool {
    header.any_of(&["gpu_arch", "gpu_soc"]).is_some()
}

#[derive(Default)]
pub struct System {
    hostname: Option<String>,
    command: Option<String>,
    gpu: RecordedAgent,
    pub faults: Vec<Fault>,
}

impl System {
    /// Of several rows, the first that names an architecture.
    pub fn read(file: &TextFile, workers: &Workers) -> Result<Self> {
        let mut table = Table::open(file, is_header)?;
        let header = &table.header;
        let texts = [
            &["hostname", "host_name"][..],
            &["command"],
            &["gpu_arch", "gpu_soc"],
            &["gpu_model"],
        ]
        .map(|names| header.any_of(names));
        let numbers = PROPERTIES.map(|(property, names)| (property, header.any_of(names)));
        let read = |row: &Row| {
            let [hostname, command, name, model] = texts.map(|column| {
                Some(text::escape_invalid(&row.text(column?)).trim().to_string())
                    .filter(|text| !text.is_empty())
            });
            // What the tool could not find out is empty, 0 or a word.
            let known = |(property, column): (&str, _)| {
                let number = row.integer(column).ok()?.filter(|number| *number > 0)?;
                Some((property.to_string(), number.into()))
            };
            let gpu = RecordedAgent {
                properties: with_topology(numbers.into_iter().filter_map(known).collect()),
                name,
                product_name: model.as_deref().map(product),
                model_name: model,
                vendor_name: Some("AMD".into()),
                ..RecordedAgent::default()
            };
            let is_unknown = |column| {
                let words = ["none", "n/a", "na", "nan", "unknown"];
                words
                    .iter()
                    .any(|it| row.text(column).trim_ascii().eq_ignore_ascii_case(it.as_bytes()))
            };
            let columns =
                numbers.iter().filter_map(|(_, column)| column.filter(|it| !is_unknown(*it)));
            let faults = columns.filter_map(|column| row.integer(column).err());
            let faults = faults.map(|cause| unreadable_property(file, cause)).collect();
            Self { hostname, command, gpu, faults }
        };
        let visit = |first: &mut Option<Self>, row: &Row| {
            if first.as_ref().is_none_or(|first| !first.has_architecture()) {
                *first = Some(read(row));
            }
            Ok(())
        };
        let (pieces, faults) = table.rows(workers, || None, visit, |first| Ok(first.take()))?;
        let mut system = pieces.into_iter().flatten().next().unwrap_or_default();
        system.faults.extend(faults);
        Ok(system)
    }

    pub fn add_measured(&mut self, rates: Result<Option<Value>>) {
        match rates {
            Ok(rates) => {
                self.gpu.properties.extend(rates.map(|rates| (MEASURED_PEAKS.into(), rates)))
            }
            Err(cause) => self.faults.push(Fault {
                rule: "unreadable_property",
                subject: None,
                detail: format!("The measured peaks cannot be read: {cause}"),
                advice: "Kernels are judged against a share of the specification instead.",
            }),
        }
    }

    fn has_architecture(&self) -> bool {
        self.gpu.name.as_ref().is_some_and(|name| name.starts_with("gfx"))
    }

    pub fn gpu(&self, index: i64) -> RecordedAgent {
        let (kind, index) = (Some("GPU".into()), Some(index));
        RecordedAgent { kind, gpu: index, type_index: index, ..self.gpu.clone() }
    }

    pub fn process(&self, pid: Option<i64>, folder: Option<String>) -> ProcessInfo {
        let (hostname, command) = (self.hostname.clone(), self.command.clone());
        ProcessInfo { pid, hostname, command, clock_hint: folder, ..ProcessInfo::default() }
    }
}

fn unreadable_property(file: &TextFile, cause: Error) -> Fault {
    Fault {
        rule: "unreadable_property",
        subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
        detail: format!("In {}, {cause}.", text::quote_path(&file.path)),
        advice: "Peaks and metrics that need this figure are NULL. Write the number there.",
    }
}

/// `MI300X_A1` is a stepping of the MI300X.
fn product(model: &str) -> String {
    match model.split('_').next() {
        Some(product) if product.starts_with("MI") => format!("AMD Instinct {product}"),
        _ => model.into(),
    }
}

/// Adds what the driver would have given. An Instinct GPU has one array in each engine.
fn with_topology(mut properties: Map<String, Value>) -> Map<String, Value> {
    let get = |name: &str| properties.get(name)?.as_i64();
    let (simds, is_instinct) = (get("simd_per_cu"), get("wave_front_size") == Some(64));
    let derived = [
        (
            "simd_count",
            get("cu_count").zip(simds).and_then(|(units, each)| units.checked_mul(each)),
        ),
        ("max_waves_per_simd", get("max_waves_per_cu").zip(simds).map(|(all, each)| all / each)),
        ("array_count", get("num_shader_banks").filter(|_| is_instinct)),
        ("simd_arrays_per_engine", is_instinct.then_some(1)),
    ];
    let known = |(name, value): (&str, Option<i64>)| Some((name.to_string(), value?.into()));
    properties.extend(derived.into_iter().filter_map(known));
    properties
}
