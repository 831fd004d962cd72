//! Which events to read, and how much of each.

use crate::trace::event::batch::Field;
use crate::trace::event::labels::{Kind, Label};
use crate::trace::window::Window;

#[derive(Clone)]
pub enum Domains {
    All,
    Only(String),
    /// Calls into a runtime or a library, as opposed to the program's own ranges.
    Calls,
    /// Markers and operators.
    Ranges,
    /// All but Python frames.
    CallsAndRanges,
}

impl Domains {
    pub fn hold(&self, label: &Label) -> bool {
        match self {
            Self::All => true,
            Self::Only(domain) => label.domain.as_deref() == Some(domain),
            Self::Calls => label.is_call(),
            Self::Ranges => label.is_range(),
            Self::CallsAndRanges => label.is_call() || label.is_range(),
        }
    }
}

/// How much of the work of naming events is needed.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// Labels are not looked at.
    Unused,
    /// A marker may be named by its call in place of its message.
    WithoutMessages,
    Full,
    /// As `Full`, and a kernel's label also has the name that the user gave its dispatch.
    Regions,
}

#[derive(Clone)]
pub struct Query {
    pub kind: Kind,
    pub domains: Domains,
    /// Other fields read as NULL.
    pub fields: Vec<Field>,
    pub naming: Naming,
    /// False for all events, whatever the reader's window.
    pub is_windowed: bool,
    /// A source may skip what this window does not admit.
    pub window: Option<Window>,
    /// The row to resume after, for a source that was rewritten during a scan.
    pub after: Option<i64>,
}

impl Query {
    /// The names and times of the events of one kind, in the window.
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            domains: Domains::All,
            fields: Vec::new(),
            naming: Naming::Full,
            is_windowed: true,
            window: None,
            after: None,
        }
    }

    pub fn with(mut self, fields: &[Field]) -> Self {
        for field in fields {
            if !self.wants(*field) {
                self.fields.push(*field);
            }
        }
        self
    }

    pub fn with_launch_id(self, is_needed: bool) -> Self {
        if is_needed { self.with(&[Field::Launch]) } else { self }
    }

    pub fn in_domain(self, domain: Option<&str>) -> Self {
        self.in_domains(domain.map_or(Domains::All, |domain| Domains::Only(domain.into())))
    }

    pub fn in_domains(self, domains: Domains) -> Self {
        Self { domains, ..self }
    }

    pub fn naming(self, naming: Naming) -> Self {
        Self { naming, ..self }
    }

    pub fn unwindowed(self) -> Self {
        Self { is_windowed: false, ..self }
    }

    pub fn wants_regions(&self) -> bool {
        self.kind == Kind::Kernel && self.naming == Naming::Regions
    }

    pub fn wants(&self, field: Field) -> bool {
        self.fields.contains(&field)
    }
}
