//! When the screen is worth its cost. It changes how long a check takes, and not which faults that finds.
//!
//! A shader is interpreted until that would have cost as much as compiling it. Costs are reckoned in nanoseconds, but
//! from counts, so that every machine makes the same choices.

use super::Totals;
use crate::program::{Program, Step};
use crate::screen::Declined;

/// What the interpreter takes for each lane: to start it, for one scalar of an access to shared and to private memory,
/// and for a calculation.
const INVOCATION_COST: u64 = 20;
pub(super) const SHARED_COST: u64 = 20;
pub(super) const PRIVATE_COST: u64 = 6;
pub(super) const CALCULATION_COST: u64 = 1;
/// What compiling takes: for any shader, and for each of its calculations, scalar accesses and other steps.
const COMPILE_COSTS: [u64; 2] = [1_500_000, 2_500];
/// A dispatch that is flagged is interpreted whole, so that its counts are exact, until that has cost this much.
const EXACT_COUNTS_COST: u64 = 20_000_000;
/// How many bytes are saved and shadowed in a nanosecond.
const BYTES_AT_UNIT_COST: u64 = 2;
/// Before a shader has run, each loop is taken to repeat this often, down to this depth.
const GUESSED_TRIPS: u64 = 4;
const GUESSED_DEPTH: u32 = 3;
const LONGEST_PAUSE: u64 = 256;
/// A batch of a draw is screened from this many invocations on: until its shader is worth compiling, and from then on.
const LEAST_BATCHES: [u64; 2] = [2048, 48];
/// However small a batch is, this many bytes may be shadowed for it.
const LEAST_BATCH_BUDGET: u64 = 256 << 10;

/// What the earlier dispatches of one shader have shown.
#[derive(Debug)]
pub(super) struct Policy {
    compile_cost: u64,
    /// Of one invocation: a guess, and then that of the last dispatch that was interpreted.
    invocation_cost: u64,
    /// In that dispatch. The cost of a screened one is worked out from its own accesses.
    cost_per_access: Option<u64>,
    /// Of all that was interpreted.
    spent: u64,
    has_compiled: bool,
    /// How many dispatches are to go straight to the interpreter, and how many did after the last failure.
    pause: u64,
    last_pause: u64,
}

impl Policy {
    pub fn new(program: &Program) -> Self {
        let (mut size, mut invocation_cost, mut depth) = (0, INVOCATION_COST, 0);
        for step in &program.steps {
            let (count, cost) = match step {
                Step::Compute { calcs, .. } => (calcs.len(), calcs.len() as u64 * CALCULATION_COST),
                Step::Access(access) if program.site(access.site).space.is_per_invocation() => {
                    (access.parts.len(), access.parts.len() as u64 * PRIVATE_COST)
                }
                Step::Access(access) => (access.parts.len(), access.parts.len() as u64 * SHARED_COST),
                // It expands to many calculations and several texels.
                Step::Image(_) => (100, 10 * SHARED_COST),
                _ => (1, 0),
            };
            depth += u32::from(matches!(step, Step::Enter(_)));
            depth = depth.saturating_sub(u32::from(matches!(step, Step::Repeat { .. })));
            size += count as u64;
            invocation_cost += cost * GUESSED_TRIPS.pow(depth.min(GUESSED_DEPTH));
        }
        Self {
            compile_cost: COMPILE_COSTS[0] + size * COMPILE_COSTS[1],
            invocation_cost,
            cost_per_access: None,
            spent: 0,
            has_compiled: false,
            pause: 0,
            last_pause: 0,
        }
    }

    /// If the next dispatch is to be screened, how many bytes may be shadowed for it.
    pub fn budget(&mut self, invocations: u64) -> Result<u64, Declined> {
        let expected = invocations.saturating_mul(self.invocation_cost);
        if !self.has_compiled && self.spent.saturating_add(expected) < self.compile_cost {
            return Err("it is interpreted sooner than compiled");
        }
        if self.pause > 0 {
            self.pause -= 1;
            return Err("it needed the interpreter last time");
        }
        Ok(expected.saturating_mul(BYTES_AT_UNIT_COST))
    }

    /// The same for a batch of a draw. Batches run side by side, so only what earlier rounds have `spent` counts.
    pub fn batch_budget(&self, invocations: u64, spent: u64) -> Option<u64> {
        let budget = invocations.saturating_mul(self.invocation_cost * BYTES_AT_UNIT_COST).max(LEAST_BATCH_BUDGET);
        (invocations >= LEAST_BATCHES[usize::from(spent >= self.compile_cost)]).then_some(budget)
    }

    /// For a dispatch that was flagged after so many accesses.
    pub fn is_worth_locating(&self, accesses: u64) -> bool {
        let expected = accesses.saturating_mul(self.cost_per_access.unwrap_or(2 * SHARED_COST));
        self.spent.saturating_add(expected) >= EXACT_COUNTS_COST.max(2 * self.compile_cost)
    }

    /// A shader that keeps needing the interpreter is screened ever more rarely.
    pub fn note_screening(&mut self, was_enough: bool) {
        self.has_compiled |= was_enough;
        self.pause = if was_enough { 0 } else { self.last_pause };
        self.last_pause = if was_enough { 0 } else { (2 * self.last_pause + 1).min(LONGEST_PAUSE) };
    }

    pub fn note_dispatch(&mut self, totals: Totals) {
        let Totals { invocations: invocations @ 1.., accesses, cost, .. } = totals else { return };
        if totals.screened == 0 {
            self.spent = self.spent.saturating_add(cost + invocations * INVOCATION_COST);
            self.cost_per_access = cost.checked_div(accesses);
            self.invocation_cost = INVOCATION_COST + cost / invocations;
        } else {
            let cost = accesses.saturating_mul(self.cost_per_access.unwrap_or(2 * SHARED_COST));
            self.invocation_cost = INVOCATION_COST + cost / invocations;
        }
    }
}
