//! Register allocation in one pass, which hands each instruction straight to an [`Emitter`].
//!
//! The allocator walks the instructions in order, knowing what each register holds. An operand that is in none is
//! loaded; when registers run out, the value wanted furthest ahead is evicted, which is Belady's rule. A value is
//! stored at most once on the way, since it never changes. With two registers:
//!
//! ```text
//! a = load x       r0 = a
//! b = load y       r0 = a, r1 = b
//! c = load z       a is wanted after b, so it goes to a spill slot: r0 = c
//! d = b + c        both are dead, so d takes the place of one: r0 = d
//! e = d * a        a comes back into r1, or the instruction reads its slot
//! ```
//!
//! So a live value that is in no register is in its spill slot, or is a constant. Control flow costs no second pass:
//! the first edge to a block decides what its registers hold, and later edges get the moves that make them conform.

mod edges;
mod liveness;
mod moves;
mod slots;

use crate::lanes::{
    Block, BlockId, CONTEXT, Class, ConstantId, FRAME, Function, Inst, Load, LoopKind, NONE, Offset, Op, Reg, Source,
};
use liveness::Liveness;
use slots::Slots;

/// Machine registers of all classes are numbered together, below this.
const REGISTERS: usize = 64;
/// Through how many parameters a value is followed, to find the loop that it repeats.
const MAX_HOPS: usize = 3;
/// An operand that this many instructions use this often is loaded, even where each could read it from memory.
const BURST: u32 = 16;
const USES_IN_A_BURST: u32 = 6;
/// A bit for each machine register.
pub type RegisterSet = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    None,
    Register(u8),
    /// At this offset in the frame.
    Slot(u32),
    Immediate(i64),
    Constant(ConstantId),
    /// A vector that the instruction loads itself, or a word for all its lanes. The base and the index are registers.
    Memory {
        base: u8,
        index: Option<u8>,
        offset: Offset,
        is_splat: bool,
    },
}

/// Which operands of an instruction need not be in registers.
#[derive(Clone, Copy)]
pub struct Operands {
    /// A bit for each such operand, and how many of them may be elsewhere at once.
    pub flexible: u8,
    pub at_once: u8,
    /// Whether the result must not share a register with an operand.
    pub apart: bool,
}

/// What the allocator asks of an instruction set.
pub trait Emitter {
    const CONTEXT: u8;
    const FRAME: u8;

    /// Those that may be allocated.
    fn registers(&self, class: Class) -> RegisterSet;
    /// A register that is never allocated, and that only instructions and copies from memory to memory use.
    fn scratch(&self, class: Class) -> u8;
    fn operands(&self, inst: &Inst) -> Operands;
    /// Whether an operation can take the place of a load that only it uses.
    fn absorbs(&self, user: Op, load: Load) -> bool;

    /// Any but a label or an edge.
    fn inst(&mut self, inst: &Inst, result: Location, args: [Location; 4]);
    fn copy(&mut self, class: Class, to: Location, from: Location);
    fn label(&mut self, id: BlockId, block: &Block);
    /// A jump or a branch that makes the moves if it is taken.
    fn edge(&mut self, inst: &Inst, args: [Location; 4], target: BlockId, moves: &[Move]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub class: Class,
    pub to: Location,
    pub from: Location,
}

/// What the machine's registers hold.
#[derive(Clone)]
struct State {
    holds: [Reg; REGISTERS],
    /// A bit for each register whose value is not in memory too.
    unsaved: RegisterSet,
    /// Those that hold a value, though perhaps a dead one.
    occupied: RegisterSet,
}

struct Allocator<'a, T> {
    function: &'a Function,
    emitter: &'a mut T,
    live: Liveness,
    now: u32,
    state: State,
    /// Where each value was last put, which is only good if the state agrees.
    last_register: Vec<u8>,
    entries: Vec<Option<Box<State>>>,
    /// For each parameter whose block has a state: the register in which it arrives, if any.
    arrives_in: Vec<Option<u8>>,
    /// For each parameter of a loop, the end of that loop: its slot is written until then.
    carried_until: Vec<u32>,
    /// The registers of the parameters of the loop last entered, best left for the values that repeat it.
    reserved: RegisterSet,
    slots: Vec<Option<u32>>,
    frame: Slots,
    /// The result of a load that was left for the next instruction to make, and where it is.
    unloaded: (Reg, Location),
}

/// Emits the function, and gives the size of its frame.
pub fn allocate<T: Emitter>(function: &Function, emitter: &mut T) -> u32 {
    let count = function.regs.len();
    let mut allocator = Allocator {
        function,
        emitter,
        live: Liveness::of(function),
        now: 0,
        state: State { holds: [NONE; REGISTERS], unsaved: 0, occupied: 0 },
        last_register: vec![0; count],
        entries: vec![None; function.blocks.len()],
        arrives_in: vec![None; count],
        carried_until: vec![0; count],
        reserved: 0,
        slots: vec![None; count],
        // The first slot is for breaking cycles of moves.
        frame: Slots::new(function.frame_bytes + function.machine.vector_bytes(), function.machine.vector_bytes()),
        unloaded: (NONE, Location::None),
    };
    let mut is_reached = true;
    for (inst, now) in function.insts.iter().zip(0..) {
        allocator.now = now;
        match inst.op {
            Op::Label(id) => is_reached = allocator.label(id),
            Op::EndLoop(_) => {}
            op if is_reached => {
                allocator.inst(inst);
                is_reached = !matches!(op, Op::Jump(_) | Op::Return(_));
            }
            _ => {}
        }
    }
    allocator.frame.frame_bytes
}

fn members(mut set: RegisterSet) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

fn set_of(registers: impl Iterator<Item = u8>) -> RegisterSet {
    registers.fold(0, |set, register| set | 1 << register)
}

impl State {
    fn held(&self, register: u8) -> Reg {
        self.holds[usize::from(register)]
    }

    fn is_saved(&self, register: u8) -> bool {
        self.unsaved & 1 << register == 0
    }

    fn put(&mut self, register: u8, reg: Reg, is_unsaved: bool) {
        self.holds[usize::from(register)] = reg;
        self.unsaved = self.unsaved & !(1 << register) | RegisterSet::from(is_unsaved) << register;
        self.occupied = self.occupied & !(1 << register) | RegisterSet::from(reg != NONE) << register;
    }
}

impl<T: Emitter> Allocator<'_, T> {
    fn class(&self, reg: Reg) -> Class {
        self.function.regs[reg].class
    }

    fn register_of(&self, reg: Reg) -> Option<u8> {
        if reg > FRAME {
            let register = self.last_register[reg.index()];
            return (self.state.held(register) == reg).then_some(register);
        }
        (reg != NONE).then_some(if reg == CONTEXT { T::CONTEXT } else { T::FRAME })
    }

    fn location(&mut self, reg: Reg) -> Location {
        self.register_of(reg).map_or_else(|| self.home(reg), Location::Register)
    }

    /// Where a value is when it is in no register.
    fn home(&mut self, reg: Reg) -> Location {
        match self.function.regs[reg].source {
            Source::Fixed => Location::None,
            Source::Immediate(value) => Location::Immediate(value),
            Source::Constant(at) => Location::Constant(at),
            Source::Computed if reg == self.unloaded.0 => self.unloaded.1,
            Source::Computed => {
                let slot = self.slots[reg.index()].unwrap_or_else(|| self.lease_slot(reg));
                Location::Slot(*self.slots[reg.index()].insert(slot))
            }
        }
    }

    fn lease_slot(&mut self, reg: Reg) -> u32 {
        let (start, last_use) = (self.live.start[reg.index()], self.live.end[reg.index()]);
        let until = last_use.max(self.carried_until[reg.index()]);
        // A parameter is written by an edge, whose moves read all their sources first.
        let written = self.now + u32::from(start > self.now);
        let onward = |reg: &Reg| Some(self.live.flows_to[reg.index()]).filter(|&param| param != NONE);
        let mut params = std::iter::successors(onward(&reg), onward).take(MAX_HOPS);
        let repeated =
            params.find(|param| start > self.live.start[param.index()] && until <= self.carried_until[param.index()]);
        match repeated.and_then(|param| self.slots[param.index()]) {
            Some(slot) if until == last_use && self.frame.sublet(slot, written, last_use) => slot,
            _ => self.frame.lease(self.class(reg), self.now, last_use, until),
        }
    }

    fn put(&mut self, register: u8, reg: Reg, is_unsaved: bool) {
        self.state.put(register, reg, is_unsaved);
        self.last_register[reg.index()] = register;
    }

    /// Whether its value is not used from position `from` on.
    fn is_free(&self, register: u8, from: u32) -> bool {
        self.state.held(register) == NONE || self.live.end[self.state.held(register).index()] < from
    }

    fn save(&mut self, register: u8) {
        let reg = self.state.held(register);
        if !self.state.is_saved(register) && !self.is_free(register, self.now) {
            let home = self.home(reg);
            self.emitter.copy(self.class(reg), home, Location::Register(register));
            self.state.put(register, reg, false);
        }
    }

    fn evict(&mut self, register: u8) {
        self.save(register);
        self.state.put(register, NONE, false);
    }

    /// Empties one of `candidates`, sparing values that are used from position `from` on if it can.
    fn vacate(&mut self, candidates: RegisterSet, from: u32) -> u8 {
        let mut in_order = members(candidates & !self.reserved).chain(members(candidates & self.reserved));
        in_order.find(|&register| self.is_free(register, from)).unwrap_or_else(|| {
            let distance = |&register: &u8| {
                let ahead = self.live.next_use(self.state.held(register), from) - self.now;
                // A value that is already in memory costs nothing to drop.
                u64::from(ahead) * if self.state.is_saved(register) { 3 } else { 2 }
            };
            let victim = members(candidates).max_by_key(distance).expect("there are more registers than operands");
            self.evict(victim);
            victim
        })
    }

    fn inst(&mut self, inst: &Inst) {
        let operands = self.emitter.operands(inst);
        let mut locked = set_of(inst.args.iter().filter_map(|&arg| self.register_of(arg)));
        let mut elsewhere = operands.at_once;
        let mut args = [Location::None; 4];
        for (at, &arg) in inst.args.iter().enumerate().rev().filter(|&(_, &arg)| arg != NONE) {
            if let Op::Broadcast(_) = inst.op {
                if let Some(register) = self.register_of(arg) {
                    self.save(register);
                }
                args[at] = self.home(arg);
                continue;
            }
            args[at] = self.location(arg);
            if matches!(args[at], Location::Register(_)) {
                continue;
            }
            if operands.flexible & 1 << at != 0 && elsewhere > 0 && !self.is_worth_loading(arg) {
                elsewhere -= 1;
                continue;
            }
            let register = self.vacate(self.emitter.registers(self.class(arg)) & !locked, self.now);
            self.emitter.copy(self.class(arg), Location::Register(register), args[at]);
            self.put(register, arg, false);
            (args[at], locked) = (Location::Register(register), locked | 1 << register);
        }

        if let Some(memory) = self.as_operand_of_next(inst, args) {
            self.unloaded = (inst.result, memory);
            return;
        }
        if let Some(edge) = self.function.edge(inst) {
            let moves = self.follow(edge);
            return self.emitter.edge(inst, args, edge.target, &moves);
        }
        if matches!(inst.op, Op::Yield | Op::Call(_)) {
            members(self.state.occupied).for_each(|register| self.evict(register));
        }
        let result = (inst.result != NONE)
            .then(|| self.register_for(inst.result, &args, if operands.apart { locked } else { 0 }));
        self.emitter.inst(inst, result.map_or(Location::None, Location::Register), args);
    }

    /// Whether a vector in memory is about to be used so often that reading it each time would keep the load units busy.
    fn is_worth_loading(&mut self, reg: Reg) -> bool {
        self.class(reg) == Class::Vector && self.live.is_used_often(reg, self.now..self.now + BURST, USES_IN_A_BURST)
    }

    /// Where a load reads, if the next instruction can do that itself. That one takes no scalar, so the address stays.
    fn as_operand_of_next(&self, inst: &Inst, args: [Location; 4]) -> Option<Location> {
        let index = if let Location::Register(index) = args[1] { Some(index) } else { None };
        let (load, base, offset) = match (inst.op, args[0]) {
            (Op::Load(load, offset), Location::Register(base)) => (load, base, offset),
            (Op::Broadcast(lane), Location::Slot(slot)) => {
                (Load::Splat, T::FRAME, Offset { shift: 0, displacement: slot as i32 + 4 * i32::from(lane) })
            }
            _ => return None,
        };
        let next = self.function.insts.get(self.now as usize + 1)?;
        let is_used_once = next.args.iter().filter(|&&arg| arg == inst.result).count() == 1;
        let is_absorbed =
            self.live.end[inst.result.index()] == self.now + 1 && is_used_once && self.emitter.absorbs(next.op, load);
        is_absorbed.then_some(Location::Memory { base, index, offset, is_splat: load == Load::Splat })
    }

    fn register_for(&mut self, result: Reg, args: &[Location], forbidden: RegisterSet) -> u8 {
        let (candidates, after) = (self.emitter.registers(self.class(result)) & !forbidden, self.now + 1);
        let hinted = self.arrives_in[self.live.flows_to[result.index()].index()];
        let operands =
            args.iter().filter_map(|arg| if let Location::Register(register) = arg { Some(*register) } else { None });
        let preferred = hinted
            .into_iter()
            .chain(operands)
            .find(|&register| candidates & 1 << register != 0 && self.is_free(register, after));
        let register = preferred.unwrap_or_else(|| self.vacate(candidates, after));
        self.put(register, result, true);
        register
    }

    /// Says whether any edge leads here.
    fn label(&mut self, id: BlockId) -> bool {
        let Some(entry) = &self.entries[id.index()] else { return false };
        self.state = (**entry).clone();
        for register in members(self.state.occupied) {
            self.last_register[self.state.held(register).index()] = register;
        }
        let block = &self.function.blocks[id];
        if block.heads == Some(LoopKind::Major) {
            self.reserved = set_of(block.params.iter().filter_map(|param| self.arrives_in[param.index()]));
        }
        self.emitter.label(id, block);
        true
    }
}
