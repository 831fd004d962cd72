//! The one error type: a message for the person at the SQL prompt.

use std::collections::TryReserveError;
use std::fmt;

const OUT_OF_MEMORY: &str = "out of memory; ask for fewer processes or columns, or set a window";

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small in the loops that run for every event.
#[derive(Clone, Debug)]
pub struct Error(Box<Reason>);

#[derive(Clone, Debug)]
enum Reason {
    Message(String),
    Interrupted,
}

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Reason::Message(message.into())))
    }

    /// The host asked for the running statement to stop.
    pub fn interrupted() -> Self {
        Self(Box::new(Reason::Interrupted))
    }

    pub fn out_of_memory() -> Self {
        Self::new(OUT_OF_MEMORY)
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(*self.0, Reason::Interrupted)
    }

    pub fn is_out_of_memory(&self) -> bool {
        matches!(&*self.0, Reason::Message(message) if message.ends_with(OUT_OF_MEMORY))
    }

    /// Puts the name of a table, file or counter in front of the message, unless it is there.
    pub fn within(self, place: impl fmt::Display) -> Self {
        let place = format!("{place}: ");
        match &*self.0 {
            Reason::Message(message) if !message.starts_with(&place) => Self::new(place + message),
            _ => self,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Reason::Message(message) => formatter.write_str(message),
            Reason::Interrupted => formatter.write_str("interrupted"),
        }
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::new(OUT_OF_MEMORY)
    }
}

impl From<hashbrown::TryReserveError> for Error {
    fn from(_: hashbrown::TryReserveError) -> Self {
        Self::new(OUT_OF_MEMORY)
    }
}

/// What is wrong with a file that can still be read. It becomes a warning of `rocprof_findings`.
#[derive(Clone)]
pub struct Fault {
    pub rule: &'static str,
    pub subject: Option<String>,
    pub detail: String,
    pub advice: &'static str,
}

/// Makes an [`Error`] from a format string.
macro_rules! error {
    ($($format:tt)*) => { $crate::base::error::Error::new(format!($($format)*)) };
}

/// Returns an [`Error`] made from a format string.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::base::error::error!($($format)*)) };
}

pub(crate) use bail;
pub(crate) use error;
