//! The instructions that are no control flow, on estimates.

use spirkit_ir::{CooperativeOp, ImageOpKind, ImageOperand, Inst, LayoutId, LayoutShape, Op, Pure, Type, Value};
use spirkit_job::MemoryId;

use super::estimate::Estimate;
use super::fact::{Fact, MOST_PARTS};
use super::walk::{Frame, State, Walk};
use super::{Extent, Reach};

impl Walk<'_> {
    pub(super) fn evaluate(&mut self, frame: &mut Frame<'_>, inst: &Inst, args: &[Fact], state: &mut State) -> Fact {
        let (shader, function) = (self.shader, frame.function);
        let type_of = |value: Value| &shader.types[function.values[value].ty];
        let pointee = inst.args.first().and_then(|&it| shader.pointee(function.values[it].ty)).map(|it| it.1);
        let path = |indices: &[u32]| indices.iter().map(|&index| Some(index as usize)).collect::<Vec<_>>();
        match (&inst.op, args, pointee) {
            (&Op::Pure(op), [left, right], _) if let Some(holds) = comparison(op) => {
                self.compare(frame, inst, [left, right], state);
                left.zip(right, &|left, right| match (left.as_constant(), right.as_constant()) {
                    (Some(left), Some(right)) => Estimate::constant(holds(&left, &right).into()),
                    _ => Estimate::UNKNOWN,
                })
            }
            (&Op::Pure(op), ..) => arithmetic(op, args),
            (Op::Select, [condition, then, otherwise], _) => match condition.as_index() {
                Some(0) => otherwise.clone(),
                Some(_) => then.clone(),
                None => then.zip(otherwise, &Estimate::or),
            },
            (Op::Construct, ..) if args.len() <= MOST_PARTS => {
                let is_vector = matches!(type_of(inst.results[0]), Type::Vector { .. });
                let parts = |(&value, fact): (&Value, &Fact)| match *type_of(value) {
                    Type::Vector { size, .. } if is_vector => (0..size.into()).map(|at| fact.part(Some(at))).collect(),
                    _ => vec![fact.clone()],
                };
                Fact::Parts(inst.args.iter().zip(args).flat_map(parts).collect())
            }
            (Op::Extract(indices), [whole], _) => path(indices).into_iter().fold(whole.clone(), |it, at| it.part(at)),
            (Op::Insert(indices), [whole, part], _) => {
                let mut whole = whole.clone();
                whole.set_part(&path(indices), part.clone());
                whole
            }
            (Op::Shuffle(picks), [first, second], _) if let &Type::Vector { size, .. } = type_of(inst.args[0]) => {
                let pick = |at: u8| {
                    if at < size { first.part(Some(at.into())) } else { second.part(Some((at - size).into())) }
                };
                Fact::Parts(picks.iter().map(|at| at.map_or(Fact::UNKNOWN, pick)).collect())
            }
            (Op::Recast | Op::CombineSampler | Op::ImageOf, [first, ..], _) => first.clone(),
            (Op::Descriptor { .. }, &[Fact::Descriptors(global), ref index], _) => {
                self.use_axes(index.estimate());
                self.resource(global, index.as_index().unwrap_or(0) as u32).unwrap_or(Fact::UNKNOWN)
            }
            (Op::Access, [base, indices @ ..], Some(layout)) => self.access(base, layout, indices),
            (&Op::Offset { stride }, &[Fact::Memory { memory, offset, .. }, ref index], _) => {
                self.reach(self.setup.runtime_extent(memory, offset, stride), index.estimate());
                Fact::Memory { memory, offset, is_exact: false }
            }
            (Op::Offset { .. } | Op::IntToPointer, ..) => self.stray(Fact::mixed(args)),
            (Op::Load(_), [pointer], Some(layout)) => self.load(pointer, layout, state),
            (Op::Store(_), [Fact::Variable(variable, path), value], _) => {
                state.variables.entry(*variable).or_insert(Fact::UNKNOWN).set_part(path, value.clone());
                Fact::UNKNOWN
            }
            (Op::ArrayLength, &[Fact::Memory { memory, .. }], Some(layout)) => {
                let tail = shader.trailing_array(layout);
                let extent = tail.map(|(offset, stride)| self.setup.runtime_extent(memory, offset.into(), stride));
                Fact::Number(extent.map_or(Estimate::UNKNOWN, Extent::estimate))
            }
            (Op::Image(image), &[Fact::Memory { memory, .. }, ..], _) => {
                let coordinate = image.position(ImageOperand::Coordinate).map(|at| &args[at]);
                self.use_axes(Fact::mixed(args));
                self.image(memory, image.kind, coordinate)
            }
            (Op::Subgroup(_) | Op::ExtractDynamic | Op::InsertDynamic, ..) => Fact::Number(Fact::mixed(args)),
            // The estimates would see only the first element of such a matrix.
            (Op::Cooperative(CooperativeOp::Load { .. } | CooperativeOp::Store { .. }), ..) => {
                self.give_up();
                Fact::UNKNOWN
            }
            _ => {
                self.use_axes(Fact::mixed(args));
                Fact::UNKNOWN
            }
        }
    }

    fn reach(&mut self, extent: Extent, index: Estimate) {
        if !index.is_flat() {
            self.use_axes(index);
            self.reaches.push(Reach { extent, index });
        } else if index.wrap > 0.0 && extent.exceeds_a_workgroup(self.shader, index) {
            // A remainder of the position, as in a ring buffer, moves with the workgroup but says nothing of how far.
            let index = Estimate { step: [None, Some(0.0), Some(0.0)], ..index };
            self.reaches.push(Reach { extent, index });
        }
    }

    /// An address that cannot be followed may lie in any memory.
    fn stray(&mut self, address: Estimate) -> Fact {
        if let Some(extent) = self.setup.longest_extent() {
            self.reach(extent, address.mixed(address));
        }
        self.use_axes(address);
        Fact::UNKNOWN
    }

    fn access(&mut self, base: &Fact, mut layout: LayoutId, indices: &[Fact]) -> Fact {
        let (memory, mut offset, mut is_exact) = match *base {
            Fact::Memory { memory, offset, is_exact } => (memory, offset, is_exact),
            Fact::Variable(variable, ref path) => {
                return Fact::Variable(
                    variable,
                    path.iter().copied().chain(indices.iter().map(Fact::as_index)).collect(),
                );
            }
            _ => return self.stray(Fact::mixed(indices)),
        };
        for index in indices {
            let distance;
            (layout, distance) = match self.shader.layouts[layout].shape {
                LayoutShape::Struct { ref members, .. } => match index.as_index().and_then(|at| members.get(at)) {
                    Some(member) => (member.layout, member.offset.into()),
                    None => return Fact::UNKNOWN,
                },
                LayoutShape::Repeated { element, stride, count } => {
                    let extent = match count {
                        Some(count) => self.setup.fixed_extent(memory, offset, count),
                        None => self.setup.runtime_extent(memory, offset, stride),
                    };
                    self.reach(extent, index.estimate());
                    is_exact &= index.as_index().is_some();
                    (element, u64::from(stride).saturating_mul(index.as_index().unwrap_or(0) as u64))
                }
                LayoutShape::Leaf => return Fact::UNKNOWN,
            };
            offset = offset.saturating_add(distance);
        }
        Fact::Memory { memory, offset, is_exact }
    }

    fn load(&mut self, pointer: &Fact, layout: LayoutId, state: &State) -> Fact {
        match *pointer {
            Fact::Variable(variable, ref path) => {
                let whole = state.variables.get(&variable).cloned().unwrap_or_else(|| self.initial(variable));
                path.iter().fold(whole, |fact, &index| fact.part(index))
            }
            Fact::Memory { memory, offset, is_exact: true } => self.stored(memory, offset, layout),
            _ => Fact::UNKNOWN,
        }
    }

    /// What a buffer holds before the dispatch.
    fn stored(&self, memory: MemoryId, offset: u64, layout: LayoutId) -> Fact {
        const LARGEST: u32 = 256;
        let layout = &self.shader.layouts[layout];
        let part = |distance: u32, layout| self.stored(memory, offset.saturating_add(distance.into()), layout);
        match (&layout.shape, &self.shader.types[layout.ty]) {
            (LayoutShape::Leaf, &Type::Scalar(scalar)) => Fact::Number(self.setup.expected(memory, offset, scalar)),
            (LayoutShape::Leaf, _) => {
                self.setup.pointees.get(&(memory, offset)).copied().map_or(Fact::UNKNOWN, Fact::start_of)
            }
            _ if layout.size > LARGEST => Fact::UNKNOWN,
            (LayoutShape::Struct { members, .. }, _) => {
                Fact::Parts(members.iter().map(|it| part(it.offset, it.layout)).collect())
            }
            (&LayoutShape::Repeated { element, stride, count }, Type::Vector { .. }) => {
                Fact::Parts((0..count.unwrap_or(0)).map(|at| part(at * stride, element)).collect())
            }
            (LayoutShape::Repeated { .. }, _) => Fact::UNKNOWN,
        }
    }

    fn image(&mut self, memory: MemoryId, kind: ImageOpKind, coordinate: Option<&Fact>) -> Fact {
        let extents = self.setup.image_extents(memory);
        if kind == ImageOpKind::QuerySize {
            let sides: Vec<Fact> = extents.into_iter().map(|extent| Fact::Number(extent.estimate())).collect();
            return if sides.len() == 1 { sides[0].clone() } else { Fact::Parts(sides) };
        }
        if let Some(coordinate) = coordinate {
            for (axis, extent) in extents.into_iter().enumerate() {
                self.reach(extent, coordinate.part(Some(axis)).estimate());
            }
        }
        Fact::UNKNOWN
    }

    /// Gives a loop's counter its bound, and notes a position that is compared with a given number.
    fn compare(&mut self, frame: &mut Frame<'_>, inst: &Inst, sides: [&Fact; 2], state: &mut State) {
        use Pure::*;
        self.use_axes(sides[0].estimate().mixed(sides[1].estimate()));
        let Op::Pure(op) = inst.op else { return };
        if matches!(op, IEqual | INotEqual) {
            return;
        }
        // `a < b` and `a >= b` both part the values of `a` below `b`.
        let excludes_right = matches!(op, ULessThan | SLessThan | UGreaterThanEqual | SGreaterThanEqual);
        for (side, is_exclusive) in [(0, excludes_right), (1, !excludes_right)] {
            let value = sides[side];
            let bound = sides[1 - side];
            let slack = f64::from(!is_exclusive);
            let width = if let Fact::Parts(parts) = value { parts.len() } else { 1 };
            for at in 0..width {
                let [position, bound] = [value, bound].map(|fact| fact.part(Some(at)).estimate());
                if let Some(limit) = bound.as_constant()
                    && bound.is_given
                    && position.growth.is_none()
                {
                    self.reach(Extent::guard(limit + slack), position);
                }
            }
            let (counter, bound) = (value.estimate(), bound.estimate());
            if let Some(growth) = counter.growth
                && bound.is_bounded()
                && (bound.is_flat() || bound.step == counter.step)
            {
                if bound.is_flat() {
                    // Invocations share such a loop by taking turns, so there must be one for each turn.
                    self.reach(Extent::stride(growth.increment), Estimate { high: counter.low, ..counter });
                }
                let stopped = Fact::Number(counter.stopped_at(bound.high + slack - 1.0, growth));
                self.replace(frame, inst.args[side], stopped, state);
            }
        }
    }

    /// Also in the variable that the value was loaded from.
    fn replace(&self, frame: &mut Frame<'_>, value: Value, fact: Fact, state: &mut State) {
        if let Some(load) = frame.function.producer(value).map(|inst| &frame.function.insts[inst])
            && let Op::Load(_) = load.op
            && let Fact::Variable(variable, path) = self.fact(frame, load.args[0])
            && let Some(held) = state.variables.get_mut(&variable)
        {
            held.set_part(&path, fact.clone());
        }
        frame.values.insert(value, fact);
    }
}

fn comparison(op: Pure) -> Option<fn(&f64, &f64) -> bool> {
    use Pure::*;
    Some(match op {
        IEqual => f64::eq,
        INotEqual => f64::ne,
        ULessThan | SLessThan => f64::lt,
        ULessThanEqual | SLessThanEqual => f64::le,
        UGreaterThan | SGreaterThan => f64::gt,
        UGreaterThanEqual | SGreaterThanEqual => f64::ge,
        _ => return None,
    })
}

fn arithmetic(op: Pure, args: &[Fact]) -> Fact {
    use Pure::*;
    match (op, args) {
        (Bitcast | UConvert | SConvert, [value]) => value.clone(),
        (SNegate, [value]) => value.zip(value, &|value, _| value.scaled(-1.0)),
        (UClamp | SClamp, [value, ..]) => value.clone(),
        (_, [left, right]) => left.zip(right, &|left, right| binary(op, left, right)),
        _ => Fact::Number(Fact::mixed(args)),
    }
}

fn binary(op: Pure, left: Estimate, right: Estimate) -> Estimate {
    use Pure::*;
    let result = match (op, right.as_constant()) {
        (IAdd, _) => left.plus(right),
        (ISub, _) => left.plus(right.scaled(-1.0)),
        (IMul, _) => left.times(right),
        (ShiftLeftLogical, Some(count @ 0.0..32.0)) => left.scaled(count.exp2()),
        (ShiftRightLogical | ShiftRightArithmetic, Some(count @ 0.0..32.0)) => left.over(count.exp2()),
        (UDiv | SDiv, Some(divisor @ 1.0..)) => left.over(divisor),
        (UMod | SMod | SRem, Some(divisor @ 1.0..)) => left.modulo(divisor),
        (BitwiseAnd, Some(mask @ 0.0..1e18)) if (mask as u64 + 1).is_power_of_two() => left.modulo(mask + 1.0),
        (UMin | SMin, Some(limit)) if left.is_flat() => {
            Estimate { low: left.low.min(limit), high: left.high.min(limit), ..left }
        }
        (UMax | SMax, Some(limit)) if left.is_flat() => {
            Estimate { low: left.low.max(limit), high: left.high.max(limit), ..left }
        }
        (UMin | SMin | UMax | SMax, _) => left.or(right),
        _ => return left.mixed(right),
    };
    Estimate { is_given: left.is_given || right.is_given, ..result }
}
