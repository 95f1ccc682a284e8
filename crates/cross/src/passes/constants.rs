//! Gives each constant that is computed from specialisation constants a function that returns it.
//!
//! The other passes then treat that computation like any other, and a printer writes the function's one expression as
//! the constant's initialiser.

use spirkit_ir::{ConstantId, ConstantValue, Function, Op, Symbol, Terminator};

use crate::edit::edit;
use crate::program::Program;

pub fn run(program: &mut Program) {
    for constant in program.shader.constants.handles() {
        let info = program.shader.constants[constant].clone();
        let Some(Symbol::Computed { op, args }) = info.symbol else { continue };
        let id = program.shader.functions.push(Function::new(None, Some(info.ty)));
        program.computed.insert(constant, id);
        program.constant_functions.insert(id);
        edit(program, id, |editor| {
            let body = editor.function.body;
            let result = editor.append(body, |editor| match &op {
                Op::Extract(path) => {
                    let (whole, path) = holder(editor.program, args[0], path);
                    let whole = editor.constant(whole);
                    path.iter().fold(whole, |value, &index| editor.extract(value, index))
                }
                _ => {
                    let args: Vec<_> = args.iter().map(|&arg| editor.constant(arg)).collect();
                    editor.emit(op.clone(), info.ty, &args)
                }
            });
            editor.function.blocks[body].terminator = Terminator::Return(Some(result));
        });
    }
}

/// The innermost constant that holds a part, past any insertions, and the rest of the way to the part.
fn holder<'p>(program: &Program, mut whole: ConstantId, mut path: &'p [u32]) -> (ConstantId, &'p [u32]) {
    loop {
        let info = &program.shader.constants[whole];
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
