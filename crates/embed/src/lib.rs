//! Puts a dependency's shared library inside a program, since `cargo install` ships nothing but programs.
//!
//! Cargo builds every crate type of a dependency, side by side, before it compiles a program. It tells the compiler
//! where the Rust library is, and a procedural macro runs inside the compiler: so this finds the shared library in any
//! layout of the build folder, and nothing is compiled twice.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;

use proc_macro::{Literal, TokenStream};

/// The bytes of the named dependency's `cdylib`. They are empty where nothing is linked, as under `cargo check`.
#[proc_macro]
pub fn shared_library(dependency: TokenStream) -> TokenStream {
    let prefix = format!("{dependency}=");
    let beside = |argument: String| Some(Path::new(argument.strip_prefix(&prefix)?).with_extension(DLL_EXTENSION));
    let library = compiler_arguments().filter(|argument| argument.ends_with(".rlib")).find_map(beside);
    let code = match library.and_then(|path| path.canonicalize().ok()) {
        Some(path) => format!("include_bytes!({})", Literal::string(&path.to_string_lossy())),
        None => "&[]".into(),
    };
    code.parse().expect("it is an expression")
}

/// A long command line is passed in a file, named after `@`.
fn compiler_arguments() -> impl Iterator<Item = String> {
    std::env::args_os().filter_map(|argument| argument.into_string().ok()).flat_map(|argument| {
        match argument.strip_prefix('@').and_then(|file| std::fs::read_to_string(file).ok()) {
            Some(lines) => lines.lines().map(String::from).collect(),
            None => vec![argument],
        }
    })
}
