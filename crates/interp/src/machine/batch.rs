//! Invocations that run in step, and how to tell that they only spin.

use super::{Lanes, Registers};
use crate::program::{LoopId, Parking, Program};

/// Up to [`MAX_LANES`](super::MAX_LANES) neighbouring invocations of one workgroup.
#[derive(Clone)]
pub(crate) struct Batch<S> {
    pub registers: Registers,
    pub shadow: S,
    /// The position of lane 0 in its workgroup.
    pub first: usize,
    pub active: Lanes,
    pub(super) parked: Vec<Lanes>,
    /// How often each loop that it is in has repeated, from the outermost.
    pub iterations: Vec<u64>,
    pub next_step: usize,
    /// The loop iterations of its current turn.
    pub(super) turn: u32,
    pub(super) barriers_passed: u64,
    cycle: CycleSearch,
}

/// Brent's search for a cycle among the states in which a batch ends its turns: each is compared with a checkpoint,
/// which moves up after 1, 2, 4, ... turns. A batch that is back in an earlier state, while no memory has changed, will
/// go round for as long as none does.
#[derive(Clone, Default)]
struct CycleSearch {
    /// The version of memory that the rest is about.
    memory_version: u64,
    turns: u64,
    checkpoint: Option<Box<Checkpoint>>,
    found: Option<Spin>,
}

#[derive(Clone)]
struct Checkpoint {
    registers: Registers,
    active: Lanes,
    parked: Vec<Lanes>,
    next_step: usize,
    barriers_passed: u64,
}

/// A cycle that a batch is caught in.
#[derive(Clone, Copy)]
pub(super) struct Spin {
    pub within: LoopId,
    pub has_barrier: bool,
}

impl<S: Clone + Default> Batch<S> {
    pub(super) fn new(program: &Program, width: usize) -> Self {
        let mut registers = Registers::new(program.registers as usize, width);
        for &(register, bits) in &program.constants {
            registers[register].fill(bits);
        }
        Self {
            registers,
            shadow: S::default(),
            first: 0,
            active: Lanes::NONE,
            parked: vec![Lanes::NONE; program.parking_places],
            iterations: vec![0; program.loop_depth],
            next_step: 0,
            turn: 0,
            barriers_passed: 0,
            cycle: CycleSearch::default(),
        }
    }

    /// Puts a new or a finished batch at the entry point.
    pub(super) fn restart(&mut self, first: usize, active: Lanes) {
        self.parked[Parking::FINISHED.0] = Lanes::NONE;
        self.first = first;
        self.active = active;
        self.next_step = 0;
        self.turn = 0;
        self.cycle = CycleSearch::default();
    }

    pub fn finished(&self) -> Lanes {
        self.parked[Parking::FINISHED.0]
    }

    /// All that are its own. After a split, the others are another batch's.
    pub fn lanes(&self) -> Lanes {
        self.active | self.finished() | self.held_back()
    }

    /// The lanes that wait for the active ones to reconverge with them.
    fn held_back(&self) -> Lanes {
        self.parked[Parking::FINISHED.0 + 1..].iter().fold(Lanes::NONE, |all, &lanes| all | lanes)
    }

    /// Those of the lanes that are held back and lie outside `kept`, as a batch of their own.
    pub(super) fn split(&mut self, kept: Lanes) -> Option<Self> {
        if (self.held_back() & !kept).is_empty() {
            return None;
        }
        self.cycle = CycleSearch::default();
        let parked = self.parked.iter().map(|&lanes| lanes & !kept).collect();
        self.parked.iter_mut().for_each(|lanes| *lanes = *lanes & kept);
        Some(Self { active: Lanes::NONE, parked, ..self.clone() })
    }

    /// Takes the next step of the search for a cycle, at the end of a turn in a loop.
    pub(super) fn look_for_cycle(&mut self, memory_version: u64, within: LoopId) {
        if self.cycle.memory_version != memory_version {
            self.cycle = CycleSearch { memory_version, ..CycleSearch::default() };
        }
        let Self { active, next_step, barriers_passed, .. } = *self;
        if let Some(earlier) = &self.cycle.checkpoint
            && (earlier.active, earlier.next_step, &earlier.parked) == (active, next_step, &self.parked)
            && earlier.registers == self.registers
        {
            self.cycle.found = Some(Spin { within, has_barrier: earlier.barriers_passed != barriers_passed });
        }
        self.cycle.turns += 1;
        // Most loops that get here are at work, and change memory again before a second turn ends.
        if self.cycle.turns > 1 && self.cycle.turns.is_power_of_two() {
            let (registers, parked) = (self.registers.clone(), self.parked.clone());
            self.cycle.checkpoint =
                Some(Box::new(Checkpoint { registers, active, parked, next_step, barriers_passed }));
        }
    }

    /// The cycle that it cannot leave while memory has this version.
    pub(super) fn spin(&self, memory_version: u64) -> Option<Spin> {
        if self.cycle.memory_version == memory_version { self.cycle.found } else { None }
    }
}
