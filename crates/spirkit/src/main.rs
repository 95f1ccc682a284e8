//! The `spirkit` command.

fn main() -> std::process::ExitCode {
    spirkit::cli::main()
}
