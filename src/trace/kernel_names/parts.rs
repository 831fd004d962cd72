//! Takes a kernel's name apart.

use std::borrow::Cow;

/// Demangling recurses, and its output can grow exponentially. Longer names stay as they are.
const LONGEST_MANGLED: usize = 16_384;

/// The name with no return type, namespaces, template or call arguments, or `.kd`.
pub fn short_name(name: &str) -> String {
    let full = spelled_out(name);
    Entity::of(&full).map_or_else(|| without_suffix(name).into(), |it| it.numbered_name())
}

/// Without the `.kd` of a kernel's descriptor, as any of the profilers writes it.
pub fn without_suffix(name: &str) -> &str {
    let name = name.trim();
    let name = name.strip_suffix("[clone .kd]").or(name.strip_suffix("(.kd)")).unwrap_or(name);
    let name = name.trim_end();
    name.strip_suffix(".kd").unwrap_or(name)
}

/// Demangled, with no return type or suffix.
pub fn spelled_out(name: &str) -> String {
    let name = without_suffix(name);
    let full = demangle(name).map_or(Cow::Borrowed(name), Cow::Owned);
    without_return_type(&full).unwrap_or(&full).into()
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

/// Read from the end, since a return type can hold `<` and `>` as operators.
fn without_return_type(name: &str) -> Option<&str> {
    let call = name.trim_end_matches(" const");
    if !call.ends_with(')') {
        return None;
    }
    let (mut round, mut angle) = (0usize, 0usize);
    for (index, byte) in call.bytes().enumerate().rev() {
        match byte {
            b')' | b']' | b'}' => round += 1,
            b'(' | b'[' | b'{' => round = round.checked_sub(1)?,
            b'>' if round == 0 => angle += 1,
            b'<' if round == 0 => angle = angle.checked_sub(1)?,
            b' ' if round + angle == 0 && !call[index..].starts_with(" const::") => {
                let (before, rest) = (&name[..index], &name[index + 1..]);
                let is_name = !rest.starts_with(['(', '<']) || rest.starts_with("(anonymous");
                // After a comma, this is an argument of a name that was cut short.
                return (is_name && !before.ends_with(',')).then_some(rest);
            }
            _ => {}
        }
    }
    None
}

/// Which lambda of its scope a part of a name is, from 1, as any of the demanglers writes it.
fn lambda_number(part: &str) -> Option<u64> {
    let number = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    if let Some(digits) = part.strip_prefix("'lambda").and_then(|rest| rest.strip_suffix('\'')) {
        return if digits.is_empty() { Some(1) } else { Some(number(digits)? + 2) };
    } else if let Some(digits) = part.strip_prefix("$_") {
        return Some(number(digits)? + 1);
    }
    number(part.strip_prefix("{lambda")?.strip_suffix('}')?.rsplit_once('#')?.1)
}

/// A function or a type. A lambda, such as an unnamed SYCL kernel, goes by the function that holds
/// it.
pub struct Entity<'a> {
    pub name: &'a str,
    /// Its scopes, outermost first, and then its name.
    pub path: Vec<&'a str>,
    pub is_lambda: bool,
    /// The last part: the name, or a lambda with its parameters.
    pub last: &'a str,
    /// For a lambda, the number of each that leads to it.
    numbers: Vec<u64>,
    after_name: &'a str,
}

impl<'a> Entity<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let mut path = parts(text.strip_prefix("void ").unwrap_or(text));
        let last = *path.last()?;
        let function =
            path.iter().rposition(|part| *part != "operator()" && lambda_number(part).is_none());
        let function = function.filter(|_| lambda_number(last).is_some());
        let inner = path.split_off(function.map_or(path.len(), |function| function + 1));
        let name = *path.last()?;
        let end = name.as_ptr().addr() - text.as_ptr().addr() + name.len();
        let numbers = inner.into_iter().filter_map(lambda_number).collect();
        let is_lambda = function.is_some();
        Some(Self { name, path, is_lambda, last, numbers, after_name: &text[end..] })
    }

    /// The name, and a lambda's number in its function unless it is the first.
    pub fn numbered_name(&self) -> String {
        let telling = self.numbers.iter().rposition(|number| *number != 1);
        self.numbers[..telling.map_or(0, |last| last + 1)]
            .iter()
            .fold(self.name.into(), |name, number| name + &format!("#{number}"))
    }

    /// Its template arguments, as far as they go in a name that was cut short.
    pub fn arguments(&self) -> Vec<&'a str> {
        let Some(text) = self.after_name.strip_prefix('<') else { return Vec::new() };
        let (mut arguments, mut start, mut at) = (Vec::new(), 0, 0);
        loop {
            match text.as_bytes().get(at) {
                Some(b'<' | b'(' | b'[' | b'{') => at += bracket_length(&text[at..]),
                Some(b',') => {
                    arguments.push(text[start..at].trim());
                    (start, at) = (at + 1, at + 1);
                }
                Some(b'>') | None => {
                    arguments.push(text[start..at].trim());
                    return arguments;
                }
                Some(_) => at += 1,
            }
        }
    }
}

/// The identifiers and lambdas outside all brackets that come before the call arguments.
fn parts(name: &str) -> Vec<&str> {
    let (mut parts, mut rest) = (Vec::new(), name);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '<' | '(' | '[' | '{' => {
                let length = bracket_length(rest);
                let is_scope = rest[length..].trim_start_matches(" const").starts_with("::");
                let is_attached = !name[..name.len() - rest.len()].ends_with(' ');
                if first == '('
                    && !is_scope
                    && (is_attached || length == rest.len())
                    && !matches!(parts.last(), None | Some(&"decltype"))
                {
                    break;
                }
                parts.extend(Some(&rest[..length]).filter(|part| lambda_number(part).is_some()));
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
                parts.extend(Some(&rest[..length]).filter(|part| *part != "const"));
                length
            }
        };
        rest = &rest[length..];
    }
    parts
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
