//! Carries values out of the constructs that define them.
//!
//! In SPIR-V a value may be used wherever its definition dominates; in the IR it leaves a construct only as a
//! result, and reaches a continuing block only as a parameter. Those are added when a use needs them.

use rustc_hash::FxHashMap;
use spirkit_spirv::limits::MAX_SHADER_NESTING;

use super::body::{Body, Values};
use crate::error::{Result, malformed, unsupported};
use crate::stack::deeper;
use crate::{BlockId, Function, ImageOpKind, InstId, Op, Target, Terminator, Value, ValueDef, ValueInfo};

/// The longest chain of address computations that is repeated rather than carried.
const LONGEST_RECOMPUTED_CHAIN: usize = 16;

#[derive(Clone, Copy, Default)]
struct Nest {
    /// The construct that owns the block.
    owner: Option<InstId>,
    depth: usize,
    /// Whether it is the current block or encloses it.
    is_open: bool,
}

pub(super) struct Scopes {
    /// By block.
    nests: Vec<Nest>,
    /// By instruction, up to the last that was [adopted](Self::adopt): its block.
    homes: Vec<BlockId>,
    /// The block of the instructions after those.
    latest_home: BlockId,
    /// The blocks that end in a jump to each target.
    jumps: FxHashMap<Target, Vec<BlockId>>,
    carried: FxHashMap<(Value, Target), Value>,
}

impl Scopes {
    pub fn new() -> Self {
        Self {
            nests: vec![Nest { is_open: true, ..Nest::default() }],
            homes: Vec::new(),
            latest_home: BlockId::from_index(0),
            jumps: FxHashMap::default(),
            carried: FxHashMap::default(),
        }
    }

    /// Notes that the next instructions go into `block`.
    pub fn adopt(&mut self, function: &Function, block: BlockId) {
        self.homes.resize(function.insts.len(), self.latest_home);
        self.latest_home = block;
    }

    pub fn jumps_to(&self, target: Target) -> &[BlockId] {
        self.jumps.get(&target).map_or(&[], Vec::as_slice)
    }

    /// How many constructs enclose a block.
    pub fn depth(&self, block: BlockId) -> usize {
        self.nests[block.index()].depth
    }

    fn home(&self, inst: InstId) -> BlockId {
        self.homes.get(inst.index()).copied().unwrap_or(self.latest_home)
    }

    /// The constructs that hold `from` and `to` in the innermost block that holds both, each with its own block.
    fn parting(&self, from: BlockId, to: BlockId) -> [Option<(InstId, BlockId)>; 2] {
        let (mut blocks, mut last) = ([from, to], [None; 2]);
        while blocks[0] != blocks[1] {
            let nests = blocks.map(|block| self.nests[block.index()]);
            let deeper = usize::from(nests[1].depth > nests[0].depth);
            let Some(owner) = nests[deeper].owner else { break };
            last[deeper] = Some((owner, blocks[deeper]));
            blocks[deeper] = self.home(owner);
        }
        last
    }
}

impl Body<'_, '_> {
    /// Adds a block to the construct `owner`, which is in the current block, and makes it current.
    /// Returns the block to give to [`close`](Self::close).
    pub fn open(&mut self, owner: InstId) -> Result<BlockId> {
        let depth = self.scopes.depth(self.block) + 1;
        if depth > MAX_SHADER_NESTING {
            return Err(unsupported(format_args!("control flow nested over {MAX_SHADER_NESTING} deep")));
        }
        self.scopes.nests.push(Nest { owner: Some(owner), depth, is_open: true });
        let block = self.function.add_block(self.origin);
        Ok(std::mem::replace(&mut self.block, block))
    }

    /// Goes back to the enclosing block, and returns the one that is left.
    pub fn close(&mut self, outer: BlockId) -> BlockId {
        self.scopes.nests[self.block.index()].is_open = false;
        std::mem::replace(&mut self.block, outer)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        if let Terminator::Jump { target, .. } = terminator {
            self.scopes.jumps.entry(target).or_default().push(self.block);
        }
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.origin) = (terminator, self.origin);
    }

    /// What stands for `value` at the end of `block`.
    pub fn bring_into_scope(&mut self, value: Value, block: BlockId) -> Result<Value> {
        self.route(value, block, LONGEST_RECOMPUTED_CHAIN)
    }

    fn route(&mut self, value: Value, block: BlockId, chain: usize) -> Result<Value> {
        let def = self.function.values[value].def;
        let home = match def {
            ValueDef::Constant(_) | ValueDef::Global(_) | ValueDef::Local(_) => return Ok(value),
            ValueDef::Param(home) => home,
            ValueDef::Result(inst) => self.scopes.home(inst),
        };
        if block == self.block && self.scopes.nests[home.index()].is_open {
            return Ok(value);
        }
        self.lifter.spend(1)?;
        let (target, receiver) = match self.scopes.parting(home, block) {
            [None, _] => return Ok(value),
            [Some((construct, from)), Some((same, to))] if construct == same => {
                // A loop's body comes first, and its continuing block second.
                if !matches!(self.function.insts[construct].op, Op::Loop { .. }) || from > to {
                    return Err(not_dominated());
                }
                if def == ValueDef::Param(from) {
                    return Ok(value);
                }
                (Target::Continue(construct), ValueDef::Param(to))
            }
            [Some((construct, _)), _] => (Target::Exit(construct), ValueDef::Result(construct)),
        };
        match def {
            ValueDef::Result(inst) if chain > 0 && is_recomputed(&self.function.insts[inst].op) => {
                self.recompute(value, inst, block, chain - 1)
            }
            // It is carried out of each construct around its home in turn.
            _ => deeper(|| self.carry(value, target, receiver)),
        }
    }

    fn recompute(&mut self, value: Value, inst: InstId, block: BlockId, chain: usize) -> Result<Value> {
        let original = self.function.insts[inst].clone();
        let args = original.args.iter().map(|&arg| self.route(arg, block, chain)).collect::<Result<Values>>()?;
        self.scopes.adopt(&self.function, block);
        let copy = self.function.append(block, original.op, &args, original.origin);
        let result = self.function.add_result(copy, self.type_id(value));
        self.function.values[result].decorations = self.function.values[value].decorations.clone();
        self.inherit_qualifiers(result, value);
        Ok(result)
    }

    /// Adds `value` to every jump to `target`, and returns it as it arrives.
    fn carry(&mut self, value: Value, target: Target, receiver: ValueDef) -> Result<Value> {
        if let Some(&carried) = self.scopes.carried.get(&(value, target)) {
            return Ok(carried);
        }
        for index in 0..self.scopes.jumps_to(target).len() {
            let from = self.scopes.jumps_to(target)[index];
            let sent = self.route(value, from, 0)?;
            if let Terminator::Jump { values, .. } = &mut self.function.blocks[from].terminator {
                values.push(sent);
            }
        }
        let ty = self.type_id(value);
        let carried = match receiver {
            ValueDef::Param(block) => self.function.add_param(block, ty),
            ValueDef::Result(inst) => self.function.add_result(inst, ty),
            _ => return Err(not_dominated()),
        };
        self.function.values[carried] = ValueInfo { def: receiver, ..self.function.values[value].clone() };
        self.inherit_qualifiers(carried, value);
        self.scopes.carried.insert((value, target), carried);
        Ok(carried)
    }
}

/// Pointers and handles are computed again from their carried indices, so that their origin stays plain to see.
pub(super) fn is_recomputed(op: &Op) -> bool {
    match op {
        Op::Access | Op::Offset { .. } | Op::Descriptor { .. } | Op::CombineSampler | Op::ImageOf => true,
        Op::Image(image) => image.kind == ImageOpKind::TexelPointer,
        _ => false,
    }
}

fn not_dominated() -> Box<spirkit_spirv::Diagnostic> {
    malformed("an operand is not defined on every path to this instruction")
}
