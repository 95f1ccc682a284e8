//! Blending, logical operations and write masks: from a shader's colour to an attachment's bits.

use spirkit_ir::Value;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_runtime::image::{Format, Numeric};

use super::code::{Code, Words};
use crate::exchange::LANES;
use crate::state::{Blend, BlendFactor, BlendOp, FragmentOps, LogicOp};

const ALPHA: usize = 3;

type Color = [Value; 4];

pub struct Blender<'c, 'a> {
    code: &'c Code<'a>,
    ops: &'c FragmentOps,
    constants: Color,
}

struct Operands {
    source: Color,
    second_source: Color,
    destination: Color,
    constants: Color,
    is_snorm: bool,
}

impl<'c, 'a> Blender<'c, 'a> {
    pub fn new(code: &'c Code<'a>, ops: &'c FragmentOps, constants: Color) -> Self {
        Self { code, ops, constants }
    }

    /// `sources` has the components that the shader declares, of its two colours. Each texel comes with whether it is
    /// to be written.
    pub fn write<'w, 'e: 'w>(
        &self,
        attachment: usize,
        format: Format,
        sources: [[Option<Value>; 4]; 2],
        texels: impl Iterator<Item = (Words<'w, 'e>, Value)>,
    ) {
        let (code, output, numeric) = (self.code, self.ops.colors[attachment], format.numeric());
        let masks = word_masks(format, output.write_mask);
        if masks.iter().all(|&mask| mask == 0) {
            return;
        }
        let [mut source, second_source] = sources.map(|color| {
            std::array::from_fn(|at| color[at].unwrap_or_else(|| code.missing_component(format.scalar(), at)))
        });
        let is_float = !format.scalar().is_integer();
        if self.ops.alpha_to_one && attachment == 0 && is_float {
            source[ALPHA] = code.float(1.0);
        }
        let encode = |color| -> Vec<Value> {
            let widen = |word| code.apply(Prim::Resize(Num::I32), format.word(), &[word]);
            code.encode(format, color).into_iter().map(widen).collect()
        };
        let in_range = |color: Color| match numeric {
            Numeric::Unorm | Numeric::Srgb => color.map(|it| code.clamp(it, code.float(0.0), code.float(1.0))),
            Numeric::Snorm => color.map(|it| code.clamp(it, code.float(-1.0), code.float(1.0))),
            _ => color,
        };
        let unblended = encode(source);
        for (texel, is_written) in texels {
            let old: Vec<Value> = (0..format.word_count()).map(|word| texel.int(word * LANES)).collect();
            let new = match (self.ops.logic_op, output.blend) {
                (Some(_), _) if matches!(numeric, Numeric::Srgb | Numeric::Sfloat | Numeric::Ufloat) => {
                    unblended.clone()
                }
                (Some(op), _) => unblended.iter().zip(&old).map(|(&new, &old)| self.logical(op, new, old)).collect(),
                (None, Some(blend)) if is_float => {
                    let narrow = |&word: &Value| code.apply(Prim::Resize(format.word()), Num::I32, &[word]);
                    let destination = code.decode(format, &old.iter().map(narrow).collect::<Vec<_>>());
                    let [source, second_source, constants] = [source, second_source, self.constants].map(in_range);
                    let is_snorm = numeric == Numeric::Snorm;
                    encode(self.blend(blend, &Operands { source, second_source, destination, constants, is_snorm }))
                }
                (None, _) => unblended.clone(),
            };
            for (word, &mask) in masks.iter().enumerate().filter(|&(_, &mask)| mask != 0) {
                let new =
                    if mask == u32::MAX { new[word] } else { code.mix_bits(code.int(mask), new[word], old[word]) };
                texel.set(word as u32 * LANES, code.select(is_written, new, old[word]));
            }
        }
    }

    fn logical(&self, op: LogicOp, source: Value, destination: Value) -> Value {
        let code = self.code;
        let [both, source_only, destination_only, neither] =
            [0, 1, 2, 3].map(|bit| code.int(if op.vulkan() >> bit & 1 == 1 { u32::MAX } else { 0 }));
        let [with_source, without] =
            [code.mix_bits(destination, both, source_only), code.mix_bits(destination, destination_only, neither)];
        code.mix_bits(source, with_source, without)
    }

    fn blend(&self, blend: Blend, operands: &Operands) -> Color {
        let code = self.code;
        std::array::from_fn(|at| {
            let equation = if at == ALPHA { blend.alpha } else { blend.color };
            let (source, destination) = (operands.source[at], operands.destination[at]);
            let weighted = |value, factor| match factor {
                BlendFactor::Zero => code.float(0.0),
                BlendFactor::One => value,
                _ => code.fmul(value, self.factor(factor, at, operands)),
            };
            if equation.op == BlendOp::Add && !matches!(equation.destination, BlendFactor::Zero | BlendFactor::One) {
                return code.fma(
                    destination,
                    self.factor(equation.destination, at, operands),
                    weighted(source, equation.source),
                );
            }
            let terms = || (weighted(source, equation.source), weighted(destination, equation.destination));
            match equation.op {
                BlendOp::Min => code.fmin(source, destination),
                BlendOp::Max => code.fmax(source, destination),
                BlendOp::Add | BlendOp::Subtract | BlendOp::ReverseSubtract => match (equation.op, terms()) {
                    (BlendOp::Subtract, (source, destination)) => code.fsub(source, destination),
                    (BlendOp::ReverseSubtract, (source, destination)) => code.fsub(destination, source),
                    (_, (source, destination)) => code.fadd(source, destination),
                },
            }
        })
    }

    fn factor(&self, factor: BlendFactor, at: usize, operands: &Operands) -> Value {
        use BlendFactor::*;
        let (code, Operands { source, second_source, destination, constants, is_snorm }) = (self.code, operands);
        // A factor is clamped to the attachment's range too, which only one minus a negative value can leave.
        let rest =
            |value| code.fsub(code.float(1.0), if *is_snorm { code.fmax(value, code.float(0.0)) } else { value });
        match factor {
            Zero => code.float(0.0),
            One => code.float(1.0),
            SrcColor => source[at],
            OneMinusSrcColor => rest(source[at]),
            DstColor => destination[at],
            OneMinusDstColor => rest(destination[at]),
            SrcAlpha => source[ALPHA],
            OneMinusSrcAlpha => rest(source[ALPHA]),
            DstAlpha => destination[ALPHA],
            OneMinusDstAlpha => rest(destination[ALPHA]),
            ConstantColor => constants[at],
            OneMinusConstantColor => rest(constants[at]),
            ConstantAlpha => constants[ALPHA],
            OneMinusConstantAlpha => rest(constants[ALPHA]),
            SrcAlphaSaturate if at == ALPHA => code.float(1.0),
            SrcAlphaSaturate => code.fmin(source[ALPHA], rest(destination[ALPHA])),
            Src1Color => second_source[at],
            OneMinusSrc1Color => rest(second_source[at]),
            Src1Alpha => second_source[ALPHA],
            OneMinusSrc1Alpha => rest(second_source[ALPHA]),
        }
    }
}

/// The bits of each of a texel's words that a write mask lets through.
fn word_masks(format: Format, write_mask: u8) -> Vec<u32> {
    let (mut masks, width) = (vec![0; format.word_count() as usize], format.word().bits());
    for (component, channel) in format.channels().into_iter().enumerate() {
        if let Some(channel) = channel
            && write_mask >> component & 1 == 1
        {
            masks[(channel.offset / width) as usize] |= u32::MAX >> (32 - channel.bits) << (channel.offset % width);
        }
    }
    masks
}
