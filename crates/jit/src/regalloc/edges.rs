//! What a block's registers hold when it starts, and the moves that make an edge agree with that.

use rustc_hash::FxHashMap;

use super::{Allocator, Emitter, Location, Move, State, members, moves};
use crate::lanes::{Class, Edge, Inst, LoopKind, NONE, Op, Reg, Source};

/// Registers that a loop's parameters leave for the instructions that use them.
const WORKING_ROOM: u32 = 3;
/// Where more values than this merge, those that are in memory stay there.
const MANY_PARAMS: usize = 12;
const CLASSES: [Class; 3] = [Class::Scalar, Class::Vector, Class::Mask];

/// What a loop asks of the registers.
struct Demand {
    /// For each class, the most values of its own that are alive at once.
    own: [u32; CLASSES.len()],
    /// The values from outside that it uses, the most used first.
    wanted: Vec<Reg>,
}

impl State {
    fn retain(&mut self, keep: impl Fn(Reg) -> bool) {
        for register in members(self.occupied) {
            if !keep(self.held(register)) {
                self.put(register, NONE, false);
            }
        }
    }
}

impl<T: Emitter> Allocator<'_, T> {
    pub(super) fn follow(&mut self, edge: &Edge) -> Vec<Move> {
        let entry = self.entries[edge.target.index()].take().unwrap_or_else(|| Box::new(self.plan_entry(edge)));
        let (params, position) = (&self.function.blocks[edge.target].params, self.live.blocks[edge.target.index()].0);
        let mut moves = Vec::new();
        for register in members(self.state.unsaved) {
            let reg = self.state.held(register);
            let stays_unsaved = || {
                std::iter::once(register)
                    .chain(members(entry.unsaved))
                    .any(|there| entry.held(there) == reg && !entry.is_saved(there))
            };
            if self.live.passes(reg, position) && !stays_unsaved() {
                moves.push(Move { class: self.class(reg), to: self.home(reg), from: Location::Register(register) });
            }
        }
        for register in members(entry.occupied) {
            let reg = entry.held(register);
            if self.state.held(register) != reg && self.live.passes(reg, position) {
                moves.push(Move { class: self.class(reg), to: Location::Register(register), from: self.location(reg) });
            }
        }
        for (&param, &arg) in params.iter().zip(&edge.args) {
            let to = self.arrives_in[param.index()].map_or_else(|| self.home(param), Location::Register);
            let is_saved = self.register_of(arg).is_none_or(|register| self.state.is_saved(register));
            if arg != NONE && !(is_saved && self.slots[arg.index()].map(Location::Slot) == Some(to)) {
                moves.push(Move { class: self.class(param), to, from: self.location(arg) });
            }
        }
        self.entries[edge.target.index()] = Some(entry);
        moves::sequence(moves, Location::Slot(self.function.frame_bytes), |class| self.emitter.scratch(class))
    }

    fn plan_entry(&mut self, edge: &Edge) -> State {
        let (block, (position, loop_end)) = (&self.function.blocks[edge.target], self.live.blocks[edge.target.index()]);
        let mut entry = self.state.clone();
        entry.retain(|reg| self.live.passes(reg, position));
        let (mut to_load, mut surplus) = (Vec::new(), [0; CLASSES.len()]);
        if block.heads.is_some() {
            block.params.iter().for_each(|param| self.carried_until[param.index()] = loop_end);
            let demand = self.demand(position, loop_end);
            if let Some(demand) = &demand {
                surplus = CLASSES
                    .map(|class| demand.own[class as usize].saturating_sub(self.emitter.registers(class).count_ones()));
            }
            let kept = demand.map(|demand| self.kept_through(demand, &entry)).unwrap_or_default();
            entry.retain(|reg| kept.contains(&reg));
            to_load.extend(kept.into_iter().filter(|reg| !entry.holds.contains(reg)));
        }

        let (sets, working_room) =
            (CLASSES.map(|class| self.emitter.registers(class)), if block.heads.is_some() { WORKING_ROOM } else { 0 });
        // A loop's parameters that would be evicted at every trip are better off in memory throughout.
        let mut room = CLASSES.map(|class| {
            let params = block.params.iter().filter(|&&param| self.class(param) == class).count() as u32;
            sets[class as usize]
                .count_ones()
                .saturating_sub(working_room)
                .min(params.saturating_sub(surplus[class as usize]))
        });
        let is_crowded = block.heads.is_none() && block.params.len() > MANY_PARAMS;
        let first_empty = |entry: &State, class: Class| members(sets[class as usize] & !entry.occupied).next();
        // Parameters first take the registers that their arguments are leaving, and then any.
        for takes_any in [false, true] {
            for (&param, &arg) in block.params.iter().zip(&edge.args) {
                let class = self.class(param);
                if self.arrives_in[param.index()].is_some() || room[class as usize] == 0 {
                    continue;
                }
                let is_empty = |&register: &u8| sets[class as usize] & !entry.occupied & 1 << register != 0;
                let mut register = self.register_of(arg).filter(is_empty);
                if takes_any && !(is_crowded && self.register_of(arg).is_none()) {
                    let onward = self.arrives_in[self.live.flows_to[param.index()].index()].filter(is_empty);
                    register =
                        register.or(onward).or(first_empty(&entry, class)).or_else(|| self.displace(&entry, param));
                }
                if let Some(register) = register {
                    entry.put(register, param, true);
                    self.arrives_in[param.index()] = Some(register);
                    room[class as usize] -= 1;
                }
            }
        }
        for reg in to_load {
            if let Some(register) = first_empty(&entry, self.class(reg)) {
                entry.put(register, reg, false);
            }
        }
        entry
    }

    /// The register of a value that is wanted later than `param`, and is no parameter of the same block.
    fn displace(&mut self, entry: &State, param: Reg) -> Option<u8> {
        let (position, needed) = (self.live.start[param.index()], self.live.next_use(param, self.now));
        let mut best = None;
        let candidates = self.emitter.registers(self.class(param));
        for register in members(candidates) {
            if self.live.passes(entry.held(register), position) {
                best = best.max(Some((self.live.next_use(entry.held(register), self.now), register)));
            }
        }
        best.filter(|&(wanted, _)| wanted > needed).map(|(_, register)| register)
    }

    /// The values from outside a loop that stay in registers throughout it: as many as its own values leave room for.
    fn kept_through(&self, Demand { own, wanted }: Demand, entry: &State) -> Vec<Reg> {
        let mut room =
            CLASSES.map(|class| self.emitter.registers(class).count_ones().saturating_sub(own[class as usize] + 1));
        let idle = members(entry.occupied).map(|register| entry.held(register)).filter(|reg| !wanted.contains(reg));
        let fits = |reg: &Reg| {
            let room = &mut room[self.class(*reg) as usize];
            std::mem::replace(room, room.saturating_sub(1)) > 0
        };
        wanted.iter().copied().chain(idle).filter(fits).collect()
    }

    /// `None` for a loop that nothing can be kept through.
    fn demand(&self, header: u32, end: u32) -> Option<Demand> {
        let function = self.function;
        let insts = &function.insts[header as usize..end as usize];
        let starts_major =
            |inst: &Inst| matches!(inst.op, Op::Label(id) if function.blocks[id].heads == Some(LoopKind::Major));
        let counts = |at: usize| self.live.cold[header as usize + at] == self.live.cold[header as usize];
        let clobbers =
            |(at, inst): (usize, &Inst)| starts_major(inst) || matches!(inst.op, Op::Yield | Op::Call(_)) && counts(at);
        if insts.iter().enumerate().skip(1).any(clobbers) {
            return None;
        }
        let mut changes = vec![[0i32; CLASSES.len()]; insts.len() + 1];
        let mut uses: FxHashMap<Reg, u32> = FxHashMap::default();
        for (at, inst) in insts.iter().enumerate().filter(|&(at, _)| counts(at)) {
            for &reg in function.definitions(inst) {
                changes[at][self.class(reg) as usize] += 1;
                changes[(self.live.end[reg.index()].min(end) - header) as usize][self.class(reg) as usize] -= 1;
            }
            for reg in function.uses(inst).filter(|&reg| self.live.passes(reg, header)) {
                // A constant scalar is part of the instruction.
                if !matches!((function.regs[reg].source, self.class(reg)), (Source::Immediate(_), Class::Scalar)) {
                    *uses.entry(reg).or_default() += 1;
                }
            }
        }
        let (mut alive, mut own) = ([0; CLASSES.len()], [0; CLASSES.len()]);
        for change in changes {
            for class in 0..CLASSES.len() {
                alive[class] += change[class];
                own[class] = own[class].max(alive[class] as u32);
            }
        }
        let mut wanted: Vec<Reg> = uses.keys().copied().collect();
        wanted.sort_by_key(|reg| (std::cmp::Reverse(uses[reg]), *reg));
        Some(Demand { own, wanted })
    }
}
