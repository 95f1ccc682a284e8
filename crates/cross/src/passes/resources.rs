//! Decides which globals are declared, and names the resources that have no name.

use rustc_hash::FxHashSet;
use spirkit_ir::{GlobalId, Member, Space, Type};
use spirkit_spirv::{Decoration, ExecutionModel};

use super::memory::WRAPPED;
use crate::Language;
use crate::effects::Summaries;
use crate::program::{Program, Result, refuse};

/// What becomes of the parts of the interface that the entry point never uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unused {
    Keep,
    Drop,
}

pub fn run(program: &mut Program, unused: Unused) -> Result<()> {
    let (entry, language) = (&program.shader.entry, program.options.language);
    let is_graphics = matches!(entry.stage, ExecutionModel::Vertex | ExecutionModel::Fragment);
    if entry.stage != ExecutionModel::GLCompute && !(is_graphics && language == Language::Glsl) {
        let function = &program.shader.functions[entry.function];
        return refuse(format!("a {} shader", entry.stage), function.blocks[function.body].origin);
    }
    let summaries = Summaries::new(program);
    let used = &summaries[entry.function].globals;
    for global in program.shader.globals.handles() {
        program.shader.globals[global].used = used.contains(&global);
    }

    // An unused resource gives way to any other in the same place. Only GLSL lets two share a binding.
    let place = |global: GlobalId| match program.shader.globals[global].binding {
        Some(binding) => (!program.options.is_vulkan()).then_some(Some(binding)),
        None => (program.space(global) == Some(Space::PushConstant)).then_some(None),
    };
    let mut taken: FxHashSet<_> = used.iter().filter_map(|&global| place(global)).collect();
    let is_declared = |&global: &GlobalId| {
        let info = &program.shader.globals[global];
        let is_interface = match program.space(global) {
            Some(Space::Output) => info.initializer.is_some() || unused == Unused::Keep && info.built_in.is_none(),
            Some(Space::Input) => unused == Unused::Keep && is_graphics && info.decorations.has(Decoration::Location),
            Some(Space::Private | Space::Workgroup) => false,
            _ => unused == Unused::Keep && place(global).is_none_or(|place| taken.insert(place)),
        };
        info.used || is_interface
    };
    program.globals = program.shader.globals.handles().filter(is_declared).collect();

    for global in program.globals.clone() {
        let info = &program.shader.globals[global];
        if !is_graphics && program.space(global) == Some(Space::Input) && info.built_in.is_none() {
            return refuse("an input of a compute shader that is not a built-in", info.origin);
        }
        if program.shader.globals[global].name.is_none() {
            program.shader.globals[global].name = name_after_block(program, global);
        }
    }
    Ok(())
}

/// GLSL's blocks need no instance name, and so keep none.
fn name_after_block(program: &Program, global: GlobalId) -> Option<String> {
    let (_, block) = program.pointee(program.resource_type(global))?;
    let Type::Struct { name, members } = &program.shader.types[block] else { return None };
    if let [Member { name: Some(name), ty }] = &members[..]
        && program.options.language != Language::Glsl
        && name != WRAPPED
        && matches!(program.shader.types[*ty], Type::RuntimeArray { .. })
    {
        return Some(name.clone());
    }
    let name = name.as_ref()?;
    // Tint names the block after the variable.
    if let Some((variable, _)) = name.split_once("_block") {
        return Some(variable.into());
    }
    let lower = if name.chars().any(char::is_lowercase) { name.chars().take(1).count() } else { name.len() };
    let named = name.char_indices().map(|(at, letter)| if at < lower { letter.to_ascii_lowercase() } else { letter });
    (program.options.language != Language::Glsl).then(|| named.collect())
}
