//! Rewrites the loops that the target has no statement for.

use rustc_hash::FxHashSet;
use spirkit_ir::effects::Summaries;
use spirkit_ir::transform::exits;
use spirkit_ir::{BlockId, Edit, Editor, Function, InstId, Op, Role, Shader, Target, Terminator};

use crate::refusal::{Result, refuse};
use crate::tree::{LoopKind, Stmt, Syntax, Tree, Trees};

/// The loops that nothing leaves, with their bodies.
fn endless(function: &Function) -> Vec<(InstId, BlockId)> {
    if !function.may_have(|inst| matches!(inst.op, Op::Loop { .. })) {
        return Vec::new();
    }
    let targets = function.live_blocks().into_iter().filter_map(|block| function.blocks[block].terminator.target());
    let is_loop = |inst: InstId| matches!(function.insts[inst].op, Op::Loop { .. });
    let left: FxHashSet<_> = targets.filter(|&target| matches!(target, Target::Exit(inst) if is_loop(inst))).collect();
    let returns = |body| {
        let mut inside = function.levels(vec![body]).flatten();
        inside.any(|block| matches!(function.blocks[block].terminator, Terminator::Return(_)))
    };
    let loops = function.live_insts().filter_map(|id| match function.insts[id].op {
        Op::Loop { body, .. } if !left.contains(&Target::Exit(id)) && !returns(body) => Some((id, body)),
        _ => None,
    });
    loops.collect()
}

/// For a target that rejects a loop with no way out: gives it one that is never taken.
pub fn add_exits(editor: &mut Editor) {
    for (id, body) in endless(editor.function) {
        let types: Vec<_> = editor.function.insts[id].results.iter().map(|&result| editor.ty(result)).collect();
        let (never, zeros): (_, Vec<_>) =
            (editor.boolean(false), types.into_iter().map(|ty| editor.zero(ty)).collect());
        let way_out = editor.prepend(body, |editor| editor.jump_if(never, Target::Exit(id)));
        editor.function.blocks[way_out].terminator = Terminator::jump(Target::Exit(id), &zeros);
    }
}

/// For a compiler that would see through that. It runs once every jump leaves one loop at most.
pub fn refuse_endless(editor: &mut Editor) -> Result {
    match endless(editor.function).first() {
        Some(&(id, _)) => refuse("a loop that never ends", editor.function.insts[id].origin),
        None => Ok(()),
    }
}

/// A step that no clause can hold moves to the top of the body, and runs in every iteration but the first:
/// `for (bool again = false;; again = true) { if (again) { STEP } BODY }`.
///
/// What fits a clause depends on what is inlined, so this is the last pass to change any function. It gives the tree of
/// each that has statements.
pub fn gate_steps(shader: &mut Shader, syntax: &Syntax) -> Trees {
    let (summaries, mut trees) = (Summaries::new(shader), Trees::default());
    for id in shader.functions.handles() {
        if let Role::Constant(_) = shader.functions[id].role {
            continue;
        }
        let (mut tree, mut unfit) = (Tree::new(shader, &summaries, id, syntax), FxHashSet::default());
        find_unfit(&tree.body, &mut unfit);
        if !unfit.is_empty() {
            shader.edit(id, |editor| gate_all(editor, &unfit));
            tree = Tree::new(shader, &summaries, id, syntax);
        }
        trees.insert(id, tree);
    }
    trees
}

fn gate_all(editor: &mut Editor, unfit: &FxHashSet<InstId>) {
    let jumps = editor.function.jumps();
    editor.rewrite(|editor, id, _| {
        if unfit.contains(&id) {
            gate(editor, id, jumps.get(&Target::Repeat(id)).map_or(&[], Vec::as_slice));
        }
        Edit::Keep
    });
    // A jump to the end of the step may come from deep inside it.
    exits::run(editor);
}

fn find_unfit(list: &[Stmt], unfit: &mut FxHashSet<InstId>) {
    for stmt in list {
        if let Stmt::Loop(it) = stmt
            && it.kind == LoopKind::Unfit
        {
            unfit.insert(it.id);
        }
        stmt.lists().for_each(|inner| find_unfit(inner, unfit));
    }
}

/// `repeats` are the blocks that start the next iteration.
fn gate(editor: &mut Editor, id: InstId, repeats: &[BlockId]) {
    let Op::Loop { body, continuing: step } = editor.function.insts[id].op else { return };
    let (no, yes) = (editor.boolean(false), editor.boolean(true));
    let again = editor.variable(editor.ty(no), Some("again".into()));
    let continuing = editor.new_block(Vec::new(), Terminator::jump(Target::Repeat(id), &[]));
    editor.append(continuing, |editor| editor.store(again, yes));
    editor.function.insts[id].op = Op::Loop { body, continuing };
    let guard = editor.prepend(body, |editor| {
        let is_later = editor.load(again);
        let (guard, _, otherwise) = editor.branch(is_later);
        editor.function.insts[guard].op = Op::If { then: step, otherwise };
        guard
    });
    for &block in repeats {
        editor.function.blocks[block].terminator = Terminator::jump(Target::Exit(guard), &[]);
    }
    editor.store(again, no);
}
