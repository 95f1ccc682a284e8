//! Pointers, and the accesses through them.
//!
//! A pointer that must be one scalar, to be stored or selected, is packed as a device address is: the region's number
//! above a signed offset. If the offset does not fit in 32 bits, the pointer is null from then on, as on the JIT.

use std::rc::Rc;

use smallvec::SmallVec;
use spirkit_ir::scalar::{Alu, Num, Prim, sign_extend};
use spirkit_ir::{AtomicOp, Inst, LayoutId, LayoutShape, Leaf, MemoryAccess, Op, Scalar, Scope, Space, Type, Value};
use spirkit_runtime::Address;

use super::variables::cell_register;
use super::{Lowered, Result, Translator};
use crate::probe::{Path, Selector, Test, member_name};
use crate::program::{Access, Action, AtomicSite, Operation, Part, Reg, Region, Site, SiteId, Step, Storage};

const OFFSET_BITS: u64 = Address::OFFSET_BITS as u64;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
/// Makes a handle of a region number, which then names both its image and its sampler.
pub(super) const IN_BOTH_HALVES: u64 = 1 << 32 | 1;

#[derive(Clone)]
pub(super) struct Pointer {
    pub space: Space,
    /// A device address has none: its offset is the whole address.
    pub region: Option<Region>,
    /// The offset is the sum of these two.
    pub varying: Option<Reg>,
    pub fixed: u64,
    pub variable: Option<usize>,
    /// Kept only for observers.
    pub path: Path,
}

impl Pointer {
    pub fn new(space: Space, region: Option<Region>, varying: Option<Reg>) -> Self {
        Self { space, region, varying, fixed: 0, variable: None, path: Path::default() }
    }

    pub fn of_variable(number: usize, space: Space) -> Self {
        Self { variable: Some(number), ..Self::new(space, Some(Region::Known(number)), None) }
    }
}

impl Translator<'_> {
    pub(super) fn leaves(&mut self, layout: LayoutId) -> Result<SmallVec<[Leaf; 4]>> {
        self.charge(self.flat.count(self.shader.layouts[layout].ty))?;
        Ok(self.flat.leaves(layout))
    }

    pub(super) fn pointer(&mut self, pointer: Value) -> Result<(Rc<Pointer>, LayoutId)> {
        let ty = self.type_of(pointer);
        let (space, layout) = self.shader.pointee(ty).ok_or_else(|| self.error("an operand is not a pointer"))?;
        let pointer = match self.lowered(pointer)? {
            Lowered::Pointer(pointer) => return Ok((pointer, layout)),
            Lowered::Scalars(address) if space == Space::Physical => {
                let mut pointer = Pointer::new(space, None, Some(address[0]));
                let name = match &self.shader.types[self.shader.layouts[layout].ty] {
                    Type::Struct { name: Some(name), .. } if !name.is_empty() => name,
                    _ => "(pointee)",
                };
                self.select(&mut pointer, || Selector::Member(name.to_owned()))?;
                pointer
            }
            Lowered::Scalars(packed) => {
                let region = self.with_literal(Prim::UShr, Num::I64, packed[0], OFFSET_BITS);
                let high = self.with_literal(Prim::Shl, Num::I64, packed[0], 64 - OFFSET_BITS);
                let offset = self.with_literal(Prim::SShr, Num::I64, high, 64 - OFFSET_BITS);
                Pointer::new(space, Some(Region::Numbered(region)), Some(offset))
            }
        };
        Ok((Rc::new(pointer), layout))
    }

    fn whole_offset(&mut self, pointer: &Pointer) -> Reg {
        match pointer.varying {
            Some(varying) if pointer.fixed == 0 => varying,
            Some(varying) => self.with_literal(Prim::Add, Num::I64, varying, pointer.fixed),
            None => self.literal(pointer.fixed),
        }
    }

    pub(super) fn pack(&mut self, pointer: &Pointer) -> Reg {
        let offset = self.whole_offset(pointer);
        let number = match pointer.region {
            None => return offset,
            Some(Region::Known(number)) => self.literal(number as u64),
            Some(Region::Numbered(number) | Region::Allocation(number)) => number,
        };
        let narrow = self.apply(Prim::Resize(Num::I32), Num::I64, &[offset]);
        let widened = self.apply(Prim::SignExtend(Num::I64), Num::I32, &[narrow]);
        let fits = self.apply(Prim::Eq, Num::I64, &[widened, offset]);
        let null = self.literal(0);
        let number = self.apply(Prim::Select, Num::I64, &[fits, number, null]);
        let high = self.with_literal(Prim::Shl, Num::I64, number, OFFSET_BITS);
        let low = self.with_literal(Prim::And, Num::I64, offset, OFFSET_MASK);
        self.apply(Prim::Or, Num::I64, &[high, low])
    }

    /// The region, a varying offset into it, and a fixed one to add.
    fn resolve(&mut self, pointer: &Pointer) -> (Region, Reg, u64) {
        if let Some(region) = pointer.region {
            return (region, pointer.varying.unwrap_or_else(|| self.literal(0)), pointer.fixed);
        }
        let address = self.whole_offset(pointer);
        let number = self.with_literal(Prim::UShr, Num::I64, address, OFFSET_BITS);
        (Region::Allocation(number), self.with_literal(Prim::And, Num::I64, address, OFFSET_MASK), 0)
    }

    fn advance(&mut self, pointer: &mut Pointer, index: Reg, ty: Scalar, stride: u32) {
        if let Some(index) = self.known(index) {
            pointer.fixed =
                pointer.fixed.wrapping_add((sign_extend(ty.num(), index) as u64).wrapping_mul(stride.into()));
        } else {
            let args = [pointer.varying.unwrap_or_else(|| self.literal(0)), index, self.literal(stride.into())];
            pointer.varying = Some(self.calculate(Operation::Index(ty.num()), &args));
        }
    }

    fn select(&mut self, pointer: &mut Pointer, selector: impl FnOnce() -> Selector) -> Result<()> {
        if self.probing.is_check() || self.probing.trace {
            pointer.path.0.push(selector());
        }
        self.charge(pointer.path.0.len())
    }

    pub(super) fn access_chain(&mut self, args: &[Value]) -> Result<Pointer> {
        let (pointer, mut layout) = self.pointer(args[0])?;
        let (mut pointer, shader) = (Pointer::clone(&pointer), self.shader);
        for &arg in &args[1..] {
            let ty = self.component(arg);
            let index = self.scalar(arg)?;
            let outer = &shader.layouts[layout];
            layout = match outer.shape {
                LayoutShape::Repeated { element, stride, count } => {
                    self.probe_clamp(&pointer, count, arg)?;
                    self.advance(&mut pointer, index, ty, stride);
                    self.select(&mut pointer, || Selector::Index { index, ty, count, stride })?;
                    element
                }
                LayoutShape::Struct { ref members, .. } => {
                    let at = self.known(index).map_or(usize::MAX, |at| at as usize);
                    let member = members.get(at).ok_or_else(|| self.error("the struct has no such member"))?;
                    pointer.fixed = pointer.fixed.wrapping_add(member.offset.into());
                    if let Some(name) = member_name(&shader.types[outer.ty], at) {
                        self.select(&mut pointer, || Selector::Member(name))?;
                    }
                    member.layout
                }
                LayoutShape::Leaf => return Err(self.error("an access chain goes into a scalar")),
            };
        }
        Ok(pointer)
    }

    pub(super) fn offset_pointer(&mut self, args: &[Value], stride: u32) -> Result<Pointer> {
        let mut pointer = Pointer::clone(&self.pointer(args[0])?.0);
        let (ty, index) = (self.component(args[1]), self.scalar(args[1])?);
        if self.known(index) != Some(0) {
            self.advance(&mut pointer, index, ty, stride);
            let indices = pointer.path.0.iter().filter(|selector| matches!(selector, Selector::Index { .. })).count();
            match pointer.path.0.last_mut() {
                // A step along an array is another index into it. From an inner array it may go on into the next.
                Some(Selector::Index { index: start, ty: start_ty, count, stride: own }) if *own == stride => {
                    let [from, by] = [(*start, *start_ty), (index, ty)].map(|(index, ty)| match ty.num() {
                        Num::I64 => index,
                        narrow => self.apply(Prim::SignExtend(Num::I64), narrow, &[index]),
                    });
                    *start = self.apply(Prim::Add, Num::I64, &[from, by]);
                    *start_ty = Scalar { bits: 64, ..Scalar::I32 };
                    if indices > 1 {
                        *count = None;
                    }
                }
                _ => self.select(&mut pointer, || Selector::Moved { index, ty })?,
            }
        }
        Ok(pointer)
    }

    pub(super) fn descriptor(&mut self, inst: &Inst) -> Result<Lowered> {
        let array = self.scalar(inst.args[0])?;
        let element = self.type_of(inst.results[0]);
        let first = self.with_literal(Prim::And, Num::I64, array, u32::MAX.into());
        let count = self.with_literal(Prim::UShr, Num::I64, array, 32);
        let ty = self.component(inst.args[1]);
        let index = self.scalar(inst.args[1])?;
        let [zero, one] = [0, 1].map(|bits| self.literal(bits));
        let position = self.calculate(Operation::Index(ty.num()), &[zero, index, one]);
        let exists = self.apply(Prim::ULt, Num::I64, &[position, count]);
        let variable = self.roots.get(&array).copied();
        self.probe_descriptor(variable, (index, ty), count, exists);
        if !matches!(inst.op, Op::Descriptor { non_uniform: true }) {
            self.probe_uniform_descriptor(variable, (index, ty));
        }
        let number = self.apply(Prim::Add, Num::I64, &[first, position]);
        let number = self.apply(Prim::Select, Num::I64, &[exists, number, zero]);
        if let Type::Pointer { space, .. } = self.shader.types[element] {
            let pointer = Pointer { variable, ..Pointer::new(space, Some(Region::Numbered(number)), None) };
            return Ok(Lowered::Pointer(Rc::new(pointer)));
        }
        let handle = self.with_literal(Prim::Mul, Num::I64, number, IN_BOTH_HALVES);
        if let Some(variable) = variable {
            self.roots.insert(handle, variable);
        }
        Ok(Lowered::Scalars(Rc::new([handle])))
    }

    pub(super) fn array_length(&mut self, pointer: Value) -> Result<Reg> {
        let (pointer, layout) = self.pointer(pointer)?;
        let Some((member, stride)) = self.shader.trailing_array(layout) else {
            return Err(self.error("the block does not end in an array"));
        };
        let (region, offset, fixed) = self.resolve(&pointer);
        let bytes = self.temporary();
        self.emit(Step::Measure { result: bytes, region });
        let start = self.with_literal(Prim::Add, Num::I64, offset, fixed.wrapping_add(member.into()));
        let start = self.apply(Prim::UMin, Num::I64, &[start, bytes]);
        let left = self.apply(Prim::Sub, Num::I64, &[bytes, start]);
        Ok(match stride.is_power_of_two() {
            true => self.with_literal(Prim::UShr, Num::I32, left, stride.ilog2().into()),
            false => self.with_literal(Prim::UDiv, Num::I32, left, stride.into()),
        })
    }

    /// The cells of each leaf, where all is known about an access to a private variable and nothing is amiss.
    fn direct_cells(&self, pointer: &Pointer, leaves: &[Leaf]) -> Option<Vec<Reg>> {
        let (Some(Region::Known(variable)), None) = (pointer.region, pointer.varying) else { return None };
        let Storage::Private(cells) = self.program.variable(variable).storage else { return None };
        let is_inside = |selector: &Selector| match *selector {
            Selector::Index { index, count, .. } => self.known(index) < count.map(u64::from),
            _ => true,
        };
        let cell = |leaf: &Leaf| {
            cells.locate(pointer.fixed.wrapping_add(leaf.offset), leaf.size).filter(|cells| cells.len() == 1)?.next()
        };
        if pointer.path.0.iter().all(is_inside) { leaves.iter().map(cell).collect() } else { None }
    }

    pub(super) fn site(&mut self, site: Site) -> SiteId {
        if let Some(variable) = site.variable
            && site.writes
        {
            self.probe_write(variable);
        }
        let is_coherent_read = !site.writes && site.access.coherent.is_some_and(|scope| scope > Scope::Workgroup);
        let is_looping = self.innermost_loop.is_some();
        let awaits = is_looping && (site.observes() || is_coherent_read && site.is_device_memory());
        let may_change = site.space == Space::Workgroup || site.access.coherent.is_some();
        self.program.awaits |= awaits;
        self.program.polls |= awaits || is_looping && !site.writes && may_change;
        self.program.communicates |= site.is_device_memory() && (awaits || site.observes() || site.access.volatile);
        *self.sites.entry(site).or_insert_with(|| {
            self.program.sites.push(site);
            SiteId(self.program.sites.len() as u32 - 1)
        })
    }

    fn plain_site(&self, pointer: &Pointer, writes: bool, access: MemoryAccess) -> Site {
        Site {
            origin: self.origin,
            space: pointer.space,
            variable: pointer.variable,
            writes,
            access,
            atomic: None,
            image: None,
        }
    }

    fn emit_access(&mut self, pointer: &Pointer, site: Site, actions: impl IntoIterator<Item = (Leaf, Action)>) {
        if site.writes && pointer.space.is_per_invocation() {
            self.known_cells.forget();
        }
        let (region, offset, fixed) = self.resolve(pointer);
        let part = |(leaf, action): (Leaf, _)| Part { at: fixed.wrapping_add(leaf.offset), size: leaf.size, action };
        let site = self.site(site);
        let parts = actions.into_iter().map(part).collect();
        self.emit(Step::Access(Box::new(Access { site, region, offset, parts, path: pointer.path.clone() })));
    }

    pub(super) fn load(&mut self, pointer: &Pointer, layout: LayoutId, access: MemoryAccess) -> Result<Vec<Reg>> {
        let leaves = self.leaves(layout)?;
        if let Some(cells) = self.direct_cells(pointer, &leaves) {
            let read = |cell| {
                let value = self.known_cells.get(cell);
                let value = value.unwrap_or_else(|| self.calculate(Operation::Copy, &[cell_register(cell)]));
                self.known_cells.set(cell, value);
                value
            };
            return Ok(cells.into_iter().map(read).collect());
        }
        let results: Vec<Reg> = leaves.iter().map(|_| self.temporary()).collect();
        let actions = leaves.iter().zip(&results).map(|(&leaf, &result)| (leaf, Action::Load { result }));
        self.emit_access(pointer, self.plain_site(pointer, false, access), actions);
        let normalize = |(leaf, value): (&Leaf, Reg)| match leaf.scalar {
            Scalar::BOOL => self.with_literal(Prim::UMin, Num::I32, value, 1),
            _ => value,
        };
        Ok(leaves.iter().zip(results).map(normalize).collect())
    }

    pub(super) fn store(
        &mut self,
        pointer: &Pointer,
        layout: LayoutId,
        values: &[Reg],
        access: MemoryAccess,
    ) -> Result<()> {
        let leaves = self.leaves(layout)?;
        if let Some(cells) = self.direct_cells(pointer, &leaves) {
            for (cell, &value) in cells.into_iter().zip(values) {
                self.assign(Operation::Merge, cell_register(cell), &[value]);
                self.known_cells.set(cell, value);
            }
            if let Some(Region::Known(variable)) = pointer.region
                && self.probing.statements
            {
                let range = pointer.fixed..pointer.fixed.saturating_add(self.shader.layouts[layout].size.into());
                self.probe(Test::Wrote { variable, range });
            }
        } else {
            let actions = leaves.into_iter().zip(values).map(|(leaf, &value)| (leaf, Action::Store { value }));
            self.emit_access(pointer, self.plain_site(pointer, true, access), actions);
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, inst: &Inst) -> Result<Reg> {
        let (pointer, layout) = self.pointer(inst.args[0])?;
        let operands = self.all_scalars(&inst.args[1..])?;
        let (&Op::Atomic { op, order, unequal }, &[leaf]) = (&inst.op, &self.leaves(layout)?[..]) else {
            return Err(self.unsupported("an atomic operation on a composite"));
        };
        let [value, comparator] = [0, 1].map(|at| operands.get(at).copied().unwrap_or_else(|| self.literal(0)));
        let site = self.plain_site(&pointer, !operands.is_empty(), MemoryAccess::default());
        let result = self.temporary();
        let action = Action::Atomic { op, ty: leaf.scalar.num(), result, value, comparator };
        let only_reads = match op {
            AtomicOp::Add | AtomicOp::Sub | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => {
                self.known(value) == Some(0)
            }
            AtomicOp::And | AtomicOp::UMin => self.known(value) == Some(leaf.scalar.num().mask()),
            _ => false,
        };
        let replaces = matches!(op, AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange);
        let accumulates = site.writes && !replaces && !only_reads;
        let is_observed = inst.results.first().is_some_and(|&old| self.is_used(old));
        let atomic = AtomicSite { op, order, unequal, size: leaf.size, accumulates, is_observed };
        self.emit_access(&pointer, Site { atomic: Some(atomic), ..site }, [(leaf, action)]);
        Ok(result)
    }
}
