//! `regalloc2` behind the same interface as the one-pass allocator, for comparing the two.

use regalloc2::{
    Allocation, Block, Edit, Inst as InstIndex, InstOrEdit, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass,
    RegallocOptions, VReg,
};

use super::{Location, Move, Target, members};
use crate::lanes::{CONTEXT, Class, FRAME, Function, Inst, NONE, Op, Reg, Source, FloatOp};

#[derive(Clone, Copy)]
enum Step {
    Real(Inst, [Option<Location>; 4]),
    Materialise(Class, Location),
    Undefined,
    /// Ends the block that a branch's edge was split into.
    EdgeEnd(Inst),
}

#[derive(Default)]
struct Graph {
    steps: Vec<(Step, Vec<Operand>)>,
    starts: Vec<usize>,
    labels: Vec<Option<crate::lanes::BlockId>>,
    succs: Vec<Vec<Block>>,
    preds: Vec<Vec<Block>>,
    params: Vec<Vec<VReg>>,
    args: Vec<Vec<VReg>>,
    vregs: usize,
    all: PRegSet,
}

fn class(class: Class) -> RegClass {
    if class == Class::Scalar { RegClass::Int } else { RegClass::Float }
}

impl Graph {
    fn start(&mut self, label: Option<crate::lanes::BlockId>, params: Vec<VReg>) {
        self.starts.push(self.steps.len());
        self.labels.push(label);
        self.succs.push(Vec::new());
        self.preds.push(Vec::new());
        self.args.push(Vec::new());
        self.params.push(params);
    }

    fn value(&mut self, function: &Function, reg: Reg, of: Class) -> VReg {
        let step = match function.regs[reg].source {
            Source::Computed => return VReg::new(reg.index(), class(of)),
            Source::Immediate(value) => Step::Materialise(of, Location::Immediate(value)),
            Source::Constant(at) => Step::Materialise(of, Location::Constant(at)),
            Source::Fixed => Step::Undefined,
        };
        self.vregs += 1;
        let vreg = VReg::new(self.vregs - 1, class(of));
        self.steps.push((step, vec![Operand::reg_def(vreg)]));
        vreg
    }
}

impl regalloc2::Function for Graph {
    fn num_insts(&self) -> usize { self.steps.len() }
    fn num_blocks(&self) -> usize { self.starts.len() }
    fn entry_block(&self) -> Block { Block::new(0) }
    fn block_insns(&self, block: Block) -> InstRange {
        InstRange::new(InstIndex::new(self.starts[block.index()]), InstIndex::new(self.starts.get(block.index() + 1).copied().unwrap_or(self.steps.len())))
    }
    fn block_succs(&self, block: Block) -> &[Block] { &self.succs[block.index()] }
    fn block_preds(&self, block: Block) -> &[Block] { &self.preds[block.index()] }
    fn block_params(&self, block: Block) -> &[VReg] { &self.params[block.index()] }
    fn is_ret(&self, inst: InstIndex) -> bool { matches!(self.steps[inst.index()].0, Step::Real(Inst { op: Op::Return, .. }, _)) }
    fn is_branch(&self, inst: InstIndex) -> bool {
        matches!(self.steps[inst.index()].0, Step::Real(Inst { op: Op::Jump | Op::Branch(..), .. }, _) | Step::EdgeEnd(_))
    }
    fn branch_blockparams(&self, block: Block, _: InstIndex, _: usize) -> &[VReg] { &self.args[block.index()] }
    fn inst_operands(&self, inst: InstIndex) -> &[Operand] { &self.steps[inst.index()].1 }
    fn inst_clobbers(&self, inst: InstIndex) -> PRegSet {
        if matches!(self.steps[inst.index()].0, Step::Real(Inst { op: Op::Yield | Op::Call, .. }, _)) { self.all } else { PRegSet::empty() }
    }
    fn num_vregs(&self) -> usize { self.vregs }
    fn spillslot_size(&self, _: RegClass) -> usize { 1 }
}

pub fn allocate<T: Target>(function: &Function, target: &mut T) -> u32 {
    let set = |of: Class| members(T::registers(of)).fold(PRegSet::empty(), |set, register| set.with(PReg::new(register.into(), class(of))));
    let mut graph = Graph { vregs: function.regs.len(), all: set(Class::Scalar) | set(Class::Vector), ..Graph::default() };
    let (mut jumps, mut blocks) = (Vec::new(), vec![None; function.blocks.len()]);
    let (mut targeted, mut reached) = (vec![false; function.blocks.len()], true);
    graph.start(None, Vec::new());
    for inst in &function.insts {
        if let Some(id) = function.labelled(inst) {
            reached = targeted[id.index()];
            if reached {
                blocks[id.index()] = Some(Block::new(graph.starts.len()));
                graph.start(Some(id), function.blocks[id].params.iter().map(|param| VReg::new(param.index(), class(function.regs[*param].class))).collect());
            }
            continue;
        }
        if !reached || inst.op == Op::EndLoop {
            continue;
        }
        let rules = T::operands(inst.op);
        let (mut operands, mut fixed, mut elsewhere) = (Vec::new(), [None; 4], rules.at_once);
        let is_fused = matches!(inst.op, Op::Float(FloatOp::Fma { .. }, _));
        for constants in [true, false] {
            for (at, &arg) in inst.args.iter().enumerate().rev() {
                let flexible = rules.flexible & 1 << at != 0 && elsewhere > 0;
                match function.regs[arg].source {
                    Source::Fixed => fixed[at] = Some(if arg == NONE { Location::None } else { Location::Register(if arg == CONTEXT { T::CONTEXT } else { assert!(arg == FRAME); T::FRAME }) }),
                    Source::Immediate(value) if constants && flexible => (fixed[at], elsewhere) = (Some(Location::Immediate(value)), elsewhere - 1),
                    Source::Constant(index) if constants && flexible => (fixed[at], elsewhere) = (Some(Location::Constant(index)), elsewhere - 1),
                    _ if constants || fixed[at].is_some() => {}
                    _ => {
                        let vreg = graph.value(function, arg, function.regs[arg].class);
                        let flexible = flexible && !(is_fused && at == 2);
                        elsewhere -= u8::from(flexible);
                        operands.push(if flexible { Operand::any_use(vreg) } else { Operand::reg_use(vreg) });
                    }
                }
            }
        }
        if inst.result != NONE {
            let vreg = VReg::new(inst.result.index(), class(function.regs[inst.result].class));
            operands.push(if rules.apart { Operand::reg_def_at_start(vreg) } else if is_fused && fixed[2].is_none() { Operand::reg_reuse_def(vreg, 0) } else { Operand::reg_def(vreg) });
        }
        let Some(edge) = function.edge(inst) else {
            graph.steps.push((Step::Real(*inst, fixed), operands));
            reached = inst.op != Op::Return;
            continue;
        };
        targeted[edge.target.index()] = true;
        let here = graph.starts.len() - 1;
        if inst.op != Op::Jump {
            graph.steps.push((Step::Real(*inst, fixed), operands));
            graph.succs[here] = vec![Block::new(here + 1), Block::new(here + 2)];
            graph.start(None, Vec::new());
        }
        let args = edge.args.iter().zip(&function.blocks[edge.target].params).map(|(&arg, &param)| graph.value(function, arg, function.regs[param].class)).collect();
        let from = graph.starts.len() - 1;
        graph.args[from] = args;
        graph.steps.push((if inst.op == Op::Jump { Step::Real(*inst, fixed) } else { Step::EdgeEnd(*inst) }, Vec::new()));
        jumps.push((from, edge.target));
        reached = inst.op != Op::Jump;
        if reached {
            graph.start(None, Vec::new());
        }
    }
    jumps.into_iter().for_each(|(from, to)| graph.succs[from] = blocks[to.index()].into_iter().collect());
    for from in 0..graph.succs.len() {
        graph.succs[from].clone().into_iter().for_each(|to| graph.preds[to.index()].push(Block::new(from)));
    }

    let environment = MachineEnv {
        preferred_regs_by_class: [set(Class::Scalar), set(Class::Vector), PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let output = regalloc2::run(&graph, &environment, &RegallocOptions::default()).expect("the lane IR is in SSA form");
    let location = |allocation: Allocation| match (allocation.as_reg(), allocation.as_stack()) {
        (Some(register), _) => Location::Register(register.hw_enc() as u8),
        (_, slot) => Location::Slot(function.frame_bytes + 32 * slot.map_or(0, |slot| slot.index() as u32)),
    };
    let mut branch: Option<([Location; 4], Vec<Move>)> = None;
    for block in 0..graph.starts.len() {
        if let Some(id) = graph.labels[block] {
            target.label(id, &function.blocks[id]);
        }
        for item in output.block_insts_and_edits(&graph, Block::new(block)) {
            let step = match item {
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let is_scalar = from.as_reg().or(to.as_reg()).is_some_and(|register| register.class() == RegClass::Int);
                    Move { class: if is_scalar { Class::Scalar } else { Class::Vector }, to: location(to), from: location(from) }
                }
                InstOrEdit::Inst(index) => {
                    let mut allocations = output.inst_allocs(index).iter().copied().map(location);
                    match graph.steps[index.index()].0 {
                        Step::Materialise(class, from) => Move { class, to: allocations.next().unwrap_or(Location::None), from },
                        Step::Undefined => continue,
                        Step::EdgeEnd(inst) => {
                            if let (Some((args, moves)), Some(edge)) = (branch.take(), function.edge(&inst)) {
                                target.edge(&inst, args, edge.target, &moves);
                            }
                            continue;
                        }
                        Step::Real(inst, fixed) => {
                            let mut args = [Location::None; 4];
                            (0..4).rev().for_each(|at| args[at] = fixed[at].or_else(|| allocations.next()).unwrap_or(Location::None));
                            match (inst.op, function.edge(&inst)) {
                                (Op::Jump, Some(edge)) => target.edge(&inst, args, edge.target, &[]),
                                (_, Some(_)) => branch = Some((args, Vec::new())),
                                _ => target.inst(&inst, allocations.next().unwrap_or(Location::None), args),
                            }
                            continue;
                        }
                    }
                }
            };
            match &mut branch {
                Some((_, moves)) => moves.push(step),
                None => target.copy(step.class, step.to, step.from),
            }
        }
    }
    function.frame_bytes + 32 * (output.num_spillslots as u32 + 1)
}
