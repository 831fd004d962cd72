//! What is shown and passed on.

mod export_timeline;
mod output;
mod overview;
mod page;
mod passed_on;
