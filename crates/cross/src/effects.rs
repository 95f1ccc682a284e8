//! What instructions and functions do besides giving a value.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    CooperativeOp, Function, FunctionId, GlobalId, GraphicsOp, ImageOpKind, Inst, LocalId, Op, Space, Terminator, Type,
    Value, ValueDef,
};

use crate::program::Program;

/// Memory that no other region overlaps, but for the last two, which are unions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Local(LocalId),
    /// Pointer parameters never alias: see the pass `calls`.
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
    pub reads: Vec<Region>,
    /// Anything that must happen exactly once and in order counts as a write.
    pub writes: Vec<Region>,
    /// Whether the result depends on which invocations run it together.
    pub convergent: bool,
}

/// What a call of a function does.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    reads_outside: bool,
    writes_outside: bool,
    convergent: bool,
    /// Whether it has a barrier of the workgroup.
    waits: bool,
    /// The positions of the pointer parameters that it writes through.
    pub written_params: FxHashSet<usize>,
    /// Those that it or its callees name.
    pub globals: BTreeSet<GlobalId>,
}

#[derive(Default)]
pub struct Summaries(FxHashMap<FunctionId, Summary>);

impl std::ops::Index<FunctionId> for Summaries {
    type Output = Summary;

    fn index(&self, id: FunctionId) -> &Summary {
        &self.0[&id]
    }
}

impl Summaries {
    /// Of every function that is printed.
    pub fn new(program: &Program) -> Self {
        let mut all = Self::default();
        for id in program.call_order() {
            let summary = all.summarise(program, &program.shader.functions[id]);
            all.0.insert(id, summary);
        }
        all
    }

    /// Whether a call of a function may wait for the workgroup.
    pub fn waits(&self, function: FunctionId) -> bool {
        self.0.get(&function).is_some_and(|summary| summary.waits)
    }

    fn summarise(&self, program: &Program, function: &Function) -> Summary {
        let mut summary = Summary::default();
        let params = &function.blocks[function.body].params;
        for block in function.live_blocks() {
            summary.writes_outside |= function.blocks[block].terminator == Terminator::Discard;
        }
        for inst in function.live_insts() {
            let inst = &function.insts[inst];
            let effects = self.of(program, function, inst);
            summary.reads_outside |= effects.reads.iter().any(|region| region.is_outside());
            summary.writes_outside |= effects.writes.iter().any(|region| region.is_outside());
            summary.convergent |= effects.convergent;
            for region in effects.writes {
                summary.written_params.extend(params.iter().position(|&param| Region::Param(param) == region));
            }
            summary.globals.extend(inst.args.iter().filter_map(|&arg| function.as_global(arg)));
            summary.waits |= matches!(inst.op, Op::Barrier { execution: Some(_), .. });
            if let Op::Call(callee) = inst.op
                && let Some(callee) = self.0.get(&callee)
            {
                summary.globals.extend(&callee.globals);
                summary.waits |= callee.waits;
            }
        }
        summary
    }

    pub fn of(&self, program: &Program, function: &Function, inst: &Inst) -> Effects {
        let region = |at: usize| region(program, function, inst.args[at]);
        let reads = |region| Effects { reads: vec![region], ..Effects::default() };
        let writes = |region| Effects { writes: vec![region], ..Effects::default() };
        let convergent = Effects { convergent: true, ..Effects::default() };
        match &inst.op {
            Op::Load(access) if access.volatile => writes(Region::Shared),
            Op::Load(_) => reads(region(0)),
            Op::Store(_) | Op::Cooperative(CooperativeOp::Store { .. }) => writes(region(0)),
            Op::Atomic { .. } | Op::Barrier { .. } | Op::Print(_) | Op::Clock(_) => writes(Region::Shared),
            Op::Cooperative(CooperativeOp::Load { .. }) => Effects { convergent: true, ..reads(region(0)) },
            Op::Subgroup(_) | Op::Cooperative(_) => convergent,
            Op::Graphics(
                GraphicsOp::Demote
                | GraphicsOp::IsHelperInvocation
                | GraphicsOp::BeginInterlock
                | GraphicsOp::EndInterlock,
            ) => writes(Region::Shared),
            Op::Graphics(_) => convergent,
            Op::Image(image) => match image.kind {
                ImageOpKind::Write => writes(Region::Device),
                ImageOpKind::Read if image.access.volatile => writes(Region::Device),
                ImageOpKind::Read => reads(Region::Device),
                _ => Effects { convergent: image.has_implicit_level(), ..Effects::default() },
            },
            Op::Call(callee) => {
                // Only helpers, which just compute, are called from functions that the entry point does not reach.
                let Some(summary) = self.0.get(callee) else { return Effects::default() };
                let mut effects = Effects { convergent: summary.convergent, ..Effects::default() };
                effects.reads.extend(summary.reads_outside.then_some(Region::Outside));
                effects.writes.extend(summary.writes_outside.then_some(Region::Outside));
                for (at, &arg) in inst.args.iter().enumerate() {
                    if summary.written_params.contains(&at) {
                        effects.writes.push(region(at));
                    } else if program.is_reference(function.values[arg].ty) {
                        effects.reads.push(region(at));
                    }
                }
                effects
            }
            _ => Effects::default(),
        }
    }
}

/// Where a pointer points.
pub fn region(program: &Program, function: &Function, pointer: Value) -> Region {
    let Type::Pointer { space, .. } = program.shader.types[function.values[pointer].ty] else { return Region::Device };
    let root = function.root(pointer);
    match (space, function.values[root].def) {
        (Space::Input | Space::Uniform | Space::PushConstant, _) => Region::Fixed,
        (Space::Workgroup, _) => Region::Workgroup,
        (Space::Storage | Space::Physical | Space::Image, _) => Region::Device,
        (_, ValueDef::Local(local)) => Region::Local(local),
        (_, ValueDef::Global(global)) => Region::Own(global),
        _ => Region::Param(root),
    }
}
