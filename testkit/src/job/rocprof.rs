//! The CSV files of rocprof v1 and v2, and rocprof-compute's workloads. They hold only kernels.

use super::process::{COMMAND, Kernel, Process};
use super::{TextFile, distinct, lines, position, quoted_header};

const RESOURCES: &str = "Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,\
    Arch_VGPR,Accum_VGPR,SGPR";

fn resources(kernel: &Kernel) -> String {
    let Kernel { workgroup_size, lds, scratch, registers: [vector, accumulation, scalar], .. } =
        kernel;
    format!(
        "{},{workgroup_size},{lds},{scratch},{vector},{accumulation},{scalar}",
        kernel.work_items()
    )
}

/// A column for each counter that any kernel has.
struct Counters<'a>(Vec<&'a str>);

impl<'a> Counters<'a> {
    fn of(processes: impl IntoIterator<Item = &'a Process>) -> Self {
        let kernels = processes.into_iter().flat_map(Process::kernels);
        Self(distinct(kernels.flat_map(|(.., kernel)| kernel.sums().map(|(name, _)| name))))
    }

    fn header(&self) -> String {
        self.0.iter().map(|name| format!(",{name}")).collect()
    }

    fn cells(&self, kernel: &Kernel, decimals: usize) -> String {
        let cell = |name: &&str| match kernel.sums().find(|(own, _)| own == name) {
            Some((_, sum)) => format!(",{sum:.decimals$}"),
            None => ",".into(),
        };
        self.0.iter().map(cell).collect()
    }
}

pub fn v1(processes: &[Process]) -> Vec<TextFile> {
    let counters = Counters::of(processes);
    let header = format!(
        "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,arch_vgpr,\
         accum_vgpr,sgpr,wave_size,sig,obj{},DispatchNs,BeginNs,EndNs,CompleteNs,DurationNs",
        counters.header()
    );
    let mut rows = Vec::new();
    for process in processes {
        for (index, event, kernel) in process.kernels() {
            let (start, end) = (event.time.start, event.time.end);
            rows.push(format!(
                r#"{},"{} [clone .kd]",{},{},{index},{},{},{},64,"0x0","0x7f28c7c85580"{},{},{start},{end},{},{}"#,
                rows.len(),
                kernel.name,
                event.node(),
                event.queue(),
                process.pid,
                event.thread,
                resources(kernel),
                counters.cells(kernel, 10),
                process.call_of(event).map_or(start, |(call, _)| call.time.end),
                end + 10,
                end - start
            ));
        }
    }
    vec![("results.csv".into(), lines(quoted_header(&header), rows))]
}

pub fn v2(process: &Process) -> Vec<TextFile> {
    let (counters, pid) = (Counters::of([process]), process.pid);
    let header = format!(
        "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,{RESOURCES},Wave_Size,Kernel_Name,Start_Timestamp,\
         End_Timestamp,Correlation_ID{}",
        counters.header()
    );
    let rows = process.kernels().map(|(index, event, kernel)| {
        format!(
            r#"{index},{},{},{pid},{},{},64,"{} (.kd)",{},{},0{}"#,
            event.node(),
            event.queue(),
            event.thread,
            resources(kernel),
            kernel.name,
            event.time.start,
            event.time.end,
            counters.cells(kernel, 6)
        )
    });
    vec![(format!("results_{pid}.csv"), lines(header, rows))]
}

fn workload(process: &Process, dispatches: String) -> Vec<TextFile> {
    let folder = format!("rank{}/MI300X_A1", process.rank);
    let system = format!(
        "workload_name,command,version,hostname,cpu_model,compute_partition,gpu_series,gpu_model,\
         gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,wave_size,workgroup_max_size,max_waves_per_cu,\
         num_xcd\nserve,{COMMAND},3,{},AMD EPYC,SPX,MI300,MI300X_A1,gfx942,304,4,32,64,1024,32,8\n",
        process.hostname
    );
    vec![(format!("{folder}/pmc_perf.csv"), dispatches), (format!("{folder}/sysinfo.csv"), system)]
}

/// A name as pandas writes it.
fn escaped(name: &str) -> String {
    if name.contains([',', '"', '\n']) {
        format!("\"{}\"", name.replace('"', "\"\""))
    } else {
        name.into()
    }
}

pub fn compute_wide(process: &Process) -> Vec<TextFile> {
    let counters = Counters::of([process]);
    let symbols = distinct(process.kernels().map(|(.., kernel)| &kernel.name));
    let header = format!(
        "Dispatch_ID,GPU_ID,{RESOURCES},Wave_Size,Kernel_Name,Correlation_ID,Kernel_ID{},\
         Kernel_ID_1,Start_Timestamp,End_Timestamp",
        counters.header()
    );
    let rows = process.kernels().map(|(index, event, kernel)| {
        let symbol = position(&symbols, &kernel.name) + 1;
        format!(
            "{index},{},{},64,{},{},{symbol}{},{symbol},{}.0,{}.0",
            event.gpu,
            resources(kernel),
            escaped(&kernel.name),
            index + 1,
            counters.cells(kernel, 1),
            event.time.start,
            event.time.end
        )
    });
    workload(process, lines(header, rows))
}

/// A kernel with no counter has no row.
pub fn compute_long(process: &Process) -> Vec<TextFile> {
    let symbols = distinct(process.kernels().map(|(.., kernel)| &kernel.name));
    let header = format!(
        "GPU_ID,Dispatch_ID,{RESOURCES},Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,\
         Counter_Name,Counter_Value"
    );
    let rows = process.kernels().flat_map(|(index, event, kernel)| {
        let dispatch = format!(
            "{},{},{},{},{},{},{}",
            event.node(),
            index + 1,
            resources(kernel),
            escaped(&kernel.name),
            event.time.start,
            event.time.end,
            position(&symbols, &kernel.name) + 1
        );
        kernel.sums().map(move |(counter, sum)| format!("{dispatch},{counter},{sum:?}"))
    });
    workload(process, lines(header, rows))
}
