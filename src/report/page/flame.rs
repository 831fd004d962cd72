//! Kernel time by module, operator and kernel, as a tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::table::Texts;
use crate::analysis::operators::calls::Calls;
use crate::base::error::Result;
use crate::base::memory::{Grow, Tally};
use crate::base::text;
use crate::execution::frames::module_name;
use crate::execution::gpu_work::Class;
use crate::execution::origins::{Origins, Piece};
use crate::trace::Reader;

/// A narrower frame could not be seen, and stays a part of the one around it.
const LEAST_SHARE: f64 = 0.0005;
const MOST_MODULES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Module,
    Operator,
    /// It stands in for the operator of kernels that have none.
    Category,
    Kernel,
    Collective,
}

type Stack = Vec<(Level, Arc<str>)>;

/// The time of each kernel's path from the root.
#[derive(Default)]
pub struct Stacks(Vec<(Stack, f64)>);

impl Stacks {
    /// One for each of `kinds` places, of which the first is the window and holds all others' work.
    pub fn read(reader: &Reader, calls: &Calls, places: &[u32], kinds: usize) -> Result<Vec<Self>> {
        let (work, mut sums) = (&calls.work, HashMap::<_, (f64, Option<Arc<str>>)>::default());
        let mut origins = (!calls.all.is_empty()).then(|| Origins::read(reader)).transpose()?;
        let has_modules = origins.is_some()
            && reader
                .labels
                .all()
                .iter()
                .any(|it| it.name.as_deref().and_then(module_name).is_some());
        for (gpu, _) in work.by_gpu() {
            for id in work.ids_on(gpu).filter(|id| work.class(&work[*id]) != Class::Copy) {
                if id % 4096 == 0 {
                    reader.workers.advance(0)?;
                }
                let (kernel, piece) = (&work[id], Piece::of(gpu, &work[id]));
                let modules = match &mut origins {
                    Some(origins) if has_modules => {
                        origins.place(reader, piece)?.source.modules.clone()
                    }
                    Some(origins) => {
                        origins.captured(piece).and_then(|it| it.place.source.modules.clone())
                    }
                    None => None,
                };
                let task = calls.owner(id).map(|call| calls.all[call].task);
                let in_window =
                    reader.admit(Some(gpu), kernel.span, kernel.launch_id())?.map(|span| (0, span));
                let in_step =
                    Some((places[id as usize], kernel.span)).filter(|(place, _)| *place != 0);
                for (place, span) in in_window.into_iter().chain(in_step) {
                    // Equal stacks share their text, which the entry keeps alive.
                    let key = (place, modules.as_ref().map(|it| it.as_ptr()), task, kernel.label);
                    sums.try_reserve(1)?;
                    sums.entry(key).or_insert_with(|| (0.0, modules.clone())).0 +=
                        span.end.abs_diff(span.start) as f64;
                }
            }
        }
        let (mut all, mut tally) =
            (Vec::from_iter((0..kinds).map(|_| Self::default())), Tally::default());
        for ((place, _, task, label), (time, modules)) in sums {
            let (own, is_collective) =
                (&work.labels[label as usize], work.classes[label as usize] == Class::Collective);
            // The layers of a model are alike, so a module goes by its class.
            let class = |name: &str| {
                name.rsplit_once('_')
                    .filter(|it| it.1.parse::<u32>().is_ok())
                    .map_or(name, |it| it.0)
                    .into()
            };
            let modules = modules.iter().flat_map(|path| path.split(" > ")).take(MOST_MODULES);
            let mut path = Vec::from_iter(modules.map(|name| (Level::Module, class(name))));
            path.push(match task.filter(|_| !is_collective) {
                Some(task) => (Level::Operator, calls.tasks[task as usize].name.clone()),
                None => (
                    Level::Category,
                    reader.process.settings.category(own).unwrap_or("other").into(),
                ),
            });
            path.push((
                if is_collective { Level::Collective } else { Level::Kernel },
                own.listed_name(),
            ));
            tally.add(64 * path.len())?;
            all[place as usize].0.try_push((path, time))?;
        }
        Ok(all)
    }
}

#[derive(Default)]
pub struct Frame {
    time: f64,
    inner: BTreeMap<(Level, Arc<str>), Frame>,
}

impl Frame {
    pub fn add(&mut self, stacks: Stacks, tally: &mut Tally) -> Result<()> {
        for (path, time) in stacks.0 {
            self.time += time;
            let mut frame = &mut *self;
            for name in path {
                tally.add(if frame.inner.contains_key(&name) { 0 } else { 512 })?;
                frame = frame.inner.entry(name).or_default();
                frame.time += time;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.time <= 0.0
    }

    /// Its time, multiplied by `scale`, and its frames as `[level, name, time, frames]`.
    pub fn data(&self, scale: f64, texts: &mut Texts, shrink: usize) -> Value {
        json!([
            (self.time * scale).round(),
            self.frames(scale, self.time * LEAST_SHARE * shrink as f64, texts)
        ])
    }

    fn frames(&self, scale: f64, least: f64, texts: &mut Texts) -> Value {
        let mut inner = Vec::from_iter(self.inner.iter().filter(|(_, it)| it.time >= least));
        inner.sort_by(|a, b| b.1.time.total_cmp(&a.1.time));
        Value::from_iter(inner.into_iter().map(|((level, name), it)| {
            let name = texts.place(&text::shorten(name, 300).into());
            json!([
                *level as u8,
                name,
                (it.time * scale).round() as i64,
                it.frames(scale, least, texts)
            ])
        }))
    }
}
