//! Presets in counter sets, and plans as rocprofv3's input files.

use crate::counters::counter_sets::plan;
use crate::support::*;

fn input(host: &Host, arguments: &str) -> Value {
    let text = host.value(&format!("SELECT rocprof_pmc_input({arguments})"));
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn every_preset_plans_in_the_fewest_passes_and_reads_back() {
    let host = Host::empty();
    let models = [
        ("MI100 MI210 MI250X", [1, 1, 2, 3]),
        ("MI300X MI300X-CPX MI300A MI308X MI325X MI350X MI355X", [1, 2, 2, 3]),
        ("gfx1030 W7900 8060S R9700", [1, 2, 2, 2]),
    ];
    for (model, limits) in
        models.iter().flat_map(|(names, limits)| names.split(' ').map(move |name| (name, limits)))
    {
        for (preset, most) in ["@compute", "@memory", "@overview", "@roofline"].iter().zip(limits) {
            let passes = plan(&host, preset, model);
            assert!((1..=*most).contains(&passes.len()), "{preset} on {model}: {passes:?}");
            let file = input(&host, &format!("'{preset}', '{model}'"));
            let jobs: Value = passes.iter().map(|names| json!({"pmc": names})).collect();
            assert_eq!(file, json!({"jobs": jobs}));
            assert_rows!(
                host,
                format!(
                    "SELECT rocprof_pmc_check('{file}', '{model}'), max(pass) \
                        FROM rocprof_pmc_usage('{file}', '{model}')"
                ),
                [[1, passes.len()]]
            );
        }
    }
}

#[test]
fn a_preset_stands_for_the_counters_of_the_gpu() {
    let host = Host::empty();
    let names = |set, model| plan(&host, set, model).concat();
    assert_eq!(
        ["@compute", "@memory", "@overview"].map(|preset| names(preset, "MI300X").len()),
        [8, 5, 20]
    );
    for (model, counter) in [
        ("MI210", "TCC_EA_RDREQ_sum"),
        ("MI300X", "TCC_BUBBLE_sum"),
        ("MI355X", "TCC_EA0_RDREQ_128B_sum"),
    ] {
        assert!(names("@memory", model).contains(&counter.into()), "{model}");
    }
    for set in
        ["@memory SQ_WAVES @memory", "pmc: @Memory\npmc: SQ_WAVES", r#"["@memory", "SQ_WAVES"]"#]
    {
        assert_eq!(names(set, "MI210").len(), 5, "{set}");
    }
    assert_rows!(
        host,
        "SELECT rocprof_pmc_check('@memory', 'MI210'), rocprof_pmc_check('@memory', 'MI300X')",
        [[1, 0]]
    );
    assert_error!(host, "SELECT rocprof_pmc_input('@rooflin', 'MI210')", "preset", "@roofline");
    assert_error!(host, "SELECT rocprof_pmc_input('', 'MI210')", "at least one counter");
    let many = "@roofline ".repeat(1000);
    assert_error!(host, format!("SELECT rocprof_pmc_check('{many}', 'MI210')"), "at most");
    let unknown = topology(&[130000]);
    let error = on_machine(&unknown).error("SELECT rocprof_pmc_input('@memory')");
    assert!(error.contains("none of the counters of '@memory'"), "{error}");
}

#[test]
fn an_input_file_names_gpus_only_where_they_may_differ() {
    let job = |names: &[&str]| json!({"jobs": [{"pmc": names}]});
    let alike = trace().build();
    assert_eq!(input(&alike, "'TCC_HIT[0] TCC_HIT[1]'"), job(&["TCC_HIT"]));
    assert_eq!(
        input(&alike, "'SQ_WAVES GRBM_COUNT:device=1'"),
        job(&["SQ_WAVES:device=0", "SQ_WAVES:device=1", "GRBM_COUNT:device=1"])
    );
    let mixed = trace().gpus(&[Gpu::Mi300x, Gpu::Rx9070xt]).build();
    assert_rows!(
        mixed,
        "SELECT agent, pass, block, needed <= available \
            FROM rocprof_pmc_usage(rocprof_pmc_input('@memory'))",
        [[0, 1, "TCC", 1], [0, 2, "TCC", 1], [1, 1, "GL2C", 1]]
    );
}

#[test]
fn the_roofline_preset_leaves_no_counter_missing() {
    let record = |names: &Vec<String>| {
        trace().kernel("k", 1000..2000).each(names, |trace, name| match name.strip_suffix("_sum") {
            Some(basic) => trace.derived(name, &format!("reduce({basic},sum)"), 8.0),
            None => trace.counter(name, &[8.0]),
        })
    };
    let passes = plan(&Host::empty(), "@roofline", "MI300X");
    let is_complete = |count| {
        let files = passes.iter().zip(1..=count);
        let (host, _folder) =
            job(files.map(|(names, pass)| (format!("pass_{pass}/run.db"), record(names))));
        host.value("SELECT missing_counters = '[]' FROM rocprof_roofline")
    };
    assert_eq!([is_complete(2), is_complete(3)], [0, 1]);
}
