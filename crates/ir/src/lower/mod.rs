//! From a [`WholeModule`] back to SPIR-V.
//!
//! Only functions are written anew. What the module declares stays as it was, so its interface cannot change; the types
//! and constants that passes have made are added after it, and whatever nothing needs any more is then pruned.

mod control;
mod declarations;
mod exits;
mod instructions;
mod positions;
mod uses;

use rustc_hash::FxHashMap;
use spirkit_spirv::edit::{self, Strip};
use spirkit_spirv::{Class, Diagnostic, Module, Op, binary};

use crate::WholeModule;
use crate::error::Result;
use declarations::Declarations;
use positions::Positions;

impl WholeModule<'_> {
    /// Writes the module, [pruned](edit::prune) and with its ids numbered anew.
    pub fn lower(mut self, strip: Strip) -> std::result::Result<Module, Diagnostic> {
        let written = Module::from_words(self.words().map_err(|error| *error)?)?;
        Module::from_words(edit::prune(&uses::keep(self.module, written)?, strip))
    }

    fn words(&mut self) -> Result<Vec<u32>> {
        let reached = self.shader.reached_functions();
        for &function in &reached {
            self.shader.edit(function, exits::reduce_to_structured);
        }
        let (mut declarations, mut positions) = (Declarations::new(self), Positions::new(self.module));
        let mut bodies = FxHashMap::default();
        for function in reached.into_iter().map(|function| &self.shader.functions[function]) {
            bodies.insert(function.origin.instruction, control::write(&mut declarations, &mut positions, function)?);
        }
        Ok(assemble(self.module, declarations, &bodies))
    }
}

/// The module's instructions, with each addition at the end of its section. `bodies` are by their `OpFunction`.
fn assemble(module: &Module, mut added: Declarations<'_>, bodies: &FxHashMap<u32, Vec<u32>>) -> Vec<u32> {
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    words[binary::BOUND_WORD] = added.bound;
    words.append(&mut added.capabilities);
    let mut is_replaced = false;
    for inst in module.instructions() {
        let op = inst.op();
        let is_declaration =
            inst.result_type().is_some() || op.class() == Class::TypeDeclaration || op.is_type() || inst.changes_line();
        if op == Op::MemoryModel {
            words.append(&mut added.imports);
        }
        if op == Op::ModuleProcessed || op.class() == Class::Annotation || is_declaration {
            words.append(&mut added.names);
        }
        if is_declaration {
            words.append(&mut added.decorations);
        }
        if op == Op::Function {
            words.append(&mut added.globals);
            let body = bodies.get(&inst.index().0);
            is_replaced = body.is_some();
            words.extend(body.into_iter().flatten());
        }
        if !is_replaced {
            words.extend(inst.words());
        }
        is_replaced &= op != Op::FunctionEnd;
    }
    words
}
