//! When the screen is worth its cost. It changes how long a check takes, and not which faults that finds.

use super::Totals;
use crate::program::Program;

/// Compiling a screen takes about as long as interpreting this many accesses.
const COMPILE_COST: u64 = 200_000;
/// Until this many have been interpreted, a dispatch that is flagged is interpreted whole, and its counts are exact.
const LOCATING_COST: u64 = 4 * COMPILE_COST;
/// Before a shader has run, an invocation is taken to make this many accesses, or the second number if it has loops.
const GUESSED_ACCESSES: [u64; 2] = [8, 100];
/// Saving and shadowing this many bytes takes about as long as interpreting one access.
const BYTES_PER_ACCESS: u64 = 32;
const LONGEST_PAUSE: u64 = 256;

/// What the earlier dispatches of one shader have shown.
#[derive(Debug, Default)]
pub(super) struct Policy {
    accesses: u64,
    /// Those of them that were interpreted.
    interpreted: u64,
    /// In the last dispatch.
    accesses_per_invocation: Option<u64>,
    /// How many dispatches are to go straight to the interpreter, and how many did after the last failure.
    pause: u64,
    last_pause: u64,
}

impl Policy {
    /// If the next dispatch is to be screened, how many bytes may be shadowed for it.
    pub fn budget(&mut self, program: &Program, invocations: u64) -> Result<u64, &'static str> {
        let each = self.accesses_per_invocation.unwrap_or(GUESSED_ACCESSES[usize::from(!program.loops.is_empty())]);
        let expected = invocations.saturating_mul(each);
        if self.accesses.saturating_add(expected) < COMPILE_COST {
            return Err("it is interpreted sooner than compiled");
        }
        if self.pause > 0 {
            self.pause -= 1;
            return Err("it needed the interpreter last time");
        }
        Ok(expected.saturating_mul(BYTES_PER_ACCESS))
    }

    pub fn is_worth_locating(&self, accesses: u64) -> bool {
        self.interpreted.saturating_add(accesses) >= LOCATING_COST
    }

    /// A shader that keeps needing the interpreter is screened ever more rarely.
    pub fn note_screening(&mut self, was_enough: bool) {
        self.pause = if was_enough { 0 } else { self.last_pause };
        self.last_pause = if was_enough { 0 } else { (2 * self.last_pause + 1).min(LONGEST_PAUSE) };
    }

    pub fn note_dispatch(&mut self, Totals { invocations, accesses, screened, .. }: Totals) {
        self.accesses = self.accesses.saturating_add(accesses.max(invocations));
        if screened == 0 {
            self.interpreted = self.interpreted.saturating_add(accesses);
        }
        // An invocation costs about as much as a few accesses, whatever it does.
        self.accesses_per_invocation = Some(GUESSED_ACCESSES[0] + accesses / invocations.max(1));
    }
}
