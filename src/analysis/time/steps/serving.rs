//! Whether a step of an inference server reads prompts, generates tokens or does both.

use crate::trace::Label;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Prefill,
    Decode,
    Mixed,
}

/// Parts of the names of attention kernels.
const DECODING: [&str; 7] = [
    "decode",
    "paged_attention",
    "pagedattention",
    "pa_fwd",
    "_fwd_grouped_kernel_stage",
    "flash_fwd_splitkv",
    "xqa",
];
const PREFILLING: [&str; 4] = ["prefill", "extend", "context_attention", "context_fwd"];

/// What a kernel's name says.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Decodes,
    Prefills,
    /// Attention over whole sequences, which is a prefill only in a process that also decodes.
    Attends,
}

impl Sign {
    pub fn of(kernel: &Label, category: Option<&str>) -> Option<Self> {
        let name = kernel.readable_name()?.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let has_word = |word| name.split(|it: char| !it.is_ascii_alphabetic()).any(|it| it == word);
        match category? {
            "attention" if has(&PREFILLING) => Some(Self::Prefills),
            "attention" if has(&DECODING) => Some(Self::Decodes),
            "attention" if has(&["fmha", "flash", "attn_fwd"]) && !has(&["bwd", "combine"]) => {
                Some(Self::Attends)
            }
            _ if has_word("prefill") => Some(Self::Prefills),
            // Images and video are decoded too.
            "gemm" if has_word("decode") => Some(Self::Decodes),
            _ => None,
        }
    }
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prefill => "prefill",
            Self::Decode => "decode",
            Self::Mixed => "mixed",
        }
    }

    pub fn of(prefills: bool, decodes: bool) -> Option<Self> {
        match (prefills, decodes) {
            (true, true) => Some(Self::Mixed),
            (true, false) => Some(Self::Prefill),
            (false, true) => Some(Self::Decode),
            (false, false) => None,
        }
    }

    /// From vLLM's `execute_context_1(512)_generation_31(31)`, SGLang's `step[DECODE bs=32]`, or a
    /// marker whose first word is `prefill` or `decode`.
    pub fn of_marker(marker: &Label) -> Option<Self> {
        let name = marker.name.as_deref()?;
        if name.starts_with("execute_") {
            let has_requests = |word| {
                let (_, rest) = name.split_once(word)?;
                Some(rest.trim_start_matches('0').starts_with(|it: char| it.is_ascii_digit()))
            };
            return Self::of(has_requests("context_")?, has_requests("generation_")?);
        }
        let mode = name.strip_prefix("step[");
        let word = mode.unwrap_or(name).split(|it: char| !it.is_ascii_alphabetic()).next()?;
        let is_any = |words: &[&str]| words.iter().any(|it| word.eq_ignore_ascii_case(it));
        match mode {
            Some(_) if is_any(&["mixed"]) => Some(Self::Mixed),
            Some(_) => Self::of(is_any(&["extend", "prefill"]), is_any(&["decode", "target"])),
            None => Self::of(is_any(&["prefill"]), is_any(&["decode"])),
        }
    }
}
