//! Reports, each rebuilt from a record: terminal, JUnit, JSON, Markdown and HTML.
//!
//! Whatever a test printed or is called passes through [`clean`] before it reaches any of them.
//! Text for the terminal always carries its styles; `anstream` drops them where they are unwanted.

pub mod clean;
pub mod files;
mod groups;
pub mod html;
mod json;
mod junit;
pub mod lit;
mod log;
pub mod markdown;
pub mod output;
mod overview;
mod suite_names;
mod terminal;
#[cfg(test)]
mod tests;

pub use html::write_html;
pub use json::write_json;
pub use junit::{write_junit, write_junit_with_locations};
pub use markdown::write_markdown;
pub use suite_names::SuiteNames;
pub use terminal::{Level, Terminal, draw, style, write_summary};
