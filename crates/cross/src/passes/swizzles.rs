//! Takes components straight from where they come from: `v.xyz.y` is `v.y`, and `vec3(uv, layer).xy` is `uv`.

use smallvec::SmallVec;
use spirkit_ir::{Edit, Editor, Inst, Op, Type, Value};

use super::constants::is_known;
use super::idioms::unnamed_source;

type Components = SmallVec<[u8; 4]>;

/// It follows [`composites`](super::composites), so a shuffle reads one vector.
pub fn fold(editor: &mut Editor) {
    if editor.is_constant() || !editor.function.may_have(|inst| inner(editor, inst).is_some()) {
        return;
    }
    // A constructor that stays for another use is as good a place to take them from.
    let mut other_uses = editor.function.use_counts();
    for inst in editor.function.live_insts().map(|id| &editor.function.insts[id]) {
        if inner(editor, inst).is_some() {
            other_uses[inst.args[0].index()] -= 1;
        }
    }
    let is_foldable = |editor: &Editor, inst: &Inst| {
        inner(editor, inst).is_some() && other_uses.get(inst.args[0].index()).is_none_or(|&uses| uses == 0)
    };
    editor.rewrite_where(is_foldable, |editor, _, inst| {
        inner(editor, inst)
            .map_or(Edit::Keep, |(vector, components)| Edit::Replace(editor.swizzle(vector, &components)))
    });
}

/// The components of a vector that an instruction selects.
fn selected(editor: &Editor, inst: &Inst) -> Option<Components> {
    match &inst.op {
        Op::Extract(path) if matches!(editor.type_of(inst.args[0]), Type::Vector { .. }) => {
            Some(Components::from_slice(&[*path.first()? as u8]))
        }
        Op::Shuffle(picks) => picks.iter().copied().collect(),
        _ => None,
    }
}

/// The earlier scalar or vector that has all which an instruction selects, and where it has them.
fn inner(editor: &Editor, inst: &Inst) -> Option<(Value, Components)> {
    if !matches!(inst.op, Op::Extract(_) | Op::Shuffle(_)) {
        return None;
    }
    let source = unnamed_source(editor, inst.args[0]).filter(|it| matches!(it.op, Op::Shuffle(_) | Op::Construct))?;
    let wanted = selected(editor, inst)?;
    if let Some(picks) = selected(editor, source) {
        let components: Components =
            wanted.iter().map(|&at| picks.get(usize::from(at)).copied()).collect::<Option<_>>()?;
        let are_of_first = components.iter().all(|&at| u32::from(at) < editor.lanes(source.args[0]));
        return are_of_first.then_some((source.args[0], components));
    }
    let mut start = 0;
    for &part in &source.args {
        let lanes = start..start + editor.lanes(part) as u8;
        if wanted.iter().all(|at| lanes.contains(at)) {
            // A scalar has no swizzles, and WGSL may reject an operation once it can see a constant operand.
            let can_stand = (lanes.len() > 1 || wanted.len() == 1) && !is_known(editor, part);
            return can_stand.then(|| (part, wanted.iter().map(|at| at - start).collect()));
        }
        start = lanes.end;
    }
    None
}
