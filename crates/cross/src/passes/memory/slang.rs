//! Sees through the structs in which Slang wraps each matrix and array of a buffer.
//!
//! `struct _MatrixStorage_float4x4 { float4 data[4]; }` is declared as the matrix that it stands for, and
//! `struct _Array_float8 { float data[8]; }` as its array.

use spirkit_ir::{LayoutId, LayoutShape, Op, ScalarKind, Shader, Type};

use super::fit::repeated;
use super::rules::layouts_within;

const MATRIX: &str = "_MatrixStorage_";
const ARRAY: &str = "_Array_";

fn is_called(shader: &Shader, layout: LayoutId, prefix: &str) -> bool {
    shader.struct_name(shader.layouts[layout].ty).is_some_and(|name| name.starts_with(prefix))
}

/// The array in one of those structs.
pub fn wrapped_array(shader: &Shader, layout: LayoutId) -> Option<LayoutId> {
    let LayoutShape::Struct { members, .. } = &shader.layouts[layout].shape else { return None };
    let [only] = &members[..] else { return None };
    let is_array = matches!(shader.types[shader.layouts[only.layout].ty], Type::Array { symbolic: None, .. });
    let is_wrapper = is_called(shader, layout, MATRIX) || is_called(shader, layout, ARRAY);
    (is_wrapper && is_array && only.offset == 0).then_some(only.layout)
}

/// The matrix whose columns are the vectors in one of those structs.
pub fn wrapped_matrix(shader: &mut Shader, layout: LayoutId) -> Option<LayoutId> {
    let array = wrapped_array(shader, layout).filter(|_| is_called(shader, layout, MATRIX))?;
    let LayoutShape::Repeated { element, stride, count: Some(columns @ 2..=4) } = shader.layouts[array].shape else {
        return None;
    };
    match shader.types[shader.layouts[element].ty] {
        Type::Vector { scalar, size: rows @ 2..=4 } if scalar.kind == ScalarKind::Float => {
            repeated(shader, Type::Matrix { scalar, columns: columns as u8, rows }, element, Some(stride))
        }
        _ => None,
    }
}

/// Whether the shader has such structs, and copies nothing that holds one. That would have to be done part by part.
pub fn is_worth_unwrapping(shader: &Shader) -> bool {
    let is_wrapper = |layout| wrapped_array(shader, layout).is_some();
    let holds_wrapper =
        |layout| !is_called(shader, layout, MATRIX) && layouts_within(shader, layout).into_iter().any(is_wrapper);
    let accesses = shader.insts_where(|op| matches!(op, Op::Load(_) | Op::Store(_)));
    let mut copied = accesses.filter_map(|(function, inst)| shader.pointee(function.values[inst.args[0]].ty));
    shader.layouts.handles().any(is_wrapper)
        && !copied.any(|(_, layout)| shader.is_aggregate(shader.layouts[layout].ty) && holds_wrapper(layout))
}
