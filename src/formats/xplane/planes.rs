//! All of a profile but its events.

use foldhash::HashMap;

use super::messages::{Hosts, Line, Named, PlaneTables, Stat, Value};
use crate::base::error::{Result, error};
use crate::base::memory::{Grow, Tally};
use crate::base::text;
use crate::base::workers::Workers;
use crate::storage::protobuf::{Fields, Frame, damaged};
use crate::storage::text::TextFile;

/// The numbers of the fields that hold them.
pub const PLANES: usize = 1;
pub const LINES: usize = 3;
pub const EVENTS: usize = 4;
const HOSTS: usize = 4;
const NAME: usize = 2;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    Gpu(i64),
    Host,
    /// It has the time at which the recording began.
    Task,
    #[default]
    Other,
}

impl Role {
    fn of(name: &[u8]) -> Self {
        let index = |rest| str::from_utf8(rest).ok()?.parse::<u16>().ok();
        match name {
            b"/host:CPU" | b"/host:CUPTI" | b"/host:ROCTRACER" | b"/host:python-tracer" => {
                Self::Host
            }
            b"Task Environment" => Self::Task,
            _ => name
                .strip_prefix(b"/device:GPU:")
                .and_then(index)
                .map_or(Self::Other, |it| Self::Gpu(it.into())),
        }
    }
}

#[derive(Default)]
pub struct Plane {
    pub role: Role,
    pub lines: Vec<Line>,
    pub event_names: HashMap<i64, Vec<u8>>,
    pub stat_names: HashMap<i64, Vec<u8>>,
    stats: Vec<Stat>,
}

impl Plane {
    fn read(fields: &mut Fields, frame: Frame, tally: &mut Tally) -> Result<Self> {
        let mut plane = Self::default();
        fields.enter(frame, |fields, frame| match frame.number {
            NAME => {
                let mut own = Named::default();
                fields.add_to(frame, &mut own).map(|()| plane.role = Role::of(&own.name))
            }
            // The plane of metadata holds whole compiled programs.
            _ if plane.role == Role::Other => Ok(()),
            LINES => {
                let mut line = Line::default();
                fields.enter(frame, |fields, frame| {
                    if frame.number < EVENTS { fields.add_to(frame, &mut line) } else { Ok(()) }
                })?;
                tally.add(line.name.len())?;
                plane.lines.try_push(line)
            }
            _ => {
                let mut tables = PlaneTables::default();
                fields.add_to(frame, &mut tables)?;
                tally.add(frame.content)?;
                for (names, entry) in [
                    (&mut plane.event_names, tables.event_name),
                    (&mut plane.stat_names, tables.stat_name),
                ] {
                    names.try_reserve(1)?;
                    names.extend(entry.map(|entry| (entry.id, entry.metadata.name)));
                }
                tables.stat.map_or(Ok(()), |stat| plane.stats.try_push(stat))
            }
        })?;
        Ok(plane)
    }

    pub fn text_of<'a>(&'a self, stat: &'a Stat) -> Option<&'a [u8]> {
        match stat.value.as_ref()? {
            Value::Text(text) => Some(text),
            Value::TextId(id) => self.stat_names.get(&id.cast_signed()).map(|text| &text[..]),
            _ => None,
        }
    }

    fn stat(&self, name: &str) -> Option<&Stat> {
        self.stats
            .iter()
            .find(|stat| self.stat_names.get(&stat.name_id).is_some_and(|it| it == name.as_bytes()))
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.stat(name).and_then(number_of)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.text_of(self.stat(name)?).map(|text| text::escape_invalid(text).into())
    }
}

pub fn number_of(stat: &Stat) -> Option<i64> {
    match stat.value.as_ref()? {
        Value::Unsigned(number) => Some(number.cast_signed()),
        Value::Signed(number) => Some(*number),
        _ => None,
    }
}

#[derive(Default)]
pub struct Space {
    pub planes: Vec<Plane>,
    pub hostname: Option<String>,
}

impl Space {
    pub fn read(file: &TextFile, workers: &Workers) -> Result<Self> {
        let (mut space, mut tally) = (Self::default(), Tally::default());
        Fields::of_file(file, workers, |fields, frame| {
            let mut hosts = Hosts::default();
            match frame.number {
                PLANES => space.planes.try_push(Plane::read(fields, frame, &mut tally)?)?,
                HOSTS => fields.add_to(frame, &mut hosts)?,
                _ => {}
            }
            let named = hosts.names.first().map(|name| text::escape_invalid(name).into());
            space.hostname = space.hostname.take().or(named);
            Ok(())
        })?;
        if space.planes.is_empty() {
            return Err(damaged(file, 0, error!("expected the planes of a profile")));
        }
        Ok(space)
    }
}
