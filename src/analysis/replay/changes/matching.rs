//! The work and the host's regions that a pattern names.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::analysis::replay::graph::Graph;
use crate::analysis::replay::target::{Class, Target};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::frames::module_name;
use crate::execution::graphs::Graphs;
use crate::execution::operators;
use crate::execution::origins::{Origins, Piece};
use crate::execution::tree::Tree;
use crate::trace::{Kind, Label, Reader, Span};

/// Names that are kept to suggest from.
const MOST_NAMES: usize = 2000;

pub struct Matches {
    /// By work, apart from what the regions launched.
    pub work: Vec<bool>,
    /// Less those inside another. Each with its thread, a value of `Field::Thread`.
    pub regions: Vec<(Option<i64>, Span)>,
    /// Some of the target's class, if none matches.
    pub names: Vec<Arc<str>>,
}

/// Says which labels a target matches, by any of their names.
fn select<'a, N: IntoIterator<Item = &'a str>>(
    target: &Target,
    names: impl Iterator<Item = N> + Clone,
) -> Result<(Vec<bool>, Vec<Arc<str>>)> {
    let is_match =
        try_collect(names.clone().map(|names| names.into_iter().any(|it| target.matches(it))))?;
    let others = names.filter_map(|names| names.into_iter().next());
    let others =
        if is_match.contains(&true) { BTreeSet::new() } else { others.take(MOST_NAMES).collect() };
    Ok((is_match, others.into_iter().map(Arc::from).collect()))
}

fn names_of(label: &Label, is_wanted: bool) -> impl Iterator<Item = &str> {
    let all = is_wanted.then(|| [label.readable_name(), label.name.as_ref(), label.short_name()]);
    all.into_iter().flatten().flatten().map(|name| &**name)
}

/// `count` is given the start of each region that matches.
pub fn find(
    reader: &Reader,
    graph: &Graph,
    target: &Target,
    count: &mut impl FnMut(i64),
) -> Result<Matches> {
    let (work, settings) = (&graph.recorded.work, &reader.process.settings);
    if !target.class.needs_calls() {
        let labels = work.labels.iter();
        let (is_match, names) = match target.class {
            Class::Kernel => {
                select(target, labels.map(|it| names_of(it, it.kind == Kind::Kernel)))?
            }
            _ => select(target, labels.map(|it| settings.category(it)))?,
        };
        let work = try_collect(work.all.iter().map(|it| is_match[it.label as usize]))?;
        return Ok(Matches { work, regions: Vec::new(), names });
    }
    let tree = if target.class == Class::Module {
        Tree::frames(reader)?
    } else {
        graph.recorded.tree.clone()
    };
    let labels = tree.labels.iter();
    let (is_match, names) = match target.class {
        Class::Operator => select(target, operators::names(&tree)?.iter().map(Option::as_deref))?,
        Class::Module => select(target, labels.map(|it| module_name(it.name.as_deref()?)))?,
        Class::Marker => select(target, labels.map(|it| names_of(it, it.is_marker())))?,
        _ => select(target, labels.map(|it| names_of(it, it.is_call())))?,
    };
    let mut regions = Vec::<(Option<i64>, Span)>::new();
    for it in tree.nodes().iter().filter(|it| is_match[it.label as usize] && !it.span.is_reversed())
    {
        count(it.span.start);
        let thread = tree.thread(it);
        if regions.last().is_none_or(|(last, span)| *last != thread || !span.holds(it.span)) {
            regions.try_push((thread, it.span))?;
        }
    }
    Ok(Matches { work: from_elsewhere(reader, graph, target)?, regions, names })
}

/// The work that belongs to an operator or a module which was not open at its launch: that of
/// graphs, and of backward passes.
fn from_elsewhere(reader: &Reader, graph: &Graph, target: &Target) -> Result<Vec<bool>> {
    let work = &graph.recorded.work;
    let mut is_match = try_collect(work.all.iter().map(|_| false))?;

    if target.class == Class::Module
        || (target.class == Class::Operator && !Graphs::read(reader)?.matchings.is_empty())
    {
        let mut origins = Origins::read(reader)?;
        let all = work.by_gpu().flat_map(|(gpu, all)| all.iter().map(move |it| Piece::of(gpu, it)));
        for (piece, is_match) in all.zip(&mut is_match) {
            reader.workers.advance(0)?;
            *is_match = match target.class {
                Class::Module => {
                    let modules = origins.place(reader, piece)?.source.modules.clone();
                    modules.is_some_and(|path| {
                        target.matches(&path) || path.split(" > ").any(|it| target.matches(it))
                    })
                }
                _ => origins
                    .captured(piece)
                    .is_some_and(|it| it.operators.iter().any(|(_, it)| target.matches(&it.name))),
            };
        }
    }
    Ok(is_match)
}
