//! Specialisation constants.

use spirkit_ir::{
    Constant, ConstantId, ConstantValue, Editor, Function, Op, Origin, Pure, Role, Shader, Symbol, Terminator, Value,
};

use crate::refusal::Warnings;

/// Gives each constant that is computed from others a function that returns it.
///
/// The other passes then treat that computation like any other, and a printer writes the function's one expression as
/// the constant's initialiser.
pub fn add_functions(shader: &mut Shader) {
    for constant in shader.constants.handles() {
        let info = shader.constants[constant].clone();
        let Some(Symbol::Computed { op, args }) = info.symbol else { continue };
        let id = shader.functions.push(Function::new(None, Some(info.ty)));
        shader.edit(id, |editor| {
            editor.function.role = Role::Constant(constant);
            let body = editor.function.body;
            let result = match &op {
                Op::Extract(path) => {
                    let (whole, path) = holder(editor.shader, args[0], path);
                    let whole = editor.constant(whole);
                    path.iter().fold(whole, |value, &index| editor.extract(value, index))
                }
                // That is how SPIR-V changes a constant's signedness.
                Op::Pure(Pure::IAdd) if editor.shader.fixed_bits(args[1]) == Some(0) => {
                    let value = editor.constant(args[0]);
                    editor.bitcast(value, info.ty)
                }
                _ => {
                    let args: Vec<_> = args.iter().map(|&arg| editor.constant(arg)).collect();
                    editor.emit(op.clone(), info.ty, &args)
                }
            };
            editor.function.blocks[body].terminator = Terminator::Return(Some(result));
        });
    }
}

/// For a target in which a constant has one default: where a workgroup's size has the id of a named constant, makes it
/// that constant. glslang gives the size a constant of its own, whose default is 1.
pub fn share_workgroup_size(shader: &mut Shader, warnings: &mut Warnings) {
    for axis in 0..3 {
        let Some(size) = shader.entry.symbolic_workgroup_size[axis] else { continue };
        let size = &shader.constants[size];
        let Some(Symbol::Parameter(id)) = size.symbol else { continue };
        let is_named_twin =
            |other: &Constant| other.symbol == size.symbol && other.name.is_some() && size.name.is_none();
        let Some((named, _)) = shader.constants.iter().find(|(_, other)| is_named_twin(other)) else { continue };
        let default = shader.constant_bits(named).unwrap_or(0) as u32;
        if default != 0 && default != shader.entry.workgroup_size[axis] {
            warnings.add(
                format!(
                    "has one default for the constant {id}, so the workgroup's size is {default} unless that is set"
                ),
                Origin::default(),
            );
            shader.entry.workgroup_size[axis] = default;
        }
    }
}

/// Whether a compiler can evaluate it. It looks only as deep as such expressions go in practice.
pub fn is_known(editor: &Editor, value: Value) -> bool {
    fn within(function: &Function, value: Value, depth: u32) -> bool {
        match function.source(value) {
            Some(inst) if inst.op.only_computes() && !inst.args.is_empty() => {
                depth > 0 && inst.args.iter().all(|&arg| within(function, arg, depth - 1))
            }
            _ => function.as_constant(value).is_some(),
        }
    }
    within(editor.function, value, 4)
}

/// The innermost constant that holds a part, past any insertions, and the rest of the way to the part.
fn holder<'p>(shader: &Shader, mut whole: ConstantId, mut path: &'p [u32]) -> (ConstantId, &'p [u32]) {
    loop {
        let info = &shader.constants[whole];
        (whole, path) = match (&info.symbol, &info.value, path) {
            (Some(Symbol::Computed { op: Op::Insert(at), args }), ..) if path.starts_with(at) => {
                (args[1], &path[at.len()..])
            }
            (Some(Symbol::Computed { op: Op::Insert(at), args }), ..) if !at.starts_with(path) => (args[0], path),
            (None, ConstantValue::Composite(parts), [first, rest @ ..])
                if let Some(&part) = parts.get(*first as usize) =>
            {
                (part, rest)
            }
            _ => return (whole, path),
        };
    }
}
