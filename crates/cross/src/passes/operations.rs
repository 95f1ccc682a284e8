//! Replaces each operation that the target lacks, by [`polyfills`], [`subgroups`] and [`bitcasts`], or by its form
//! for scalars.
//!
//! What is left has an entry in the [`intrinsics`], or is refused by the printer.

use spirkit_ir::{Inst, Op, Pure, Scalar, Type, Value};

use super::{bitcasts, polyfills, subgroups};
use crate::Language;
use crate::edit::{Edit, Editor};
use crate::intrinsics::{self, Spelling};
use crate::program::Result;

pub fn run(editor: &mut Editor) -> Result<()> {
    editor.rewrite(|editor, id, inst| {
        let Some(ty) = inst.results.first().map(|&result| editor.ty(result)) else { return Ok(Edit::Keep) };
        let new = match (&inst.op, intrinsics::find(editor.program, &editor.function, inst).map(|it| it.spelling)) {
            (Op::Extract(path), _) => {
                let is_foldable = editor.function.source(inst.args[0]).is_some_and(|it| it.op == Op::Construct);
                is_foldable.then(|| editor.extract(inst.args[0], path[0]))
            }
            (Op::IntToPointer, _) => {
                // GLSL makes a reference from two words without needing 64-bit integers.
                let cast = editor.function.source(inst.args[0]).filter(|it| it.op == Op::Pure(Pure::Bitcast));
                let words = cast.map(|cast| cast.args[0]).filter(|_| editor.language() == Language::Glsl);
                if let Some(words) =
                    words.filter(|&it| *editor.shape(it) == Type::Vector { scalar: Scalar::U32, size: 2 })
                {
                    editor.function.insts[id].args[0] = words;
                }
                None
            }
            (Op::Pure(Pure::Bitcast), _) => bitcasts::expand(editor, inst.args[0], ty),
            (_, Some(Spelling::EachComponent)) => Some(each_component(editor, inst)),
            (&Op::Pure(op), None) => polyfills::pure(editor, op, ty, &inst.args),
            (&Op::Subgroup(op), None) => subgroups::polyfill(editor, op, ty, &inst.args),
            _ => None,
        };
        Ok(new.map_or(Edit::Keep, Edit::Replace))
    })
}

fn each_component(editor: &mut Editor, inst: &Inst) -> Value {
    let ty = editor.ty(inst.results[0]);
    let (component, lanes) = (editor.program.part(ty, 0), editor.program.lanes(ty));
    let one = |at| {
        let args: Vec<_> = inst.args.iter().map(|&arg| editor.extract(arg, at)).collect();
        editor.redo(inst, component, &args)
    };
    let components: Vec<_> = (0..lanes).map(one).collect();
    editor.construct(ty, &components)
}
