//! What the user has said about how to read traces. Each process carries a copy.

use std::sync::{Arc, OnceLock};

use super::event::labels::{Kind, Label};

/// The host's own `text GLOB pattern`, so that a pattern means what it does in SQL.
pub static GLOB: OnceLock<fn(pattern: &str, text: &str) -> bool> = OnceLock::new();

pub fn glob_matches(pattern: &str, text: &str) -> bool {
    GLOB.get().expect("it is set when the extension loads")(pattern, text)
}

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    /// GLOB patterns over a kernel's full name, each with its category. The last match counts.
    pub categories: Vec<(String, Arc<str>)>,
    /// What marks a step, in place of the default.
    pub anchor: Option<String>,
}

impl Settings {
    /// None for what is no kernel. Ask once for each label, not for each event.
    pub fn category<'a>(&'a self, label: &'a Label) -> Option<&'a str> {
        let name = label.name.as_deref().filter(|_| label.kind == Kind::Kernel);
        let own = self
            .categories
            .iter()
            .rev()
            .find(|(pattern, _)| name.is_some_and(|name| glob_matches(pattern, name)));
        own.map(|(_, category)| &**category).or_else(|| label.category())
    }

    /// Whether this is a kernel that communicates between GPUs.
    pub fn is_collective(&self, label: &Label) -> bool {
        self.category(label) == Some("collective")
    }
}
