//! What some targets do to each node of a graph.

mod host_time;
mod matching;
mod remedies;
mod table;

use self::matching::Matches;
pub use self::table::{Changes, Fate};
use super::graph::Graph;
use super::target::{Class, Target};
use crate::base::error::Result;
use crate::trace::{Reader, Span};

/// With how many events each target matched in `counted`, and names that it might have meant.
pub fn of(
    reader: &Reader,
    graph: &Graph,
    targets: &[Target],
    counted: Span,
) -> Result<(Changes, Vec<Matched>)> {
    let (mut changes, mut matched, mut spans) = (Changes::none(graph)?, Vec::new(), Vec::new());
    for target in targets {
        reader.workers.advance(0)?;
        let mut own = Matched::default();
        let mut count = |at: i64| own.events += u64::from(counted.start <= at && at <= counted.end);
        match target.class {
            _ if target.class.needs_calls() && !graph.has_calls() => {}
            Class::Host => {
                for (_, factor) in
                    graph.nodes.iter().zip(&mut changes.factors).filter(|it| it.0.is_host())
                {
                    *factor *= target.factor;
                }
                graph.recorded.calls.iter().for_each(|call| count(call.span.start));
            }
            Class::Launches => {
                remedies::launch_graphs(graph, target.factor, &mut changes, &mut count)?
            }
            Class::Copies => {
                remedies::overlap_copies(graph, target.factor, &mut changes, &mut count)
            }
            _ => {
                let Matches { work, regions, names } =
                    matching::find(reader, graph, target, &mut count)?;
                let regions =
                    host_time::Regions::new(graph, regions, target.factor, &reader.workers)?;
                let is_removed = target.factor == 0.0 && target.class.needs_calls();
                for ((id, is_matched), is_launched) in (0..).zip(work).zip(regions.launched(graph))
                {
                    if is_matched || is_launched {
                        count(graph[id].at);
                        changes.scale(id, target.factor, is_removed.then_some(Fate::Gone));
                    }
                }
                own.names = names;
                spans.push(regions);
            }
        }
        matched.push(own);
    }
    host_time::scale(graph, &spans, &mut changes, &reader.workers)?;
    Ok((changes, matched))
}

#[derive(Default)]
pub struct Matched {
    pub events: u64,
    pub names: Vec<std::sync::Arc<str>>,
}
