//! Advice for users of WebGPU, whose compilers leave out a shader's names unless they are asked for them.

use spirkit_spirv::{Module, Op};

/// Their numbers in Khronos's registry of generators.
const TINT: u32 = 23;
const NAGA: u32 = 28;

/// `None` if the module has its names, or comes from another compiler.
pub fn how_to_keep_names(module: &Module) -> Option<&'static str> {
    let names_a_variable = |name: &spirkit_spirv::Inst<'_>| {
        let is_made_up = ["tint_", "dawn_"].iter().any(|prefix| name.string(1).starts_with(prefix));
        !is_made_up && module.def(name.id(0)).is_some_and(|named| named.op() == Op::Variable)
    };
    // The number belongs in the upper half of the word, but naga has long put it in the lower.
    let advice = match (module.generator() >> 16, module.generator() & 0xffff) {
        (NAGA, _) | (0, NAGA) => {
            "for names and source lines, give wgpu's instance the flag `InstanceFlags::DEBUG` \
             (in Python, `set_instance_extras(flags=[\"Debug\"])`)"
        }
        (TINT, _) => {
            "for names, turn on Dawn's toggles `disable_symbol_renaming` and `use_user_defined_labels_in_backend`"
        }
        _ => return None,
    };
    let has_names = module.globals().any(|inst| inst.op() == Op::Name && names_a_variable(&inst));
    if has_names { None } else { Some(advice) }
}
