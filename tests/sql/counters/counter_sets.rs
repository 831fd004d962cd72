//! Checking and planning counter sets.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::support::*;

fn check(host: &Host, counters: &str, device: &str) -> Value {
    host.value(&format!("SELECT rocprof_pmc_check({}, '{device}')", literal(counters)))
}

/// The names of each pass.
pub fn plan(host: &Host, counters: &str, device: &str) -> Vec<Vec<String>> {
    let mut passes = BTreeMap::<_, Vec<String>>::new();
    for row in host.rows(&format!(
        "SELECT pass, counter FROM rocprof_pmc_plan({}, '{device}')",
        literal(counters)
    )) {
        passes.entry(row[0].as_i64()).or_default().push(row[1].as_str().unwrap().into());
    }
    passes.into_values().collect()
}

#[test]
fn fetch_and_write_size_need_two_passes() {
    let host = Host::empty();
    assert_eq!(check(&host, "FETCH_SIZE WRITE_SIZE", "gfx942"), 0);
    assert_rows!(
        host,
        "SELECT agent, pass, block, needed, available, \
            json_array_length(hardware_counters) FROM rocprof_pmc_usage('FETCH_SIZE \
            WRITE_SIZE', 'gfx942')",
        [[0, 1, "TCC", 5, 4, 5]]
    );
    assert_eq!(plan(&host, "FETCH_SIZE WRITE_SIZE", "gfx942"), [["FETCH_SIZE"], ["WRITE_SIZE"]]);
}

#[test]
fn sets_that_rocm_passes_but_cannot_program_do_not_fit() {
    let host = Host::empty();
    let five = "SQ_WAVES SQ_INSTS_VALU SQ_INSTS_SALU SQ_INSTS_LDS SQ_INSTS_SMEM";
    assert_eq!(check(&host, &format!("VmemLatency {five}"), "gfx942"), 1);
    assert_eq!(check(&host, &format!("VmemLatency {five} SQ_INSTS_FLAT"), "gfx942"), 0);
    let eight = format!("{five} SQ_INSTS_FLAT SQ_WAIT_ANY SQ_BUSY_CYCLES");
    assert_eq!(
        [
            check(&host, &eight, "gfx1201"),
            check(&host, &format!("{eight} SQ_WAVE_CYCLES"), "gfx1201")
        ],
        [1, 0]
    );
    load(
        &host,
        definitions(&[
            ("SUMMED", "accumulate(SQ_WAVES, LOW_RES)"),
            ("ODD", "accumulate(GRBM_COUNT, LOW_RES)"),
        ]),
    )
    .unwrap();
    assert_rows!(
        host,
        "SELECT block, needed, available FROM rocprof_pmc_usage('SUMMED', 'gfx1201')",
        [["SQ", 2, 8], ["SQ accumulators", 1, 0]]
    );
    assert_error!(host, "SELECT * FROM rocprof_pmc_plan('SUMMED', 'gfx1201')", "fits in no pass");
    assert_error!(host, "SELECT rocprof_pmc_check('ODD', 'gfx942')", "block SQ");
}

#[test]
fn every_form_of_input_gives_the_same_passes() {
    let host = Host::empty();
    let usage = |content: &[u8]| {
        let hex: String = content.iter().map(|byte| format!("{byte:02x}")).collect();
        host.try_rows(&format!(
            "SELECT pass, block, needed FROM rocprof_pmc_usage(x'{hex}', 'MI300X')"
        ))
    };
    let forms = [
        "pmc: SQ_WAVES TCC_HIT\npmc: GRBM_COUNT",
        "\u{feff}# déjà vu\r\n\r\nPMC :\t\"SQ_WAVES\",TCC_HIT[3];TCC_HIT[4] # pmc: \
            no\r\nkernel: a b\r\npmc:GRBM_COUNT:device=0\r\n",
        "jobs:\n  - pmc: [SQ_WAVES, TCC_HIT] # two\n  - kernel_trace: true\n  - pmc: GRBM_COUNT",
        "{\n\t\"jobs\": [{\"pmc_groups\": [[\"SQ_WAVES\", \"TCC_HIT\"], [\"GRBM_COUNT\"]]}]\n}",
        "[[\"SQ_WAVES\", \"TCC_HIT\"], [\"GRBM_COUNT\"]]",
    ];
    let utf16 = format!("\u{feff}{}", forms[0]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in forms.map(|form| form.as_bytes().to_vec()).into_iter().chain([utf16]) {
        assert_eq!(
            usage(&content),
            Ok(vec![json!([1, "SQ", 1]), json!([1, "TCC", 1]), json!([2, "GRBM", 1])])
        );
    }
    assert!(usage(b"pmc: SQ_WAVES\n  TCC_HIT").unwrap_err().contains("line 2"));
    assert_eq!(
        ["", "[]", "# none", "[\"SQ_WAVES\"]", "SQ_WAVES,SQ_WAVES simd_count"]
            .map(|set| check(&host, set, "MI300X")),
        [1; 5]
    );
}

#[test]
fn an_unknown_name_or_agent_is_an_error() {
    let host = Host::empty();
    assert_error!(
        host,
        "SELECT rocprof_pmc_check('sq_wave', 'MI300X')",
        "did you mean SQ_WAVES",
        "only the built-in counters",
        "rocprof_load_definitions"
    );
    assert_error!(host, "SELECT rocprof_pmc_check('SQ_WAVES:device=1', 'MI300X')", "no agent 1");
    assert_error!(trace().build(), "SELECT rocprof_pmc_check('SQ_WAVES', 2)", "no agent 2", "0, 1");
    assert_error!(host, "SELECT rocprof_pmc_check(NULL, 'MI300X')", "missing file");
}

#[test]
fn every_unknown_name_of_a_set_is_reported_at_once() {
    let host = Host::empty();
    for set in ["SQ_WAVE GRBM_COUNT TCC_HITT NOPE", "pmc: SQ_WAVE TCC_HITT[2]\npmc: SQ_WAVE NOPE"] {
        for call in ["rocprof_pmc_check", "* FROM rocprof_pmc_usage", "* FROM rocprof_pmc_plan"] {
            assert_error!(
                host,
                format!("SELECT {call}('{set}', 'MI300X')"),
                "no counters 'SQ_WAVE' (did you mean SQ_WAVES",
                "'TCC_HITT' (did you mean TCC_HIT",
                "), 'NOPE'"
            );
        }
    }
}

#[test]
fn an_accumulator_stays_behind_each_counter_that_it_follows() {
    let set = "pmc: VALUBusy SQ_INST_LEVEL_LDS GRBM_COUNT SQ_ACCUM_PREV_HIRES\npmc: \
        SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES SQ_INST_LEVEL_LDS";
    assert_eq!(
        plan(&Host::empty(), set, "MI300X"),
        [
            vec!["SQ_INST_LEVEL_LDS", "SQ_ACCUM_PREV_HIRES", "VALUBusy", "GRBM_COUNT"],
            vec!["SQ_LEVEL_WAVES", "SQ_ACCUM_PREV_HIRES"]
        ]
    );
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn every_planned_pass_fits_and_every_name_is_placed_once(
        device in proptest::sample::select(&["MI210", "MI300X", "MI355X", "gfx1100", "gfx1201"][..]),
        picks in proptest::collection::vec(any::<proptest::sample::Index>(), 0..70),
    ) {
        let host = Host::empty();
        let known = host.rows(&format!(
            "SELECT name FROM rocprof_counters('{device}') WHERE name NOT LIKE \
            'SQ_ACCUM_PREV%'"
        ));
        let mut names: Vec<_> =
            picks.iter().map(|pick| pick.get(&known)[0].as_str().unwrap()).collect();
        let passes = plan(&host, &names.join(" "), device);
        prop_assert!(passes.iter().all(|pass| check(&host, &pass.join(" "), device) == 1));
        let mut placed = passes.concat();
        placed.sort();
        names.sort();
        names.dedup();
        prop_assert_eq!(placed, names);
    }
}
