//! A kernel's label and category, from its name alone.

mod category;
mod functors;
mod label;
pub mod parts;

use std::sync::Arc;

use self::parts::{Entity, short_name, spelled_out, without_suffix};

pub struct Description {
    pub label: Arc<str>,
    pub category: &'static str,
}

pub fn describe(name: &str) -> Description {
    let (name, full, short) = (without_suffix(name), spelled_out(name), short_name(name));
    let kernel = Entity::of(&full);
    let wrapped = kernel.as_ref().map(functors::of).unwrap_or_default();
    let scopes = kernel.as_ref().map_or(name.into(), |kernel| kernel.path.join("::"));
    Description {
        category: category::of(&format!("{scopes} {}", wrapped.names.join(" "))),
        label: label::of(name, &short, &wrapped).into(),
    }
}
