//! What must hold of any input. Each property panics if it does not, and gives `None` if the input was refused.

mod draws;
mod inputs;
mod optimizer;
mod shaders;
mod toolchain;

use spirkit_report::locate::{InputBody, Locator, Origin};
use spirkit_spirv::{Diagnostic, Location, Module};

pub use self::draws::draws;
pub use self::inputs::{script, values};
pub use self::optimizer::optimizer;
pub use self::shaders::{engines, printers};
pub use self::toolchain::{assembly, binary, reflect, text, validate};

/// A module in any form, so that assembly can seed a corpus of binaries.
pub fn read_module(input: &[u8]) -> Option<Module> {
    spirkit_text::read(input, &Default::default()).ok()?.assembled.into_module().ok()
}

/// Options follow from the input, so that a file that failed once fails again.
fn choices(input: &[u8]) -> super::damage::Dice {
    super::damage::Dice::new(input.iter().map(|&byte| u64::from(byte)).sum())
}

/// A diagnostic points at something that exists, and is shown without a control character from the input.
fn check_report(diagnostic: Diagnostic, body: InputBody, module: Option<&Module>) {
    for location in diagnostic.related.iter().map(|label| &label.location).chain([&diagnostic.location]) {
        match (location, &body, module) {
            (Location::Span(span), InputBody::Text(text), _) => {
                assert!(text.get(span.range()).is_some(), "{diagnostic}")
            }
            (Location::Inst(index), _, Some(module)) => assert!(module.get(*index).is_some(), "{diagnostic}"),
            _ => {}
        }
    }
    let origin = Origin { name: "input".into(), body };
    let report = Locator::new(&origin, module).preferring_source().report(diagnostic);
    let shown = report.render(false);
    assert!(!shown.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "{shown:?}");
    assert!(report.to_json().is_object());
}

fn check_json(text: &str) {
    if let Err(error) = serde_json::from_str::<serde_json::Value>(text) {
        assert!(error.to_string().starts_with("recursion limit"), "{error}: {text}");
    }
}
