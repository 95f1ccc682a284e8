//! Finds the arrays of descriptors whose length is a specialisation constant, of which the IR has only the default.
//!
//! Vulkan GLSL keeps the constant. Other targets number each descriptor, so they keep the default, with a warning.

use rustc_hash::FxHashMap;
use spirkit_ir::{Origin, Symbol};
use spirkit_spirv::{Decoration, Id, InstIndex, Module, Op};

use crate::program::Program;

pub fn run(program: &mut Program, module: &Module) {
    let parameters = program.shader.constants.iter().filter_map(|(constant, info)| match info.symbol {
        Some(Symbol::Parameter(id)) => Some((id, constant)),
        _ => None,
    });
    let parameters: FxHashMap<_, _> = parameters.collect();
    let spec_ids =
        module.globals().filter(|inst| inst.op() == Op::Decorate && inst.value::<Decoration>(1) == Decoration::SpecId);
    let spec_ids: FxHashMap<_, _> = spec_ids.map(|inst| (inst.id(0), inst.literal(2))).collect();
    for global in program.shader.globals.handles() {
        let origin = program.shader.globals[global].origin;
        let Some((count, length)) = program.descriptor_count(global).flatten().zip(variable_length(module, origin))
        else {
            continue;
        };
        match spec_ids.get(&length).and_then(|id| parameters.get(id)).filter(|_| program.options.is_vulkan()) {
            Some(&constant) => drop(program.descriptor_lengths.insert(global, constant)),
            None => program.warn(format!("keeps this array at its default length of {count}"), origin),
        }
    }
}

/// The length of the array that a variable holds, unless that is a plain constant.
fn variable_length(module: &Module, variable: Origin) -> Option<Id> {
    let pointer = module.def(module.get(InstIndex(variable.instruction))?.result_type()?)?;
    let array = module.def(pointer.operand(1)?.id()?).filter(|ty| ty.op() == Op::TypeArray)?;
    module.def(array.id(1)).filter(|length| length.op() != Op::Constant)?.result()
}
