//! All that the driver says.
//!
//! Under `spirkit exec` it goes to a journal, from which `exec` prints it and sums it up: so it is heard from every
//! child process, whoever holds their standard error and however they end. Otherwise the driver does both itself.

mod journal;
mod summary;

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use spirkit_report::locate::{Form, Locator, Origin};
use spirkit_report::report::Report;
use spirkit_spirv::{Diagnostic, Module};
use spirkit_text::harmless;
use vulkanalia_sys as vk;

use crate::ffi::Status;
use crate::{Options, lock, os};
pub use journal::{Event, JournalReader};
pub use summary::Summary;

struct Output {
    journal: Option<File>,
    color: bool,
    summary: Option<Summary>,
    refusals: Option<HashSet<String>>,
}

static OUTPUT: Mutex<Output> = Mutex::new(Output { journal: None, color: false, summary: None, refusals: None });

/// The process that the summary is of. A forked child inherits exit handlers, and maybe a lock that is held.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn open(options: &Options) {
    let mut output = lock(&OUTPUT);
    output.journal = options.journal.as_ref().and_then(|path| File::options().append(true).open(path).ok());
    output.color =
        if output.journal.is_some() { options.journal_color } else { spirkit_report::wants_color(&std::io::stderr()) };
    if output.journal.is_none() && options.has_summary() && OWNER.set(std::process::id()).is_ok() {
        output.summary = Some(Summary::new(options));
        os::at_exit(conclude);
    }
}

extern "C" fn conclude() {
    if OWNER.get() == Some(&std::process::id())
        && let Some(summary) = lock(&OUTPUT).summary.take()
    {
        print(&summary.to_string());
        if summary.has_failed() {
            os::exit_now(1);
        }
    }
}

fn print(text: &str) {
    // There is nowhere left to report a failure to report.
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn emit(event: Event) {
    let mut output = lock(&OUTPUT);
    if output.journal.as_mut().is_some_and(|journal| journal.write_all(event.to_line().as_bytes()).is_ok()) {
        return;
    }
    print(event.text());
    if let Some(summary) = &mut output.summary {
        summary.add(&event);
    }
}

/// One line on something that the driver will not do. Each is said once.
pub fn refuse(message: impl Display) {
    let message = format!("spirkit: error: {}\n", harmless(&message.to_string()));
    if lock(&OUTPUT).refusals.get_or_insert_default().insert(message.clone()) {
        emit(Event::Text(message));
    }
}

/// Refuses, with the code that Vulkan allows of every command.
pub fn fail<T>(message: impl Display) -> Status<T> {
    refuse(message);
    Err(vk::Result::ERROR_UNKNOWN)
}

/// One line of information.
pub fn note(message: impl Display) {
    emit(Event::Text(format!("{}\n", harmless(&message.to_string()))));
}

/// A diagnostic about a pipeline, shown with its shader's source lines, or else in its disassembly.
pub fn about(module: &Module, pipeline: &str, mut diagnostic: Diagnostic) {
    diagnostic.message += &format!(", in the pipeline `{pipeline}`");
    let origin = Origin { name: format!("{pipeline}.spv"), form: Form::Binary };
    finding(&Locator::new(&origin, Some(module)).preferring_source().report(diagnostic));
}

pub fn finding(report: &Report) {
    let color = lock(&OUTPUT).color;
    emit(Event::Finding { is_error: report.diagnostic.is_error(), text: report.render(color) + "\n" });
}
