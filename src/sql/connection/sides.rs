//! The two runs of a comparison. Each is a trace or an export.

use std::path::Path;

use super::Connection;
use crate::analysis::compare::{measured, operators};
use crate::analysis::kernels::roofline::means;
use crate::analysis::time::windows;
use crate::base::error::{Result, bail};
use crate::formats::export::{self, Export};
use crate::sqlite::table::Request;
use crate::trace::figures::{self, KernelCounters, RunFigures, Share};
use crate::trace::reader::duplicates::without;
use crate::trace::window::WindowSetting;
use crate::trace::{Kind, Selection};

pub struct Sides<'a> {
    connection: &'a Connection,
    base: &'a str,
    /// None for the open trace, less the files of the base.
    other: Option<&'a str>,
    window: Option<WindowSetting>,
}

impl<'a> Sides<'a> {
    pub fn of(connection: &'a Connection, request: &'a Request) -> Result<Self> {
        let Some(base) = request.text("base")? else {
            bail!("expected the path of the base, as in {}('before/', 'after/')", request.table)
        };
        Ok(Self {
            connection,
            base,
            other: request.text("other")?,
            window: connection.window(request)?,
        })
    }

    /// The open trace against a base, in the connection's window.
    pub fn against(connection: &'a Connection, base: &'a str) -> Self {
        Self { connection, base, other: None, window: connection.window.borrow().clone() }
    }

    pub fn read<T>(
        &self,
        of_trace: impl Fn(&Selection) -> Result<T>,
        of_export: impl Fn(&Export) -> Result<T>,
    ) -> Result<[T; 2]> {
        let connection = self.connection;
        connection.permit("name a path")?;
        let workers = connection.workers()?;
        let open = |path: &str| match export::read(Path::new(path), &workers, &of_export)? {
            Some(read) => Ok(Ok(read)),
            None => connection.trace(Some(path), &workers).map(Err),
        };
        let base = open(self.base)?;
        let other = match (self.other, &base) {
            (Some(path), _) => open(path)?,
            (None, Ok(_)) => Err(connection.trace(None, &workers)?),
            (None, Err(base)) => Err(without(&connection.trace(None, &workers)?, base, &workers)?),
        };
        if matches!(&other, Err(trace) if trace.processes.is_empty()) {
            bail!(
                "the open trace holds nothing but the base; give the other trace as the second argument"
            );
        }
        let read = |trace, side| {
            let selection = windows::select(trace, self.window.as_ref(), workers.clone());
            of_trace(&selection.map_err(|error| error.within(side))?)
        };
        Ok([
            base.or_else(|trace| read(trace, "base"))?,
            other.or_else(|trace| read(trace, "other"))?,
        ])
    }

    pub fn counters(&self) -> Result<[Vec<KernelCounters>; 2]> {
        self.read(means::of_kernels, export::counters::read)
    }

    pub fn operators(&self, by_innermost: bool) -> Result<[Vec<Share>; 2]> {
        self.read(
            |trace| operators::of_window(trace, by_innermost),
            |export| export::figures::operators(export, by_innermost),
        )
    }

    pub fn figures(&self) -> Result<[RunFigures; 2]> {
        let settings = self.connection.settings();
        self.read(measured::of_trace, |export| {
            let kernels = export.totals()?.into_iter().filter(|it| it.label.kind == Kind::Kernel);
            let shares =
                kernels.map(|it| measured::kernel_share(&it.label, it.calls, it.sum, &settings));
            Ok(RunFigures {
                kernels: figures::add_up(&Vec::from_iter(shares), 1.0),
                ..export::figures::read(export)?
            })
        })
    }
}
