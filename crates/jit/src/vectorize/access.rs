//! Finds the memory that an access names, once for each resource among the gang's lanes.

use super::{LaneValue, Vectorizer};
use crate::analysis::{Shape, Shapes};
use crate::context::{SPAN_BYTES, field};
use crate::kernel::{self, Region, Value};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{
    Address, CONTEXT, Condition, FRAME, IntegerComparison, Load, LogicOp, LoopKind, Reg, ScalarOp, Test,
};
use crate::resources::{Slot, Tally};

impl Vectorizer<'_> {
    pub(super) fn access(&mut self, value: Value, shape: Shape) -> LaneValue {
        let node = &self.kernel.nodes[value];
        let selector = node.args[0];
        if self.shapes.of_value(selector).is_uniform() {
            let selector = self.scalar(selector);
            return LaneValue::Words(self.access_in(selector, value, shape));
        }
        // One round for each resource that the lanes name.
        let words = match node.op {
            kernel::Op::Load(access) | kernel::Op::Atomic(access, _) => self.kernel.access(access).words(),
            op => usize::from(op == kernel::Op::Size),
        };
        let (selectors, entered, parts) = (self.vector(selector), self.mask.clone(), self.mask.len());
        let first = [&entered[..], &vec![self.b.filled(0); words * parts]].concat();
        let (open, mut state) = self.b.open_loop(LoopKind::Minor, &first);
        self.write_row(0, &selectors);
        let lane = self.first_lane(&state[..parts]);
        let selector = self.read_lane(0, lane);
        let wanted = self.b.splat(selector);
        let same = self.each_part(|this, part| this.b.compare(IntegerComparison::Eq, selectors[part], wanted));
        self.mask = self.combine(LogicOp::And, &same, &state[..parts]);
        for (word, found) in self.access_in(selector, value, Shape::VARYING).into_iter().enumerate() {
            let LaneValue::Vector(found) = found else { unreachable!("varying results are vectors") };
            for (part, result) in state[(1 + word) * parts..][..parts].iter_mut().enumerate() {
                *result = self.b.blend(self.mask[part], found[part], *result);
            }
        }
        let left = self.combine(LogicOp::AndNot, &same, &state[..parts]);
        state[..parts].copy_from_slice(&left);
        let some_left = self.none(&left).inverse();
        self.b.repeat(Some(some_left), &open, &state);
        self.b.close_loop(open);
        self.mask = entered;
        LaneValue::Words(state[parts..].chunks(parts).map(|word| LaneValue::Vector(word.into())).collect())
    }

    fn access_in(&mut self, selector: Reg, value: Value, shape: Shape) -> Vec<LaneValue> {
        let node = &self.kernel.nodes[value];
        let Some(access) = node.op.access().map(|id| self.kernel.access(id)) else {
            let size = self.span(Region::Slots, selector).1;
            let splat = self.b.splat(size);
            return vec![if shape.is_uniform() {
                LaneValue::Affine(size, Shapes::FLAT)
            } else {
                LaneValue::Vector(self.in_every_part(splat))
            }];
        };
        let (_, indices, data) = access.split(&node.args);
        let at = self.addressing(access, selector, indices);
        let words = match node.op {
            kernel::Op::Load(_) if shape.is_uniform() => return self.load_uniform(&at, access),
            kernel::Op::Load(_) => self.load(&at),
            kernel::Op::Atomic(_, op) => self.atomic(&at, op, data, self.is_used[value.index()]),
            _ => {
                self.store(&at, data);
                Vec::new()
            }
        };
        words.chunks(self.mask.len()).map(|word| LaneValue::Vector(word.into())).collect()
    }

    /// The first byte and the size of a span.
    pub(super) fn span(&mut self, region: Region, selector: Reg) -> (Address, Reg) {
        let slots = &self.kernel.tables.slots;
        let (entry, fixed_size) = match region {
            Region::Private(variable) => {
                let bytes = self.kernel.tables.variables[variable].cells * self.gang.lanes() * 4;
                return (Address::at(FRAME, self.variables[variable.index()].unwrap_or(0)), self.b.word(bytes));
            }
            Region::Allocations => {
                let table = self.b.load_invariant(Load::Scalar(8), Address::at(CONTEXT, field!(allocations)));
                (self.table_entry(Address::at(table, 0), selector), None)
            }
            Region::Slots => match self.b.known(selector).and_then(|selector| slots.get(selector as u32)) {
                Some(&Slot::Workgroup { offset, size }) => {
                    return (Address::at(CONTEXT, self.layout.workgroup + offset), self.b.word(size));
                }
                Some(&Slot::Tally(Tally { offset, size, .. })) => {
                    return (Address::at(CONTEXT, self.layout.tallies + offset), self.b.word(size));
                }
                None if slots.element_bits > 0 => (self.element_entry(selector), None),
                _ => {
                    let number = self.b.scalar_by(ScalarOp::UShr, W32, selector, slots.element_bits.into());
                    let size =
                        self.b.known(selector).and_then(|selector| self.kernel.tables.known_size(selector as u32));
                    (self.table_entry(Address::at(CONTEXT, self.layout.slots), number), size)
                }
            },
        };
        let (start, size) = self.extent_at(entry);
        (Address::at(start, 0), fixed_size.map_or(size, |size| self.b.word(size)))
    }

    fn table_entry(&mut self, table: Address, number: Reg) -> Address {
        let offset = self.b.scalar_by(ScalarOp::Mul, W64, number, SPAN_BYTES.into());
        self.offset_by(table, offset)
    }

    /// The two fields of an [`Extent`](crate::context::Extent).
    fn extent_at(&mut self, entry: Address) -> (Reg, Reg) {
        (self.b.load_invariant(Load::Scalar(8), entry), self.b.load_invariant(Load::Scalar(8), entry.plus(8)))
    }

    /// Where the span of an element of a slot lies; if there is no such element, that of the empty slot.
    fn element_entry(&mut self, selector: Reg) -> Address {
        let slots = &self.kernel.tables.slots;
        let number = self.b.scalar_by(ScalarOp::UShr, W32, selector, slots.element_bits.into());
        let index = self.b.scalar_by(ScalarOp::And, W32, selector, slots.element_mask().into());
        let elements = self.table_entry(Address::at(CONTEXT, self.layout.elements), number);
        let (spans, count) = self.extent_at(elements);
        let offset = self.b.scalar_by(ScalarOp::Mul, W64, index, SPAN_BYTES.into());
        let entry = self.b.scalar(ScalarOp::Add, W64, spans, offset);
        let empty = self.b.scalar_by(ScalarOp::Add, W64, CONTEXT, self.layout.slots.into());
        Address::at(self.b.choose(Test(Condition::ULt, W64, index, count), entry, empty), 0)
    }
}
