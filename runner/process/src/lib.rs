//! The only place that starts, limits and ends a child.
//!
//! Every child belongs to a [`Family`], which can end all that its children started. Every wait has
//! a deadline and ends on a [`stop`] request. Output is drained into buffers of bounded size.

mod backtrace;
pub mod channel;
pub mod clock;
pub mod echo;
mod family;
pub mod fork;
mod mailbox;
mod one_shot;
mod output;
mod program;
pub mod resources;
mod signals;
mod start;
pub mod stop;
pub mod trace;
mod tree;
mod wait;
pub mod warden;

pub use family::{Child, Family, Supervisor, let_starts_finish};
pub use one_shot::{Finished, Idler, run, run_despite_stop, run_or_idle};
pub use output::{Capture, Clipped, Drain};
pub use program::{
    Status, find_program, join_output_streams, node_name, own_program, processors, real_path,
    replace_this_process, shell_command, this_program,
};
pub use signals::take_terminal_back;
pub use start::Start;
pub use wait::{Cut, deadline_in, open_within, wait_readable};
