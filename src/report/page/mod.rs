//! The report: one offline page. Its text and first rows are HTML, and its scripts draw the rest
//! from embedded JSON.

mod figures;
mod flame;
mod inside;
mod lanes;
mod on_path;
mod ranks;
mod render;
mod run;
mod scopes;
mod slices;
mod steps;
mod table;
mod views;
mod visit;

use serde::Serialize;
use serde_json::json;

use self::inside::Inside;
use self::ranks::Ranks;
use self::run::Run;
use self::scopes::Scope;
use self::table::Format::{Change, Name, Text, Time};
use self::table::{TableId, Tables, Texts, cells};
use self::visit::Visit;
use super::overview::Overview;
use super::overview::inside::Unreadable;
use crate::analysis::compare::verdict;
use crate::analysis::distributed::collectives;
use crate::base::error::Result;
use crate::trace::Selection;

#[derive(Default, Serialize)]
struct Page {
    run: Run,
    overview: Option<Overview>,
    base: Option<String>,
    comparison: Vec<(Option<TableId>, verdict::Row)>,
    step_kinds: Option<TableId>,
    step_bars: Option<steps::Bars>,
    scopes: Vec<Scope>,
    ranks: Ranks,
    inside: Inside,
    /// By the title of a section.
    unreadable: Unreadable,
    #[serde(skip)]
    tables: Tables,
}

/// `window` describes that of the selection. `comparison` is a base's path with its rows.
pub fn write(
    selection: &Selection,
    window: Option<String>,
    comparison: Option<(&str, Vec<verdict::Row>)>,
) -> Result<String> {
    let mut page = Page::default();
    if let Some((base, rows)) = comparison {
        page.base = Some(run::name_of(&[base.as_ref()]));
        page.comparison =
            rows.into_iter().map(|row| (changes(&row, &mut page.tables), row)).collect();
    }
    let read = || Overview::with(selection, window, Visit::read).map(Some);
    let (overview, visits) = page.unreadable.attempt("The trace", read)?.unzip();
    let (visits, counted) = (visits.unwrap_or_default(), selection.one_pass()?);
    page.run = Run::of(selection, &visits);
    if let Some(overview) = &overview {
        let (tables, unreadable) = (&mut page.tables, &mut page.unreadable);
        let has_collectives = overview.work.categories.iter().any(|it| &*it.name == "collective");
        let read = || if has_collectives { collectives::rows(&counted) } else { Ok(Vec::new()) };
        let collectives = unreadable.attempt("Collectives", read)?;
        page.step_kinds = steps::kinds(&overview.time, tables);
        page.step_bars = steps::Bars::of(&visits);
        page.ranks = Ranks::read(&counted, overview, &collectives, tables, unreadable)?;
        page.inside = Inside::read(selection, overview, tables, unreadable)?;
        let kinds = scopes::kinds(overview);
        let views = unreadable.attempt("The timeline", || {
            views::read(&counted, overview, &visits, &kinds, &collectives)
        })?;
        page.scopes = scopes::read(selection, overview, visits, kinds, tables, unreadable)?;
        page.scopes.iter_mut().zip(views).for_each(|(scope, views)| scope.views = views);
    }
    page.overview = overview;
    let drawn = |texts: &mut Texts, shrink| {
        json!({
            "steps": page.step_bars,
            "scopes": Vec::from_iter(page.scopes.iter().map(|it| it.data(texts, shrink))),
            "counters": page.inside.counters,
        })
    };
    render::html(&page, &page.tables, drawn)
}

fn changes(row: &verdict::Row, tables: &mut Tables) -> Option<TableId> {
    let changes = row.time_changes.iter().filter(|it| it.base_ns != 0.0 || it.other_ns != 0.0);
    let columns =
        [("Name", Name), ("Part", Text), ("Base", Time), ("Now", Time), ("Change", Change)];
    let rows = changes
        .map(|it| cells![&it.name, it.part, it.base_ns, it.other_ns, it.other_ns - it.base_ns]);
    tables.add("change", &columns, rows)
}
