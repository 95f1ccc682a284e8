//! Finds a type that a target lays out as the module does.
//!
//! Members are taken in the order of their offsets. Each gets the type that the target would put there, and padding
//! fills what the target would not skip by itself. So in Metal, whose `float3` takes 16 bytes,
//! `struct { vec3 a /* at 0 */; float b /* at 12 */; vec2 c /* at 32 */; }` becomes
//! `struct { packed_float3 a; float b; uint padding[4]; float2 c; }`.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirkit_ir::{
    Decorations, LayoutId, LayoutShape, Member, MemberLayout, Scalar, ScalarKind, Shader, Space, Type, TypeId,
};
use spirkit_spirv::Decoration;

use super::rules::{Rules, is_row_major, matrix_order};
use super::slang;
use super::target::{Buffers, MemoryModel};

/// A declared layout, and how the module's type lies in it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub layout: LayoutId,
    /// Without one, the parts correspond as they are.
    pub mapping: Option<Rc<Mapping>>,
}

#[derive(Debug)]
pub enum Mapping {
    Atomic,
    Packed,
    /// An array for an array, or for the vectors of a matrix.
    Array(Stored),
    /// An array of vectors, as the matrix that has them as columns.
    Columns,
    /// The first member of a struct.
    Wrapped(Stored),
    /// A struct with one member, as that member.
    Bare(Stored),
    /// Where each member went.
    Struct(Vec<(u32, Stored)>),
    /// A matrix, as its rows.
    Transposed(Stored),
}

impl Stored {
    pub fn plain(layout: LayoutId) -> Self {
        Self { layout, mapping: None }
    }

    pub fn new(layout: LayoutId, mapping: Mapping) -> Self {
        Self { layout, mapping: Some(Rc::new(mapping)) }
    }
}

/// The parts of a variable that atomics reach. An array's elements are all under 0.
#[derive(Default)]
pub struct Atomics(pub BTreeMap<u32, Atomics>);

/// With the size and the alignment that the target gives it.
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

/// A member of a declared struct: its name, its offset unless it is packed after the others, and its layout.
pub type Field = (Option<String>, Option<u32>, LayoutId);

/// The members of a struct as they are declared.
struct Laid {
    fields: Vec<Field>,
    /// For each member of the module's struct.
    places: Vec<(u32, Stored)>,
    end: u32,
    alignment: u32,
}

impl Laid {
    /// Whether the members kept their types, and needed no padding.
    fn is_exact(&self) -> bool {
        self.places.iter().all(|(_, stored)| stored.mapping.is_none()) && self.fields.len() == self.places.len()
    }
}

pub struct Fitter<'a> {
    pub shader: &'a mut Shader,
    pub model: &'a MemoryModel,
    known: FxHashMap<(LayoutId, Mode), Option<Fit>>,
    unwraps_slang: bool,
}

/// The longest gap that is filled with separate members.
const LISTED_PADDING: u32 = 60;

/// The layout of a type whose offsets are not the module's business.
pub fn packed(shader: &mut Shader, ty: Type) -> Option<LayoutId> {
    let ty = shader.types.intern(ty);
    let pointer = shader.pointer_to_packed(Space::Function, ty)?;
    Some(shader.pointee(pointer)?.1)
}

pub fn structure(shader: &mut Shader, name: Option<String>, fields: Vec<Field>) -> Option<LayoutId> {
    let members =
        fields.iter().map(|(name, _, layout)| Member { name: name.clone(), ty: shader.layouts[*layout].ty }).collect();
    let ty = shader.types.intern(Type::Struct { name, members });
    let specs = fields.into_iter().map(|(_, offset, layout)| (offset, layout, Decorations::default())).collect();
    let layout = shader.layouts.structure(ty, specs, Decorations::default())?;
    Some(shader.layouts.intern(layout))
}

/// A struct with one member.
pub fn wrapper(shader: &mut Shader, name: &str, member: &str, layout: LayoutId) -> Option<LayoutId> {
    structure(shader, Some(name.into()), vec![(Some(member.into()), Some(0), layout)])
}

/// An array of other elements, with the length of `like`: an array, a runtime array or a matrix.
pub fn array_like(shader: &mut Shader, like: &Type, element: LayoutId, stride: Option<u32>) -> Option<LayoutId> {
    let ty = match (like, shader.layouts[element].ty) {
        (&Type::Array { length, symbolic, .. }, element) => Type::Array { element, length, symbolic },
        (&Type::Matrix { columns, .. }, element) => Type::Array { element, length: columns.into(), symbolic: None },
        (_, element) => Type::RuntimeArray { element },
    };
    repeated(shader, ty, element, stride)
}

pub fn repeated(shader: &mut Shader, ty: Type, element: LayoutId, stride: Option<u32>) -> Option<LayoutId> {
    let (count, ty) = (ty.part_count(), shader.types.intern(ty));
    let layout = shader.layouts.repeated(ty, element, stride, count)?;
    Some(shader.layouts.intern(layout))
}

impl<'a> Fitter<'a> {
    pub fn new(shader: &'a mut Shader, model: &'a MemoryModel) -> Self {
        Self { unwraps_slang: slang::is_worth_unwrapping(shader), shader, model, known: FxHashMap::default() }
    }

    /// A buffer's contents, or what lies behind an address, and whether its members kept their types. It is always
    /// taken apart, since a GLSL block is no value.
    pub fn block(&mut self, layout: LayoutId, rules: Rules, atomics: Option<&Atomics>) -> Option<(Stored, bool)> {
        let whole = self.shader.layouts[layout].clone();
        if let (LayoutShape::Struct { members, .. }, Type::Struct { name, .. }) =
            (&whole.shape, self.shader.types[whole.ty].clone())
        {
            let laid = self.members(whole.ty, members, Mode { rules, row_major: false }, atomics, true)?;
            let is_exact = laid.is_exact();
            let declared = structure(self.shader, name, laid.fields)?;
            let declared = self.with_precisions(declared, members, &laid.places);
            return Some((Stored::new(declared, Mapping::Struct(laid.places)), is_exact));
        }
        let row_major = rules.has_row_major() && is_row_major(self.shader, layout);
        let stored = self.fit(layout, Mode { rules, row_major }, atomics)?.stored;
        let is_exact = stored.mapping.is_none();
        if self.model.buffers != Buffers::Any
            || !is_exact
            || matches!(whole.shape, LayoutShape::Repeated { count: None, .. })
        {
            return Some((self.wrapped(stored)?, is_exact));
        }
        Some((stored, is_exact))
    }

    /// A block whose members are relaxed where the module's are.
    fn with_precisions(&mut self, block: LayoutId, originals: &[MemberLayout], places: &[(u32, Stored)]) -> LayoutId {
        let mut block = self.shader.layouts[block].clone();
        if let LayoutShape::Struct { members, .. } = &mut block.shape {
            for (original, (at, stored)) in originals.iter().zip(places) {
                if stored.mapping.is_none() && original.decorations.has(Decoration::RelaxedPrecision) {
                    members[*at as usize].decorations.push(Decoration::RelaxedPrecision, &[]);
                }
            }
        }
        self.shader.layouts.intern(block)
    }

    pub fn wrapped(&mut self, stored: Stored) -> Option<Stored> {
        Some(Stored::new(wrapper(self.shader, "Pointer", "value", stored.layout)?, Mapping::Wrapped(stored)))
    }

    /// Workgroup memory has no layout to keep. Only its atomics change, and its matrices if the target has none there.
    pub fn workgroup(&mut self, layout: LayoutId, atomics: Option<&Atomics>) -> Option<Stored> {
        if atomics.is_none() && self.model.has_workgroup_matrices {
            return Some(Stored::plain(layout));
        }
        let (whole, part) = (self.shader.layouts[layout].clone(), |at: u32| atomics.and_then(|it| it.0.get(&at)));
        Some(match (self.shader.types[whole.ty].clone(), whole.shape) {
            (Type::Scalar(scalar), _) if atomics.is_some() => self.atomic(scalar)?,
            (ty @ (Type::Array { .. } | Type::Matrix { .. }), LayoutShape::Repeated { element, .. }) => {
                match self.workgroup(element, part(0))? {
                    Stored { mapping: None, .. } if matches!(ty, Type::Array { .. }) => Stored::plain(layout),
                    element => {
                        Stored::new(array_like(self.shader, &ty, element.layout, None)?, Mapping::Array(element))
                    }
                }
            }
            (Type::Struct { name, members: named }, LayoutShape::Struct { members, .. }) => {
                let places =
                    members.iter().zip(0..).map(|(member, at)| Some((at, self.workgroup(member.layout, part(at))?)));
                let places = places.collect::<Option<Vec<_>>>()?;
                if places.iter().all(|(_, stored)| stored.mapping.is_none()) {
                    return Some(Stored::plain(layout));
                }
                let fields =
                    named.into_iter().zip(&places).map(|(member, (_, stored))| (member.name, None, stored.layout));
                Stored::new(structure(self.shader, name, fields.collect())?, Mapping::Struct(places))
            }
            _ if atomics.is_none() => Stored::plain(layout),
            _ => return None,
        })
    }

    fn atomic(&mut self, scalar: Scalar) -> Option<Stored> {
        if !scalar.is_integer() {
            return None;
        }
        Some(Stored::new(packed(self.shader, Type::Atomic(scalar))?, Mapping::Atomic))
    }

    fn ty(&self, layout: LayoutId) -> TypeId {
        self.shader.layouts[layout].ty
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
        let whole = self.shader.layouts[layout].clone();
        let leaf = |stored, size| Some(Fit { stored, size, alignment: size, open_end: None });
        match (self.shader.types[whole.ty].clone(), whole.shape) {
            (Type::Scalar(Scalar::BOOL), _) => None,
            (Type::Scalar(scalar), _) if atomics.is_some() => leaf(self.atomic(scalar)?, whole.size),
            (Type::Scalar(_) | Type::Pointer { .. }, _) => leaf(Stored::plain(layout), whole.size),
            (Type::Vector { scalar, size }, LayoutShape::Repeated { stride, .. }) if atomics.is_none() => {
                if u64::from(stride) * 8 == scalar.bits.into() { self.vector(scalar, size, mode.rules) } else { None }
            }
            (Type::Matrix { .. }, _) if atomics.is_none() => self.matrix(layout, mode),
            (
                ty @ (Type::Array { .. } | Type::RuntimeArray { .. }),
                LayoutShape::Repeated { element, stride, count },
            ) => {
                let atomics = atomics.and_then(|atomics| atomics.0.get(&0));
                let element = self.fit_in_turn(mode, |fitter, mode| {
                    let fit = fitter.fit(element, mode, atomics)?;
                    fitter.stretch(fit, stride, mode.rules)
                })?;
                let stored = match &element.stored {
                    Stored { mapping: None, .. } => Stored::plain(layout),
                    part => Stored::new(
                        array_like(self.shader, &ty, part.layout, Some(stride))?,
                        Mapping::Array(part.clone()),
                    ),
                };
                repeat(stored, &element, stride, count.unwrap_or(0), mode.rules)
            }
            (Type::Struct { .. }, _)
                if atomics.is_none()
                    && let Some(fit) = self.unwrap_slang(layout, mode) =>
            {
                Some(fit)
            }
            (Type::Struct { name, .. }, LayoutShape::Struct { members, .. }) => {
                let laid = self.members(whole.ty, &members, mode, atomics, false)?;
                let alignment = mode.rules.composite_alignment(laid.alignment);
                let size = if mode.rules.has_tight_tails() {
                    laid.end
                } else {
                    laid.end.checked_next_multiple_of(alignment)?
                };
                let stored = if laid.is_exact() && laid.places.iter().zip(0..).all(|((to, _), from)| *to == from) {
                    Stored::plain(layout)
                } else {
                    Stored::new(
                        structure(self.shader, Some(stored_name(name)), laid.fields)?,
                        Mapping::Struct(laid.places),
                    )
                };
                Some(Fit { stored, size, alignment, open_end: Some(laid.end) })
            }
            _ => None,
        }
    }

    fn unwrap_slang(&mut self, layout: LayoutId, mode: Mode) -> Option<Fit> {
        let array = slang::wrapped_array(self.shader, layout).filter(|_| self.unwraps_slang && !mode.row_major)?;
        let matrix = slang::wrapped_matrix(self.shader, layout).and_then(|matrix| self.fit(matrix, mode, None));
        let inner = match matrix.filter(|fit| fit.stored.mapping.is_none()) {
            Some(fit) => Fit { stored: Stored::new(fit.stored.layout, Mapping::Columns), ..fit },
            None => self.fit(array, mode, None)?,
        };
        Some(Fit { stored: Stored::new(inner.stored.layout, Mapping::Bare(inner.stored)), ..inner })
    }

    /// Metal can pack any part on its own, so there a failure gets a second try.
    fn fit_in_turn(&mut self, mode: Mode, attempt: impl Fn(&mut Self, Mode) -> Option<Fit>) -> Option<Fit> {
        match attempt(self, mode) {
            None if mode.rules == Rules::Metal => attempt(self, Mode { rules: Rules::MetalPacked, ..mode }),
            fit => fit,
        }
    }

    fn vector(&mut self, scalar: Scalar, lanes: u8, rules: Rules) -> Option<Fit> {
        let (size, alignment) = rules.vector(u32::from(scalar.bits) / 8, lanes.into());
        let stored = match rules {
            Rules::MetalPacked => {
                Stored::new(packed(self.shader, Type::PackedVector { scalar, size: lanes })?, Mapping::Packed)
            }
            _ => Stored::plain(packed(self.shader, Type::Vector { scalar, size: lanes })?),
        };
        Some(Fit { stored, size, alignment, open_end: None })
    }

    fn matrix(&mut self, layout: LayoutId, mode: Mode) -> Option<Fit> {
        let (row_major, stride) = matrix_order(self.shader, layout)?;
        let Type::Matrix { scalar, columns, rows } = self.shader.types[self.ty(layout)] else { return None };
        let (count, lanes) = if row_major { (rows, columns) } else { (columns, rows) };
        // The matrix whose columns are the vectors in memory.
        let in_memory = Type::Matrix { scalar, columns: count, rows: lanes };
        let mut vector = self.vector(scalar, lanes, mode.rules)?;
        let is_native = vector.stored.mapping.is_none()
            && vector.size.next_multiple_of(mode.rules.composite_alignment(vector.alignment)) == stride;
        let is_kept = is_native && row_major == mode.row_major;
        let mut stored = if is_kept {
            Stored::plain(layout)
        } else if is_native {
            Stored::plain(repeated(self.shader, in_memory, vector.stored.layout, Some(stride))?)
        } else {
            vector = self.stretch(vector, stride, mode.rules)?;
            Stored::new(
                array_like(self.shader, &in_memory, vector.stored.layout, Some(stride))?,
                Mapping::Array(vector.stored.clone()),
            )
        };
        if row_major && !is_kept {
            stored = Stored::new(stored.layout, Mapping::Transposed(stored));
        }
        // WGSL asks nothing more of a matrix in a uniform buffer.
        let rules = if is_native && mode.rules == Rules::WgslUniform { Rules::WgslStorage } else { mode.rules };
        repeat(stored, &vector, stride, count.into(), rules)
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
        let Stored { layout, mapping } = element.stored.clone();
        let (name, mut fields, mapping) =
            match (&self.shader.types[self.ty(layout)], &self.shader.layouts[layout].shape) {
                (Type::Struct { name, members: named }, LayoutShape::Struct { members, .. })
                    if element.open_end.is_some() =>
                {
                    let in_order =
                        || members.iter().zip(0..).map(|(member, at)| (at, Stored::plain(member.layout))).collect();
                    let name = if mapping.is_some() { name.clone() } else { Some(stored_name(name.clone())) };
                    let fields =
                        named.iter().zip(members).map(|(named, it)| (named.name.clone(), Some(it.offset), it.layout));
                    (name, fields.collect(), mapping.unwrap_or_else(|| Rc::new(Mapping::Struct(in_order()))))
                }
                _ => (
                    Some("Padded".into()),
                    vec![(Some("value".into()), Some(0), layout)],
                    Rc::new(Mapping::Wrapped(element.stored)),
                ),
            };
        let end = element.open_end.unwrap_or(element.size);
        if rules == Rules::ConstantBuffer && !end.is_multiple_of(16) && self.is_composite(fields.last()?.2) {
            return None;
        }
        let alignment = alignment.max(self.pad(&mut fields, end, stride, rules)?);
        if !stride.is_multiple_of(alignment) {
            return None;
        }
        let stored = Stored { layout: structure(self.shader, name, fields)?, mapping: Some(mapping) };
        Some(Fit { stored, size: stride, alignment, open_end: None })
    }

    /// Adds members that fill `from..to`, and gives the alignment that they need.
    fn pad(&mut self, fields: &mut Vec<Field>, mut from: u32, to: u32, rules: Rules) -> Option<u32> {
        let (mut alignment, is_wide) = (1, rules.composite_alignment(4) == 16 || rules == Rules::WgslUniform);
        while from < to {
            let gap = to - from;
            let mut array = |lanes, length| Type::Array {
                element: self.shader.numeric(Scalar::U32, lanes),
                length,
                symbolic: None,
            };
            let (ty, needs) = match (from.trailing_zeros(), gap) {
                (2.., 8..) if !is_wide => (array(1, gap / 4), 4),
                (4.., _) if gap > LISTED_PADDING => (array(4, gap / 16), 16),
                (2.., 4..) => (Type::Scalar(Scalar::U32), 4),
                (1.., 2..) => (Type::Scalar(Scalar { kind: ScalarKind::Float, bits: 16 }), 2),
                _ => (Type::Scalar(Scalar { kind: ScalarKind::Unsigned, bits: 8 }), 1),
            };
            let layout = packed(self.shader, ty)?;
            fields.push((Some("padding".into()), Some(from), layout));
            (from, alignment) = (from + self.shader.layouts[layout].size, alignment.max(needs));
        }
        Some(alignment)
    }

    fn members(
        &mut self,
        ty: TypeId,
        layouts: &[MemberLayout],
        mode: Mode,
        atomics: Option<&Atomics>,
        is_block: bool,
    ) -> Option<Laid> {
        let Type::Struct { members: named, .. } = self.shader.types[ty].clone() else { return None };
        let mut order: Vec<usize> = (0..layouts.len()).collect();
        order.sort_by_key(|&at| layouts[at].offset);
        let mut laid = Laid { fields: Vec::new(), places: Vec::new(), end: 0, alignment: 1 };
        let (mut places, mut previous) = (BTreeMap::new(), None);
        for (rank, &at) in order.iter().enumerate() {
            let MemberLayout { offset, layout, .. } = layouts[at];
            let room = order.get(rank + 1).map_or(u32::MAX, |&next| layouts[next].offset) - offset;
            let row_major =
                if is_block && mode.rules.has_row_major() { is_row_major(self.shader, layout) } else { mode.row_major };
            let fit = self.fit_in_turn(Mode { row_major, ..mode }, |fitter, mode| {
                let fit = fitter.fit(layout, mode, atomics.and_then(|atomics| atomics.0.get(&(at as u32))));
                fit.filter(|fit| offset.is_multiple_of(fit.alignment) && fit.size <= room)
            })?;
            if !self.may_follow(previous.replace(fit.stored.layout), laid.end, &fit, offset, mode.rules) {
                return None;
            }
            let shares_register = mode.rules == Rules::ConstantBuffer
                && !self.is_composite(fit.stored.layout)
                && laid.end % 16 + fit.size <= 16;
            let natural = if shares_register { laid.end } else { laid.end.checked_next_multiple_of(fit.alignment)? };
            if natural != offset && !(is_block && self.model.has_offsets) {
                laid.alignment = laid.alignment.max(self.pad(&mut laid.fields, laid.end, offset, mode.rules)?);
            }
            places.insert(at, (laid.fields.len() as u32, fit.stored.clone()));
            // A member with no name is called after its place in the module.
            let name = match &named[at].name {
                None if laid.fields.len() != at => Some(format!("m{at}")),
                name => name.clone(),
            };
            laid.fields.push((name, Some(offset), fit.stored.layout));
            (laid.end, laid.alignment) = (offset.checked_add(fit.size)?, laid.alignment.max(fit.alignment));
        }
        laid.places = places.into_values().collect();
        if laid.fields.is_empty() { None } else { Some(laid) }
    }

    fn is_composite(&self, layout: LayoutId) -> bool {
        !matches!(self.shader.types[self.ty(layout)], Type::Scalar(_) | Type::Vector { .. } | Type::Pointer { .. })
    }

    /// The rules that padding cannot satisfy. `end` is where the previous member ends.
    fn may_follow(&self, previous: Option<LayoutId>, end: u32, fit: &Fit, offset: u32, rules: Rules) -> bool {
        match (rules, end.checked_next_multiple_of(16)) {
            // Direct3D would use the rest of a composite's last register, and `std140` would not.
            (Rules::ConstantBuffer, Some(next)) if previous.is_some_and(|it| self.is_composite(it)) && end != next => {
                offset == next && (self.is_composite(fit.stored.layout) || end % 16 + fit.size > 16)
            }
            (Rules::WgslUniform, Some(next)) => {
                let is_after_struct = previous.is_some_and(|it| self.shader.is_struct(self.ty(it)));
                (offset.is_multiple_of(16) || !self.shader.is_aggregate(self.ty(fit.stored.layout)))
                    && (!is_after_struct || offset == next && fit.alignment >= 16 || end == next)
            }
            (_, next) => next.is_some(),
        }
    }
}

/// Ends the name of a struct as it lies in memory, where that differs from the struct as a value.
pub const STORED: &str = ".stored";

fn stored_name(name: Option<String>) -> String {
    format!("{}{STORED}", name.as_deref().unwrap_or("Struct"))
}

/// An array or a matrix whose elements the target spaces by `stride`.
fn repeat(stored: Stored, element: &Fit, stride: u32, count: u32, rules: Rules) -> Option<Fit> {
    if rules == Rules::WgslUniform && !stride.is_multiple_of(16) {
        return None;
    }
    let unused = if rules.has_tight_tails() { stride - element.size } else { 0 };
    let (size, alignment) =
        (stride.checked_mul(count)?.saturating_sub(unused), rules.composite_alignment(element.alignment));
    Some(Fit { stored, size, alignment, open_end: None })
}
