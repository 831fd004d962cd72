//! SQL values, and their way across the C boundary.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use sqlite_loadable::api::{result_double, result_int64, result_null, value_double, value_int64};
use sqlite_loadable::ext::{sqlite3_context, sqlite3_value};
use sqlite3ext_sys::{SQLITE_BLOB, SQLITE_FLOAT, SQLITE_INTEGER, SQLITE_TEXT, SQLITE_UTF8};

use super::api::host;
use crate::base::error::{Error, Result, error};
use crate::base::text;

/// One of SQLite's five kinds of value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Value::Null => Value::Null,
            Value::Integer(number) => Value::Integer(number),
            Value::Real(number) => Value::Real(number),
            Value::Text(text) => Value::Text(text.into_owned().into()),
            Value::Blob(bytes) => Value::Blob(bytes.into_owned().into()),
        }
    }

    /// The error for an argument that is not what it should be.
    pub fn unexpected(&self, argument: &str, expected: &str) -> Error {
        let found = match self {
            Value::Null => "NULL".into(),
            Value::Integer(number) => format!("the integer {number}"),
            Value::Real(number) => format!("the number {number:?}"),
            Value::Text(found) => format!("the text {}", text::quote(found)),
            Value::Blob(bytes) => format!("a blob of {} bytes", bytes.len()),
        };
        error!("expected {argument} to be {expected}, but found {found}")
    }

    /// A text argument, or `None` for NULL.
    pub fn text(&self, argument: &str) -> Result<Option<&str>> {
        match self {
            Value::Null => Ok(None),
            Value::Text(text) => Ok(Some(text)),
            _ => Err(self.unexpected(argument, "text")),
        }
    }

    /// An argument that may come from `readfile`, or `None` for NULL.
    pub fn content(&self, argument: &str) -> Result<Option<&[u8]>> {
        match self {
            Value::Blob(bytes) => Ok(Some(bytes)),
            _ => Ok(self.text(argument)?.map(str::as_bytes)),
        }
    }

    /// An integer argument, also as the text that a web form binds, or `None` for NULL.
    pub fn integer(&self, argument: &str) -> Result<Option<i64>> {
        let integer = match self {
            Value::Null => return Ok(None),
            Value::Integer(number) => Some(*number),
            Value::Real(number) => exact_integer(*number),
            Value::Text(text) => text.trim().parse().ok(),
            Value::Blob(_) => None,
        };
        integer.map(Some).ok_or_else(|| self.unexpected(argument, "an integer"))
    }

    /// A numeric argument, or `None` for NULL.
    pub fn real(&self, argument: &str) -> Result<Option<f64>> {
        let real = match self {
            Value::Null => return Ok(None),
            Value::Integer(number) => Some(*number as f64),
            Value::Real(number) => Some(*number),
            Value::Text(text) => text.trim().parse().ok().filter(|real: &f64| real.is_finite()),
            Value::Blob(_) => None,
        };
        real.map(Some).ok_or_else(|| self.unexpected(argument, "a number"))
    }
}

fn exact_integer(real: f64) -> Option<i64> {
    (real.fract() == 0.0 && real.abs() < i64::MAX as f64).then_some(real as i64)
}

// SQLite has no NaN, so equality is reflexive.
impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Value::Null => {}
            Value::Integer(number) => number.hash(state),
            Value::Real(number) => (number + 0.0).to_bits().hash(state),
            Value::Text(text) => text.hash(state),
            Value::Blob(bytes) => bytes.hash(state),
        }
    }
}

macro_rules! conversions {
    ($($source:ty => |$name:ident| $value:expr;)*) => {
        $(impl<'a> From<$source> for Value<'a> {
            fn from($name: $source) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    i64 => |number| Value::Integer(number);
    u32 => |number| Value::Integer(number.into());
    u64 => |number| i64::try_from(number).map_or(Value::Real(number as f64), Value::Integer);
    usize => |number| (number as u64).into();
    bool => |flag| Value::Integer(flag.into());
    f64 => |number| Value::Real(number);
    &'a str => |text| Value::Text(text.into());
    &'a String => |text| Value::Text(text.into());
    &'a Arc<str> => |text| Value::Text((&**text).into());
    String => |text| Value::Text(text.into());
    Cow<'a, str> => |text| Value::Text(text);
    serde_json::Value => |json| if json.is_null() { Value::Null } else { json.to_string().into() };
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(option: Option<T>) -> Self {
        option.map_or(Value::Null, Into::into)
    }
}

/// Reads a value that SQLite holds.
///
/// # Safety
/// `raw` is valid, and is not changed during `'a`.
#[inline]
pub(super) unsafe fn read<'a>(raw: *mut sqlite3_value) -> Value<'a> {
    // SAFETY: `raw` is valid. The length is asked for after the pointer, as SQLite requires.
    unsafe {
        let bytes = |start: *const u8| match start.is_null() {
            true => &[][..],
            false => std::slice::from_raw_parts(start, host!(value_bytes(raw)) as usize),
        };
        match host!(value_type(raw)) as u32 {
            SQLITE_INTEGER => Value::Integer(value_int64(&raw)),
            SQLITE_FLOAT => Value::Real(value_double(&raw)),
            SQLITE_TEXT => Value::Text(text::escape_invalid(bytes(host!(value_text(raw))))),
            SQLITE_BLOB => Value::Blob(bytes(host!(value_blob(raw)).cast()).into()),
            _ => Value::Null,
        }
    }
}

/// Reads the arguments of a callback.
///
/// # Safety
/// `values` points to `count` values that are not changed during `'a`.
pub(super) unsafe fn read_all<'a>(count: i32, values: *mut *mut sqlite3_value) -> Vec<Value<'a>> {
    // SAFETY: promised by the caller.
    (0..count as usize).map(|index| unsafe { read(*values.add(index)) }).collect()
}

/// `SQLITE_TRANSIENT`: SQLite copies the bytes before it returns.
pub(super) fn transient() -> Option<unsafe extern "C" fn(*mut c_void)> {
    // SAFETY: SQLite compares this destructor with -1, and never calls it.
    Some(unsafe { std::mem::transmute::<isize, unsafe extern "C" fn(*mut c_void)>(-1) })
}

/// Sets the result of a function or column.
///
/// # Safety
/// `context` is that of the running callback.
#[inline]
pub(super) unsafe fn write(context: *mut sqlite3_context, value: &Value) {
    // SAFETY: the context is valid, and SQLite copies the bytes.
    unsafe {
        match value {
            Value::Null => result_null(context),
            Value::Integer(number) => result_int64(context, *number),
            Value::Real(number) => result_double(context, *number),
            Value::Text(text) => {
                let (start, length) = (text.as_ptr().cast(), text.len() as u64);
                host!(result_text64(context, start, length, transient(), SQLITE_UTF8 as u8));
            }
            Value::Blob(bytes) => {
                host!(result_blob64(
                    context,
                    bytes.as_ptr().cast(),
                    bytes.len() as u64,
                    transient()
                ));
            }
        }
    }
}
