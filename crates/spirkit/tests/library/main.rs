//! Tests of what users write: Rust against the library, and the commands that the docs show.

mod conversation;
mod debugger;
mod docs;
mod files;
mod groups;
mod modules;
mod optimize;
mod requests;
mod run;
#[cfg(unix)]
mod shown;
mod surface;
