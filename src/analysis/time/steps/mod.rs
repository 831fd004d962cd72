//! The passes of a program's main loop: what begins one, what each took, and their kinds.

mod anchors;
mod arithmetic;
pub mod kinds;
mod main_loop;
mod measure;
pub mod series;
mod serving;
pub mod spans;
pub mod totals;

pub use self::anchors::{Steps, require_match};
pub use self::measure::{Step, all, in_window, measure, rows};
