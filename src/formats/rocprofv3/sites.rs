//! What both forms say about a sampled instruction.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::text;
use crate::formats::store::Names;
use crate::trace::source::pc_samples::{Method, Site};

const TYPE_PREFIX: &[u8] = b"ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_";
const REASON_PREFIX: &[u8] = b"ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";

fn owned(bytes: &[u8]) -> Result<Option<Arc<str>>> {
    Names::check(bytes)?;
    let bytes = bytes.trim_ascii();
    Ok((!bytes.is_empty()).then(|| text::escape_invalid(bytes).into()))
}

/// A site without its instruction. One that issued has a reason too, which means nothing.
pub fn outcome(method: Method, issued: Option<bool>, kind: &[u8], reason: &[u8]) -> Result<Site> {
    let word = |name: &[u8], prefix| owned(name.strip_prefix(prefix).unwrap_or(name));
    Ok(Site {
        method,
        symbol: None,
        instruction: None,
        source: None,
        issued,
        instruction_type: word(kind, TYPE_PREFIX)?,
        stall_reason: word(reason, REASON_PREFIX)?.filter(|_| issued == Some(false)),
    })
}

/// A comment is `path:line`, and then the calls that it was inlined into.
pub fn innermost(comment: &[u8]) -> Result<Option<Arc<str>>> {
    owned(memchr::memmem::find(comment, b" -> ").map_or(comment, |end| &comment[..end]))
}

pub fn with_instruction(site: Site, instruction: &[u8], comment: &[u8]) -> Result<Site> {
    let is_decoded = !comment.starts_with(b"Unrecognized code object id");
    let source = innermost(comment)?.filter(|_| is_decoded);
    Ok(Site { instruction: owned(instruction)?, source, ..site })
}
