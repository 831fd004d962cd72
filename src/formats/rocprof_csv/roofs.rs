//! The rates that rocprof-compute measured with its microbenchmarks, from `roofline.csv`.

use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::csv::{Header, Row, Table};
use crate::storage::text::TextFile;

/// The peaks and their columns. Its L1 rate is of the bytes that were used, and so of another measure.
const COLUMNS: [(&str, &str); 11] = [
    ("memory", "HBMBw"),
    ("l2", "L2Bw"),
    ("lds", "LDSBw"),
    ("vector_f32", "FP32Flops"),
    ("vector_f64", "FP64Flops"),
    ("matrix_f8", "MFMAF8Flops"),
    ("matrix_f16", "MFMAF16Flops"),
    ("matrix_bf16", "MFMABF16Flops"),
    ("matrix_f32", "MFMAF32Flops"),
    ("matrix_f64", "MFMAF64Flops"),
    ("matrix_f6f4", "MFMAF6F4Flops"),
];

pub fn is_header(header: &Header) -> bool {
    header.has("HBMBw")
}

/// Those of the first GPU, in a nanosecond. One that failed has no number.
pub fn read(file: &TextFile, workers: &Workers) -> Result<Option<Value>> {
    let mut table = Table::open(file, is_header)?;
    let columns = COLUMNS.map(|(peak, name)| (peak, table.header.column(name)));
    let visit = |first: &mut Option<Map<_, _>>, row: &Row| {
        let rate =
            |(peak, column): (&str, _)| Some((peak.to_string(), row.real(column).ok()??.into()));
        first.get_or_insert_with(|| columns.into_iter().filter_map(rate).collect());
        Ok(())
    };
    let (pieces, _) = table.rows(workers, || None, visit, |first| Ok(first.take()))?;
    Ok(pieces.into_iter().flatten().next().map(Value::from))
}
