//! What the reports of `spirkit test` are made from.

use std::path::PathBuf;
use std::time::Duration;

use spirkit_amber::{Picture, Verdict};

use crate::cli::report::Report;

/// A script that has been run.
pub struct Finished {
    pub name: String,
    pub verdict: Verdict,
    pub reports: Vec<Report>,
    pub printed: Vec<String>,
    pub ran_a_shader: bool,
    pub files: Vec<PathBuf>,
    pub pictures: Vec<Picture>,
    pub time: Duration,
}
