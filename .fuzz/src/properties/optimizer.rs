//! Properties of the way from a module through the IR and back.

use spirkit_ir::WholeModule;
use spirkit_ir::optimize::{Constraints, Goal, clamp_indices, optimize};
use spirkit_validate::{Options, validate};

use super::{choices, read_module};

/// Any module that can be lifted whole is optimised to a sound IR, and a valid one is written back valid.
pub fn optimizer(input: &[u8]) -> Option<()> {
    let (module, mut dice) = (read_module(input)?, choices(input));
    let mut whole = WholeModule::lift(&module).ok()?;
    optimize(&mut whole.shader, if dice.one_in(2) { Goal::Speed } else { Goal::Size }, &Constraints::of(&module));
    if let Err(error) = spirkit_ir::verify(&whole.shader) {
        assert_eq!(error.code.as_deref(), Some(spirkit_ir::UNSUPPORTED), "{error}");
    }
    let is_valid = validate(&module, &Options::default()).is_empty();
    if dice.one_in(2) && is_valid {
        clamp_indices(&mut whole);
    }
    let written = whole.lower(Default::default());
    if is_valid {
        assert_eq!(validate(&written.expect("a valid module is written"), &Options::default()), []);
    }
    Some(())
}
