use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::counters::eval::Evaluator;
use crate::counters::expression::Values;
use crate::counters::inputs::Inputs;
use crate::counters::{Catalog, input_file, registers, set};
use crate::sql::connection::{Connection, Function};
use crate::sqlite::table::Settings;
use crate::sqlite::{Body, Call, Effect, Value};

pub fn all() -> Vec<Function> {
    vec![
        Function {
            signature: "rocprof_pmc_check(counters [, device])",
            about: "1 if each pass of a counter set fits the counter registers of every GPU of \
                the device, else 0. `rocprof_pmc_usage` says why.",
            example: "SELECT rocprof_pmc_check('FETCH_SIZE WRITE_SIZE', 'MI300X')",
            arguments: 1..=2,
            effect: Effect::Reads,
            body: Body::Scalar(check),
        },
        Function {
            signature: "rocprof_pmc_input(counters [, device])",
            about: "The passes of `rocprof_pmc_plan` as the text of a JSON input file for \
                `rocprofv3 -i`.",
            example: "SELECT rocprof_pmc_input('@roofline', 'MI300X')",
            arguments: 1..=2,
            effect: Effect::Reads,
            body: Body::Scalar(input),
        },
        Function {
            signature: "counter_eval(expression [, values [, device]])",
            about: "Evaluates an expression on a JSON object of values. Returns a REAL, or a \
                JSON list for several values.",
            example: r#"SELECT counter_eval('GPU_UTIL', '{"GRBM_GUI_ACTIVE": [90, 80], "GRBM_COUNT": [100, 100]}', 'MI300X')"#,
            arguments: 1..=3,
            effect: Effect::Reads,
            body: Body::Scalar(evaluate),
        },
    ]
}

fn check(connection: &Connection, call: &Call) -> Result<Value<'static>> {
    let (passes, mut fits) = (set::from_argument(call.argument(0))?, true);
    for catalog in connection.catalogs_for(call.argument(1), &passes)? {
        for pass in registers::resolve(&catalog, &passes)?.iter() {
            fits &= registers::pass_usage(&catalog, pass)?
                .iter()
                .all(|block| block.needed <= block.available);
        }
    }
    Ok(fits.into())
}

fn input(connection: &Connection, call: &Call) -> Result<Value<'static>> {
    let passes = set::from_argument(call.argument(0))?;
    let catalogs = connection.catalogs_for(call.argument(1), &passes)?;
    Ok(input_file::write(&catalogs, &passes)?.to_string().into())
}

/// What is kept from row to row of a statement whose expression is a constant.
struct Prepared {
    evaluator: Evaluator,
    /// The last row's device, and the generation of the settings then.
    device: (Value<'static>, u64),
    catalogs: HashMap<(Value<'static>, u64), Arc<Catalog>>,
}

fn evaluate(connection: &Connection, call: &Call) -> Result<Value<'static>> {
    let Some(expression) = call.argument(0).text("expression")? else { return Ok(Value::Null) };
    let prepare = || {
        Ok(RefCell::new(Prepared {
            evaluator: Evaluator::new(expression)?,
            device: Default::default(),
            catalogs: HashMap::default(),
        }))
    };
    let prepared = call.prepared(prepare)?;
    let Prepared { evaluator, device, catalogs } = &mut *prepared.borrow_mut();
    if (call.argument(2), connection.generation()) != (&device.0, device.1) {
        *device = (call.argument(2).clone().into_owned(), connection.generation());
        evaluator.forget_device();
    }
    let mut catalog = || match catalogs.get(device) {
        Some(catalog) => Ok(catalog.clone()),
        None => connection
            .single_catalog(&device.0)
            .map(|catalog| catalogs.entry(device.clone()).or_insert(catalog.into()).clone()),
    };
    let inputs =
        call.argument(1).text("values")?.map(Inputs::parse).transpose()?.unwrap_or_default();
    Ok(match evaluator.evaluate(&inputs, &mut catalog)? {
        Some(Values::One(value)) => value.into(),
        many => many.map(|values| serde_json::Value::from(values.as_slice())).into(),
    })
}
