//! `STRUCT`, and the names of types.

use spirkit_spirv::layout::Rules;
use spirkit_spirv::limits::{MAX_SCRIPT_BUFFER_BYTES, MAX_SCRIPT_STRUCT_COMPONENTS};

use super::Parser;
use crate::element::{Element, Field};
use crate::outcome::too_large;
use crate::word::{Parsed, Word};

/// The buffer chooses the packing, so a structure is laid out under both.
const PACKINGS: [Rules; 2] = [Rules::Std140, Rules::Std430];

struct Member<'a> {
    type_name: Word<'a>,
    offset: Option<u32>,
    array_stride: Option<u32>,
    matrix_stride: Option<u32>,
}

impl<'a> Parser<'a> {
    /// The built-in type, format or structure of that name.
    pub(super) fn named_type(&self, name: Word<'_>, packing: Rules) -> Parsed<Element> {
        if let Ok(index) = self.structure_names.find(name) {
            return self.structures[index][usize::from(packing == PACKINGS[1])].clone();
        }
        let element = Element::from_amberscript(name.text, packing);
        element.ok_or_else(|| name.is_not("a type such as `uint32`, `vec4<float>` or `R8G8B8A8_UNORM`"))
    }

    pub(super) fn structure(&mut self, first: Word<'a>) -> Parsed<()> {
        let name = self.lexer.word("a name")?;
        let stride = if self.lexer.eat("STRIDE") { Some(self.lexer.integer("a number of bytes")?) } else { None };
        self.lexer.end_of_command()?;
        let mut members = Vec::new();
        while let Some(type_name) = self.lexer.next_in_block(first)? {
            self.lexer.word("the member's name")?;
            let mut member = Member { type_name, offset: None, array_stride: None, matrix_stride: None };
            while let Some(option) = self.lexer.next() {
                *match option.text {
                    "OFFSET" => &mut member.offset,
                    "ARRAY_STRIDE" => &mut member.array_stride,
                    "MATRIX_STRIDE" => &mut member.matrix_stride,
                    _ => return Err(option.is_not("`OFFSET`, `ARRAY_STRIDE` or `MATRIX_STRIDE`")),
                } = Some(self.lexer.integer("a number of bytes")?);
            }
            members.push(member);
        }
        // Offsets that suit one packing may be too close for the other, which only matters if a buffer asks for it.
        let layouts = PACKINGS.map(|packing| self.lay_out(name, &members, stride, packing));
        let components = layouts[1].as_ref().map_err(Clone::clone)?.components();
        self.struct_components += components;
        self.structures.push(layouts);
        self.structure_names.define(name, self.structures.len() - 1)
    }

    fn lay_out(&self, name: Word<'_>, members: &[Member<'_>], stride: Option<u32>, packing: Rules) -> Parsed<Element> {
        let (mut fields, mut end) = (Vec::new(), 0_u64);
        let mut alignment = u64::from(packing.aggregate_alignment(1));
        for member in members {
            let ty = self.named_type(member.type_name, packing)?;
            let at = member.type_name;
            let offset = member.offset.map_or(end.next_multiple_of(ty.alignment), u64::from);
            if self.struct_components + fields.len() + ty.components() > MAX_SCRIPT_STRUCT_COMPONENTS {
                return Err(
                    at.error(format!("the structures are over the limit of {MAX_SCRIPT_STRUCT_COMPONENTS} components"))
                );
            }
            let mut columns = 0;
            for field in (0..ty.components()).map(|index| ty.field(index)) {
                columns += u64::from(field.row == 0);
                let by_stride = |stride: u32| (columns - 1) * u64::from(stride) + (field.row * field.size()) as u64;
                let field = Field { offset: offset + member.matrix_stride.map_or(field.offset, by_stride), ..field };
                if field.offset < end {
                    return Err(at.error(format!("this overlaps what comes before it, which ends at byte {end}")));
                }
                end = field.end();
                fields.push(field);
            }
            // Only a lone vector lends its padding to the next member.
            let whole = match (member.array_stride, member.matrix_stride) {
                (Some(stride), _) => u64::from(stride),
                (_, Some(stride)) => columns * u64::from(stride),
                _ if ty.is_aggregate => ty.size as u64,
                _ => 0,
            };
            end = end.max(offset + whole);
            alignment = alignment.max(ty.alignment);
        }
        match stride.map_or(end.next_multiple_of(alignment), u64::from) {
            _ if fields.is_empty() => Err(name.error("a structure needs a member")),
            size if size < end => Err(name.error(format!("the members take {end} bytes, which is over the stride"))),
            size if size > MAX_SCRIPT_BUFFER_BYTES => Err(too_large(name.span)),
            size => {
                Ok(Element { fields: fields.into(), size: size as usize, alignment, is_aggregate: true, format: None })
            }
        }
    }
}
