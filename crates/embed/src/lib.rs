//! Puts a dependency's shared library inside a program, since `cargo install` ships nothing but programs.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! Cargo builds every crate type of a dependency, side by side, before it compiles a program. It tells the compiler
//! where the Rust library is, and a procedural macro runs inside the compiler: so this finds the shared library in any
//! layout of the build folder, and nothing is compiled twice.

use std::path::{Path, PathBuf};

use proc_macro::{Literal, TokenStream};

/// The bytes of the named dependency's `cdylib`, for Linux.
///
/// If it is not found, the build fails. There are two exceptions, which give no bytes: nothing is being linked, as
/// under `cargo check`; or the target is linked statically, and so has no shared libraries.
#[proc_macro]
pub fn shared_library(dependency: TokenStream) -> TokenStream {
    expansion(&dependency.to_string(), &compiler_arguments()).parse().expect("it is an expression")
}

fn expansion(dependency: &str, arguments: &[String]) -> String {
    match find(dependency, arguments) {
        Some(path) => format!("include_bytes!({})", Literal::string(&path.to_string_lossy())),
        None if links(arguments) => format!(
            r#"{{
                #[cfg(not(target_feature = "crt-static"))]
                compile_error!("the shared library of `{dependency}` is not beside its rlib, so it cannot be embedded");
                &[]
            }}"#
        ),
        None => "&[]".into(),
    }
}

/// From an argument such as `dependency=target/deps/libdependency.rlib`.
fn find(dependency: &str, arguments: &[String]) -> Option<PathBuf> {
    let mut libraries = arguments.iter().filter_map(|argument| argument.strip_prefix(dependency)?.strip_prefix('='));
    let rust = libraries.find(|path| path.ends_with(".rlib"))?;
    Path::new(rust).with_extension("so").canonicalize().ok().filter(|path| path.metadata().is_ok_and(|it| it.len() > 0))
}

fn links(arguments: &[String]) -> bool {
    let outputs = arguments.iter().filter_map(|argument| argument.strip_prefix("--emit="));
    outputs.flat_map(|list| list.split(',')).any(|output| output.starts_with("link"))
}

/// A long command line is passed in a file, named after `@`.
fn compiler_arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(String::from).collect(),
        _ => vec![argument],
    };
    std::env::args_os().filter_map(|argument| argument.into_string().ok()).flat_map(expand).collect()
}
