//! Values and types as text.

use spirkit_data::ScalarExt;
use spirkit_interp::{Definedness, Held};
use spirkit_ir::{Scalar, ScalarKind, Type, TypeId};

use super::{Kind, Parts, Value, View};

/// About how many scalars stand for an aggregate, and how deep pointers in the name of a type are followed.
const SHOWN: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Of integers.
    pub is_hexadecimal: bool,
    /// Whether an aggregate is written out, up to a million scalars.
    pub is_whole: bool,
}

fn show_scalar(scalar: Scalar, Held { bits, definedness }: Held, style: Style) -> String {
    let text = || match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Signed | ScalarKind::Unsigned if style.is_hexadecimal => format!("{bits:#x}"),
        _ => scalar.show(bits),
    };
    match definedness {
        Definedness::Defined => text(),
        Definedness::Undefined => format!("{} (undefined)", text()),
        Definedness::Unset => "unset".into(),
    }
}

impl View<'_> {
    /// On one line.
    pub fn show(&self, value: &Value, style: Style) -> String {
        self.show_within(value, style, &mut if style.is_whole { 1 << 20 } else { SHOWN })
    }

    fn show_within(&self, value: &Value, mut style: Style, budget: &mut usize) -> String {
        let ty = if let Kind::Stored(place) = value.0 { Some(self.layout(place).1) } else { None };
        let is_pointer = matches!(ty, Some(Type::Pointer { .. }));
        let (open, close) = match self.parts(value) {
            Parts::Indexed(_) if !is_pointer => ("[", "]"),
            _ if matches!(ty, Some(Type::Struct { .. })) => ("{", "}"),
            _ => {
                style.is_hexadecimal |= is_pointer;
                let numbers = self.numbers(value);
                *budget = budget.saturating_sub(numbers.as_ref().map_or(1, |it| it.parts.len()));
                let numbers = match numbers {
                    Ok(numbers) => numbers,
                    Err(why) => return why,
                };
                let parts: Vec<_> =
                    numbers.parts.iter().map(|&part| show_scalar(numbers.scalar, part, style)).collect();
                let is_unset = numbers.parts.iter().all(|part| part.definedness == Definedness::Unset);
                return if parts.len() == 1 || is_unset { parts[0].clone() } else { format!("({})", parts.join(", ")) };
            }
        };
        let mut texts = Vec::new();
        for at in 0..self.parts(value).count() {
            if *budget == 0 {
                texts.push("...".to_owned());
                break;
            }
            let ((name, part), before) = (self.part(value, at), *budget);
            let text = self.show_within(&part, style, budget);
            // What is empty counts too.
            *budget = (*budget).min(before - 1);
            texts.push(if open == "{" { format!("{name}: {text}") } else { text });
        }
        format!("{open}{}{close}", texts.join(", "))
    }

    /// As the shader's language spells it. An array has the length that it has now.
    pub fn type_name(&self, value: &Value) -> String {
        let dialect = self.scene.code.dialect;
        let length = self.parts(value).count();
        match &value.0 {
            Kind::Numbers(numbers) => dialect.vector(numbers.shown_scalar(), numbers.parts.len()),
            &Kind::Stored(place) => match self.layout(place) {
                (_, &Type::RuntimeArray { element }) => dialect.array(&self.name_of(element, SHOWN), Some(length)),
                (layout, _) => self.name_of(layout.ty, SHOWN),
            },
            Kind::Texels(texels) if texels.depth == 0 => {
                let lengths: Vec<String> = texels.lengths().iter().rev().map(u64::to_string).collect();
                format!("{} image of {}", texels.image.format.name(), lengths.join("x"))
            }
            Kind::Texels(texels) => {
                let texel = dialect.vector(texels.image.format.scalar(), texels.image.format.components());
                texels.lengths().into_iter().rev().fold(texel, |inner, length| dialect.array(&inner, Some(length)))
            }
            &Kind::Descriptors(_, element) => {
                let element = self.shader().pointee_type(element).map_or(element, |(_, block)| block);
                dialect.array(&self.name_of(element, SHOWN), Some(length))
            }
            Kind::Each(frame, _) => {
                dialect.array(&self.type_name(&self.part(value, frame.invocation as u64).1), Some(length))
            }
            Kind::Absent(_) => String::new(),
        }
    }

    fn name_of(&self, ty: TypeId, pointers: usize) -> String {
        let (dialect, shader) = (self.scene.code.dialect, self.shader());
        match shader.types[ty] {
            Type::Scalar(scalar) => dialect.scalar(scalar),
            Type::Vector { scalar, size } => dialect.vector(scalar, size.into()),
            Type::Matrix { scalar, columns, rows } => dialect.matrix(scalar, columns, rows),
            Type::Array { element, length, .. } => dialect.array(&self.name_of(element, pointers), Some(length.into())),
            Type::RuntimeArray { element } => dialect.array(&self.name_of(element, pointers), None),
            Type::Struct { name: Some(ref name), .. } => {
                // A compiler makes a type for each layout that it needs.
                let suffixes = ["_std140", "_std430", "_natural"];
                suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned()
            }
            Type::Struct { .. } => "struct".into(),
            Type::Pointer { layout, .. } if pointers > 0 => self.name_of(shader.layouts[layout].ty, pointers - 1) + "*",
            Type::Pointer { .. } => "pointer".into(),
            Type::Sampler => "sampler".into(),
            _ => "image".into(),
        }
    }
}
