//! What a shader's code says about the inputs that it needs.

use std::collections::{BTreeMap, BTreeSet};

use spirkit_ir::{
    AtomicOp, CooperativeOp, Function, GlobalId, ImageOpKind, ImageOperand, Inst, LayoutId, Op, Origin, Shader, Space,
    Value, ValueDef,
};

use super::roles::Roles;

#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    /// Pointees that it does pointer arithmetic on, with the stride.
    pub stepped: BTreeMap<LayoutId, u64>,
    pub roles: Roles,
    /// Images and samplers in depth comparisons.
    pub compared: BTreeSet<GlobalId>,
    /// Images with atomic accesses.
    pub atomic: BTreeSet<GlobalId>,
    /// Variables whose contents matter, since the shader does more than store to them.
    pub read: BTreeSet<GlobalId>,
    /// Variables that it does more than load from.
    pub written: BTreeSet<GlobalId>,
    /// Buffers whose length it asks for.
    pub measured: BTreeSet<GlobalId>,
    /// An atomic whose effect depends on which invocation comes first.
    pub ordered_atomic: Option<Origin>,
    /// For each variable that is accessed, whether that is only by atomics that count or gather bits.
    only_added_to: BTreeMap<GlobalId, bool>,
}

impl Usage {
    pub fn of(shader: &Shader) -> Self {
        let mut usage = Self { roles: Roles::of(shader), ..Self::default() };
        for (_, function) in shader.functions.iter() {
            let uses = function.use_counts();
            for inst in function.live_insts().map(|inst| &function.insts[inst]) {
                usage.note(shader, function, inst, inst.results.iter().any(|result| uses[result.index()] > 0));
                usage.note_variables(function, inst);
            }
        }
        usage
    }

    /// Whether a variable is a counter or a histogram, which a program would clear before the dispatch.
    pub fn is_tally(&self, global: GlobalId) -> bool {
        self.only_added_to.get(&global) == Some(&true)
    }

    fn note_variables(&mut self, function: &Function, inst: &Inst) {
        let adds = match inst.op {
            Op::Access => return,
            Op::ArrayLength => return self.measured.extend(variable_of(function, inst.args[0])),
            Op::Atomic { op, .. } => matches!(op, AtomicOp::Add | AtomicOp::FAdd | AtomicOp::Or | AtomicOp::UMax),
            _ => false,
        };
        for global in inst.args.iter().filter_map(|&arg| variable_of(function, arg)) {
            *self.only_added_to.entry(global).or_insert(true) &= adds;
            if !matches!(inst.op, Op::Store(_)) {
                self.read.insert(global);
            }
            if !matches!(inst.op, Op::Load(_) | Op::Cooperative(CooperativeOp::Load { .. })) {
                self.written.insert(global);
            }
        }
    }

    fn note(&mut self, shader: &Shader, function: &Function, inst: &Inst, result_is_read: bool) {
        let pointee = |value: Option<&Value>| match shader.pointee(function.values[*value?].ty)? {
            (Space::Physical, layout) => Some(layout),
            _ => None,
        };
        match (&inst.op, pointee(inst.results.first())) {
            (&Op::Offset { stride }, Some(layout)) => _ = self.stepped.insert(layout, stride.into()),
            (Op::IntToPointer, Some(layout)) => {
                self.stepped.entry(layout).or_insert(shader.layouts[layout].packed_stride().into());
            }
            // GLSL steps a reference by its size rounded up to its alignment, which only the accesses show.
            (Op::Load(access) | Op::Store(access), _) => {
                let base = definition(function, inst.args[0]).filter(|it| it.op == Op::Access).map(|it| it.args[0]);
                let is_cast = base.and_then(|it| definition(function, it)).is_some_and(|it| it.op == Op::IntToPointer);
                if is_cast && let Some(stride) = pointee(base.as_ref()).and_then(|it| self.stepped.get_mut(&it)) {
                    *stride = stride.next_multiple_of(access.alignment.unwrap_or(1).max(1).into());
                }
            }
            (Op::Image(image), _) if image.kind == ImageOpKind::TexelPointer => {
                add_sources(function, inst.args[0], &mut self.atomic);
            }
            (Op::Image(image), _) if image.operands.contains(&ImageOperand::DepthReference) => {
                add_sources(function, inst.args[0], &mut self.compared);
            }
            (Op::Atomic { op, .. }, _) => {
                let commutes =
                    !matches!(op, AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange | AtomicOp::FAdd);
                if result_is_read || !commutes {
                    self.ordered_atomic.get_or_insert(inst.origin);
                }
            }
            _ => {}
        }
    }
}

fn definition(function: &Function, value: Value) -> Option<&Inst> {
    function.producer(value).map(|inst| &function.insts[inst])
}

/// The variable that a pointer leads into, through the few access chains that compilers put in a row.
fn variable_of(function: &Function, pointer: Value) -> Option<GlobalId> {
    const LONGEST_CHAIN: usize = 16;
    let base = |&value: &Value| definition(function, value).filter(|inst| inst.op == Op::Access).map(|it| it.args[0]);
    match function.values[std::iter::successors(Some(pointer), base).take(LONGEST_CHAIN).last()?].def {
        ValueDef::Global(global) => Some(global),
        _ => None,
    }
}

/// The variables that a handle comes from, as far as its own function shows.
fn add_sources(function: &Function, handle: Value, sources: &mut BTreeSet<GlobalId>) {
    let parts = match definition(function, handle) {
        Some(inst) if inst.op == Op::CombineSampler => &inst.args[..],
        _ => &[handle],
    };
    for &part in parts {
        let array = definition(function, part).filter(|inst| matches!(inst.op, Op::Descriptor { .. }));
        if let ValueDef::Global(global) = function.values[array.map_or(part, |inst| inst.args[0])].def {
            sources.insert(global);
        }
    }
}
