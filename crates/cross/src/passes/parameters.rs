//! Passes by value the pointer parameters that are only read.

use rustc_hash::FxHashSet;
use spirkit_ir::{Edit, Editor, Inst, Op, Shader, Value};

use crate::emit::Emit;

pub fn run(shader: &mut Shader) {
    // Callees come first, so a pointer that is only handed on to them has become a load by the time that it is judged.
    shader.edit_each(|editor| {
        load_arguments(editor);
        take_values(editor);
    });
}

fn load_arguments(editor: &mut Editor) {
    editor.rewrite_where(
        |_, inst| matches!(inst.op, Op::Call(_)),
        |editor, id, inst| {
            if let Op::Call(callee) = inst.op {
                for (at, &arg) in inst.args.iter().enumerate() {
                    let callee = &editor.shader.functions[callee];
                    if callee.values[callee.blocks[callee.body].params[at]].ty != editor.ty(arg) {
                        editor.function.insts[id].args[at] = editor.load(arg);
                    }
                }
            }
            Edit::Keep
        },
    );
}

fn only_read_parameters(editor: &Editor) -> FxHashSet<Value> {
    let (function, shader) = (&*editor.function, &*editor.shader);
    let points_to_data =
        |&param: &Value| shader.is_reference(editor.ty(param)) && !shader.is_reference(editor.pointee(param));
    let mut params: FxHashSet<_> =
        function.blocks[function.body].params.iter().copied().filter(points_to_data).collect();
    if params.is_empty() {
        return params;
    }
    for block in function.live_blocks() {
        let block = &function.blocks[block];
        let insts = block.insts.iter().map(|&inst| &function.insts[inst]);
        let others = insts.filter(|inst| !matches!(inst.op, Op::Access | Op::Load(_))).flat_map(|inst| &inst.args);
        for &used in others.chain(block.terminator.values()) {
            params.remove(&function.root(used));
        }
    }
    params
}

fn take_values(editor: &mut Editor) {
    let params = only_read_parameters(editor);
    if params.is_empty() {
        return;
    }
    // Found beforehand, since a parameter's value may be an address, which is accessed in turn.
    let function = &*editor.function;
    let is_read =
        |inst: &Inst| matches!(inst.op, Op::Access | Op::Load(_)) && params.contains(&function.root(inst.args[0]));
    let reads: FxHashSet<_> = function.live_insts().filter(|&inst| is_read(&function.insts[inst])).collect();
    for &param in &params {
        editor.function.values[param].ty = editor.pointee(param);
    }
    editor.rewrite_where(
        |_, inst| matches!(inst.op, Op::Access | Op::Load(_)),
        |editor, id, inst| match inst.op {
            _ if !reads.contains(&id) => Edit::Keep,
            Op::Access => Edit::Remove,
            Op::Load(_) => {
                let (param, indices) = editor.function.path(inst.args[0]);
                Edit::Replace(indices.into_iter().fold(param, |value, index| editor.extract_at(value, index)))
            }
            _ => Edit::Keep,
        },
    );
}
