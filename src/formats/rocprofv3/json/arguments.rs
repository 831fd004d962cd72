//! The arguments of calls that are kept: what they wait for, put in order or move.

use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::formats::call_arguments::{self, KEPT};
use crate::formats::store::{NameCache, Names};
use crate::storage::json::Cursor;

#[derive(Default)]
pub struct Arguments {
    /// The members of one call's object, as text.
    members: Vec<u8>,
    known: NameCache<i64>,
}

impl Arguments {
    /// The value of `Field::Arguments` for a list of `{type, name, value}`.
    pub fn read(&mut self, cursor: &mut Cursor, names: &Names) -> Result<Option<i64>> {
        let Self { members, known } = self;
        members.clear();
        cursor.array(|cursor| {
            if cursor.peek() != Some(b'{') {
                return cursor.skip();
            }
            let (mut name, mut value) = (&[][..], &b"null"[..]);
            cursor.object(|cursor, key| {
                match key {
                    b"name" if cursor.peek() == Some(b'"') => name = cursor.string()?,
                    b"value" => value = cursor.raw()?,
                    _ => cursor.skip()?,
                }
                Ok(())
            })?;
            if KEPT.iter().any(|kept| kept.as_bytes() == name) {
                let opening = if members.is_empty() { b"{\"" } else { b",\"" };
                [opening, name, b"\":", value].iter().for_each(|part| members.extend(*part));
                Names::check(members)?;
            }
            Ok(())
        })?;
        if members.is_empty() {
            return Ok(None);
        }
        members.push(b'}');
        let intern = || {
            let mut object = Map::new();
            for (name, value) in Cursor::new(members).value()?.as_object().into_iter().flatten() {
                call_arguments::add(&mut object, name, value.clone());
            }
            names.arguments_key(&Value::from(object).to_string())
        };
        known.get(members, intern).map(Some)
    }
}
