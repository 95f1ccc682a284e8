//! What a shader does, as far as it decides how the shader is wrapped.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    AtomicOp, Function, GlobalId, GraphicsOp, ImageOpKind, Inst, Op, Shader, SubgroupOp, Terminator, Value, ValueDef,
};

#[derive(Default)]
pub struct Survey {
    pub has_side_effects: bool,
    /// Whether it reads its neighbours in a quad, so that helper invocations must run.
    pub needs_quads: bool,
    pub has_subgroup_ops: bool,
    pub has_loops: bool,
    pub asks_if_helper: bool,
    pub interpolates_at_centroid: bool,
    /// By either kind of discard.
    pub discards: bool,
    /// The variables that may be written.
    pub written: FxHashSet<GlobalId>,
    /// The members or elements of each variable that are used; `None` stands for all of them.
    parts: FxHashSet<(GlobalId, Option<u32>)>,
}

/// Whether it changes memory that outlives the invocation, or prints.
pub fn has_side_effect(shader: &Shader, function: &Function, inst: &Inst) -> bool {
    match &inst.op {
        Op::Atomic { op: AtomicOp::Load, .. } => false,
        Op::Store(_) | Op::Atomic { .. } => {
            shader.pointee(function.values[inst.args[0]].ty).is_some_and(|(space, _)| !space.is_per_invocation())
        }
        Op::Image(op) => op.kind == ImageOpKind::Write,
        Op::Print(_) => true,
        _ => false,
    }
}

impl Survey {
    pub fn of(shader: &Shader) -> Self {
        let mut survey = Self::default();
        for (_, function) in shader.functions.iter() {
            let mut roots = FxHashMap::default();
            for inst in function.live_insts().map(|inst| &function.insts[inst]) {
                survey.has_side_effects |= has_side_effect(shader, function, inst);
                survey.note_operation(&inst.op);
                survey.note_variables(shader, function, inst, &mut roots);
            }
            for block in function.live_blocks() {
                let terminator = &function.blocks[block].terminator;
                survey.discards |= *terminator == Terminator::Discard;
                terminator.values().iter().for_each(|&value| survey.note_escape(function, &roots, value));
            }
        }
        survey
    }

    pub fn uses(&self, global: GlobalId, part: Option<u32>) -> bool {
        self.parts.contains(&(global, None)) || self.parts.contains(&(global, part))
    }

    fn note_operation(&mut self, op: &Op) {
        use GraphicsOp::*;
        match op {
            Op::Loop { .. } => self.has_loops = true,
            Op::Graphics(IsHelperInvocation) => self.asks_if_helper = true,
            Op::Graphics(InterpolateAtCentroid) => self.interpolates_at_centroid = true,
            Op::Graphics(Demote) => self.discards = true,
            Op::Graphics(DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine) => self.needs_quads = true,
            Op::Graphics(DPdxCoarse | DPdyCoarse | FwidthCoarse) => self.needs_quads = true,
            Op::Image(op) => self.needs_quads |= op.has_implicit_level(),
            Op::Subgroup(op) => {
                use SubgroupOp::*;
                self.has_subgroup_ops = true;
                self.needs_quads |= matches!(op, QuadBroadcast | QuadSwap(_) | QuadAll | QuadAny);
            }
            _ => {}
        }
    }

    /// `roots` has the variable that each access chain so far leads into.
    fn note_variables(
        &mut self,
        shader: &Shader,
        function: &Function,
        inst: &Inst,
        roots: &mut FxHashMap<Value, GlobalId>,
    ) {
        let first = inst.args.first().map(|&first| (first, function.values[first].def));
        match (&inst.op, first) {
            (Op::Access, Some((_, ValueDef::Global(global)))) => {
                let index = inst.args.get(1).and_then(|&index| shader.constant_bits(function.as_constant(index)?));
                self.parts.insert((global, index.map(|index| index as u32)));
                roots.insert(inst.results[0], global);
            }
            (Op::Access, Some((base, _))) => {
                if let Some(&global) = roots.get(&base) {
                    roots.insert(inst.results[0], global);
                }
            }
            (Op::Load(_), Some((_, ValueDef::Global(global)))) => _ = self.parts.insert((global, None)),
            (Op::Load(_), _) => {}
            _ => inst.args.iter().for_each(|&value| self.note_escape(function, roots, value)),
        }
    }

    /// A pointer that is stored through, or handed on to where anything may be done with it.
    fn note_escape(&mut self, function: &Function, roots: &FxHashMap<Value, GlobalId>, value: Value) {
        if let ValueDef::Global(global) = function.values[value].def {
            self.parts.insert((global, None));
            self.written.insert(global);
        }
        self.written.extend(roots.get(&value));
    }
}
