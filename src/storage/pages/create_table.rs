//! Which field of a record holds which column, from the table's `CREATE TABLE` text.
//!
//! Asking SQLite would make it parse all of a trace's views, which takes longer than reading a
//! small rank file. Anything but a plain rowid table is declined, and left to SQLite.

/// The columns of a plain table, in the order of their fields.
pub struct Columns {
    /// As they are spelled. SQL ignores their letter case.
    pub names: Vec<Box<str>>,
    /// The column that is an alias of the rowid, whose field is always NULL.
    pub rowid_alias: Option<usize>,
    /// For the columns that have one, the value of a field that a short record lacks.
    pub defaults: Vec<(usize, Box<str>)>,
}

/// Splits SQL into words, quoted texts and single marks, without comments.
fn tokens(mut sql: &str) -> impl Iterator<Item = &str> {
    let past = |text: &str, from: usize, end: &str| {
        text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
    };
    std::iter::from_fn(move || {
        loop {
            sql = sql.trim_ascii_start();
            let is_word = |byte: &u8| {
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.' | 0x80..)
            };
            let (length, is_comment) = match sql.as_bytes() {
                [] => return None,
                [b'-', b'-', ..] => (past(sql, 2, "\n"), true),
                [b'/', b'*', ..] => (past(sql, 2, "*/"), true),
                [b'[', ..] => (past(sql, 1, "]"), false),
                [quote @ (b'"' | b'\'' | b'`'), ..] => {
                    let mut length = 0;
                    // A doubled quote continues the text.
                    while sql.as_bytes().get(length) == Some(quote) {
                        length = sql[length + 1..]
                            .find(*quote as char)
                            .map_or(sql.len(), |at| length + at + 2);
                    }
                    (length, false)
                }
                [b'-', rest @ ..] => {
                    (1 + rest.iter().take_while(|byte| is_word(byte)).count(), false)
                }
                bytes => (bytes.iter().take_while(|byte| is_word(byte)).count().max(1), false),
            };
            let (token, rest) = sql.split_at(length);
            sql = rest;
            if !is_comment {
                return Some(token);
            }
        }
    })
}

fn unquote(token: &str) -> &str {
    let marks: &[char] = if token.starts_with('[') { &['[', ']'] } else { &['"', '\'', '`'] };
    token.trim_matches(marks)
}

fn is_any(token: &str, words: &[&str]) -> bool {
    words.iter().any(|word| token.eq_ignore_ascii_case(word))
}

/// The columns of a plain rowid table, or None for any other statement.
pub fn parse(sql: &str) -> Option<Columns> {
    let mut tokens =
        tokens(sql.strip_prefix("CREATE TABLE ")?).skip_while(|token| *token != "(").skip(1);
    let mut columns = Columns { names: Vec::new(), rowid_alias: None, defaults: Vec::new() };
    let (mut definition, mut depth) = (Vec::new(), 0usize);
    loop {
        match (tokens.next()?, depth) {
            (end @ ("," | ")"), 0) => {
                add_definition(&mut columns, &definition)?;
                definition.clear();
                if end == ")" {
                    // What may follow is WITHOUT ROWID or STRICT.
                    return tokens.next().is_none().then_some(columns);
                }
            }
            (token, _) => {
                if depth == 0 {
                    definition.push(token);
                }
                depth = depth + usize::from(token == "(") - usize::from(token == ")");
            }
        }
    }
}

fn add_definition(columns: &mut Columns, definition: &[&str]) -> Option<()> {
    let (name, rest) = definition.split_first()?;
    let place = |word| definition.iter().position(|token| token.eq_ignore_ascii_case(word));
    if is_any(name, &["CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"]) {
        return place("PRIMARY").is_none().then_some(());
    }
    // A generated column may have no field, and DESC keeps a key from being the rowid.
    if rest.iter().any(|token| is_any(token, &["AS", "DESC"])) {
        return None;
    }
    let position = columns.names.len();
    if place("PRIMARY").is_some() {
        let [kind, next, ..] = rest else { return None };
        if !is_any(kind, &["INTEGER"]) || !is_any(next, &["NOT", "PRIMARY"]) {
            return None;
        }
        columns.rowid_alias = Some(position);
    }
    let default = place("DEFAULT").filter(|&at| at > 0 && !is_any(definition[at - 1], &["SET"]));
    if let Some(value) =
        default.and_then(|at| definition.get(at + 1)).filter(|value| !is_any(value, &["NULL"]))
    {
        let is_quoted = value.starts_with(['"', '\'']) && !unquote(value).contains(['"', '\'']);
        if !is_quoted && value.parse::<f64>().is_err() {
            return None;
        }
        columns.defaults.push((position, unquote(value).into()));
    }
    columns.names.push(unquote(name).into());
    Some(())
}
