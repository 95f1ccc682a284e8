//! Replaces each cooperative matrix type by an array, wherever a type is named.

use super::Matrix;
use crate::{
    Constant, ConstantId, ConstantValue, Interner, Layout, LayoutShape, Member, Shader, Type, TypeId, ValueDef,
};

/// `None` if a variable grows too large. Layouts keep their handles.
pub(super) fn matrices_to_arrays(shader: &mut Shader, subgroup_size: u32) -> Option<()> {
    let old_types = std::mem::take(&mut shader.types);
    let (mut types, mut holds_matrix) = (Vec::<TypeId>::new(), Vec::<bool>::new());
    for (_, old) in old_types.iter() {
        let mut holds = false;
        let mut inner = |ty: TypeId| {
            holds |= holds_matrix[ty.index()];
            types[ty.index()]
        };
        let new = match *old {
            Type::Array { element, length, symbolic } => Type::Array { element: inner(element), length, symbolic },
            Type::RuntimeArray { element } => Type::RuntimeArray { element: inner(element) },
            Type::Descriptors { element, count, symbolic } => {
                Type::Descriptors { element: inner(element), count, symbolic }
            }
            Type::Struct { ref name, ref members } => {
                let members = members.iter().map(|member| Member { ty: inner(member.ty), ..member.clone() });
                Type::Struct { name: name.clone(), members: members.collect() }
            }
            _ => Matrix::of(old).map_or(old.clone(), |matrix| {
                holds = true;
                let element = shader.types.intern(Type::Scalar(matrix.scalar));
                Type::Array { element, length: matrix.elements().div_ceil(subgroup_size), symbolic: None }
            }),
        };
        types.push(shader.types.intern(new));
        holds_matrix.push(holds);
    }
    relayout(shader, &types, &holds_matrix)?;
    let constants = retype_constants(shader, &old_types, &types);

    let retype = |ty: &mut TypeId| *ty = types[ty.index()];
    let move_constant = |constant: &mut ConstantId| *constant = constants[constant.index()];
    for global in shader.globals.values_mut() {
        retype(&mut global.ty);
        global.initializer.iter_mut().for_each(move_constant);
    }
    for function in shader.functions.values_mut() {
        function.result.iter_mut().for_each(retype);
        for local in function.locals.values_mut() {
            retype(&mut local.ty);
            local.initializer.iter_mut().for_each(move_constant);
        }
        for value in function.values.values_mut() {
            retype(&mut value.ty);
            if let ValueDef::Constant(constant) = &mut value.def {
                move_constant(constant);
            }
        }
    }
    Some(())
}

fn relayout(shader: &mut Shader, types: &[TypeId], holds_matrix: &[bool]) -> Option<()> {
    let old = std::mem::take(&mut shader.layouts);
    let layouts = &mut shader.layouts;
    let mut order: Vec<_> = old.iter().map(|(_, layout)| layouts.reserve(layout.clone())).collect();
    // A type comes after those that it holds.
    order.sort_by_key(|&id| old[id].ty);
    for id in order {
        let ty = types[old[id].ty.index()];
        let layout = match (&old[id].shape, holds_matrix[old[id].ty.index()]) {
            (&LayoutShape::Repeated { element, .. }, true) => {
                layouts.repeated(ty, element, None, shader.types[ty].part_count())?
            }
            (LayoutShape::Struct { members, decorations }, true) => {
                let specs = members.iter().map(|member| (None, member.layout, member.decorations.clone()));
                layouts.structure(ty, specs.collect(), decorations.clone())?
            }
            _ => Layout { ty, ..old[id].clone() },
        };
        layouts.define(id, layout);
    }
    Some(())
}

fn retype_constants(shader: &mut Shader, old_types: &Interner<Type>, types: &[TypeId]) -> Vec<ConstantId> {
    let mut moved: Vec<ConstantId> = Vec::new();
    for (_, old) in std::mem::take(&mut shader.constants).iter() {
        let ty = types[old.ty.index()];
        let value = match &old.value {
            ConstantValue::Composite(parts) => {
                // A constant matrix names the one value of all its elements.
                let copies = Matrix::of(&old_types[old.ty]).and(shader.types[ty].part_count()).unwrap_or(1);
                let parts: Vec<_> = parts.iter().map(|part| moved[part.index()]).collect();
                ConstantValue::Composite(parts.repeat(copies as usize))
            }
            other => other.clone(),
        };
        moved.push(shader.constants.intern(Constant { ty, value, symbol: None, name: old.name.clone() }));
    }
    moved
}
