//! The depth bounds test, the stencil test and the depth test of one sample, for draws whose kernel does them.

use spirkit_ir::Value;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_runtime::image::Format;

use super::code::{Code, Words};
use crate::exchange::{TileLayout, depth_mask, fragment_list};
use crate::state::{FragmentOps, StencilFace, StencilOp};

pub struct Tests<'c, 'a> {
    code: &'c Code<'a>,
    ops: &'c FragmentOps,
    depth_format: Option<Format>,
    depth_range: [Value; 2],
    depth_bounds: [Value; 2],
    is_front: Value,
    compare_mask: Value,
    write_mask: Value,
    reference: Value,
}

pub struct Tested<'c, 'a> {
    pub passes: Value,
    depth: Option<Change<'c, 'a>>,
    stencil: Option<Change<'c, 'a>>,
}

/// What would become of a word of an attachment, if the sample turns out to be covered.
struct Change<'c, 'a> {
    texel: Words<'c, 'a>,
    old: Value,
    new: Value,
    applies: Value,
}

impl<'c, 'a> Tests<'c, 'a> {
    pub fn new(
        code: &'c Code<'a>,
        ops: &'c FragmentOps,
        layout: &TileLayout,
        list: Words<'_, '_>,
        is_front: Value,
    ) -> Self {
        let [compare_mask, write_mask, reference] = [0, 1, 2].map(|word| {
            code.select(is_front, list.int(fragment_list::STENCIL + word), list.int(fragment_list::STENCIL + 3 + word))
        });
        Self {
            code,
            ops,
            depth_format: layout.formats[TileLayout::DEPTH],
            depth_range: list.floats(fragment_list::DEPTH_RANGE),
            depth_bounds: list.floats(fragment_list::DEPTH_BOUNDS),
            is_front,
            compare_mask,
            write_mask,
            reference,
        }
    }

    pub fn test<'d, 'b>(
        &self,
        depth: Value,
        depth_texel: Words<'d, 'b>,
        stencil_texel: Words<'d, 'b>,
    ) -> Tested<'d, 'b> {
        let (code, ops) = (self.code, self.ops);
        let (mut in_bounds, mut depth_passes, mut depths) = (code.boolean(true), code.boolean(true), None);
        if let Some(format) = self.depth_format
            && (ops.depth_test || ops.depth_bounds_test)
        {
            let old = depth_texel.int(0);
            if ops.depth_bounds_test {
                let stored = code.decode(format, &[code.apply(Prim::Resize(format.word()), Num::I32, &[old])])[0];
                let [least, most] = self.depth_bounds;
                in_bounds = code.both(code.fat_most(least, stored), code.fat_most(stored, most));
            }
            if ops.depth_test {
                let clamped = code.clamp(depth, self.depth_range[0], self.depth_range[1]);
                let new = code.apply(Prim::Resize(Num::I32), format.word(), &code.encode(format, [clamped; 4]));
                depth_passes =
                    code.compare(ops.depth_compare, Num::I32, new, code.and(old, code.int(depth_mask(format))));
                depths = Some((old, new));
            }
        }
        let (mut passes, mut stencil) = (code.both(in_bounds, depth_passes), None);
        if ops.stencil_test {
            let old = stencil_texel.int(0);
            let [front, back] = ops.stencil.map(|face| self.test_stencil(face, old, depth_passes));
            let by_face = |ty, front, back| {
                if ops.stencil[0] == ops.stencil[1] {
                    front
                } else {
                    code.apply(Prim::Select, ty, &[self.is_front, front, back])
                }
            };
            passes = code.both(passes, by_face(Num::Bool, front.0, back.0));
            let new = code.mix_bits(self.write_mask, by_face(Num::I32, front.1, back.1), old);
            stencil = Some(Change { texel: stencil_texel, old, new, applies: in_bounds });
        }
        let depth = match depths {
            Some((old, new)) if ops.depth_write => Some(Change { texel: depth_texel, old, new, applies: passes }),
            _ => None,
        };
        Tested { passes, depth, stencil }
    }

    /// Whether it passes, and the new value.
    fn test_stencil(&self, face: StencilFace, old: Value, depth_passes: Value) -> (Value, Value) {
        let code = self.code;
        let [reference, stored] = [self.reference, old].map(|value| code.and(value, self.compare_mask));
        let passes = code.compare(face.compare, Num::I32, reference, stored);
        // The write mask has eight bits, which is what makes a value wrap.
        let [fail, depth_fail, pass] = [face.fail, face.depth_fail, face.pass].map(|op| match op {
            StencilOp::Keep => old,
            StencilOp::Zero => code.int(0),
            StencilOp::Replace => self.reference,
            StencilOp::IncrementAndClamp => code.min(code.add(old, code.int(1)), code.int(0xff)),
            StencilOp::DecrementAndClamp => code.sub(code.max(old, code.int(1)), code.int(1)),
            StencilOp::Invert => code.xor(old, code.int(0xff)),
            StencilOp::IncrementAndWrap => code.add(old, code.int(1)),
            StencilOp::DecrementAndWrap => code.sub(old, code.int(1)),
        });
        (passes, code.select(passes, code.select(depth_passes, pass, depth_fail), fail))
    }

    pub fn write(&self, tested: &Tested<'_, '_>, covered: Value) {
        for Change { texel, old, new, applies } in [&tested.depth, &tested.stencil].into_iter().flatten() {
            texel.set(0, self.code.select(self.code.and_then(covered, *applies), *new, *old));
        }
    }
}
