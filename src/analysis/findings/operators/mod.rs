//! What the operators' shapes and types say of their kernels. Each call counts for one finding.

mod case;
mod fusion;
mod libraries;
mod products;

use self::case::Case;
use super::evidence::Evidence;
use super::rule::Finding;
use crate::base::error::Result;
use crate::execution::origins::Origins;
use crate::trace::Reader;

type Rule = fn(&mut Case) -> Result<Vec<Finding>>;

/// Those that come first explain what the later ones would find.
const RULES: [Rule; 7] = [
    fusion::unfused_attention,
    libraries::fallback_kernel,
    products::slow_precision,
    products::unaligned_gemm,
    libraries::layout_changes,
    products::slow_shape,
    fusion::fusable_chain,
];

pub fn findings(reader: &Reader, evidence: &Evidence) -> Result<Vec<Finding>> {
    let has_fallbacks = evidence.kernel_profiles().any(|(label, _)| libraries::is_fallback(label));
    if !has_fallbacks && !Origins::may_have_inputs(reader)? {
        return Ok(Vec::new());
    }
    let (mut case, mut found) = (Case::new(reader, evidence)?, Vec::new());
    for rule in RULES {
        reader.workers.advance(0)?;
        found.extend(rule(&mut case)?);
    }
    Ok(found)
}
