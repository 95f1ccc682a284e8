//! Gives each constant that is computed from specialisation constants a function that returns it.
//!
//! The other passes then treat that computation like any other, and a printer writes the function's one expression as
//! the constant's initialiser.

use spirkit_ir::{Symbol, Terminator};

use crate::edit::{edit, empty_function};
use crate::program::Program;

pub fn run(program: &mut Program) {
    for constant in program.shader.constants.handles() {
        let info = program.shader.constants[constant].clone();
        let Some(Symbol::Computed { op, args }) = info.symbol else { continue };
        let id = program.shader.functions.push(empty_function(None, Some(info.ty)));
        program.computed.insert(constant, id);
        program.constant_functions.insert(id);
        edit(program, id, |editor| {
            let body = editor.function.body;
            let args: Vec<_> = args.iter().map(|&arg| editor.constant(arg)).collect();
            let result = editor.append(body, |editor| editor.emit(op, info.ty, &args));
            editor.function.blocks[body].terminator = Terminator::Return(Some(result));
        });
    }
}
