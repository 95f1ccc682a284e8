//! Types, layouts, constants and globals.

use std::ops::Index;

use spirkit_spirv::limits::{MAX_TYPE_DEPTH, MAX_VARIABLE_SCALARS};

use super::{check_computation, require};
use crate::error::{Locate, Result, malformed, unsupported};
use crate::{
    Constant, ConstantId, ConstantValue, Global, Layout, LayoutShape, Scalar, ScalarKind, Shader, Space, Symbol, Type,
    TypeId,
};

/// What a type holds, at any depth but not through pointers.
#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    /// Each array and struct counts as one more, so that empty ones are not free.
    pub scalars: u64,
    depth: usize,
    pub is_unsized: bool,
    /// A handle, an array of descriptors, or a pointer to a texel.
    pub has_handle: bool,
    /// One of those, a logical pointer or a cooperative matrix: something that has no bytes of its own.
    pub is_opaque: bool,
}

impl Measure {
    fn around(parts: impl Iterator<Item = Measure>, count: u32) -> Self {
        let mut whole = parts.fold(Self::default(), |all, part| Self {
            scalars: all.scalars.saturating_add(part.scalars),
            depth: all.depth.max(part.depth),
            is_unsized: all.is_unsized || part.is_unsized,
            has_handle: all.has_handle || part.has_handle,
            is_opaque: all.is_opaque || part.is_opaque,
        });
        whole.scalars = whole.scalars.saturating_mul(count.into()).saturating_add(1);
        whole.depth += 1;
        whole
    }
}

pub(super) struct Measures(Vec<Measure>);

impl Index<TypeId> for Measures {
    type Output = Measure;

    fn index(&self, ty: TypeId) -> &Measure {
        &self.0[ty.index()]
    }
}

pub(super) fn check_all(shader: &Shader) -> Result<Measures> {
    let mut measures = Vec::with_capacity(shader.types.len());
    for (_, ty) in shader.types.iter() {
        let measure = measure(shader, ty, &measures).ok_or_else(|| malformed(format_args!("{ty:?} is no type")))?;
        require!(measure.depth <= MAX_TYPE_DEPTH, "a type nests over {MAX_TYPE_DEPTH} deep");
        measures.push(measure);
    }
    for (id, layout) in shader.layouts.iter() {
        require!(fits_its_type(shader, layout), "layout {id:?} does not fit its type");
    }
    for (id, constant) in shader.constants.iter() {
        check_references(shader, id, constant)?;
    }
    let measures = Measures(measures);
    for (_, global) in shader.globals.iter() {
        require!(shader.types.get(global.ty).is_some(), "a global has no type");
        check_global(shader, global).at(global.origin)?;
        require!(global.binding.is_some() == is_resource(&shader.types[global.ty]), "only resources have bindings");
    }
    Ok(measures)
}

fn is_scalar(scalar: Scalar) -> bool {
    match scalar.kind {
        ScalarKind::Bool => scalar.bits == 1,
        ScalarKind::Float => matches!(scalar.bits, 16 | 32 | 64),
        ScalarKind::Signed | ScalarKind::Unsigned => matches!(scalar.bits, 8 | 16 | 32 | 64),
    }
}

/// `None` for a type that cannot be. `earlier` has the measures of the types that it may hold.
fn measure(shader: &Shader, ty: &Type, earlier: &[Measure]) -> Option<Measure> {
    let of = |ty: TypeId| earlier.get(ty.index()).copied();
    let plain = |scalars: u32| Measure { scalars: scalars.into(), ..Measure::default() };
    let handle = Measure { has_handle: true, is_opaque: true, ..plain(1) };
    let is_small = |count: u8| (2..=4).contains(&count);
    if !ty.scalar().is_none_or(is_scalar) {
        return None;
    }
    match *ty {
        Type::Scalar(_) => Some(plain(1)),
        Type::Vector { size, .. } => is_small(size).then(|| plain(size.into())),
        Type::Matrix { scalar, columns, rows } => {
            (scalar.kind == ScalarKind::Float && is_small(columns) && is_small(rows))
                .then(|| plain((columns * rows).into()))
        }
        Type::Array { element, length, symbolic } => {
            let is_sound = length > 0 && symbolic.is_none_or(|constant| shader.constants.get(constant).is_some());
            is_sound.then_some(Measure::around([of(element)?].into_iter(), length))
        }
        Type::RuntimeArray { element } => {
            Some(Measure { is_unsized: true, ..Measure::around([of(element)?].into_iter(), 0) })
        }
        Type::Struct { ref members, .. } => {
            let all_exist = members.iter().all(|member| of(member.ty).is_some());
            all_exist.then(|| Measure::around(members.iter().filter_map(|member| of(member.ty)), 1))
        }
        Type::Pointer { space, layout } => {
            // Only a struct may close a cycle.
            let pointee = shader.layouts.get(layout)?.ty;
            let depth = if let Type::Struct { .. } = shader.types.get(pointee)? { 0 } else { of(pointee)?.depth + 1 };
            Some(Measure { depth, has_handle: space == Space::Image, is_opaque: space != Space::Physical, ..plain(1) })
        }
        Type::Image(image) | Type::SampledImage(image) => is_scalar(image.scalar).then_some(handle),
        Type::Sampler | Type::ComparisonSampler => Some(handle),
        Type::Atomic(scalar) => is_scalar(scalar).then(|| plain(1)),
        Type::PackedVector { scalar, size } => (is_scalar(scalar) && is_small(size)).then(|| plain(size.into())),
        Type::Opaque { .. } => Some(plain(1)),
        Type::Descriptors { element, symbolic, .. } => {
            let is_sound = symbolic.is_none_or(|constant| shader.constants.get(constant).is_some());
            let is_nested = matches!(shader.types.get(element)?, Type::Descriptors { .. });
            (is_resource(&shader.types[element]) && !is_nested && is_sound)
                .then_some(Measure { depth: of(element)?.depth, ..handle })
        }
        Type::CooperativeMatrix { rows, columns, .. } => {
            (rows > 0 && columns > 0).then_some(Measure { is_opaque: true, ..plain(ty.part_count()?) })
        }
    }
}

fn fits_its_type(shader: &Shader, layout: &Layout) -> bool {
    let (types, layouts) = (&shader.types, &shader.layouts);
    let Some(ty) = types.get(layout.ty) else { return false };
    let holds = |index: usize, inner| {
        let inner = layouts.get(inner).and_then(|inner| types.get(inner.ty));
        inner.is_some() && types.part(ty, index as u32).as_deref() == inner
    };
    let expected = match (&layout.shape, ty) {
        (
            LayoutShape::Leaf,
            Type::Scalar(_) | Type::Atomic(_) | Type::Pointer { .. } | Type::Descriptors { .. } | Type::Opaque { .. },
        ) => Some(Layout::leaf(types, layout.ty)),
        (LayoutShape::Leaf, _) if ty.is_handle() => Some(Layout::leaf(types, layout.ty)),
        (LayoutShape::Struct { members, .. }, Type::Struct { members: declared, .. }) => {
            if members.len() != declared.len() || !members.iter().enumerate().all(|(at, it)| holds(at, it.layout)) {
                return false;
            }
            let specs = members.iter().map(|member| (Some(member.offset), member.layout, Default::default()));
            layouts.structure(layout.ty, specs.collect(), Default::default())
        }
        (_, Type::Struct { .. }) => None,
        (&LayoutShape::Repeated { element, stride, count }, _) if holds(0, element) && count == ty.part_count() => {
            layouts.repeated(layout.ty, element, Some(stride), count)
        }
        _ => None,
    };
    expected.is_some_and(|expected| (expected.size, expected.alignment) == (layout.size, layout.alignment))
}

fn check_references(shader: &Shader, id: ConstantId, constant: &Constant) -> Result {
    let are_earlier = |others: &[ConstantId]| others.iter().all(|&other| other < id);
    require!(shader.types.get(constant.ty).is_some(), "constant {id:?} has no type");
    match (&constant.value, &shader.types[constant.ty]) {
        (ConstantValue::Composite(parts), _) => require!(are_earlier(parts), "constant {id:?} holds a later one"),
        (ConstantValue::Scalar(bits), Type::Scalar(scalar)) => {
            require!(bits & !scalar.num().mask() == 0, "constant {id:?} has more bits than its type");
        }
        _ => {}
    }
    if let Some(Symbol::Computed { op, args }) = &constant.symbol {
        require!(are_earlier(args), "constant {id:?} is computed from a later one");
        let types: Vec<_> = args.iter().map(|&arg| shader.constants[arg].ty).collect();
        check_computation(shader, op, &types, constant.ty)?;
    }
    check_constant(shader, constant.ty, &constant.value)
}

pub(crate) fn check_constant(shader: &Shader, id: TypeId, value: &ConstantValue) -> Result {
    let ty = &shader.types[id];
    let fits = match value {
        ConstantValue::Scalar(_) => matches!(ty, Type::Scalar(_)),
        ConstantValue::Zero | ConstantValue::Undefined => true,
        ConstantValue::Composite(parts) => {
            let count = if let Type::CooperativeMatrix { .. } = ty { Some(1) } else { ty.part_count() };
            let is_part = |(&part, index): (&ConstantId, u32)| {
                shader.types.part(ty, index).as_deref() == Some(&shader.types[shader.constants[part].ty])
            };
            count == Some(parts.len() as u32) && parts.iter().zip(0..).all(is_part)
        }
    };
    require!(fits, "the constant's value does not fit its type, {}", shader.type_name(id));
    Ok(())
}

/// Whether a global of this type is bound through a descriptor.
pub(crate) fn is_resource(ty: &Type) -> bool {
    ty.is_handle()
        || matches!(ty, Type::Descriptors { .. } | Type::Pointer { space: Space::Uniform | Space::Storage, .. })
}

pub(crate) fn check_global(shader: &Shader, global: &Global) -> Result {
    let space = shader.pointee(global.ty).map(|(space, _)| space);
    match space {
        None => require!(is_resource(&shader.types[global.ty]), "a global must be a pointer or a handle"),
        Some(space @ (Space::Function | Space::Physical | Space::Image)) => {
            return Err(malformed(format_args!("a global cannot be in {space} memory")));
        }
        Some(_) => {}
    }
    require!(
        global.initializer.is_none()
            || matches!(space, Some(Space::Private | Space::Workgroup | Space::Output | Space::Other(_))),
        "this variable cannot have an initialiser"
    );
    require!(
        global.built_in.is_none() || matches!(space, Some(Space::Input | Space::Output | Space::Other(_))),
        "a built-in variable must be an input or an output"
    );
    check_initializer(shader, global.ty, global.initializer)
}

pub(super) fn check_initializer(shader: &Shader, pointer: TypeId, initializer: Option<ConstantId>) -> Result {
    let Some(initializer) = initializer else { return Ok(()) };
    let wanted = shader.pointee(pointer).map(|(_, layout)| shader.layouts[layout].ty);
    let given = shader.constants.get(initializer).map(|constant| constant.ty);
    require!(given.is_some() && given == wanted, "the initialiser does not have its variable's type");
    Ok(())
}

/// The bytes that an engine must provide for a variable of this type.
pub(super) fn variable_size(shader: &Shader, measures: &Measures, ty: TypeId, is_initialized: bool) -> Result<u64> {
    match shader.pointee(ty) {
        Some((space, layout)) if space.is_per_invocation() || space == Space::Workgroup => {
            let layout = &shader.layouts[layout];
            let measure = measures[layout.ty];
            require!(!measure.is_unsized, "a variable in {space} memory cannot hold a runtime array");
            require!(!(is_initialized && measure.has_handle), "a handle cannot be a constant");
            if measure.scalars > MAX_VARIABLE_SCALARS {
                return Err(unsupported(format_args!("a variable of over {MAX_VARIABLE_SCALARS} scalars")));
            }
            Ok(layout.size.into())
        }
        _ => Ok(0),
    }
}
