//! The tables that let an export be judged as its trace would be.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::file::Export;
use crate::base::error::{Error, Result};
use crate::base::memory::Grow;
use crate::sqlite::{Db, Value};
use crate::trace::figures::{Part, RunFigures, Series, Share, StepTimes, add_up};

const TABLES: [&str; 3] = [
    "run_info (gpu_models TEXT, gpus INTEGER, world_size INTEGER, lost_work TEXT, no_steps_reason TEXT, \
        found_by TEXT)",
    "step_times (process INTEGER, rank INTEGER, agent INTEGER, step_kind TEXT, step_number INTEGER, \
        kernels INTEGER, compute_ns INTEGER, exposed_comm_ns INTEGER, exposed_copy_ns INTEGER, \
        idle_ns INTEGER, copy_kernel_ns INTEGER, waiting_ns INTEGER)",
    "step_work (process INTEGER, agent INTEGER, step_kind TEXT, after_first INTEGER, part TEXT, \
        name TEXT, category TEXT, input_shapes TEXT, calls REAL, total_ns REAL)",
];

/// Gives the number of tables.
pub fn write(run: &RunFigures, file: &Arc<Db>) -> Result<usize> {
    TABLES.iter().try_for_each(|table| file.execute(&format!("CREATE TABLE {table}")))?;
    let insert = |table: &str, count: usize| {
        let mut statement =
            file.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; count].join(", ")))?;
        Ok::<_, Error>(move |values: Vec<Value>| {
            statement.restart(values).and_then(|()| statement.step())
        })
    };
    let models = serde_json::Value::from_iter(run.gpu_models.iter().cloned());
    let (loss, reason) = (run.loss.clone().into(), run.no_steps_reason.clone().into());
    insert("run_info", 6)?(vec![
        models.into(),
        run.gpus.into(),
        run.world_size.into(),
        loss,
        reason,
        run.found_by.clone().into(),
    ])?;
    let (mut times, mut work) = (insert("step_times", 12)?, insert("step_work", 10)?);
    for series in &run.series {
        let kind = || Value::from(series.kind.to_string());
        for it in &series.steps {
            let own = [
                it.number,
                it.kernels,
                it.compute,
                it.communication,
                it.copies,
                it.idle,
                it.copy_kernels,
                it.waiting,
            ];
            let first = [series.process.into(), series.rank.into(), series.gpu.into(), kind()];
            times(first.into_iter().chain(own.map(Value::from)).collect())?;
        }
        for (shares, is_later) in series.work.iter().zip([false, true]) {
            for it in add_up(shares, 1.0) {
                let (name, category) =
                    (it.name.to_string().into(), it.category.as_deref().map(String::from).into());
                let (process, gpu, part) =
                    (series.process.into(), series.gpu.into(), it.part.name().into());
                work(vec![
                    process,
                    gpu,
                    kind(),
                    is_later.into(),
                    part,
                    name,
                    category,
                    it.shapes.as_deref().map(String::from).into(),
                    it.calls.into(),
                    it.time.into(),
                ])?;
            }
        }
    }
    Ok(TABLES.len())
}

fn integer(value: &Value) -> Option<Option<i64>> {
    value.integer("a number").ok()
}

fn text(value: &Value) -> Option<Option<String>> {
    value.text("a name").ok().map(|text| text.map(String::from))
}

/// As far as its format keeps them. The kernels are left out, to be grouped by today's rules.
pub fn read(export: &Export) -> Result<RunFigures> {
    let ranks = export.list("processes", "rank", "", |row| integer(&row[0]))?;
    let mut run =
        RunFigures { ranks: ranks.into_iter().flatten().collect(), ..RunFigures::default() };
    let mut all = BTreeMap::<_, Series>::new();
    let mut add_step = |row: &[Value]| {
        let numbers: Vec<_> =
            row[4..].iter().map(|it| integer(it)?.filter(|it| *it >= 0)).collect::<Option<_>>()?;
        let [number, kernels, compute, communication, copies, idle, copy_kernels, waiting] =
            numbers[..]
        else {
            return None;
        };
        let (process, gpu) = (usize::try_from(integer(&row[0])??).ok()?, integer(&row[2])??);
        let (rank, kind) = (integer(&row[1])?, Arc::<str>::from(text(&row[3])??));
        let new = || Series { process, rank, gpu, kind: kind.clone(), ..Series::default() };
        let step = StepTimes {
            number,
            kernels,
            compute,
            communication,
            copies,
            idle,
            copy_kernels,
            waiting,
        };
        all.entry((process, gpu, kind.clone())).or_insert_with(new).steps.try_push(step).ok()
    };
    if export.version < 3 {
        if export.version == 2 {
            // Its steps have no kinds, so the steady ones stand for the main kind.
            let columns =
                "process, rank, agent, 'step 1', step_number, kernels, compute_ns, 0, 0, 0, 0, 0";
            export.each("steps", columns, "WHERE steady ORDER BY step_number", &mut add_step)?;
            run.found_by =
                export.list("steps", "found_by", "LIMIT 1", |row| text(&row[0]))?.pop().flatten();
        }
        run.gpus = export.list("utilization", "1", "", |_| Some(()))?.len();
        let mut losses =
            export
                .list("findings", "detail", "WHERE rule = 'missing_times'", |row| text(&row[0])?)?;
        run.loss = losses.pop().map(|it| it.trim_end_matches('.').to_lowercase());
        run.no_steps_reason =
            (export.version == 1).then(|| "An export of format 1 has no steps.".into());
        return Ok(RunFigures {
            series: all.into_values().collect(),
            lacks_step_times: true,
            ..run
        });
    }
    export.each("step_times", "*", "ORDER BY rowid", &mut add_step)?;
    export.each("run_info", "*", "", |row| {
        let [models, gpus, world_size, loss, reason, found_by] = row else { return None };
        run.gpu_models = serde_json::from_str(&text(models)??).ok()?;
        (run.gpus, run.world_size) = (integer(gpus)?? as usize, integer(world_size)?);
        (run.loss, run.no_steps_reason, run.found_by) =
            (text(loss)?, text(reason)?, text(found_by)?);
        Some(())
    })?;
    export.each("step_work", "*", "", |row| {
        let [
            process,
            gpu,
            kind,
            is_later,
            part,
            name,
            category,
            shapes,
            Value::Real(calls),
            Value::Real(time),
        ] = row
        else {
            return None;
        };
        let series =
            all.get_mut(&(integer(process)?? as usize, integer(gpu)??, text(kind)??.into()))?;
        let part = text(part)??;
        // A later release may keep more parts.
        let Some(part) = Part::ALL.into_iter().find(|known| known.name() == part) else {
            return Some(());
        };
        let (name, category) = (text(name)??.into(), text(category)?.map(Arc::from));
        let share = Share {
            part,
            name,
            category,
            shapes: text(shapes)?.map(Arc::from),
            calls: *calls,
            time: *time,
        };
        series.work[usize::from(integer(is_later)?? != 0)].try_push(share).ok()
    })?;
    Ok(RunFigures { series: all.into_values().collect(), ..run })
}

/// The work of all operators. `by_innermost` groups it as format 2 does.
pub fn operators(export: &Export, by_innermost: bool) -> Result<Vec<Share>> {
    let (table, columns, rest) = match by_innermost {
        true => ("operators", "name, NULL, input_shapes, calls, gpu_ns", "WHERE gpu_ns > 0"),
        false => (
            "efficiency",
            "name, family, input_shapes, calls, gpu_ns",
            "WHERE input_shapes NOTNULL OR name IN (SELECT name FROM operators)",
        ),
    };
    if !export.has("operators") || !export.has(table) {
        return Ok(Vec::new());
    }
    export.list(table, columns, rest, |row| {
        let [family, shapes] = [text(&row[1])?, text(&row[2])?].map(|it| it.map(Arc::from));
        let (calls, time) = (integer(&row[3])?? as f64, integer(&row[4])?? as f64);
        Some(Share::of_operator(text(&row[0])??.into(), family, shapes, calls, time))
    })
}
