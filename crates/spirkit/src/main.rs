//! The `spirkit` command.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: spirkit::cli::allocator::HugePages = spirkit::cli::allocator::HugePages;

fn main() -> std::process::ExitCode {
    spirkit::cli::main()
}
