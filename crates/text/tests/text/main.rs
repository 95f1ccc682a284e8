//! Tests of the readers and writers, and of the module that they build.

mod assembly;
mod listings;
mod module;
mod mutations;
mod pastes;

use spirkit_spirv::{Diagnostic, Location, Module};

/// As `spirv-dis` prints it. Several operands equal the number of the next line, to mislead the recovery of pastes.
const SAMPLE: &str = include_str!("sample.spvasm");

fn module(text: &str) -> Module {
    spirkit_text::assemble(text, &Default::default()).unwrap().into_module().unwrap()
}

fn listing(module: &Module) -> String {
    let mut text = Vec::new();
    spirkit_text::write_listing(module, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn read(input: impl AsRef<[u8]>) -> Result<Vec<u32>, Diagnostic> {
    Ok(spirkit_text::read(input.as_ref(), &Default::default())?.assembled.into_words())
}

/// Checks that reading `text` fails with a message that holds `message`, pointing at `at`.
#[track_caller]
fn check_refused(text: &str, message: &str, at: &str) {
    let error = read(text).expect_err("it was read");
    assert!(error.message.contains(message), "{error}");
    let Location::Span(span) = error.location else { panic!("{error} has no span") };
    assert_eq!(&text[span.range()], at);
}
