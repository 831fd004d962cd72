//! `counter_eval`.

use proptest::prelude::*;

use crate::support::*;

const VALUES: &str = r#"{"A": {"dimensions": "XCC=2 SHADER_ENGINE=3", "values": [1, 2, 3, 4, 5, 6]}, "N": null, "L": "[7, 8]", "S": 10,
    "T": {"dimensions": "SHADER_ENGINE=3 XCC=2", "values": [10, 40, 20, 50, 30, 60]}, "accumulate(S, HIGH_RES)": 99}"#;

fn call(expression: &str) -> String {
    format!("SELECT counter_eval({}, '{VALUES}', 'MI300X')", literal(expression))
}

/// A result as a list of numbers.
pub fn numbers(result: &Value) -> Value {
    result.as_str().map_or(json!([result]), |list| serde_json::from_str(list).unwrap())
}

#[test]
fn the_whole_language() {
    let host = Host::empty();
    for (expression, expected) in [
        ("-1.5e1 - -S * 2 // note\n / 4", json!([-10])),
        ("100 - A / 0", json!(vec![100; 6])),
        ("A + T", json!([11, 22, 33, 44, 55, 66])),
        ("reduce(A, avg, [XCC])", json!([2.5, 3.5, 4.5])),
        ("reduce(A, max, [DIMENSION_SHADER_ENGINE]) * L", json!([21, 48])),
        ("select(A, [SHADER_ENGINE=[2, 0], WGP=[0]])", json!([1, 3, 4, 6])),
        ("select(L, [INSTANCE=[1]])", json!([8])),
        ("accumulate(S,HIGH_RES) + accumulate(S, NONE)", json!([109])),
        ("CU_NUM + cu_count * num_xcc", json!([2736])),
        ("reduce(A + N, sum)", json!([null])),
    ] {
        assert_close(&numbers(&host.value(&call(expression))), &expected, expression);
    }
    assert_rows!(
        host,
        "SELECT counter_eval('1/4'), typeof(counter_eval('2')), counter_eval(NULL)",
        [[0.25, "real", null]]
    );
}

#[test]
fn mfma_util_takes_the_maximum_over_dies() {
    let values =
        json!({"SQ_VALU_MFMA_BUSY_CYCLES": [600_000, 8000], "GRBM_GUI_ACTIVE": vec![1000; 8]});
    assert_rows!(
        Host::empty(),
        format!("SELECT counter_eval('MfmaUtil', '{values}', 'MI300X')"),
        [[50.0]]
    );
}

#[test]
fn faults_get_clear_errors() {
    let host = Host::empty();
    load(&host, definitions(&[("PING", "1 + PONG"), ("PONG", "PING")])).unwrap();
    for (expression, part) in [
        ("TCC_MISS[0]", "select(TCC_MISS,[DIMENSION_INSTANCE=[0]])"),
        ("1 + * 2", "column 5"),
        ("1\n2", "line 2, column 1"),
        ("A + L", "6 values (XCC=2 SHADER_ENGINE=3) and 2 values"),
        ("select(A, [XCC=[2]])", "XCC from 0 to 1"),
        ("select(L, [XCC=[0]])", "plain list"),
        ("PING", "PING -> PONG -> PING"),
        ("GPU_UTIL", "in 'GPU_UTIL': expected a value for 'GRBM_GUI_ACTIVE'"),
        ("accumulate(S, LOW_RES)", "'accumulate(S,LOW_RES)'"),
        ("GPU_UTL", "did you mean GPU_UTIL"),
    ] {
        assert_error!(host, call(expression), part);
    }
    for (values, part) in [
        ("[1]", "JSON object"),
        (r#"{"A": 1, "A": 2}"#, "twice"),
        (r#"{"A": []}"#, "list of numbers"),
        (r#"{"A": {"dimensions": "XCC=3", "values": [1]}}"#, "expected 3 values"),
    ] {
        assert_error!(host, format!("SELECT counter_eval('A', '{values}')"), part);
    }
}

#[test]
fn rows_may_differ_in_their_names_and_device() {
    let rows = r#"VALUES ('{"A": 1}', 'MI300X'), ('{"B": 0, "A": 2}', 'MI300X'), ('{"B": 0, "A": 2}', 'MI210'), ('{"A": 1, "CU_NUM": 5}', NULL)"#;
    assert_rows!(
        Host::empty(),
        format!("SELECT counter_eval('A * CU_NUM', column1, column2) FROM ({rows})"),
        [[304.0], [608.0], [208.0], [5.0]]
    );
}

const AXES: [(&str, usize); 3] = [("XCC", 2), ("SHADER_ENGINE", 3), ("INSTANCE", 2)];

/// The naive evaluator's value: every element with its coordinate along each axis that is left.
type Cells = Vec<([Option<usize>; 3], f64)>;

fn input(scale: f64) -> Cells {
    (0..12)
        .map(|index| {
            (
                [Some(index / 6), Some(index / 2 % 3), Some(index % 2)],
                scale * (index * 7 % 5) as f64,
            )
        })
        .collect()
}

fn arithmetic(left: Cells, operator: char, right: Cells) -> Option<Cells> {
    let apply = |a: f64, b: f64| {
        [a + b, a - b, a * b, if b == 0.0 { 0.0 } else { a / b }]["+-*/".find(operator).unwrap()]
    };
    let partner = |cells: &Cells, at| {
        cells.iter().find(|cell| cells.len() == 1 || cell.0 == at).map(|cell| cell.1)
    };
    let longer = if left.len() == 1 { &right } else { &left };
    longer
        .iter()
        .map(|(at, _)| Some((*at, apply(partner(&left, *at)?, partner(&right, *at)?))))
        .collect()
}

fn collapse(cells: Cells, axes: &[usize], combine: fn(f64, f64) -> f64) -> Cells {
    let mut groups = std::collections::BTreeMap::new();
    for (mut at, value) in cells {
        axes.iter().for_each(|axis| at[*axis] = None);
        groups.entry(at).and_modify(|known| *known = combine(*known, value)).or_insert(value);
    }
    groups.into_iter().collect()
}

/// An expression, and its value by the naive evaluator, or None if it is an error.
fn expressions() -> impl Strategy<Value = (String, Option<Cells>)> {
    let number = (0..5i32)
        .prop_map(|number| (number.to_string(), Some(vec![([None; 3], f64::from(number))])));
    prop_oneof![number, Just(("P".into(), Some(input(1.0)))), Just(("Q".into(), Some(input(-0.5))))]
        .prop_recursive(4, 20, 2, |inner| {
            prop_oneof![
                (inner.clone(), proptest::sample::select(&['+', '-', '*', '/'][..]), inner.clone())
                    .prop_map(|(a, operator, b)| (
                        format!("({} {operator} {})", a.0, b.0),
                        a.1.zip(b.1).and_then(|(a, b)| arithmetic(a, operator, b))
                    )),
                inner.clone().prop_map(|(text, cells)| (
                    format!("reduce({text}, min)"),
                    cells.map(|cells| collapse(cells, &[0, 1, 2], f64::min))
                )),
                (inner.clone(), 0..3usize).prop_map(|((text, cells), axis)| (
                    format!("reduce({text}, sum, [{}])", AXES[axis].0),
                    cells.map(|cells| collapse(cells, &[axis], |a, b| a + b))
                )),
                (inner, 0..3usize, 0..3usize).prop_map(|((text, cells), axis, index)| {
                    let kept = cells.map(|cells| {
                        cells
                            .into_iter()
                            .filter(|(at, _)| at[axis].unwrap_or(0) == index)
                            .collect::<Cells>()
                    });
                    (
                        format!("select({text}, [{}=[{index}]])", AXES[axis].0),
                        kept.filter(|kept| !kept.is_empty())
                            .map(|kept| collapse(kept, &[axis], f64::max)),
                    )
                }),
            ]
        })
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn the_evaluator_equals_a_naive_one((expression, expected) in expressions()) {
        let list = |cells: Cells| cells.into_iter().map(|cell| cell.1).collect::<Value>();
        let dimensions = AXES.map(|(name, extent)| format!("{name}={extent}")).join(" ");
        let values = json!({
            "P": {"dimensions": dimensions, "values": list(input(1.0))},
            "Q": {"dimensions": dimensions, "values": list(input(-0.5))},
        });
        let found =
            Host::empty().try_rows(&format!("SELECT counter_eval('{expression}', '{values}')"));
        assert_close(
            &json!(found.ok().map(|rows| numbers(&rows[0][0]))),
            &json!(expected.map(list)),
            &expression,
        );
    }
}

#[test]
fn a_range_of_indices_is_refused_with_the_list_form() {
    for (range, list) in [("0:1", "XCC=[0,1]]"), ("0, 2 - 3", "XCC=[2,3]]"), ("4..5", "XCC=[4,5]]")]
    {
        let query = format!("SELECT counter_eval('select(X,[DIMENSION_XCC=[{range}]])')");
        assert_error!(Host::empty(), query, "takes no range", list);
    }
}
