//! Removes the pointer and handle parameters that targets cannot declare.
//!
//! A callee is copied for each way in which its arguments are derived. The copy derives them itself, from globals
//! and from the indices that the caller now passes. Afterwards the only references passed are pointers to function
//! memory, no two of which overlap, so that `inout` means the same as a pointer. Functions that the entry point does
//! not reach are gone.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    ConstantId, Edit, Editor, Function, FunctionId, GlobalId, Op, Shader, Space, TypeId, Value, ValueDef,
};
use spirkit_spirv::limits::{MAX_TRANSLATED_INSTRUCTIONS, MAX_TYPE_DEPTH};

use crate::refusal::{Result, refuse};

/// How a callee comes by one of its old parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Recipe {
    Global(GlobalId),
    Constant(ConstantId),
    /// The new parameter at this position.
    Passed(usize),
    Apply(Op, TypeId, Vec<Recipe>),
}

pub fn run(shader: &mut Shader) -> Result {
    let mut originals = std::mem::take(&mut shader.functions);
    let entry = take(&mut originals[shader.entry.function]);
    shader.entry.function = shader.functions.push(entry);
    let mut copies = FxHashMap::default();
    let mut size = 0;
    shader.try_edit_each(|editor| {
        editor.try_rewrite_where(
            |_, inst| matches!(inst.op, Op::Call(_)),
            |editor, id, inst| {
                let Op::Call(callee) = inst.op else { return Ok(Edit::Keep) };
                let (recipes, passed) = plan(editor, &inst.args)?;
                let types: Vec<_> = passed.iter().map(|&value| editor.ty(value)).collect();
                let copy = *copies.entry((callee, recipes, types)).or_insert_with_key(|(_, recipes, types)| {
                    size += originals[callee].insts.len() + 1;
                    specialise(editor.shader, &mut originals[callee], recipes, types)
                });
                if size > MAX_TRANSLATED_INSTRUCTIONS {
                    return refuse("this many calls with different pointer arguments", inst.origin);
                }
                let call = &mut editor.function.insts[id];
                (call.op, call.args) = (Op::Call(copy), passed.into());
                Ok(Edit::Keep)
            },
        )
    })?;
    shader.order_functions();
    Ok(())
}

fn take(function: &mut Function) -> Function {
    std::mem::replace(function, Function::new(None, None))
}

/// A recipe for each argument, and the values to pass instead.
fn plan(editor: &Editor, args: &[Value]) -> Result<(Vec<Recipe>, Vec<Value>)> {
    let function = &*editor.function;
    let identity = |value| {
        let root = function.root(value);
        // Parameters share a definition, while a variable may have several values.
        let def = function.values[root].def;
        (def, if let ValueDef::Param(_) = def { Some(root) } else { None })
    };
    let mut sharing: FxHashMap<_, u32> = FxHashMap::default();
    for &arg in args.iter().filter(|&&arg| editor.shader.is_reference(editor.ty(arg))) {
        *sharing.entry(identity(arg)).or_default() += 1;
    }
    let mut passed = Vec::new();
    let recipes = args.iter().map(|&arg| {
        let is_whole = match editor.shader.pointee_type(editor.ty(arg)) {
            Some((Space::Function, _)) => sharing[&identity(arg)] == 1 && !editor.shader.is_component(function, arg),
            _ => !editor.shader.is_reference(editor.ty(arg)),
        };
        if is_whole { Ok(pass(&mut passed, arg)) } else { recipe(editor, arg, &mut passed, 0) }
    });
    Ok((recipes.collect::<Result<_>>()?, passed))
}

fn pass(passed: &mut Vec<Value>, value: Value) -> Recipe {
    passed.push(value);
    Recipe::Passed(passed.len() - 1)
}

fn recipe(editor: &Editor, value: Value, passed: &mut Vec<Value>, depth: usize) -> Result<Recipe> {
    let def = editor.function.values[value].def;
    if !editor.shader.is_reference(editor.ty(value)) {
        return Ok(pass(passed, value));
    }
    match (def, editor.function.source(value)) {
        (ValueDef::Global(global), _) => Ok(Recipe::Global(global)),
        (ValueDef::Local(_) | ValueDef::Param(_), _) => {
            let same = |&other: &Value| editor.function.is_same(other, value);
            Ok(passed.iter().position(same).map_or_else(|| pass(passed, value), Recipe::Passed))
        }
        (_, Some(inst)) if inst.op.derives_reference() && depth < MAX_TYPE_DEPTH => {
            let indexed =
                if inst.op == Op::Access { editor.shader.indexed_types(editor.function, inst) } else { Vec::new() };
            let parts = inst.args.iter().enumerate().map(|(at, &arg)| {
                let is_member = at > 0 && indexed.get(at - 1).is_some_and(|&ty| editor.shader.is_struct(ty));
                match editor.function.as_constant(arg) {
                    Some(constant) if is_member => Ok(Recipe::Constant(constant)),
                    _ => recipe(editor, arg, passed, depth + 1),
                }
            });
            Ok(Recipe::Apply(inst.op.clone(), editor.ty(value), parts.collect::<Result<_>>()?))
        }
        _ => refuse("an argument that points to a variable chosen at run time", editor.origin),
    }
}

fn specialise(shader: &mut Shader, callee: &mut Function, recipes: &[Recipe], types: &[TypeId]) -> FunctionId {
    // A function that takes only values has no other copy.
    let is_reference = |&param: &Value| shader.is_reference(callee.values[param].ty);
    let copy = if callee.blocks[callee.body].params.iter().any(is_reference) { callee.clone() } else { take(callee) };
    let id = shader.functions.push(copy);
    shader.edit(id, |editor| {
        let body = editor.function.body;
        let old_params = std::mem::take(&mut editor.function.blocks[body].params);
        let params: Vec<_> = types.iter().map(|&ty| editor.function.add_param(body, ty)).collect();
        editor.prepend(body, |editor| {
            for (&old, recipe) in old_params.iter().zip(recipes) {
                let new = follow(editor, recipe, &params);
                let name = editor.function.values[old].name.take();
                if matches!(recipe, Recipe::Passed(_)) {
                    editor.function.values[new].name = name;
                    editor.function.values[new].decorations = editor.function.values[old].decorations.clone();
                }
                editor.replace(old, new);
            }
        });
    });
    id
}

fn follow(editor: &mut Editor, recipe: &Recipe, params: &[Value]) -> Value {
    match recipe {
        Recipe::Global(global) => editor.global(*global),
        Recipe::Constant(constant) => editor.constant(*constant),
        Recipe::Passed(at) => params[*at],
        Recipe::Apply(op, ty, parts) => {
            let args: Vec<_> = parts.iter().map(|part| follow(editor, part, params)).collect();
            for &index in &args[1..] {
                if editor.function.as_constant(index).is_none() {
                    editor.function.values[index].name.get_or_insert_with(|| "index".into());
                }
            }
            editor.emit(op.clone(), *ty, &args)
        }
    }
}
