//! A kernel's bare name.

use std::borrow::Cow;

/// Demangling recurses, and its output can grow exponentially. Longer names stay as they are.
const LONGEST_MANGLED: usize = 16_384;

/// The name with no return type, namespaces, template or call arguments, or `.kd`.
pub fn short_name(name: &str) -> String {
    let name = name.trim();
    let name = name.strip_suffix("[clone .kd]").unwrap_or(name).trim_end();
    let name = name.strip_suffix(".kd").unwrap_or(name);
    let full = demangle(name).map_or(Cow::Borrowed(name), Cow::Owned);
    Some(bare(&full)).filter(|bare| !bare.is_empty()).unwrap_or(name).into()
}

fn demangle(name: &str) -> Option<String> {
    /// Refuses to grow without end.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() < 16 * LONGEST_MANGLED { Ok(()) } else { Err(std::fmt::Error) }
        }
    }
    if !name.starts_with("_Z") || name.len() > LONGEST_MANGLED {
        return None;
    }
    let (symbol, _suffix) = cpp_demangle::Symbol::with_tail(name.as_bytes()).ok()?;
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let mut output = Bounded(String::new());
    symbol.structured_demangle(&mut output, &options).ok()?;
    Some(output.0)
}

/// The last identifier outside all brackets that comes before the call arguments.
fn bare(name: &str) -> &str {
    let (mut last, mut rest) = ("", name);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '<' | '(' | '[' | '{' => {
                let length = bracket_length(rest);
                let is_scope = rest[length..].trim_start_matches(" const").starts_with("::");
                let is_attached = !name[..name.len() - rest.len()].ends_with(' ');
                if first == '('
                    && !is_scope
                    && (is_attached || length == rest.len())
                    && !matches!(last, "" | "decltype")
                {
                    break;
                }
                length
            }
            ' ' | ':' | '*' | '&' => 1,
            _ => {
                let length = match rest.strip_prefix("operator()") {
                    Some(_) => "operator()".len(),
                    None => {
                        rest.find([' ', ':', '*', '&', '<', '(', '[', '{']).unwrap_or(rest.len())
                    }
                };
                last = &rest[..length];
                length
            }
        };
        rest = &rest[length..];
    }
    last
}

/// The length of the bracketed text at the start. Inside round brackets, `<` and `>` may be
/// operators.
fn bracket_length(text: &str) -> usize {
    let (mut round, mut angle) = (0usize, 0usize);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => round += 1,
            b')' | b']' | b'}' => round = round.saturating_sub(1),
            b'<' if round == 0 => angle += 1,
            b'>' if round == 0 => angle = angle.saturating_sub(1),
            _ => {}
        }
        if round + angle == 0 {
            return index + 1;
        }
    }
    text.len()
}
