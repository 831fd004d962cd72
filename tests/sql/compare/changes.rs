//! `rocprof_diff` as a gate, which neither misses a renamed kernel nor fires on noise.

use crate::support::*;

type Kernels<'a> = &'a [(&'a str, &'a [i64])];

/// The rows of the diff of two runs of these kernels, each with its durations.
fn diff(base: Kernels, other: Kernels, condition: &str) -> Result<Value, String> {
    let folder = folder();
    let [base, other] = [("base.db", base), ("other.db", other)].map(|(file, kernels)| {
        let calls =
            kernels.iter().flat_map(|(name, times)| times.iter().map(move |time| (name, time)));
        let trace = trace().each(calls.zip(1..), |trace, ((name, time), at): (_, i64)| {
            trace.kernel(name, at * 10_000..at * 10_000 + time)
        });
        literal(trace.write(folder.path().join(file)))
    });
    let rows = Host::empty().try_rows(&format!(
        "SELECT name, change_kind, CAST(round(delta_share_percent) AS INTEGER)
         FROM rocprof_diff({base}, {other}) WHERE {condition} ORDER BY name"
    ));
    rows.map(Value::from)
}

#[test]
fn a_gemm_that_changes_its_tile_is_slower_by_category() {
    let (old, new) = ("Cijk_Alik_Bljk_HHS_MT128x128x64", "Cijk_Alik_Bljk_HHS_MT64x64x64");
    // The spread of a category is no noise, so it must not hide the change.
    let base: Kernels = &[(old, &[100, 700]), ("softmax", &[200])];
    let other: Kernels = &[(new, &[130, 910]), ("softmax", &[200])];
    assert_eq!(
        diff(base, other, "1"),
        Ok(json!([[old, "gone", -80], [new, "new", 104], ["softmax", "same", 0]]))
    );
    assert_eq!(
        diff(base, other, "names = 'category'"),
        Ok(json!([["gemm", "slower", 24], ["normalization", "same", 0]]))
    );
    assert_eq!(diff(other, base, "names = 'none'"), Ok(json!([[null, "faster", -19]])));
}

#[test]
fn a_change_must_be_both_large_and_sure() {
    let base: Kernels = &[("drifts", &[1000, 1001, 1000, 1001]), ("noisy", &[100, 900])];
    let other: Kernels = &[("drifts", &[1024, 1025, 1024, 1025]), ("noisy", &[200, 1000])];
    assert_eq!(diff(base, other, "p_value < 0.01"), Ok(json!([["drifts", "same", 2]])));
    assert_eq!(
        diff(base, other, "threshold = 2"),
        Ok(json!([["drifts", "slower", 2], ["noisy", "same", 4]]))
    );
    assert!(diff(base, other, "threshold = -1").unwrap_err().contains("0 or more"));
}

#[test]
fn without_a_p_value_the_threshold_decides() {
    let base: Kernels = &[("at", &[100]), ("past", &[100]), ("zero", &[0])];
    let other: Kernels = &[("at", &[105]), ("past", &[94]), ("zero", &[2])];
    assert_eq!(
        diff(base, other, "1"),
        Ok(json!([["at", "same", 3], ["past", "faster", -3], ["zero", "slower", 1]]))
    );
}
