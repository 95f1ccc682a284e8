//! Entry points, their execution modes, and the functions that they run.

use std::fmt::Display;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirkit_spirv::{ExecutionMode as Mode, Id, Inst, Op};

use super::{Context, Stages};
use crate::report::Check;

/// An `OpEntryPoint`.
pub struct EntryPoint<'m> {
    pub inst: Inst<'m>,
    pub stage: Stages,
    /// Its position in [`Context::functions`], if it names a function.
    pub function: Option<usize>,
    /// The first declaration of each of its modes.
    modes: Arc<FxHashMap<Mode, Inst<'m>>>,
}

impl<'m> EntryPoint<'m> {
    pub fn mode(&self, mode: Mode) -> Option<Inst<'m>> {
        self.modes.get(&mode).copied()
    }

    /// How many of `modes` it declares.
    pub fn count(&self, modes: &[Mode]) -> usize {
        modes.iter().filter(|mode| self.modes.contains_key(mode)).count()
    }

    pub fn interface(&self) -> impl Iterator<Item = Id> + use<'m> {
        self.inst.ids_from(3)
    }
}

/// What the entry points that run a function have in common. Each set of stages is a union over them.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reach {
    pub stages: Stages,
    pub without_derivative_groups: Stages,
    pub without_interlock: Stages,
    pub without_depth_replacing: Stages,
    /// Whether any of them is `MaximallyReconvergesKHR`.
    pub reconverges_maximally: bool,
    /// The `OutputVertices` and `OutputPrimitivesEXT` of the first of them that has one.
    pub vertex_limit: Option<u32>,
    pub primitive_limit: Option<u32>,
}

impl Reach {
    pub const INTERLOCK_MODES: &[Mode] = &[
        Mode::PixelInterlockOrderedEXT,
        Mode::PixelInterlockUnorderedEXT,
        Mode::SampleInterlockOrderedEXT,
        Mode::SampleInterlockUnorderedEXT,
        Mode::ShadingRateInterlockOrderedEXT,
        Mode::ShadingRateInterlockUnorderedEXT,
    ];

    fn of(entry: &EntryPoint<'_>) -> Self {
        let without = |modes: &[Mode]| if entry.count(modes) == 0 { entry.stage } else { Stages::NONE };
        Self {
            stages: entry.stage,
            without_derivative_groups: without(&[Mode::DerivativeGroupQuadsKHR, Mode::DerivativeGroupLinearKHR]),
            without_interlock: without(Self::INTERLOCK_MODES),
            without_depth_replacing: without(&[Mode::DepthReplacing]),
            reconverges_maximally: entry.mode(Mode::MaximallyReconvergesKHR).is_some(),
            vertex_limit: entry.mode(Mode::OutputVertices).map(|mode| mode.literal(2)),
            primitive_limit: entry.mode(Mode::OutputPrimitivesEXT).map(|mode| mode.literal(2)),
        }
    }

    fn or(self, other: Self) -> Self {
        Self {
            stages: self.stages.or(other.stages),
            without_derivative_groups: self.without_derivative_groups.or(other.without_derivative_groups),
            without_interlock: self.without_interlock.or(other.without_interlock),
            without_depth_replacing: self.without_depth_replacing.or(other.without_depth_replacing),
            reconverges_maximally: self.reconverges_maximally || other.reconverges_maximally,
            vertex_limit: self.vertex_limit.or(other.vertex_limit),
            primitive_limit: self.primitive_limit.or(other.primitive_limit),
        }
    }

    /// Demands that only `allowed` stages run `what`.
    #[inline]
    pub fn only_in(self, cx: &Context<'_>, allowed: Stages, what: impl Display) -> Check {
        let others = self.stages.without(allowed);
        ensure!(others == Stages::NONE, "{what} cannot be used in a {others} entry point";
            see(cx.entry_point_of(others), "this entry point"), help(format_args!("it is for {allowed}")));
        Ok(())
    }
}

impl<'m> Context<'m> {
    /// The module's entry point for one of `stages`, if it has no other.
    #[cold]
    pub fn entry_point_of(&self, stages: Stages) -> Option<Inst<'m>> {
        if self.entry_points.len() > 64 {
            return None;
        }
        let mut matching = self.entry_points.iter().filter(|entry| entry.stage.meets(stages));
        match (matching.next(), matching.next()) {
            (Some(only), None) => Some(only.inst),
            _ => None,
        }
    }
}

pub fn collect<'m>(cx: &Context<'m>) -> Vec<EntryPoint<'m>> {
    let mut modes: FxHashMap<Id, Arc<FxHashMap<Mode, Inst<'m>>>> = FxHashMap::default();
    for inst in cx.module.globals().filter(|inst| matches!(inst.op(), Op::ExecutionMode | Op::ExecutionModeId)) {
        Arc::make_mut(modes.entry(inst.id(0)).or_default()).entry(inst.value(1)).or_insert(inst);
    }
    let entry_point = |inst: Inst<'m>| EntryPoint {
        inst,
        stage: Stages::of(inst.value(0)),
        function: cx.function_number(inst.id(1)),
        modes: modes.get(&inst.id(1)).cloned().unwrap_or_default(),
    };
    cx.module.globals().filter(|inst| inst.op() == Op::EntryPoint).map(entry_point).collect()
}

/// Spreads each entry point down the call graph. A function is revisited only when its few bits grow.
pub fn reach(cx: &Context<'_>) -> Vec<Reach> {
    let mut reach = vec![Reach::default(); cx.functions.len()];
    let mut pending: Vec<_> =
        cx.entry_points.iter().filter_map(|entry| Some((entry.function?, Reach::of(entry)))).collect();
    while let Some((function, from)) = pending.pop() {
        let joined = reach[function].or(from);
        if std::mem::replace(&mut reach[function], joined) != joined {
            pending.extend(cx.callees(function).map(|(_, callee)| (callee, joined)));
        }
    }
    reach
}
