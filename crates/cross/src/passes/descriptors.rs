//! Takes the index of an array of resources out of the hands of a target that wants it constant.
//!
//! Each instruction that goes through such an index becomes a switch with a case for each element:
//!
//! ```text
//! colour = sample(textures[i], at)    becomes    switch i { case 0: colour = sample(textures[0], at) ... }
//! ```

use std::convert::Infallible;

use spirkit_ir::{Case, Edit, Editor, Function, Inst, Op, Scalar, Target, Terminator, Type, Value};

/// Longer arrays are left to be refused.
pub const MOST_ELEMENTS: u32 = 64;

/// `needs_constant` is given the type of an array's elements.
pub fn branch_on_indices(editor: &mut Editor, needs_constant: impl Fn(&Type) -> bool) {
    if !editor.function.may_have(|inst| matches!(inst.op, Op::Descriptor { .. })) {
        return;
    }
    let Ok(()) = editor.expand(
        |_, inst| !inst.op.derives_reference(),
        |editor, _, inst| {
            let found = varying_descriptor(editor, inst, &needs_constant);
            Ok::<_, Infallible>(found.map_or(Edit::Keep, |(descriptor, count)| branch(editor, inst, descriptor, count)))
        },
    );
}

/// A descriptor at a varying index that an instruction goes through, and the length of its array.
fn varying_descriptor(editor: &Editor, inst: &Inst, needs_constant: impl Fn(&Type) -> bool) -> Option<(Value, u32)> {
    // Neighbours that take different cases would have no derivatives.
    let needs_neighbours = matches!(&inst.op, Op::Image(op) if op.has_implicit_level());
    let mut pending = Vec::from_iter(inst.args.first().copied());
    while let Some(value) = pending.pop() {
        let Some(step) = derivation(editor.function, value) else { continue };
        if let (&Op::Descriptor { non_uniform }, &Type::Descriptors { count: Some(count @ ..=MOST_ELEMENTS), .. }) =
            (&step.op, editor.type_of(step.args[0]))
            && editor.bits(step.args[1]).is_none()
            && needs_constant(editor.type_of(value))
            && !(non_uniform && needs_neighbours)
        {
            return Some((value, count));
        }
        pending.extend(&step.args);
    }
    None
}

fn derivation(function: &Function, value: Value) -> Option<&Inst> {
    function.source(value).filter(|inst| inst.op.derives_reference())
}

fn branch(editor: &mut Editor, inst: &Inst, descriptor: Value, count: u32) -> Edit {
    let index = editor.function.source(descriptor).map_or(descriptor, |step| step.args[1]);
    let selector = editor.resize(index, Scalar { bits: 32, ..editor.scalar(index) }, true);
    let switch = editor.effect(Op::Switch(Vec::new()), &[selector]);
    let ty = inst.results.first().map(|&result| editor.ty(result));
    let mut cases = Vec::new();
    for element in 0..count {
        let block = editor.new_block(Vec::new(), Terminator::Unreachable);
        let result = editor.append(block, |editor| {
            let mut args = inst.args.clone();
            args[0] = at_element(editor, args[0], descriptor, element);
            editor.perform(inst.op.clone(), ty, &args)
        });
        editor.function.blocks[block].terminator = Terminator::jump(Target::Exit(switch), result.as_slice());
        cases.push(Case { selectors: vec![element.into()], is_default: element + 1 == count, block });
    }
    editor.function.insts[switch].op = Op::Switch(cases);
    Edit::done(ty.map(|ty| editor.function.add_result(switch, ty)))
}

/// Derives a pointer or a handle again, with one element of its array in the place of `descriptor`.
fn at_element(editor: &mut Editor, value: Value, descriptor: Value, element: u32) -> Value {
    let Some(step) = derivation(editor.function, value).cloned() else { return value };
    if value == descriptor {
        let index = editor.uint(element);
        return editor.emit(Op::Descriptor { non_uniform: false }, editor.ty(value), &[step.args[0], index]);
    }
    let args: Vec<_> = step.args.iter().map(|&arg| at_element(editor, arg, descriptor, element)).collect();
    editor.redo(&step, editor.ty(value), &args)
}
