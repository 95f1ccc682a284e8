//! All that the driver says.
//!
//! Under `spirkit exec` it goes to a journal, from which `exec` prints it and sums it up: so it is heard from every
//! child process, whoever holds their standard error and however they end. Otherwise the driver does both itself.

mod compilers;
mod journal;
mod summary;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use spirkit_interp::Record;
use spirkit_report::locate::{InputBody, Locator, Origin};
use spirkit_report::report::Report;
use spirkit_report::sarif_result;
use spirkit_spirv::{Diagnostic, Module};
use spirkit_text::harmless;
use vulkanalia_sys as vk;

use crate::ffi::Status;
use crate::{Options, lock, os};
pub use journal::{Call, JournalReader, Notice};
pub use summary::Summary;

struct Output {
    journal: Option<File>,
    color: bool,
    is_testing: bool,
    summary: Option<Summary>,
    /// What is said only once.
    said: BTreeSet<String>,
}

static OUTPUT: Mutex<Output> =
    Mutex::new(Output { journal: None, color: false, is_testing: false, summary: None, said: BTreeSet::new() });

/// The process that the summary is of. A forked child inherits exit handlers, and maybe a lock that is held.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn open(options: &Options) {
    let mut output = lock(&OUTPUT);
    output.journal = options.journal.as_ref().and_then(|path| File::options().append(true).open(path).ok());
    output.is_testing = options.is_testing;
    output.color = if output.journal.is_some() {
        options.journal_color && !options.is_testing
    } else {
        spirkit_report::wants_color(&std::io::stderr())
    };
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
        // The variables reach every child process, and most of those have no shader to run.
        if summary.has_failed() && !summary.is_idle() {
            os::exit_now(1);
        }
    }
}

fn print(text: &str) {
    // There is nowhere left to report a failure to report.
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn emit(notice: Notice) {
    let mut output = lock(&OUTPUT);
    if output.journal.as_mut().is_some_and(|journal| journal.write_all(notice.to_line().as_bytes()).is_ok()) {
        return;
    }
    print(notice.text());
    if let Some(summary) = &mut output.summary {
        summary.add(&notice);
    }
}

/// Whether each finding is to fail a test, so that one which has been told before must be told again.
pub fn is_testing() -> bool {
    lock(&OUTPUT).is_testing
}

fn is_news(text: &str) -> bool {
    let said = &mut lock(&OUTPUT).said;
    !said.contains(text) && said.insert(text.into())
}

fn error_line(message: impl Display) -> String {
    format!("spirkit: error: {}\n", harmless(&message.to_string()))
}

/// One line on something that the driver will not do, and that the program can do without. Each is said once.
pub fn refuse(message: impl Display) {
    let text = error_line(message);
    if is_news(&text) {
        emit(Notice::Text(text));
    }
}

/// Refuses work, with the code that Vulkan allows of every command. It fails a check, since that work went unchecked.
pub fn fail<T>(message: impl Display) -> Status<T> {
    let text = error_line(&message);
    // Each test that this stops should say why.
    if is_news(&text) || is_testing() {
        let sarif = sarif_result(&Diagnostic::error(message.to_string()).into());
        emit(Notice::Finding { is_error: true, text, sarif });
    }
    Err(vk::Result::ERROR_UNKNOWN)
}

pub fn panicked() {
    _ = fail::<()>("the driver has panicked, so the device is lost");
}

/// For the summary of a check.
pub fn blind_spot(text: &str) {
    if is_news(text) {
        emit(Notice::BlindSpot(text.into()));
    }
}

/// For a baseline, for coverage, and for the count of accepted findings.
pub fn record(record: Record) {
    if record != Record::default() {
        let notice = Notice::Record(record);
        if is_news(&notice.to_line()) {
            emit(notice);
        }
    }
}

/// What a shader's `debugPrintf` made.
pub fn printed(text: &str) {
    note(text.strip_suffix('\n').unwrap_or(text));
}

/// One line of information.
pub fn note(message: impl Display) {
    emit(Notice::Text(format!("{}\n", harmless(&message.to_string()))));
}

pub fn note_once(message: String) {
    if is_news(&message) {
        note(message);
    }
}

/// A diagnostic about a pipeline, shown with its shader's source lines, or else in its disassembly.
pub fn about(module: &Module, pipeline: &str, mut diagnostic: Diagnostic) {
    diagnostic.message += &format!(", in the pipeline `{pipeline}`");
    if let Some(advice) = compilers::how_to_keep_names(module) {
        diagnostic.help = Some(diagnostic.help.map_or(advice.into(), |help| format!("{help}; {advice}")));
    }
    let origin = Origin { name: format!("<disassembly of {pipeline}>"), body: InputBody::Binary };
    finding(&Locator::new(&origin, Some(module)).preferring_source().report(diagnostic));
}

pub fn finding(report: &Report) {
    let color = lock(&OUTPUT).color;
    emit(Notice::Finding {
        is_error: report.diagnostic.is_error(),
        text: report.render(color) + "\n",
        sarif: sarif_result(report),
    });
}
