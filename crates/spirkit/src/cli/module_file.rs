//! How `as` and `opt` write a module: as a binary, or as an array for C.

use std::io::{self, Write};
use std::path::Path;

use spirkit_spirv::binary;

use super::{Failure, Outcome, output};

#[derive(clap::Args)]
pub struct FormatArgs {
    /// Write a header for C and C++, with the module as an array of this name
    #[arg(long = "vn", alias = "variable-name", value_name = "NAME", value_parser = identifier)]
    array_name: Option<String>,
}

fn identifier(name: &str) -> Result<String, &'static str> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
        Ok(name.into())
    } else {
        Err("a name in C has only letters, digits and `_`, and starts with no digit")
    }
}

impl FormatArgs {
    pub fn check(&self, path: &Path) -> Outcome {
        if self.array_name.is_none() && output::is_terminal(path) {
            return Err(Failure::usage("a binary module is not for a terminal: redirect it, or name a file with -o"));
        }
        Ok(())
    }

    pub fn write(&self, out: &mut dyn Write, words: &[u32]) -> io::Result<()> {
        let Some(name) = &self.array_name else {
            return words.chunks(1 << 14).try_for_each(|chunk| out.write_all(&binary::bytes_from_words(chunk)));
        };
        writeln!(out, "#pragma once\n#include <stdint.h>\n\nconst uint32_t {name}[] = {{")?;
        for line in words.chunks(8) {
            write!(out, "   ")?;
            line.iter().try_for_each(|word| write!(out, " {word:#010x},"))?;
            writeln!(out)?;
        }
        writeln!(out, "}};")
    }
}
