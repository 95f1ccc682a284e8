//! The `spirkit` command.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: spirkit::cli::allocator::HugePages = spirkit::cli::allocator::HugePages;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    spirkit::cli::allocator::prepare_heap();
    spirkit::cli::main()
}
