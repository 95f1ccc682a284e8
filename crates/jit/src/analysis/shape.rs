//! Uniformity and affine analysis: how each value varies across a gang, and at which scopes lanes may arrive apart.
//!
//! Much of a shader computes indices, which differ between lanes in ways that are known before it runs. Such a value
//! needs only a scalar, and an access through it only one bounds check and whole vectors. In a gang of two vectors of
//! four lanes, from a workgroup that is four wide:
//!
//! ```text
//! x = local.x           0 + [0 1 2 3  0 1 2 3]   affine, with a known scalar
//! y = global.y          s + [0 0 0 0  1 1 1 1]   affine
//! w = push.width        t                        uniform, which is affine with a flat pattern
//! i = y * w + x         u + [0 1 2 3], v + [..]  rows: no constant relates the two vectors, but each has a step of 1
//! j = min(i, limit)                              varying, but likely to have that step still
//! ```
//!
//! Where control merges, shapes are joined into one that fits them all. A scope is *divergent* if a jump to it leaves
//! lanes waiting behind, and then its results vary, since each lane may bring another. Loops start from what holds
//! on entry, and the walk is repeated until nothing changes. Shapes only ever get less precise, so that ends.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{Handle, Interner};

use super::Gang;
use super::users::Users;
use crate::kernel::{
    Block, End, Input, Kernel, Label, Node, Op, Parameter, Region, Stmt, Value, evaluate, is_comparison,
};

/// Most kernels settle within this many rounds, before a table of users would pay for itself.
const PLAIN_ROUNDS: u32 = 3;
/// Only a long chain of branches, each deciding what the next one tests, takes this many.
const MAX_ROUNDS: u32 = 24;

/// A constant for each lane of the gang.
pub type PatternId = Handle<Vec<u32>>;

/// Each but `Varying` describes the inactive lanes too: they hold what the description gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One scalar plus a constant for each lane. With [`Shapes::FLAT`] for a pattern, the value is uniform.
    Affine { base: Base, pattern: PatternId },
    /// Uniform, and best kept in a vector register.
    Splat,
    /// In each part, a scalar of its own plus `step` for each lane.
    Rows { step: u32 },
    /// `likely` is the step that it probably has within a part, as after clamping an affine value.
    Varying { likely: Option<u32> },
}

/// What is known of an affine value's scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Known(u32),
    /// At least this many of its low bits are zero.
    Aligned(u32),
}

impl Base {
    fn zeros(self) -> u32 {
        match self {
            Base::Known(bits) => bits.trailing_zeros(),
            Base::Aligned(zeros) => zeros,
        }
    }
}

impl Shape {
    const UNIFORM: Self = Shape::Affine { base: Base::Aligned(0), pattern: Shapes::FLAT };
    pub const VARYING: Self = Shape::Varying { likely: None };

    pub fn is_uniform(self) -> bool {
        self == Shape::Splat || matches!(self, Shape::Affine { pattern, .. } if pattern == Shapes::FLAT)
    }

    fn constant(self) -> Option<u32> {
        if let Shape::Affine { base: Base::Known(bits), .. } = self { self.is_uniform().then_some(bits) } else { None }
    }
}

pub struct Shapes {
    gang: Gang,
    /// `None` for a parameter that nothing has reached yet.
    shapes: Vec<Option<Shape>>,
    pub patterns: Interner<Vec<u32>>,
    /// For each pattern, the step that it has within every part, if there is one.
    steps: Vec<Option<u32>>,
    divergent: Vec<bool>,
    /// While walking: the open scopes, and `None` for each divergent conditional block, outermost first.
    open: Vec<Option<Label>>,
    /// What the last round changed, so that another is needed: loops' parameters, and scopes.
    changed: Vec<Value>,
    has_diverged: bool,
}

impl Shapes {
    pub const FLAT: PatternId = Handle::from_index(0);

    pub fn of(kernel: &Kernel, gang: Gang) -> Self {
        let mut shapes = Self {
            gang,
            shapes: vec![None; kernel.nodes.len()],
            patterns: Interner::default(),
            steps: Vec::new(),
            divergent: vec![false; kernel.scopes.len()],
            open: vec![Some(kernel.exit)],
            changed: Vec::new(),
            has_diverged: true,
        };
        shapes.pattern(|_| 0);
        for (value, node) in kernel.nodes.iter() {
            shapes.shapes[value.index()] = match node.op {
                Op::Const(bits) => Some(Shape::Affine { base: Base::Known(bits), pattern: Self::FLAT }),
                Op::Input(input) => Some(shapes.of_input(kernel, input)),
                _ => None,
            };
        }
        let (mut rounds, mut users) = (0, None);
        while std::mem::take(&mut shapes.has_diverged) || !shapes.changed.is_empty() {
            let changed = std::mem::take(&mut shapes.changed);
            rounds += 1;
            if rounds > PLAIN_ROUNDS {
                shapes.follow(kernel, users.get_or_insert_with(|| Users::of(kernel)), changed);
            }
            if rounds == MAX_ROUNDS {
                shapes.give_up(kernel);
            }
            shapes.block(kernel, &kernel.body);
        }
        shapes
    }

    /// Carries changes to all the values that depend on them, where a round would take each only one trip further.
    fn follow(&mut self, kernel: &Kernel, users: &Users, mut changed: Vec<Value>) {
        while let Some(value) = changed.pop() {
            for user in users.get(value) {
                let new = match &kernel.nodes[user] {
                    Node { op: Op::Param, .. } => self.join(self.of_value(user), self.of_value(value)),
                    node => self.of_node(kernel, node),
                };
                if self.shapes[user.index()].replace(new) != Some(new) {
                    changed.push(user);
                }
            }
        }
    }

    /// Takes every parameter to vary and every scope to be divergent, which is always right and cannot change again.
    fn give_up(&mut self, kernel: &Kernel) {
        self.divergent.fill(true);
        for (value, _) in kernel.nodes.iter().filter(|(_, node)| node.op == Op::Param) {
            self.shapes[value.index()] = Some(Shape::VARYING);
        }
    }

    pub fn of_value(&self, value: Value) -> Shape {
        self.shapes[value.index()].unwrap_or(Shape::VARYING)
    }

    /// Whether lanes may reach the scope's end at different times, so that they wait there under a mask.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent[label.index()]
    }

    /// The step between neighbouring lanes, if it is certain and the same within every part.
    pub fn step(&self, shape: Shape) -> Option<u32> {
        match shape {
            Shape::Affine { pattern, .. } => self.steps[pattern.index()],
            Shape::Splat => Some(0),
            Shape::Rows { step } => Some(step),
            Shape::Varying { .. } => None,
        }
    }

    pub fn likely_step(&self, shape: Shape) -> Option<u32> {
        if let Shape::Varying { likely } = shape { likely } else { self.step(shape) }
    }

    fn pattern(&mut self, at: impl Fn(usize) -> u32) -> PatternId {
        self.intern((0..self.gang.lanes() as usize).map(at).collect())
    }

    fn intern(&mut self, offsets: Vec<u32>) -> PatternId {
        self.patterns.find(&offsets).unwrap_or_else(|| {
            let step = offsets[1].wrapping_sub(offsets[0]);
            let is_even = |part: &[u32]| part.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == step);
            self.steps.push(offsets.chunks(self.gang.machine.lanes).all(is_even).then_some(step));
            self.patterns.intern(offsets)
        })
    }

    fn of_input(&mut self, kernel: &Kernel, input: Input) -> Shape {
        let gang = self.gang;
        let (base, pattern) = match input {
            Input::LocalIndex => {
                let base = if gang.count() == 1 { Base::Known(0) } else { Base::Aligned(gang.span.trailing_zeros()) };
                (base, self.pattern(|lane| gang.index_of(lane as u32)))
            }
            Input::Lane => (Base::Known(0), self.pattern(|lane| lane as u32)),
            Input::Group(axis) if gang.packed > 1 && axis == gang.axis => {
                let starts_at_zero = kernel.tables.assumed.get(&Parameter::BaseGroup(axis)) == Some(&0);
                let zeros = if starts_at_zero { gang.packed.trailing_zeros() } else { 0 };
                (Base::Aligned(zeros), self.pattern(|lane| gang.workgroup_of(lane as u32)))
            }
            _ => return Shape::UNIFORM,
        };
        Shape::Affine { base, pattern }
    }

    fn block(&mut self, kernel: &Kernel, block: &Block) {
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => self.shapes[value.index()] = Some(self.of_node(kernel, &kernel.nodes[*value])),
                Stmt::When(condition, inner) => {
                    let depth = self.open.len();
                    if !self.of_value(*condition).is_uniform() {
                        self.open.push(None);
                    }
                    self.block(kernel, inner);
                    self.open.truncate(depth);
                }
                Stmt::Scope(label, inner) => {
                    self.open.push(Some(*label));
                    self.block(kernel, inner);
                    self.open.pop();
                    if self.is_divergent(*label) {
                        for result in &kernel.scopes[*label].results {
                            let likely = self.likely_step(self.of_value(*result)).filter(|&step| step != 0);
                            self.shapes[result.index()] = Some(Shape::Varying { likely });
                        }
                    }
                }
            }
        }
        match &block.end {
            End::Jump(jump) => {
                let jump = &kernel.jumps[*jump];
                // Leaving at once would strand the lanes that wait in between.
                let mut crossed = self.open.iter().rev().take_while(|&&open| open != Some(jump.label));
                if !self.is_divergent(jump.label)
                    && crossed.any(|open| open.is_none_or(|label| self.is_divergent(label)))
                {
                    self.divergent[jump.label.index()] = true;
                    self.has_diverged = true;
                }
                self.merge(&kernel.scopes[jump.label].results, &jump.values);
            }
            End::Loop(looped) => {
                self.merge(&looped.params, &looped.first);
                self.block(kernel, &looped.body);
                let changed = self.merge(&looped.params, &looped.next);
                self.changed.extend(changed);
            }
            End::Repeat | End::Open => {}
        }
    }

    /// Gives the parameters whose shapes change.
    fn merge(&mut self, params: &[Value], values: &[Value]) -> Vec<Value> {
        let mut changed = Vec::new();
        for (&param, &value) in params.iter().zip(values) {
            let (old, incoming) = (self.shapes[param.index()], self.of_value(value));
            self.shapes[param.index()] = Some(old.map_or(incoming, |old| self.join(old, incoming)));
            if old.is_some() && old != self.shapes[param.index()] {
                changed.push(param);
            }
        }
        changed
    }

    /// A shape that either of the two can be converted to.
    fn join(&self, a: Shape, b: Shape) -> Shape {
        match (a, b) {
            _ if a == b => a,
            (Shape::Affine { base: x, pattern }, Shape::Affine { base: y, pattern: other }) if pattern == other => {
                Shape::Affine { base: Base::Aligned(x.zeros().min(y.zeros()).min(8)), pattern }
            }
            _ if a.is_uniform() && b.is_uniform() => Shape::Splat,
            _ => match self.step(a).filter(|&step| Some(step) == self.step(b)) {
                Some(step) if a != Shape::Splat && b != Shape::Splat => Shape::Rows { step },
                _ => Shape::Varying { likely: self.likely_step(a).filter(|&step| Some(step) == self.likely_step(b)) },
            },
        }
    }

    fn of_node(&mut self, kernel: &Kernel, node: &Node) -> Shape {
        let args: SmallVec<[Shape; 4]> = node.args.iter().map(|&arg| self.of_value(arg)).collect();
        let is_uniform = args.iter().all(|arg| arg.is_uniform());
        match node.op {
            Op::Prim(prim, ty) if let Some(known) = self.of_known(prim, ty, &args) => known,
            Op::Prim(prim, Num::I32) if !matches!(prim, Prim::IntToFloat(_)) => {
                self.of_integer(prim, &args, kernel.is_non_negative(node.args[0]))
            }
            Op::Prim(..) | Op::Pack if is_uniform => Shape::Splat,
            Op::Word(_) | Op::Shuffle | Op::Permute(_) if args[0].is_uniform() => args[0],
            Op::Size | Op::Clock if is_uniform => Shape::UNIFORM,
            Op::Load(access) if is_uniform => match kernel.access(access) {
                access if matches!(access.region, Region::Private(_)) => Shape::VARYING,
                access if access.float => Shape::Splat,
                _ => Shape::UNIFORM,
            },
            Op::Ballot(_) if self.gang.subgroup == self.gang.lanes() => Shape::UNIFORM,
            Op::Ballot(_) if self.gang.subgroup as usize >= self.gang.machine.lanes => Shape::Rows { step: 0 },
            _ => Shape::VARYING,
        }
    }

    /// Folds an operation whose operands are known in every lane.
    fn of_known(&mut self, prim: Prim, ty: Num, args: &[Shape]) -> Option<Shape> {
        let known = |arg: &Shape| match *arg {
            Shape::Affine { base: Base::Known(base), pattern } => Some((base, pattern)),
            _ => None,
        };
        let args: SmallVec<[_; 3]> = args.iter().map(known).collect::<Option<_>>()?;
        let at = |lane: usize| {
            let args: SmallVec<[u32; 3]> =
                args.iter().map(|&(base, pattern)| base.wrapping_add(self.patterns[pattern][lane])).collect();
            evaluate(prim, ty, &args)
        };
        let base = at(0)?;
        if args.iter().all(|&(_, pattern)| pattern == Self::FLAT) {
            return Some(Shape::Affine { base: Base::Known(base), pattern: Self::FLAT });
        }
        let offsets =
            (0..self.gang.lanes() as usize).map(|lane| Some(at(lane)?.wrapping_sub(base))).collect::<Option<_>>()?;
        Some(Shape::Affine { base: Base::Known(base), pattern: self.intern(offsets) })
    }

    /// `is_small` says that the first operand is below 2^31 in every lane.
    fn of_integer(&mut self, prim: Prim, args: &[Shape], is_small: bool) -> Shape {
        use Prim::*;
        let &[.., a, b] = args else { return Shape::VARYING };
        let is_uniform = args.iter().all(|arg| arg.is_uniform());
        if is_uniform && matches!(prim, And | Or | Xor | Select) && args.contains(&Shape::Splat) {
            return Shape::Splat;
        }
        if prim == Select {
            return match self.join(a, b) {
                Shape::Affine { base, pattern } if args[0].is_uniform() => {
                    Shape::Affine { base: Base::Aligned(base.zeros().min(8)), pattern }
                }
                Shape::Rows { step } if args[0].is_uniform() => Shape::Rows { step },
                _ => Shape::Varying { likely: self.likely_through_clamp(a, b) },
            };
        }
        let [a, b] = [a, b].map(|arg| if arg == Shape::Splat { Shape::UNIFORM } else { arg });
        if let Some(affine) = self.of_affine(prim, a, b, is_small) {
            return affine;
        }
        let step_of = |x: Option<u32>, y: Option<u32>| match (prim, x?, y?) {
            (Add | Sub, x, y) => evaluate(prim, Num::I32, &[x, y]),
            (_, 0, 0) if !is_comparison(prim) => Some(0),
            (Mul | Shl, x, _) => evaluate(prim, Num::I32, &[x, b.constant()?]),
            _ => None,
        };
        match step_of(self.step(a), self.step(b)) {
            Some(step) => Shape::Rows { step },
            None if matches!(prim, UMin | UMax | SMin | SMax) => {
                Shape::Varying { likely: self.likely_through_clamp(a, b) }
            }
            None => {
                let likely = step_of(self.likely_step(a), self.likely_step(b));
                Shape::Varying { likely: likely.or_else(|| self.likely_through_division(prim, a, b)) }
            }
        }
    }

    /// Where a flat index is taken apart into coordinates, a part's lanes mostly have one quotient.
    fn likely_through_division(&self, prim: Prim, a: Shape, b: Shape) -> Option<u32> {
        const FEW_CUTS: u64 = 4;
        let step = self.likely_step(a).filter(|_| b.is_uniform())?;
        let reach = u64::from(step) * self.gang.machine.lanes as u64;
        // A period that is no multiple of the reach, such as a workgroup's width of 10, cuts through some parts.
        let is_long =
            |period: u64| period.is_multiple_of(reach.max(1)) && reach <= period || FEW_CUTS * reach <= period;
        match (prim, b.constant()) {
            (Prim::UDiv | Prim::SDiv, divisor) => is_long(divisor.unwrap_or(1 << 8).into()).then_some(0),
            (Prim::UShr, count) => is_long(1 << (count.unwrap_or(8) & 31)).then_some(0),
            (Prim::And, Some(mask)) => is_long(1 << mask.trailing_ones()).then_some(step),
            // The first step of a division that the shader does by a product.
            (Prim::UMulHigh, _) => Some(0),
            _ => None,
        }
    }

    /// Of a stepping value and a flat one, the first is taken to win in most gangs.
    fn likely_through_clamp(&self, a: Shape, b: Shape) -> Option<u32> {
        match (self.likely_step(a)?, self.likely_step(b)?) {
            (step, 0) | (0, step) => Some(step),
            (a, b) => (a == b).then_some(a),
        }
    }

    /// The result's scalar is always the same operation on the operands' scalars.
    fn of_affine(&mut self, prim: Prim, a: Shape, b: Shape, is_small: bool) -> Option<Shape> {
        use Prim::*;
        let (Shape::Affine { base: x, pattern: p }, Shape::Affine { base: y, pattern: q }) = (a, b) else {
            return None;
        };
        let zeros = match prim {
            Add | Sub | Or | Xor => x.zeros().min(y.zeros()),
            Mul => x.zeros() + y.zeros(),
            And => x.zeros().max(y.zeros()),
            Shl => x.zeros() + b.constant().map_or(0, |count| count & 31),
            UShr => b.constant().map_or(0, |count| x.zeros().saturating_sub(count & 31)),
            _ => 0,
        };
        let mut base = Base::Aligned(zeros.min(31));
        if p == Self::FLAT && q == Self::FLAT || matches!(prim, ULt | SLt) && self.compare_alike(a, b) {
            return Some(Shape::Affine { base, pattern: Self::FLAT });
        }
        // A pattern that fits in the scalar's zero bits never carries into it, and no scalar changes those bits.
        let room = |base: Base| 1u64 << base.zeros();
        let fits = |pattern: PatternId, room: u64| u64::from(self.reach(pattern)) < room;
        let is_low = |bits: u32| u64::from(bits) < room(x);
        let constant = match (prim, b.constant()) {
            (Add | Sub, _) => None,
            (Mul | Shl, Some(constant)) => Some(constant),
            (And | UShr, Some(constant)) if fits(p, room(x)) => Some(constant),
            (And, Some(mask)) if is_low(mask) || is_low(!mask) => Some(mask),
            (UShr, Some(count)) if count <= x.zeros() && is_small && fits(p, 1 << 31) => Some(count),
            (Or | Xor, Some(bits)) if is_low(bits) || fits(p, room(x)) => Some(bits),
            (Or | Xor, _) if fits(p, room(x).min(room(y))) && fits(q, room(x).min(room(y))) => None,
            _ => return None,
        };
        if prim == And && constant.is_some_and(is_low) {
            base = Base::Known(0);
        }
        let at = |lane: usize| {
            evaluate(prim, Num::I32, &[self.patterns[p][lane], constant.unwrap_or(self.patterns[q][lane])])
        };
        let first = at(0)?;
        let offsets =
            (0..self.gang.lanes() as usize).map(|lane| Some(at(lane)?.wrapping_sub(first))).collect::<Option<_>>()?;
        Some(Shape::Affine { base, pattern: self.intern(offsets) })
    }

    /// Whether `a < b` is the same in all lanes, because those of one lie in an aligned run that the other does not cut.
    fn compare_alike(&self, a: Shape, b: Shape) -> bool {
        let (lanes, cut_zeros) = match (a, b) {
            (_, Shape::Affine { base, .. }) if b.is_uniform() => (a, base.zeros()),
            _ if let Some(constant) = a.constant() => (b, constant.trailing_ones()),
            _ => return false,
        };
        matches!(lanes, Shape::Affine { base, pattern } if self.reach(pattern) >> base.zeros().min(cut_zeros).min(31) == 0)
    }

    /// A pattern's largest offset, taken as unsigned.
    fn reach(&self, pattern: PatternId) -> u32 {
        self.patterns[pattern].iter().copied().max().unwrap_or(0)
    }
}
