//! Finds by trial which gang runs a shader fastest.
//!
//! The [estimate](crate::analysis) of a gang's cost knows neither this CPU nor the data, and for one kernel in four
//! another gang is a fifth faster or more. All give the same bits. So once a program has run for many times as long as
//! it takes to compile, the next gang by that estimate is compiled too. The two take turns at dispatches with the same
//! parameters, and the one with the best time stays.

use std::sync::Arc;
use std::time::Duration;

use crate::analysis::Gang;
use crate::run::Program;
use crate::versions::Values;

/// How many times as long as a compilation the holder runs before each trial.
const PAYBACK: u32 = 8;
/// A trial has at least and at most so many dispatches. Between the two, it lasts as long as a compilation.
const RUNS: std::ops::RangeInclusive<u32> = 8..=64;
/// A rival must take less than this share of the holder's time, since times are noisy.
const MARGIN: f32 = 0.97;

pub struct Contest<P = Arc<Program>, G = Gang> {
    pub holder: P,
    /// Those that are still to be tried, the likeliest last.
    rivals: Vec<G>,
    /// Since the last trial.
    spent: Duration,
    trial: Option<Trial<P>>,
}

struct Trial<P> {
    rival: P,
    values: Values,
    runs: u32,
    left: Duration,
    /// By [`Side`].
    best: [Duration; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Holder,
    Rival,
}

impl<P: Clone, G> Contest<P, G> {
    /// The likeliest of `rivals` is first.
    pub fn new(holder: P, mut rivals: Vec<G>) -> Self {
        rivals.reverse();
        Self { holder, rivals, spent: Duration::ZERO, trial: None }
    }

    pub fn is_open(&self) -> bool {
        self.trial.is_some() || !self.rivals.is_empty()
    }

    /// The program for a dispatch with these values. `cost` is the time of a compilation.
    pub fn next(&mut self, values: &Values, cost: Duration, compile: impl FnOnce(G) -> Option<P>) -> (P, Side) {
        if self.trial.is_none() && self.spent > PAYBACK * cost {
            self.spent = Duration::ZERO;
            let start = |rival| Trial { rival, values: values.clone(), runs: 0, left: cost, best: [Duration::MAX; 2] };
            self.trial = self.rivals.pop().and_then(compile).map(start);
        }
        match &self.trial {
            // The turns go ABBA BAAB, which keeps in step with no cycle of the program's own.
            Some(trial) if trial.values == *values && trial.runs.count_ones() % 2 == 1 => {
                (trial.rival.clone(), Side::Rival)
            }
            _ => (self.holder.clone(), Side::Holder),
        }
    }

    /// Notes how long a dispatch took.
    pub fn note(&mut self, values: &Values, side: Side, time: Duration) {
        let Some(trial) = &mut self.trial else { return self.spent += time };
        if trial.values != *values {
            return;
        }
        trial.best[side as usize] = trial.best[side as usize].min(time);
        (trial.runs, trial.left) = (trial.runs + 1, trial.left.saturating_sub(time));
        if trial.runs >= if trial.left.is_zero() { *RUNS.start() } else { *RUNS.end() } {
            let [holder, rival] = trial.best.map(|time| time.as_secs_f32());
            if rival < MARGIN * holder {
                self.holder = trial.rival.clone();
            }
            self.trial = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: Duration = Duration::from_millis(1);

    /// A program here is the microseconds that it takes. Gives the last holder, and how many rivals were compiled.
    fn play(holder: u64, rivals: &[u64], dispatches: u32, work: impl Fn(u32) -> (u32, u64)) -> (u64, u32) {
        let (mut contest, mut compiled) = (Contest::new(holder, rivals.to_vec()), 0);
        for (value, factor) in (0..dispatches).map(work) {
            let values = Values::from_slice(&[value]);
            let (program, side) = contest.next(&values, COST, |rival| Some(rival).inspect(|_| compiled += 1));
            contest.note(&values, side, Duration::from_micros(program * factor));
        }
        (contest.holder, compiled)
    }

    #[test]
    fn the_fastest_stays() {
        assert_eq!(play(1000, &[1200, 700, 800], 200, |_| (0, 1)), (700, 3));
        assert_eq!(play(1000, &[990], 200, |_| (0, 1)), (1000, 1));
    }

    #[test]
    fn a_program_that_runs_little_gets_no_trial() {
        assert_eq!(play(100, &[50], 70, |_| (0, 1)), (100, 0));
    }

    #[test]
    fn work_that_alternates_misleads_no_trial() {
        for phase in 0..2 {
            let light_and_heavy = |nth| 1 + 9 * u64::from((nth + phase) % 2);
            assert_eq!(play(1000, &[1500], 200, |nth| (0, light_and_heavy(nth))), (1000, 1));
            assert_eq!(play(1000, &[1500], 200, |nth| (nth % 2, light_and_heavy(nth))), (1000, 1));
        }
    }
}
