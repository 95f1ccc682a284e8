//! Finds a type that a target lays out as the module does.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{LayoutId, Member, MemberLayout, Scalar, ScalarKind, Shape, Type, TypeId};

use super::{BlockMember, Rules, Special};
use crate::program::Program;

/// A declared type, and how the module's type lies in it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub ty: TypeId,
    /// Without one, the parts correspond as they are.
    pub form: Option<Rc<Form>>,
}

#[derive(Debug)]
pub enum Form {
    Atomic,
    Packed,
    /// An array for an array, or for the vectors of a matrix.
    Array(Stored),
    /// The first member of a struct.
    Wrapped(Stored),
    /// A block with one member, as that member.
    Bare(Stored),
    /// Where each member went.
    Struct(Vec<(u32, Stored)>),
    /// A matrix, as its rows.
    Transposed(Stored),
}

impl Stored {
    pub fn plain(ty: TypeId) -> Self {
        Self { ty, form: None }
    }

    pub fn new(ty: TypeId, form: Form) -> Self {
        Self { ty, form: Some(Rc::new(form)) }
    }
}

/// The parts of a variable that atomics reach. An array's elements are all under 0.
#[derive(Default)]
pub struct Atomics(pub BTreeMap<u32, Atomics>);

#[derive(Clone)]
struct Fit {
    stored: Stored,
    size: u32,
    alignment: u32,
    /// For a struct, where one more member could start.
    open_end: Option<u32>,
}

/// What applies to all of one member of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mode {
    rules: Rules,
    row_major: bool,
}

pub struct Block {
    pub stored: Stored,
    pub members: Vec<BlockMember>,
    /// Whether its members kept their types.
    pub is_exact: bool,
}

/// The members of a struct as they are declared.
struct Laid {
    members: Vec<Member>,
    qualifiers: Vec<BlockMember>,
    /// For each member of the module's struct.
    places: Vec<(u32, Stored)>,
    end: u32,
    alignment: u32,
}

pub struct Fitter<'p> {
    pub program: &'p mut Program,
    known: FxHashMap<(LayoutId, Mode), Option<Fit>>,
}

/// The longest gap that is filled with separate members.
const LISTED_PADDING: u32 = 60;

impl<'p> Fitter<'p> {
    pub fn new(program: &'p mut Program) -> Self {
        Self { program, known: FxHashMap::default() }
    }

    /// A buffer's contents, or what lies behind an address. It is always taken apart, since a GLSL block is no value.
    pub fn block(&mut self, layout: LayoutId, rules: Rules, atomics: Option<&Atomics>) -> Option<Block> {
        let (mode, whole) = (Mode { rules, row_major: false }, self.program.shader.layouts[layout].clone());
        if let (Shape::Struct { members, .. }, Type::Struct { name, .. }) =
            (&whole.shape, self.program.shader.types[whole.ty].clone())
        {
            let laid = self.members(whole.ty, members, mode, atomics, true)?;
            let is_exact =
                laid.places.iter().all(|(_, stored)| stored.form.is_none()) && laid.members.len() == members.len();
            let ty = self.program.shader.types.intern(Type::Struct { name, members: laid.members });
            return Some(Block {
                stored: Stored::new(ty, Form::Struct(laid.places)),
                members: laid.qualifiers,
                is_exact,
            });
        }
        let row_major = rules.is_glsl() && self.has_only_row_major(layout);
        let mut stored = self.fit(layout, Mode { rules, row_major }, atomics)?.stored;
        let is_exact = stored.form.is_none();
        if rules.is_glsl() || matches!(whole.shape, Shape::Repeated { count: None, .. }) || atomics.is_some() {
            let ty = self.structure("Pointer", vec![member("value", stored.ty)]);
            stored = Stored::new(ty, Form::Wrapped(stored));
        }
        Some(Block { stored, members: vec![BlockMember { offset: None, row_major }], is_exact })
    }

    /// Memory with no layout to keep, in which only the atomics change.
    pub fn with_atomics(&mut self, ty: TypeId, atomics: Option<&Atomics>) -> Option<Stored> {
        let Some(atomics) = atomics else { return Some(Stored::plain(ty)) };
        match self.program.shader.types[ty].clone() {
            Type::Scalar(scalar) => self.atomic(scalar),
            Type::Array { element, length, symbolic } => {
                let element = self.with_atomics(element, atomics.0.get(&0))?;
                let ty = self.program.shader.types.intern(Type::Array { element: element.ty, length, symbolic });
                Some(Stored::new(ty, Form::Array(element)))
            }
            Type::Struct { name, mut members } => {
                let mut places = Vec::new();
                for (member, at) in members.iter_mut().zip(0..) {
                    places.push((at, self.with_atomics(member.ty, atomics.0.get(&at))?));
                    member.ty = places[at as usize].1.ty;
                }
                Some(Stored::new(
                    self.program.shader.types.intern(Type::Struct { name, members }),
                    Form::Struct(places),
                ))
            }
            _ => None,
        }
    }

    pub fn structure(&mut self, name: &str, members: Vec<Member>) -> TypeId {
        self.program.shader.types.intern(Type::Struct { name: Some(name.into()), members })
    }

    fn special(&mut self, special: Special, inner: TypeId) -> TypeId {
        // No struct of a module has an empty name.
        let ty = self.structure("", vec![member("", inner)]);
        self.program.specials.insert(ty, special);
        ty
    }

    pub fn atomic(&mut self, scalar: Scalar) -> Option<Stored> {
        let inner = self.program.numeric(scalar, 1);
        scalar.is_integer().then(|| Stored::new(self.special(Special::Atomic(scalar), inner), Form::Atomic))
    }

    fn fit(&mut self, layout: LayoutId, mode: Mode, atomics: Option<&Atomics>) -> Option<Fit> {
        if atomics.is_some() {
            return self.fit_anew(layout, mode, atomics);
        }
        if !self.known.contains_key(&(layout, mode)) {
            let fit = self.fit_anew(layout, mode, None);
            self.known.insert((layout, mode), fit);
        }
        self.known[&(layout, mode)].clone()
    }

    fn fit_anew(&mut self, layout: LayoutId, mode: Mode, atomics: Option<&Atomics>) -> Option<Fit> {
        let whole = self.program.shader.layouts[layout].clone();
        let leaf = |stored, size| Some(Fit { stored, size, alignment: size, open_end: None });
        match (self.program.shader.types[whole.ty].clone(), whole.shape) {
            (Type::Scalar(Scalar::BOOL), _) => None,
            (Type::Scalar(scalar), _) if atomics.is_some() => leaf(self.atomic(scalar)?, whole.size),
            (Type::Scalar(_) | Type::Pointer { .. }, _) => leaf(Stored::plain(whole.ty), whole.size),
            (Type::Vector { scalar, size }, Shape::Repeated { stride, .. }) if atomics.is_none() => {
                (u64::from(stride) * 8 == scalar.bits.into()).then(|| self.vector(scalar, size.into(), mode.rules))
            }
            (Type::Matrix { .. }, _) if atomics.is_none() => self.matrix(layout, mode),
            (Type::Array { .. } | Type::RuntimeArray { .. }, Shape::Repeated { element, stride, count }) => {
                let atomics = atomics.and_then(|atomics| atomics.0.get(&0));
                let element = self.fit_in_turn(mode, |fitter, mode| {
                    let fit = fitter.fit(element, mode, atomics)?;
                    fitter.stretch(fit, stride, mode.rules)
                })?;
                let ty = match self.program.shader.types[whole.ty] {
                    Type::Array { length, symbolic, .. } => {
                        Type::Array { element: element.stored.ty, length, symbolic }
                    }
                    _ => Type::RuntimeArray { element: element.stored.ty },
                };
                let ty = self.program.shader.types.intern(ty);
                repeat(ty, ty == whole.ty, element, stride, count.unwrap_or(0), mode.rules)
            }
            (Type::Struct { name, members: original }, Shape::Struct { members, .. }) => {
                let laid = self.members(whole.ty, &members, mode, atomics, false)?;
                let alignment = mode.rules.composite_alignment(laid.alignment);
                let size = if mode.rules.has_tight_tails() {
                    laid.end
                } else {
                    laid.end.checked_next_multiple_of(alignment)?
                };
                let is_in_order =
                    laid.places.iter().zip(0..).all(|((to, stored), from)| *to == from && stored.form.is_none());
                let stored = if is_in_order && laid.members == original {
                    Stored::plain(whole.ty)
                } else {
                    Stored::new(self.structure(&stored_name(name.as_deref()), laid.members), Form::Struct(laid.places))
                };
                Some(Fit { stored, size, alignment, open_end: Some(laid.end) })
            }
            _ => None,
        }
    }

    /// Metal can pack any part on its own, so there a failure gets a second try.
    fn fit_in_turn(&mut self, mode: Mode, attempt: impl Fn(&mut Self, Mode) -> Option<Fit>) -> Option<Fit> {
        let packed = (mode.rules == Rules::Metal).then_some(Mode { rules: Rules::MetalPacked, ..mode });
        attempt(self, mode).or_else(|| attempt(self, packed?))
    }

    fn vector(&mut self, scalar: Scalar, lanes: u32, rules: Rules) -> Fit {
        let (ty, (size, alignment)) =
            (self.program.numeric(scalar, lanes), rules.vector(u32::from(scalar.bits) / 8, lanes));
        let stored = match rules {
            Rules::MetalPacked => Stored::new(self.special(Special::Packed(ty), ty), Form::Packed),
            _ => Stored::plain(ty),
        };
        Fit { stored, size, alignment, open_end: None }
    }

    /// Whether a matrix lies in rows, and how far apart its vectors are.
    fn matrix_order(&self, layout: LayoutId) -> Option<(bool, u32)> {
        let layouts = &self.program.shader.layouts;
        let Type::Matrix { scalar, .. } = self.program.shader.types[layouts[layout].ty] else { return None };
        let Shape::Repeated { element, stride: outer, .. } = layouts[layout].shape else { return None };
        let Shape::Repeated { stride: inner, .. } = layouts[element].shape else { return None };
        Some(if inner == u32::from(scalar.bits) / 8 { (false, outer) } else { (true, inner) })
    }

    fn has_only_row_major(&self, layout: LayoutId) -> bool {
        let (mut pending, mut seen, mut any) = (vec![layout], FxHashSet::default(), false);
        while let Some(layout) = pending.pop() {
            match (self.matrix_order(layout), &self.program.shader.layouts[layout].shape) {
                _ if !seen.insert(layout) => {}
                (Some((false, _)), _) => return false,
                (Some((true, _)), _) => any = true,
                (_, Shape::Repeated { element, .. }) => pending.push(*element),
                (_, Shape::Struct { members, .. }) => pending.extend(members.iter().map(|member| member.layout)),
                (_, Shape::Leaf) => {}
            }
        }
        any
    }

    fn matrix(&mut self, layout: LayoutId, mode: Mode) -> Option<Fit> {
        let (ty, (row_major, stride)) = (self.program.shader.layouts[layout].ty, self.matrix_order(layout)?);
        let Type::Matrix { scalar, columns, rows } = self.program.shader.types[ty] else { return None };
        let (count, lanes) = if row_major { (rows, columns) } else { (columns, rows) };
        let vector = self.vector(scalar, lanes.into(), mode.rules);
        let is_native = vector.stored.form.is_none()
            && vector.size.next_multiple_of(mode.rules.composite_alignment(vector.alignment)) == stride;
        let mut fit = if is_native {
            let transposed = Type::Matrix { scalar, columns: count, rows: lanes };
            let ty = if mode.row_major { ty } else { self.program.shader.types.intern(transposed) };
            // WGSL asks nothing more of a matrix in a uniform buffer.
            let rules = if mode.rules == Rules::WgslUniform { Rules::WgslStorage } else { mode.rules };
            repeat(ty, true, vector, stride, count.into(), rules)?
        } else {
            let vector = self.stretch(vector, stride, mode.rules)?;
            repeat(self.program.array(vector.stored.ty, count.into()), false, vector, stride, count.into(), mode.rules)?
        };
        if row_major && !(is_native && mode.row_major) {
            fit.stored = Stored::new(fit.stored.ty, Form::Transposed(fit.stored));
        }
        Some(fit)
    }

    /// Pads an array's element until the target spaces it by `stride`.
    fn stretch(&mut self, element: Fit, stride: u32, rules: Rules) -> Option<Fit> {
        let alignment = rules.composite_alignment(element.alignment);
        if element.size.checked_next_multiple_of(alignment)? == stride {
            return Some(element);
        }
        if element.size > stride || !stride.is_multiple_of(alignment) {
            return None;
        }
        let Stored { ty, form } = element.stored.clone();
        let (name, mut members, form) = match self.program.shader.types[ty].clone() {
            Type::Struct { name, members } if element.open_end.is_some() => {
                let in_order = || members.iter().zip(0..).map(|(member, at)| (at, Stored::plain(member.ty))).collect();
                let name = if form.is_some() { name.unwrap_or_default() } else { stored_name(name.as_deref()) };
                let form = form.unwrap_or_else(|| Rc::new(Form::Struct(in_order())));
                (name, members, form)
            }
            _ => ("Padded".into(), vec![member("value", ty)], Rc::new(Form::Wrapped(element.stored))),
        };
        let end = element.open_end.unwrap_or(element.size);
        if rules == Rules::ConstantBuffer && !end.is_multiple_of(16) && self.is_composite(members[members.len() - 1].ty)
        {
            return None;
        }
        let alignment = alignment.max(self.pad(&mut members, end, stride, rules));
        let stored = Stored { ty: self.structure(&name, members), form: Some(form) };
        stride.is_multiple_of(alignment).then_some(Fit { stored, size: stride, alignment, open_end: None })
    }

    /// Adds members that fill `from..to`, and gives the alignment that they need.
    fn pad(&mut self, members: &mut Vec<Member>, mut from: u32, to: u32, rules: Rules) -> u32 {
        let (mut alignment, is_wide) = (1, rules.composite_alignment(4) == 16 || rules == Rules::WgslUniform);
        while from < to {
            let gap = to - from;
            let (ty, size, needs) = match (from.trailing_zeros(), gap) {
                (2.., 8..) if !is_wide => (self.padding_array(1, gap / 4), gap / 4 * 4, 4),
                (4.., _) if gap > LISTED_PADDING => (self.padding_array(4, gap / 16), gap / 16 * 16, 16),
                (2.., 4..) => (self.program.numeric(Scalar::U32, 1), 4, 4),
                (1.., 2..) => (self.program.numeric(Scalar { kind: ScalarKind::Float, bits: 16 }, 1), 2, 2),
                _ => (self.program.numeric(Scalar { kind: ScalarKind::Unsigned, bits: 8 }, 1), 1, 1),
            };
            members.push(member("padding", ty));
            (from, alignment) = (from + size, alignment.max(needs));
        }
        alignment
    }

    fn padding_array(&mut self, lanes: u32, length: u32) -> TypeId {
        let element = self.program.numeric(Scalar::U32, lanes);
        self.program.array(element, length)
    }

    fn members(
        &mut self,
        ty: TypeId,
        layouts: &[MemberLayout],
        mode: Mode,
        atomics: Option<&Atomics>,
        is_block: bool,
    ) -> Option<Laid> {
        let Type::Struct { members: named, .. } = self.program.shader.types[ty].clone() else { return None };
        let mut order: Vec<usize> = (0..layouts.len()).collect();
        order.sort_by_key(|&at| layouts[at].offset);
        let mut laid = Laid { members: Vec::new(), qualifiers: Vec::new(), places: Vec::new(), end: 0, alignment: 1 };
        let (mut places, mut previous) = (BTreeMap::new(), None);
        let has_qualifiers = is_block && mode.rules.is_glsl();
        let has_offsets = has_qualifiers && self.program.options.is_vulkan();
        for (rank, &at) in order.iter().enumerate() {
            let MemberLayout { offset, layout, .. } = layouts[at];
            let room = order.get(rank + 1).map_or(u32::MAX, |&next| layouts[next].offset) - offset;
            let row_major = if has_qualifiers { self.has_only_row_major(layout) } else { mode.row_major };
            let fit = self.fit_in_turn(Mode { row_major, ..mode }, |fitter, mode| {
                let fit = fitter.fit(layout, mode, atomics.and_then(|atomics| atomics.0.get(&(at as u32))))?;
                (offset.is_multiple_of(fit.alignment) && fit.size <= room).then_some(fit)
            })?;
            if !self.may_follow(previous.replace(fit.stored.ty), laid.end, &fit, offset, mode.rules) {
                return None;
            }
            let mut natural = laid.end.checked_next_multiple_of(fit.alignment)?;
            if mode.rules == Rules::ConstantBuffer
                && !self.is_composite(fit.stored.ty)
                && laid.end % 16 + fit.size <= 16
            {
                natural = laid.end;
            }
            let is_moved = natural != offset;
            if is_moved && !has_offsets {
                laid.alignment = laid.alignment.max(self.pad(&mut laid.members, laid.end, offset, mode.rules));
                laid.qualifiers.resize(laid.members.len(), BlockMember::default());
            }
            places.insert(at, (laid.members.len() as u32, fit.stored.clone()));
            // A member with no name is called after its place in the module.
            let name = named[at].name.clone().or_else(|| (laid.members.len() != at).then(|| format!("m{at}")));
            laid.members.push(Member { name, ty: fit.stored.ty });
            laid.qualifiers.push(BlockMember { offset: (is_moved && has_offsets).then_some(offset), row_major });
            (laid.end, laid.alignment) = (offset.checked_add(fit.size)?, laid.alignment.max(fit.alignment));
        }
        laid.places = places.into_values().collect();
        (!laid.members.is_empty()).then_some(laid)
    }

    fn is_composite(&self, ty: TypeId) -> bool {
        !matches!(self.program.shader.types[ty], Type::Scalar(_) | Type::Vector { .. } | Type::Pointer { .. })
    }

    /// The rules that padding cannot satisfy. `end` is where the previous member ends.
    fn may_follow(&self, previous: Option<TypeId>, end: u32, fit: &Fit, offset: u32, rules: Rules) -> bool {
        let is_aggregate = |ty| self.program.is_aggregate(ty);
        match (rules, end.checked_next_multiple_of(16)) {
            // Direct3D would use the rest of a composite's last register, and `std140` would not.
            (Rules::ConstantBuffer, Some(next)) if previous.is_some_and(|ty| self.is_composite(ty)) && end != next => {
                offset == next && (self.is_composite(fit.stored.ty) || end % 16 + fit.size > 16)
            }
            (Rules::WgslUniform, Some(next)) => {
                let is_after_struct = previous.is_some_and(|ty| self.program.is_struct(ty));
                (offset.is_multiple_of(16) || !is_aggregate(fit.stored.ty))
                    && (!is_after_struct || offset == next && fit.alignment >= 16 || end == next)
            }
            (_, next) => next.is_some(),
        }
    }
}

pub fn member(name: &str, ty: TypeId) -> Member {
    Member { name: Some(name.into()), ty }
}

fn stored_name(name: Option<&str>) -> String {
    format!("{}_stored", name.unwrap_or("Struct"))
}

/// An array or a matrix of type `ty`, whose elements the target spaces by `stride`.
fn repeat(ty: TypeId, is_unchanged: bool, element: Fit, stride: u32, count: u32, rules: Rules) -> Option<Fit> {
    if rules == Rules::WgslUniform && !stride.is_multiple_of(16) {
        return None;
    }
    let unused = if rules.has_tight_tails() { stride - element.size } else { 0 };
    let (size, alignment) =
        (stride.checked_mul(count)?.saturating_sub(unused), rules.composite_alignment(element.alignment));
    let is_plain = is_unchanged && element.stored.form.is_none();
    let stored = if is_plain { Stored::plain(ty) } else { Stored::new(ty, Form::Array(element.stored)) };
    Some(Fit { stored, size, alignment, open_end: None })
}
