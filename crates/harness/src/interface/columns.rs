//! Gives WGSL's uniform matrices of two rows their names back.
//!
//! Their columns lie closer than std140 allows. So naga puts a copy of each structure that holds one in its place, named
//! `std140_NAME`, with the vectors `MEMBER_col0`, `MEMBER_col1` and so on for the matrix. A matrix that is no member
//! becomes a structure of `col0`, `col1` and so on.

use super::types::{Array, DataType, DataTypeId, DataTypes, Field, Style, TypeKind};

impl DataTypes {
    /// Makes such a copy the type that it stands for. No byte moves.
    pub(super) fn join_columns(&mut self, ty: DataTypeId) {
        let TypeKind::Struct { name: Some(name), fields } = &self[ty].kind else { return };
        let Some(name) = name.strip_prefix("std140_").map(str::to_owned) else { return };
        let (fields, mut joined) = (fields.clone(), Vec::new());
        if let Some(matrix) = self.matrix(&fields, "").filter(|matrix| matrix.count == Some(fields.len() as u64)) {
            self.0[ty].kind = TypeKind::Array(matrix);
            return;
        }
        let mut rest = &fields[..];
        while let [first, ..] = rest {
            if let Some(member) = first.name.strip_suffix("_col0")
                && let Some(matrix @ Array { count: Some(count), .. }) = self.matrix(rest, &format!("{member}_"))
            {
                let leaves = count * self[matrix.element].leaves;
                let ty = self.0.push(DataType::new(count * matrix.stride, leaves, TypeKind::Array(matrix)));
                joined.push(Field { name: member.to_owned(), offset: first.offset, ty, role: None });
                rest = &rest[count as usize..];
            } else {
                joined.push(first.clone());
                rest = &rest[1..];
            }
        }
        self.0[ty].kind = TypeKind::Struct { name: Some(name), fields: joined };
    }

    /// The matrix whose columns `fields` start with, if they do.
    fn matrix(&self, fields: &[Field], prefix: &str) -> Option<Array> {
        let first = fields.first()?;
        let TypeKind::Array(Array { style: Style::Vector, count: Some(2), .. }) = self[first.ty].kind else {
            return None;
        };
        let stride = self[first.ty].size;
        let is_column = |&(field, nth): &(&Field, u64)| {
            field.name == format!("{prefix}col{nth}")
                && field.offset == first.offset + nth * stride
                && self[field.ty].size == stride
                && self.only_scalar(field.ty) == self.only_scalar(first.ty)
        };
        let count = fields.iter().zip(0..4).take_while(is_column).count() as u64;
        (count >= 2).then_some(Array { element: first.ty, stride, count: Some(count), style: Style::Matrix })
    }
}
