//! `--time`.

use std::fmt;
use std::time::{Duration, Instant};

use serde_json::json;
use spirkit_job::{Error, Prepared};

/// Dispatches are repeated for this long, restoring included, and at least and at most this often.
const BUDGET: Duration = Duration::from_secs(1);
const DISPATCHES: std::ops::Range<u32> = 3..100;

pub struct Timing {
    compile: Duration,
    /// It shows work that a driver put off.
    first: Duration,
    best: Duration,
    dispatches: u32,
}

impl Timing {
    /// Dispatches again, each time on the job's own inputs.
    pub fn measure(prepared: &mut dyn Prepared, first: Duration) -> Result<Self, Error> {
        let mut timing = Self { compile: prepared.compile_time(), first, best: first, dispatches: 1 };
        let started = Instant::now();
        while timing.dispatches < DISPATCHES.start || timing.dispatches < DISPATCHES.end && started.elapsed() < BUDGET {
            prepared.restore()?;
            let report = prepared.run()?;
            if report.hung {
                return Err(Error::Findings(report.findings));
            }
            timing.best = timing.best.min(report.time);
            timing.dispatches += 1;
        }
        Ok(timing)
    }

    pub fn to_json(&self) -> serde_json::Value {
        let [compile, first, best] = self.milliseconds();
        json!({ "compile_ms": compile, "first_dispatch_ms": first, "dispatch_ms": best, "dispatches": self.dispatches })
    }

    fn milliseconds(&self) -> [f64; 3] {
        [self.compile, self.first, self.best].map(|time| time.as_nanos() as f64 / 1e6)
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [compile, first, best] = self.milliseconds();
        let count = self.dispatches;
        write!(f, "compile {compile:.3} ms, dispatch {best:.3} ms (best of {count}; the first took {first:.3} ms)")
    }
}
