//! Integers as linear functions of the workgroup's id.

/// What is known of an integer: in the workgroup `g` it lies within `step · g + low ..= step · g + high`.
///
/// With 64 invocations to a workgroup, the global id has the step 64 and the range 0 to 63, and `4 * id + 3` has the
/// step 256 and the range 3 to 255. Division is exact here, so `id / 128` has the step 0.5.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// `None` where it depends on that axis in some other way.
    pub step: [Option<f64>; 3],
    /// How far it moves from one invocation to the next along each axis: in `y * width + x`, 1 and the width.
    pub pitch: [f64; 3],
    /// Infinite where there is no bound.
    pub low: f64,
    pub high: f64,
    /// How much remainders of the position may add. Division being exact, they are not in the range.
    pub wrap: f64,
    /// Whether it differs within a workgroup.
    pub is_local: bool,
    /// Whether a given value went into it.
    pub is_given: bool,
    /// For a loop's counter that has not met its bound yet, and so has no `high`.
    pub growth: Option<Growth>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub increment: f64,
    /// `high - low` within one round.
    pub span: f64,
}

const FLAT: [Option<f64>; 3] = [Some(0.0); 3];
const NO_PITCH: f64 = f64::INFINITY;

impl Estimate {
    pub const UNKNOWN: Self = Self::between(f64::NEG_INFINITY, f64::INFINITY);

    pub const fn between(low: f64, high: f64) -> Self {
        Self { step: FLAT, pitch: [NO_PITCH; 3], low, high, wrap: 0.0, is_local: false, is_given: false, growth: None }
    }

    pub const fn constant(value: f64) -> Self {
        Self::between(value, value)
    }

    /// An id along `axis` that takes `count` values within a workgroup.
    pub fn id(axis: usize, step: f64, count: f64) -> Self {
        let mut id = Self { is_local: count > 1.0, ..Self::between(0.0, count - 1.0) };
        id.step[axis] = Some(step);
        if step > 0.0 || id.is_local {
            id.pitch[axis] = 1.0;
        }
        id
    }

    /// Those along which it changes from one workgroup to the next.
    pub fn axes(&self) -> impl Iterator<Item = usize> + use<> {
        let step = self.step;
        (0..3).filter(move |&axis| step[axis] != Some(0.0))
    }

    pub fn is_flat(&self) -> bool {
        self.step == FLAT
    }

    pub fn is_bounded(&self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn as_constant(&self) -> Option<f64> {
        (self.is_flat() && self.low == self.high && self.wrap == 0.0).then_some(self.low)
    }

    /// Some function of the two.
    pub fn mixed(self, other: Self) -> Self {
        let mut mixed =
            Self { is_local: self.is_local || other.is_local, wrap: self.wrap + other.wrap, ..Self::UNKNOWN };
        self.axes().chain(other.axes()).for_each(|axis| mixed.step[axis] = None);
        mixed
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            step: [0, 1, 2].map(|axis| Some(self.step[axis]? + other.step[axis]?)),
            pitch: [0, 1, 2].map(|axis| self.pitch[axis].min(other.pitch[axis])),
            low: self.low + other.low,
            high: self.high + other.high,
            wrap: self.wrap + other.wrap,
            is_local: self.is_local || other.is_local,
            is_given: self.is_given || other.is_given,
            growth: None,
        }
    }

    pub fn scaled(self, factor: f64) -> Self {
        if factor == 0.0 {
            return Self::constant(0.0);
        }
        let ends = [self.low * factor, self.high * factor];
        Self {
            step: self.step.map(|step| Some(step? * factor)),
            pitch: self.pitch.map(|pitch| pitch * factor.abs()),
            low: ends[0].min(ends[1]),
            high: ends[0].max(ends[1]),
            wrap: self.wrap * factor.abs(),
            growth: None,
            ..self
        }
    }

    pub fn times(self, other: Self) -> Self {
        let is_zero_at_first = |it: Self| it.low == 0.0 && it.high == 0.0 && it.wrap == 0.0;
        let product = match (self.as_constant(), other.as_constant()) {
            (_, Some(factor)) => self.scaled(factor),
            (Some(factor), _) => other.scaled(factor),
            // A row times a width that is not known leaves the first row usable.
            _ if is_zero_at_first(self) || is_zero_at_first(other) => Self { low: 0.0, high: 0.0, ..self.mixed(other) },
            _ => self.mixed(other),
        };
        Self { is_given: self.is_given || other.is_given, ..product }
    }

    pub fn over(self, divisor: f64) -> Self {
        let quotient = self.scaled(1.0 / divisor);
        if self.is_flat() {
            return Self { low: (self.low / divisor).floor(), high: (self.high / divisor).floor(), ..quotient };
        }
        Self { pitch: quotient.pitch.map(|pitch| pitch.max(1.0)), ..quotient }
    }

    pub fn modulo(self, divisor: f64) -> Self {
        let range = match self.as_constant() {
            Some(value) => Self::constant(value % divisor),
            None if self.step.iter().all(|step| step.is_some_and(|step| step % divisor == 0.0)) => {
                Self::between(0.0, divisor - 1.0)
            }
            None => Self { wrap: divisor - 1.0, ..Self::constant(0.0) },
        };
        Self { is_local: self.is_local, is_given: self.is_given, ..range }
    }

    /// One or the other. A position beside a fixed value is taken to be clamped to it, and so stays a position.
    pub fn or(self, other: Self) -> Self {
        if self == other || other.is_flat() && !self.is_flat() {
            self
        } else if self.step == other.step {
            let (low, high) = (self.low.min(other.low), self.high.max(other.high));
            Self { step: self.step, low, high, wrap: self.wrap.max(other.wrap), ..self.plus(other) }
        } else if self.is_flat() {
            other
        } else {
            self.mixed(other)
        }
    }

    /// Of a variable at the top of a loop, given what it is after one more round.
    pub fn widened(self, next: Self) -> Self {
        if self.step != next.step {
            return self.mixed(next);
        }
        if self.low <= next.low && next.high <= self.high {
            return self;
        }
        let increment = next.low - self.low;
        if self.is_bounded() && increment > 0.0 && next.high - self.high <= increment {
            let growth = Some(Growth { increment, span: self.high - self.low });
            return Self { high: f64::INFINITY, growth, ..self };
        }
        self.mixed(next)
    }

    /// A loop's counter, once it is known to stay at or below `last`.
    pub fn stopped_at(self, last: f64, Growth { increment, span }: Growth) -> Self {
        let last_round = self.low + ((last - self.low) / increment).floor().max(0.0) * increment;
        Self { high: (last_round + span).min(last).max(self.low), growth: None, ..self }
    }
}
