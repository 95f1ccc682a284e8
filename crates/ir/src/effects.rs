//! What instructions and functions do besides giving a value.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirkit_spirv::ExecutionModel;

use crate::{
    CooperativeOp, Effect, Function, GlobalId, GraphicsOp, ImageOpKind, Inst, LocalId, Op, Shader, Space, Terminator,
    Type, Value, ValueDef,
};

/// Memory that no other region overlaps, but for the last two, which are unions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Local(LocalId),
    /// What a pointer parameter points to. Whoever tells two of these apart must first see that none alias.
    Param(Value),
    /// A private or output variable.
    Own(GlobalId),
    Workgroup,
    /// Storage buffers, images and whatever addresses reach, any of which may alias.
    Device,
    /// Never written.
    Fixed,
    /// `Workgroup` and `Device`.
    Shared,
    /// `Shared` and every `Own`.
    Outside,
}

impl Region {
    /// The unions that it is part of.
    pub fn within(self) -> &'static [Region] {
        match self {
            Region::Workgroup | Region::Device => &[Region::Shared, Region::Outside],
            Region::Own(_) | Region::Shared => &[Region::Outside],
            _ => &[],
        }
    }

    fn is_outside(self) -> bool {
        self == Region::Outside || !self.within().is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub reads: SmallVec<[Region; 2]>,
    /// Anything that must happen exactly once and in order counts as a write.
    pub writes: SmallVec<[Region; 2]>,
    /// Whether the result depends on which invocations run it together.
    pub convergent: bool,
}

/// What a call of a function does.
#[derive(Clone, Debug, Default)]
struct Summary {
    reads_outside: bool,
    writes_outside: bool,
    convergent: bool,
    /// Whether it has a barrier of the workgroup.
    waits: bool,
    /// The positions of the pointer parameters that it writes through.
    written_params: FxHashSet<usize>,
}

/// Of each function that is called.
#[derive(Default)]
pub struct Summaries(Vec<Summary>);

impl Summaries {
    pub fn new(shader: &Shader) -> Self {
        let mut is_called = vec![false; shader.functions.len()];
        for inst in shader.functions.values().flat_map(|function| function.insts.values()) {
            // An instruction that has been dropped may call a function that is gone.
            if let Op::Call(callee) = inst.op
                && let Some(is_called) = is_called.get_mut(callee.index())
            {
                *is_called = true;
            }
        }
        let mut all = Self::default();
        for (function, is_called) in shader.functions.values().zip(is_called) {
            all.0.push(if is_called { all.summarise(shader, function) } else { Summary::default() });
        }
        all
    }

    /// Whether an instruction may wait for the workgroup.
    pub fn waits(&self, op: &Op) -> bool {
        match op {
            Op::Barrier { execution, .. } => execution.is_some(),
            Op::Intrinsic(intrinsic) => intrinsic.effect == Effect::Waits,
            &Op::Call(callee) => self.0[callee.index()].waits,
            _ => false,
        }
    }

    fn summarise(&self, shader: &Shader, function: &Function) -> Summary {
        let mut summary = Summary::default();
        let params = &function.blocks[function.body].params;
        for block in function.live_blocks().into_iter().map(|block| &function.blocks[block]) {
            summary.writes_outside |= matches!(block.terminator, Terminator::Discard);
            for inst in block.insts.iter().map(|&inst| &function.insts[inst]) {
                // Most of a function needs no closer look.
                let is_private = matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.volatile)
                    && function.as_local(inst.args[0]).is_some();
                if is_private || matches!(inst.op, Op::Pure(_) | Op::Access | Op::Extract(_) | Op::Construct) {
                    continue;
                }
                let effects = self.of(shader, function, inst);
                summary.reads_outside |= effects.reads.iter().any(|region| region.is_outside());
                summary.writes_outside |= effects.writes.iter().any(|region| region.is_outside());
                summary.convergent |= effects.convergent;
                for &region in &effects.writes {
                    summary.written_params.extend(params.iter().position(|&param| Region::Param(param) == region));
                }
                summary.waits |= self.waits(&inst.op);
            }
        }
        summary
    }

    /// Only a call needs the summaries.
    pub fn of(&self, shader: &Shader, function: &Function, inst: &Inst) -> Effects {
        let region = |at: usize| region(shader, function, inst.args[at]);
        let reads = |region| Effects { reads: SmallVec::from_slice(&[region]), ..Effects::default() };
        let writes = |region| Effects { writes: SmallVec::from_slice(&[region]), ..Effects::default() };
        let convergent = || Effects { convergent: true, ..Effects::default() };
        match &inst.op {
            Op::Load(access) if access.volatile => writes(Region::Shared),
            Op::Load(_) => reads(region(0)),
            Op::Store(_) | Op::Cooperative(CooperativeOp::Store { .. }) => writes(region(0)),
            Op::Atomic { .. } | Op::Barrier { .. } | Op::Print(_) | Op::Clock(_) => writes(Region::Shared),
            Op::Cooperative(CooperativeOp::Load { .. }) => Effects { convergent: true, ..reads(region(0)) },
            Op::Subgroup(_) | Op::Cooperative(_) => convergent(),
            Op::Graphics(
                GraphicsOp::Demote
                | GraphicsOp::IsHelperInvocation
                | GraphicsOp::BeginInterlock
                | GraphicsOp::EndInterlock,
            ) => writes(Region::Shared),
            Op::Graphics(_) => convergent(),
            Op::Image(image) => match image.kind {
                ImageOpKind::Write => writes(Region::Device),
                ImageOpKind::Read if image.access.volatile => writes(Region::Device),
                ImageOpKind::Read => reads(Region::Device),
                _ => Effects { convergent: image.has_implicit_level(), ..Effects::default() },
            },
            Op::Intrinsic(intrinsic) => {
                let is_named = |&at: &usize| {
                    shader.pointee(function.values[inst.args[at]].ty).is_some()
                        || shader.is_reference(function.values[inst.args[at]].ty)
                };
                let named = (0..inst.args.len()).filter(is_named).map(region);
                let written = named.clone().filter(|&region| region != Region::Fixed);
                match intrinsic.effect {
                    Effect::None => Effects::default(),
                    Effect::Convergent => convergent(),
                    Effect::Reads => Effects { reads: named.collect(), ..Effects::default() },
                    Effect::Writes => Effects { writes: written.collect(), ..Effects::default() },
                    Effect::Synchronizes | Effect::Waits => {
                        Effects { writes: written.chain([Region::Shared]).collect(), ..Effects::default() }
                    }
                }
            }
            Op::Opaque(_) => {
                let is_pointer = |&at: &usize| shader.pointee(function.values[inst.args[at]].ty).is_some();
                let named =
                    (0..inst.args.len()).filter(is_pointer).map(region).filter(|&region| region != Region::Fixed);
                Effects { writes: named.chain([Region::Outside]).collect(), ..convergent() }
            }
            &Op::Call(callee) => {
                let summary = &self.0[callee.index()];
                let mut effects = Effects { convergent: summary.convergent, ..Effects::default() };
                if summary.reads_outside {
                    effects.reads.push(Region::Outside);
                }
                if summary.writes_outside {
                    effects.writes.push(Region::Outside);
                }
                for (at, &arg) in inst.args.iter().enumerate() {
                    if summary.written_params.contains(&at) {
                        effects.writes.push(region(at));
                    } else if shader.is_reference(function.values[arg].ty) {
                        effects.reads.push(region(at));
                    }
                }
                effects
            }
            _ => Effects::default(),
        }
    }
}

/// What a pointer or a handle names.
pub fn region(shader: &Shader, function: &Function, pointer: Value) -> Region {
    let space = match shader.types[function.values[pointer].ty] {
        Type::Pointer { space, .. } => space,
        Type::Image(image) if image.storage => return Region::Device,
        _ => return Region::Fixed,
    };
    let root = function.root(pointer);
    match (space, function.values[root].def) {
        (Space::Input | Space::Uniform | Space::PushConstant, _) => Region::Fixed,
        (Space::Workgroup, _) => Region::Workgroup,
        (Space::Output, _) if shader.entry.stage == ExecutionModel::TessellationControl => Region::Workgroup,
        (Space::Storage | Space::Physical | Space::Image | Space::Other(_), _) => Region::Device,
        (_, ValueDef::Local(local)) => Region::Local(local),
        (_, ValueDef::Global(global)) => Region::Own(global),
        _ => Region::Param(root),
    }
}
