//! Ids: that each is defined, where it may be named, and whether it is the sort of thing that its user takes.

use rustc_hash::FxHashSet;
use spirkit_spirv::{Capability, Class, ExtSet, Id, IdMap, Inst, InstIndex, Op};

use super::sections::{callee_operand, is_debug_info, name};
use crate::model::{Context, is_annotation, is_non_semantic, is_untyped_chain, is_variable};
use crate::report::{Check, Report};

/// For each function, the global variables and composite constants that it names, each with its first use.
pub struct Uses(Vec<Vec<(Id, InstIndex)>>);

impl Uses {
    pub fn of(&self, function: usize) -> &[(Id, InstIndex)] {
        &self.0[function]
    }
}

struct Scanner<'c, 'm> {
    cx: &'c Context<'m>,
    uses: Uses,
    last_user: IdMap<usize>,
    undefined: FxHashSet<Id>,
    /// The index of the first function, or the number of instructions.
    globals_end: u32,
}

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) -> Uses {
    let mut scanner = Scanner {
        cx,
        uses: Uses(vec![Vec::new(); cx.functions.len()]),
        last_user: cx.module.id_map(),
        undefined: FxHashSet::default(),
        globals_end: cx.functions.first().map_or(cx.module.instructions().len() as u32, |first| first.range.start),
    };
    cx.for_each_inst(|inst, function| {
        if let Err(fault) = scanner.instruction(inst, function) {
            // An id that is never defined is reported at its first use only.
            let missing =
                inst.result_type().into_iter().chain(inst.ids_from(0)).find(|&id| cx.module.def(id).is_none());
            if missing.is_none_or(|id| scanner.undefined.insert(id)) {
                report.add(inst, Err(fault));
            }
            report.taint(inst);
        }
    });
    scanner.uses
}

impl<'m> Scanner<'_, 'm> {
    #[inline]
    fn instruction(&mut self, inst: Inst<'m>, function: Option<usize>) -> Check {
        let cx = self.cx;
        if let Some(id) = inst.result_type() {
            let def = cx.module.def(id);
            ensure!(def.is_some(), "the result type is never defined");
            ensure!(def.is_some_and(|def| def.index() < inst.index()), "the result type is used before it is defined";
                see(def, "defined here"));
            ensure!(cx.ty(id).exists(), "the result type is not a type"; see(def, "defined here"));
            ensure!(cx.op_of(id) != Op::TypeFunction, "a function type cannot be a result type";
                see(def, "defined here"));
        }
        for (n, operand) in inst.operands().enumerate() {
            let Some(id) = operand.id() else { continue };
            let Some(def) = cx.module.def(id) else { fail!("operand {} of {} is never defined", n + 1, name(inst)) };
            let index = def.index().0;
            if def.index() >= inst.index() {
                ensure!(may_look_ahead(cx, inst, n, id), "operand {} of {} is used before it is defined", n + 1,
                    name(inst); see(def, "defined here"));
            }
            if let Some(function) = function {
                if index >= self.globals_end {
                    ensure!(cx.functions[function].range.contains(&index) || def.op() == Op::Function
                        || self.is_between_functions(def),
                        "operand {} of {} belongs to another function", n + 1, name(inst); see(def, "defined here"));
                } else if (is_variable(def.op())
                    || matches!(def.op(), Op::ConstantComposite | Op::SpecConstantComposite))
                    && self.last_user.insert(id, function) != Some(function)
                {
                    self.uses.0[function].push((id, inst.index()));
                }
            }
            if def.result_type().is_none()
                || matches!(def.op(), Op::Function | Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            {
                sort(cx, inst, n, def).map_err(|fault| fault.see(def, "defined here"))?;
            }
        }
        Ok(())
    }

    #[cold]
    fn is_between_functions(&self, def: Inst<'_>) -> bool {
        let (functions, index) = (&self.cx.functions, def.index().0);
        functions.get(functions.partition_point(|it| it.range.end <= index)).is_none_or(|it| it.range.start > index)
    }
}

fn is_descriptive(inst: Inst<'_>) -> bool {
    is_annotation(inst.op()) || is_non_semantic(inst) || inst.ext_inst().is_some_and(|(set, _)| is_debug_info(set))
}

/// Whether operand `n` of `inst` may be defined later.
fn may_look_ahead(cx: &Context<'_>, inst: Inst<'_>, n: usize, id: Id) -> bool {
    match inst.op() {
        Op::Branch | Op::SelectionMerge | Op::LoopMerge | Op::Phi | Op::ExtInstWithForwardRefsKHR => true,
        Op::BranchConditional | Op::Switch | Op::GroupDecorate | Op::GroupMemberDecorate => n != 0,
        Op::Name
        | Op::MemberName
        | Op::TypeForwardPointer
        | Op::GraphEntryPointARM
        | Op::ConstantFunctionPointerINTEL => true,
        Op::ExtInst => match inst.ext_inst() {
            Some((ExtSet::DebugInfo | ExtSet::OpenClDebugInfo, _)) => {
                matches!(name(inst), "DebugFunction" | "DebugTypeComposite")
            }
            _ => false,
        },
        op if op.is_type() => cx.ty(id).is_forward && cx.ty(id).def().is_some_and(|def| def.index() != inst.index()),
        op => match op.class() {
            Class::Annotation | Class::ModeSetting => true,
            Class::DeviceSideEnqueue => cx.op_of(id) == Op::Function,
            _ => callee_operand(inst) == Some(n),
        },
    }
}

/// Checks the use of an id that is not a plain value.
fn sort(cx: &Context<'_>, inst: Inst<'_>, n: usize, def: Inst<'_>) -> Check {
    let (op, user, n) = (inst.op(), || name(inst), n + 1);
    match def.op() {
        Op::Label if op.class() == Class::ControlFlow && op != Op::ReturnValue => {}
        Op::ExtInstImport if matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {}
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
            ensure!(
                !is_non_semantic(def) || is_non_semantic(inst) || is_annotation(op),
                "operand {n} of {} is the result of a non-semantic instruction",
                user()
            );
        }
        Op::DecorationGroup => {
            ensure!(
                is_non_semantic(inst)
                    || matches!(
                        op,
                        Op::Name | Op::Decorate | Op::DecorateId | Op::GroupDecorate | Op::GroupMemberDecorate
                    ),
                "{} cannot name a decoration group",
                user()
            );
        }
        _ if is_descriptive(inst) => {}
        Op::Function => {
            let takes_function = matches!(op.class(), Class::ModeSetting | Class::DeviceSideEnqueue)
                || op == Op::ConstantFunctionPointerINTEL;
            ensure!(takes_function || callee_operand(inst).is_some(), "operand {n} of {} cannot be a function", user());
        }
        Op::TypeFunction => {
            ensure!(
                op == Op::Function
                    || (op == Op::TypePointer && cx.has(Capability::FunctionPointersINTEL))
                    || op == Op::AsmINTEL,
                "operand {n} of {} cannot be a function type",
                user()
            );
        }
        other if other.is_type() => {
            ensure!(takes_types(inst), "operand {n} of {} must be a value, but is a type", user());
        }
        other => {
            let takes_anything = takes_types(inst)
                || op == Op::ExtInst
                || op.class() == Class::Graph
                || other.name().starts_with("OpAlias");
            ensure!(
                takes_anything || other == Op::AsmTargetINTEL,
                "operand {n} of {} must be a value, but is an {other}",
                user()
            );
        }
    }
    Ok(())
}

fn takes_types(inst: Inst<'_>) -> bool {
    let op = if inst.op() == Op::SpecConstantOp { Op(inst.literal(0) as u16) } else { inst.op() };
    op.is_type()
        || is_untyped_chain(op)
        || matches!(
            op,
            Op::TypeForwardPointer
                | Op::TypeStructContinuedINTEL
                | Op::Function
                | Op::ExecutionModeId
                | Op::CooperativeMatrixLengthKHR
                | Op::CooperativeMatrixLengthNV
                | Op::UntypedVariableKHR
                | Op::UntypedArrayLengthKHR
                | Op::UntypedImageTexelPointerEXT
                | Op::ConstantSizeOfEXT
                | Op::IsNodePayloadValidAMDX
                | Op::AbortKHR
        )
}
