//! Decides which line each instruction belongs to.

use spirkit_ir::{Arena, Function, Op, Origin, Shader, SourceFile, SourceLine};
use spirkit_spirv::{self as spirv, Module};

use crate::listing::Assembly;

/// The operands that a `DebugLocalVariable` has before the number of a parameter.
const OPERANDS_OF_A_LOCAL: usize = 9;

fn for_each_origin(shader: &mut Shader, mut visit: impl FnMut(&mut Origin)) {
    shader.globals.values_mut().for_each(|global| visit(&mut global.origin));
    for function in shader.functions.values_mut() {
        visit(&mut function.origin);
        function.locals.values_mut().for_each(|local| visit(&mut local.origin));
        function.insts.values_mut().for_each(|inst| visit(&mut inst.origin));
        function.blocks.values_mut().for_each(|block| visit(&mut block.origin));
    }
}

pub(crate) fn remove_all(shader: &mut Shader) {
    for_each_origin(shader, |origin| origin.line = None);
}

pub(super) fn take_from_assembly(shader: &mut Shader, assembly: &Assembly) {
    shader.sources = Arena::default();
    let file = shader.sources.push(SourceFile { name: assembly.file.clone(), text: Some(assembly.text.clone()) });
    for_each_origin(shader, |origin| {
        origin.line = assembly.lines.get(origin.instruction as usize).map(|&line| SourceLine { file, line, column: 0 });
    });
}

/// A block that states no line has that of the block printed above it, which may be the arm of a branch that was not
/// taken. That is meant where a compiler writes `OpLine` only when the line changes, but not of the jumps and the
/// constructs that it adds, and never under `NonSemantic.Shader.DebugInfo`.
pub(super) fn keep_statements(shader: &mut Shader, module: &Module, is_described: bool) {
    let mut is_stated = false;
    let stated = module.instructions().map(|inst| {
        is_stated = inst.changes_line() || is_stated && inst.op() != spirv::Op::Label;
        is_stated
    });
    let stated: Vec<bool> = stated.collect();
    let forget_if_inherited = |origin: &mut Origin| {
        if !stated[origin.instruction as usize] {
            origin.line = None;
        }
    };
    for function in shader.functions.values_mut() {
        function.blocks.values_mut().for_each(|block| forget_if_inherited(&mut block.origin));
        for inst in function.insts.values_mut() {
            let is_scaffolding =
                matches!(&inst.op, Op::Switch(cases) if cases.len() == 1) || matches!(inst.op, Op::Loop { .. });
            if is_described || is_scaffolding {
                forget_if_inherited(&mut inst.origin);
            }
        }
        let is_parameter = |op: &Op| {
            let Op::Debug(binding) = op else { return false };
            module.def(shader.variables[binding.variable].id).is_some_and(|it| it.operand_count() > OPERANDS_OF_A_LOCAL)
        };
        if is_described {
            skip_prologue(function, is_parameter);
        }
    }
}

/// slangc copies the parameters at the function's name, and a stop there would show them unset.
fn skip_prologue(function: &mut Function, is_parameter: impl Fn(&Op) -> bool) {
    let body = &function.blocks[function.body].insts;
    let first = body.iter().map(|&inst| &function.insts[inst]).find(|inst| is_parameter(&inst.op));
    let Some(header) = first.and_then(|inst| inst.origin.line).filter(|line| line.column > 0) else { return };
    for &inst in body {
        function.insts[inst].origin.line.take_if(|line| *line == header);
    }
}
