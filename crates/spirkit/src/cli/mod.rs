//! The command line: a module a subcommand, over shared input, output and reports.

#[cfg(target_os = "linux")]
pub mod allocator;
mod assemble;
mod check;
mod claims;
mod cross;
mod debug;
mod depfile;
mod device;
mod diff;
mod disassemble;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod driver;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod exec;
mod folder;
mod input;
#[cfg(unix)]
mod interrupt;
mod manual;
mod module_file;
mod optimize;
mod output;
mod reflect;
mod run;
mod test;
mod validate;
mod verify;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{Parser, Subcommand};
use spirkit_report::{locate, report};
use spirkit_spirv::Diagnostic;

use report::Report;

/// Reads, validates, translates, runs and checks SPIR-V shaders.
#[derive(Parser)]
#[command(name = "spirkit", version, propagate_version = true, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str =
    "Exit status: 0 done; 1 the input was rejected or something was found; 2 wrong usage or an I/O error.";

// Only the flags of the subcommand that is named are built, which takes a tenth off a small job.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a compute, vertex or fragment shader, and print what it wrote
    Run(run::Args),
    /// Run a shader under the checker, which finds races, bad accesses and undefined values
    Check(check::Args),
    /// Run AmberScript and VkScript tests
    Test(test::Args),
    /// Debug a shader from an editor, forwards and backwards: the Debug Adapter Protocol on standard input and output
    Debug(debug::Args),
    /// Run a Vulkan program on spirkit's driver
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    Exec(exec::Args),
    /// Print the path of the Vulkan driver's manifest, for VK_DRIVER_FILES
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    Driver(driver::Args),
    /// Assemble any input into a binary module
    As(assemble::Args),
    /// Print any input as assembly
    Dis(disassemble::Args),
    /// Check a module against the rules of SPIR-V and of an environment
    Val(validate::Args),
    /// Optimise, strip or harden a module
    Opt(optimize::Args),
    /// Print a module's interface, the layout of a pipeline, or structures for the host program
    #[command(disable_version_flag = true)]
    Reflect(reflect::Args),
    /// Show what differs between two modules, whatever their ids, names and order
    Diff(diff::Args),
    /// Translate a shader to GLSL, HLSL, MSL or WGSL
    // To SPIRV-Cross, `--version` and `-V` choose the kind of GLSL.
    #[command(disable_version_flag = true)]
    Cross(cross::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the manual page, as roff
    Man,
}

impl Command {
    fn run(self) -> Outcome {
        match self {
            // Its signals are its program's.
            #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
            Self::Exec(_) => {}
            #[cfg(unix)]
            _ => interrupt::clean_up_on_signals(),
            #[cfg(not(unix))]
            _ => {}
        }
        match self {
            Self::Run(args) => run::run(args),
            Self::Check(args) => check::run(args),
            Self::Test(args) => test::run(args),
            Self::Debug(args) => debug::run(args),
            #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
            Self::Exec(args) => exec::run(args),
            #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
            Self::Driver(args) => driver::run(args),
            Self::As(args) => assemble::run(args),
            Self::Dis(args) => disassemble::run(args),
            Self::Val(args) => validate::run(args),
            Self::Opt(args) => optimize::run(args),
            Self::Reflect(args) => reflect::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Cross(args) => cross::run(args),
            Self::Completions(args) => manual::completions(args),
            Self::Man => manual::page(),
        }
    }
}

/// Why a command did not succeed. `main` prints what it holds.
#[derive(Debug)]
enum Failure {
    /// The input was rejected or something was found: status 1. Empty if the command has said so itself.
    Rejected(Vec<Report>),
    /// Wrong usage or an I/O error: status 2.
    Usage(Diagnostic),
}

type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    fn usage(message: impl Into<String>) -> Self {
        Self::Usage(Diagnostic::error(message))
    }

    fn into_reports(self) -> Vec<Report> {
        match self {
            Self::Rejected(reports) => reports,
            Self::Usage(error) => vec![error.into()],
        }
    }
}

pub fn main() -> ExitCode {
    let outcome = match Cli::try_parse_from(arguments()) {
        Ok(cli) => cli.command.run(),
        Err(error) if error.use_stderr() => with_tip(error).exit(),
        // The help or the version.
        Err(answer) => output::finish(Path::new("-"), answer.print()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Rejected(reports)) => {
            report::print(&reports);
            ExitCode::from(1)
        }
        Err(Failure::Usage(error)) => {
            report::print(&[Report::from(error)]);
            ExitCode::from(2)
        }
    }
}

/// Through a link named `spirv-opt` the command is `spirkit opt`, and so on, for builds that look those tools up by name.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let program = arguments.first().and_then(|path| Path::new(path).file_stem()?.to_str());
    if let Some(tool @ ("as" | "dis" | "val" | "opt")) = program.and_then(|name| name.strip_prefix("spirv-")) {
        let subcommand = tool.into();
        arguments.splice(..1, ["spirkit".into(), subcommand]);
    }
    arguments
}

/// For a file in the place of the subcommand, and for a command line that was SPIRV-Cross's.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let tip = match (error.get(ContextKind::InvalidSubcommand), error.get(ContextKind::InvalidArg)) {
        (Some(ContextValue::String(word)), _) if Path::new(word).is_file() => {
            "say what to do with the file, as in 'spirkit run FILE'"
        }
        (_, Some(ContextValue::String(flag))) if let Some(tip) = cross::counterpart(flag) => tip,
        _ => return error,
    };
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}
