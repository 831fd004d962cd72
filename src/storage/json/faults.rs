//! Why a text is no JSON. No message quotes the text, which may hold a recorded environment.

use crate::base::error::{Error, error};
use crate::base::limits;

pub fn cut_off() -> Error {
    error!("the JSON is cut off; copy the file again, or record again if the job was killed")
}

pub fn too_deep() -> Error {
    error!("expected JSON of at most {} levels", limits::JSON_DEPTH)
}

/// What an editor, a chat or a crash left where `expected` should be, if `rest` starts with that.
#[cold]
pub fn foreign(expected: &str, rest: &[u8]) -> Option<Error> {
    let starts_with = |marks: &[&str]| marks.iter().any(|mark| rest.starts_with(mark.as_bytes()));
    let (found, fix) = match rest {
        [b'`', ..] => ("a Markdown fence", "remove the lines of backticks"),
        [b'/', b'/' | b'*', ..] | [b'#', ..] => ("a comment", "JSON has none, so remove it"),
        [b'\'', ..] => ("a single quote", "write the file with json.dump, not with print or str"),
        [0, ..] => ("a zero byte", "the file was not written whole, so copy it or record again"),
        _ if starts_with(&["“", "”", "‘", "’"]) => {
            ("a curly quote", "use straight double quotes")
        }
        _ if starts_with(&["\u{a0}"]) => ("a no-break space", "replace it with a plain space"),
        _ if starts_with(&["\u{feff}", "\u{200b}"]) => ("an invisible character", "remove it"),
        _ => return None,
    };
    Some(error!("expected {expected} in the JSON, but found {found}; {fix}"))
}

pub fn trailing_comma() -> Error {
    error!("the JSON has a trailing comma before this closing bracket; remove the comma")
}

/// `rest` starts where `expected` should be.
#[cold]
pub fn unexpected(expected: &str, rest: &[u8]) -> Error {
    if rest.is_empty() {
        return cut_off();
    }
    foreign(expected, rest).unwrap_or_else(|| {
        error!(
            "expected {expected} in the JSON; the file was edited or damaged there, or its writer \
             did not escape a quote"
        )
    })
}
