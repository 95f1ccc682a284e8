//! Keeps HLSL's registers apart. Direct3D counts each class of register by itself, and Vulkan does not, so `t0` and
//! `u0` would be one binding.
//!
//! Macros and includes can hide a register from any look at the text. So the source is compiled as it is, and if two
//! resources then share a binding, again with each class moved to its own hundred.

use std::collections::{BTreeMap, HashSet};

use spirkit_spirv::bindings::{self, Binding, BoundVariable};
use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Decoration, Diagnostic, Id, Module, Op, StorageClass};

use crate::Compiled;
use crate::tool::Tool;

type Outcome = Result<Compiled, Vec<Diagnostic>>;

/// Each class's letter, its first binding, and glslang's flag for it.
const CLASSES: &[(char, u32, &str)] =
    &[('b', 0, "--sub"), ('t', 100, "--stb"), ('u', 200, "--suavb"), ('s', 300, "--ssb")];

/// `compile` runs the tool with further flags, unless it is not installed.
pub fn compile_apart(tool: Tool, compile: impl Fn(&str) -> Option<Outcome>) -> Option<Outcome> {
    // Resources that this entry point does not use count too, so that all of a file's entry points agree.
    let (mut keep_unused, always) = match tool {
        Tool::Glslang => ("-Od", ""),
        Tool::Dxc => ("-fspv-preserve-bindings", ""),
        // The warnings are about registers, which are seen to here.
        _ => ("-preserve-params", "-warnings-disable 39001,39029"),
    };
    let mut unmoved = compile(&format!("{keep_unused} {always}"))?;
    // slangc cannot keep an unused `ByteAddressBuffer`.
    if unmoved.is_err() {
        keep_unused = "";
        unmoved = compile(always)?;
    }
    let before = unmoved.as_ref().map(|compiled| resources(&compiled.module)).unwrap_or_default();
    let mut shifts = String::new();
    // slangc crashes on some registers that overlap.
    if unmoved.is_err() || !sharing(&before).is_empty() {
        for (class, first, glslang_flag) in CLASSES {
            shifts += &match tool {
                Tool::Glslang => format!(" {glslang_flag} {first}"),
                _ => format!(" -fvk-{class}-shift {first} all"),
            };
        }
    }
    let compiled = match tool {
        // What it writes under `-Od` is not yet legal.
        Tool::Glslang => compile(&shifts)?,
        _ if shifts.is_empty() => unmoved,
        _ => compile(&format!("{keep_unused} {always}{shifts}"))?,
    };
    Some(compiled.and_then(|compiled| {
        let module = separate(compiled.module, &before).map_err(|error| vec![error])?;
        Ok(Compiled { module, ..compiled })
    }))
}

/// A resource, with the binding that its register became.
struct Register {
    id: Id,
    name: String,
    slot: Binding,
    is_constant_buffer: bool,
}

impl Register {
    /// The hidden count of an append buffer or the like, which takes the binding after its buffer's.
    fn is_counter(&self) -> bool {
        self.name.ends_with(".counter") || self.name.ends_with("@count") || self.name.starts_with("counter.var.")
    }
}

fn resources(module: &Module) -> Vec<Register> {
    let resource = |bound: BoundVariable<'_>| {
        let (id, ty) = (bound.variable.result()?, bound.element()?.result()?);
        let name = [id, ty].into_iter().filter_map(|id| module.name(id)).find(|name| !name.is_empty());
        let is_block = module.decoration(ty, Decoration::Block).is_some();
        let is_constant_buffer = bound.class == StorageClass::Uniform && is_block;
        Some(Register { id, name: name.unwrap_or_default(), slot: bound.binding, is_constant_buffer })
    };
    bindings::descriptors(module).filter_map(resource).collect()
}

/// Pairs of resources on one binding, counters aside. slangc declares a raw buffer once for each type that is read
/// from it, under one name.
fn sharing<'a>(resources: impl IntoIterator<Item = &'a Register>) -> Vec<[&'a Register; 2]> {
    let mut slots = BTreeMap::new();
    let declared = resources.into_iter().filter(|it| !it.is_counter());
    let pairs = declared.filter_map(|resource| Some([slots.insert(resource.slot, resource)?, resource]));
    pairs.filter(|[one, other]| one.name != other.name).collect()
}

/// Moves counters to free bindings, and refuses what still shares one without having asked to.
fn separate(module: Module, before: &[Register]) -> Result<Module, Diagnostic> {
    let resources = resources(&module);
    let code = module.instructions().skip_while(|inst| inst.op() != Op::Function);
    let used: HashSet<Id> = code.flat_map(|inst| inst.ids_from(0)).collect();
    let has_moved = |it: &Register| !before.iter().any(|old| old.name == it.name && old.slot == it.slot);
    for [one, other] in sharing(resources.iter().filter(|it| used.contains(&it.id))) {
        // Two with the same `[[vk::binding]]` are meant as one.
        if has_moved(one) || has_moved(other) || one.is_constant_buffer != other.is_constant_buffer {
            let Binding { set, binding } = one.slot;
            let message = format!("`{}` and `{}` share set {set}, binding {binding}", one.name, other.name);
            return Err(Diagnostic::error(message).with_help("give one of them another `[[vk::binding]]`"));
        }
    }

    let (counters, declared): (Vec<_>, Vec<_>) = resources.iter().partition(|it| it.is_counter());
    let mut taken: HashSet<_> = declared.iter().map(|it| it.slot).collect();
    let mut editor = Editor::new(&module);
    for counter in counters {
        let Binding { set, mut binding } = counter.slot;
        while !taken.insert(Binding { set, binding }) {
            binding = binding.wrapping_add(1);
        }
        if let Some(decorated) = module.decoration(counter.id, Decoration::Binding) {
            editor.replace_argument(decorated.inst, 2, Id(binding));
        }
    }
    Module::from_words(editor.finish())
}
