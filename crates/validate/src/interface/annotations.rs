//! The instructions that name and decorate.

use rustc_hash::FxHashSet;
use spirkit_spirv::{Class, Decorated, Decoration as D, Id, Inst, Op};

use super::decorations::{Applied, Seen};
use crate::model::{Context, is_annotation};
use crate::report::{Check, Report};

/// No valid group has more decorations. The bound keeps a group's size from multiplying by its targets.
const GROUP_LIMIT: usize = 64;

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut seen = Seen::default();
    for inst in cx.module.globals().filter(|inst| is_annotation(inst.op())) {
        report.blame(inst, instruction(cx, inst));
        let mut apply = |id: Id, member: Option<u32>, decorated: Decorated<'_>| {
            let Some(target) =
                cx.module.def(id).filter(|def| def.op() != Op::DecorationGroup && !report.is_tainted(*def))
            else {
                return;
            };
            let applied = Applied { cx, decorated, target, id, member };
            let outcome = applied.check(&mut seen).map_err(|fault| fault.see(target, "the target"));
            let has_failed = outcome.is_err();
            report.blame(inst, outcome);
            if has_failed && matches!(decorated.decoration, D::Location | D::Component | D::Block | D::BufferBlock) {
                report.taint(target);
            }
        };
        let of_group = || cx.module.decorations(inst.id(0)).take(GROUP_LIMIT);
        match inst.op() {
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                apply(inst.id(0), None, Decorated { decoration: inst.value(1), inst })
            }
            Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
                apply(inst.id(0), Some(inst.literal(1)), Decorated { decoration: inst.value(2), inst });
            }
            Op::GroupDecorate => {
                inst.ids_from(1).for_each(|id| of_group().for_each(|decorated| apply(id, None, decorated)))
            }
            Op::GroupMemberDecorate => {
                for &[id, member] in inst.args()[1..].as_chunks().0 {
                    of_group().for_each(|decorated| apply(Id(id), Some(member), decorated));
                }
            }
            _ => {}
        }
    }
    for inst in cx.module.instructions().filter(|inst| inst.op() == Op::Line) {
        report.blame(inst, is_string(cx, inst.id(0)));
    }
}

fn is_string(cx: &Context<'_>, id: Id) -> Check {
    ensure!(cx.op_of(id) == Op::String, "a file must be named by an OpString"; see(cx.module.def(id), "defined here"));
    Ok(())
}

fn has_member(cx: &Context<'_>, id: Id, member: u32) -> Check {
    let ty = cx.ty(id);
    ensure!(ty.is_struct(), "only a structure type has members"; see(cx.module.def(id), "the target"));
    ensure!(member < ty.count, "there is no member {member}: the structure has {}", ty.count;
        see(ty.def(), "the structure"));
    Ok(())
}

fn instruction(cx: &Context<'_>, inst: Inst<'_>) -> Check {
    let op = inst.op();
    match op {
        Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
            has_member(cx, inst.id(0), inst.literal(1))?
        }
        Op::GroupDecorate | Op::GroupMemberDecorate => {
            ensure!(
                cx.op_of(inst.id(0)) == Op::DecorationGroup,
                "the first operand of {op} must be an OpDecorationGroup"
            );
            ensure!(
                inst.ids_from(1).all(|id| cx.op_of(id) != Op::DecorationGroup),
                "a decoration group cannot be applied to a group"
            );
            if op == Op::GroupMemberDecorate {
                inst.args()[1..].as_chunks().0.iter().try_for_each(|&[id, member]| has_member(cx, Id(id), member))?;
            } else {
                let mut targets = FxHashSet::default();
                if let Some(repeated) = inst.ids_from(1).find(|&target| !targets.insert(target)) {
                    fail!("{op} names one target twice"; see(cx.module.def(repeated), "this one"));
                }
            }
        }
        _ => {}
    }
    if op.class() != Class::Annotation
        || matches!(op, Op::GroupDecorate | Op::GroupMemberDecorate | Op::DecorationGroup)
    {
        return Ok(());
    }
    let takes_ids = inst.ids_from(1).next().is_some();
    if !matches!(op, Op::DecorateId | Op::MemberDecorateIdEXT) {
        ensure!(!takes_ids, "a decoration whose parameters are ids needs OpDecorateId");
        return Ok(());
    }
    ensure!(takes_ids, "{op} is only for decorations whose parameters are ids"; help("use OpDecorate"));
    let target = cx.module.def(inst.id(0));
    ensure!(target.is_none_or(|it| it.op() != Op::DecorationGroup), "{op} cannot decorate a group");
    for def in inst.ids_from(1).filter_map(|id| cx.module.def(id)) {
        ensure!(target.is_none_or(|it| def.index() < it.index()),
            "a decoration's parameter must be defined before its target";
            see(def, "the parameter"), see(target, "the target"));
    }
    Ok(())
}
