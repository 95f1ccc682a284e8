//! Random accesses to images. `photo` is only read, and in `canvas` an invocation keeps to its own texel.

use super::dice::Dice;
use super::expressions::Want;
use super::plan::{F32, Plan, U32};
use super::writer::{Id, Writer};

const PHOTO_SIZE: [u32; 2] = [13, 6];

/// The formats of the two images, and how `photo` is sampled.
#[derive(Clone)]
pub struct Images {
    canvas: &'static str,
    photo: &'static str,
    filter: &'static str,
    address: &'static str,
}

impl Images {
    pub fn new(dice: &mut Dice, portable: bool) -> Self {
        Self {
            // Vulkan leaves open what a narrow texel keeps of a larger number.
            canvas: dice.word(if portable { "R32ui Rgba32ui" } else { "R32ui R8ui Rg16ui Rgba8ui Rgba32ui Rgb10a2ui" }),
            photo: dice.word(match portable {
                true => "R32_SFLOAT R32G32B32A32_SFLOAT",
                false => "R32_SFLOAT R8G8B8A8_UNORM R8G8B8A8_SRGB R16G16_SFLOAT R8_SNORM B10G11R11_UFLOAT_PACK32",
            }),
            filter: dice.word("nearest linear"),
            address: dice.word("repeat mirrored_repeat clamp_to_edge clamp_to_border"),
        }
    }

    pub fn declarations(&self) -> String {
        format!(
            "OpCapability StorageImageExtendedFormats
             %Canvas = OpTypeImage %u32 2D 0 0 0 2 {}
             %Photo = OpTypeImage %f32 2D 0 0 0 1 Unknown
             %Texture = OpTypeSampledImage %Photo
             %canvas = OpVariable %UniformConstant_Canvas UniformConstant
             %photo = OpVariable %UniformConstant_Texture UniformConstant
             OpName %canvas \"canvas\"
             OpName %photo \"photo\"
             OpDecorate %canvas DescriptorSet 1
             OpDecorate %canvas Binding 0
             OpDecorate %photo DescriptorSet 1
             OpDecorate %photo Binding 1\n",
            self.canvas
        )
    }

    pub fn inputs(&self, plan: &Plan) -> [(&'static str, String); 4] {
        let (Self { photo, filter, address, .. }, [width, height]) = (self, PHOTO_SIZE);
        [
            ("canvas", format!("random:{}x{}", canvas_width(plan), plan.invocations() / canvas_width(plan))),
            ("photo.format", photo.to_string()),
            ("photo.sampler", format!("{{\"filter\":\"{filter}\",\"address\":\"{address}\"}}")),
            ("photo", format!("random:{width}x{height}")),
        ]
    }
}

fn canvas_width(plan: &Plan) -> u32 {
    plan.size[0] * plan.groups[0]
}

impl Writer<'_> {
    /// A word from either image.
    pub fn load_texel(&mut self, dice: &mut Dice, want: Want) -> Id {
        if !want.uniform && dice.one_in(3) {
            let own = self.own_texel();
            let texel = self.op("ImageRead", "v4u32", own);
            return self.op("CompositeExtract", U32, format_args!("{texel} {}", dice.below(4)));
        }
        let [x, y] = PHOTO_SIZE.map(|length| self.index(dice, length, want));
        let place = self.op("CompositeConstruct", "v2u32", format_args!("{x} {y}"));
        let texture = self.op("Load", "Texture", "%photo");
        let texel = if self.plan.portable || dice.one_in(2) {
            let image = self.op("Image", "Photo", texture);
            self.op("ImageFetch", "v4f32", format_args!("{image} {place} Lod %u32_0"))
        } else {
            let whole = self.op("ConvertSToF", "v2f32", place);
            let at = self.op("VectorTimesScalar", "v2f32", format_args!("{whole} %f32_0p07"));
            match dice.one_in(3) {
                true => self.op("ImageGather", "v4f32", format_args!("{texture} {at} %u32_{}", dice.below(4))),
                false => self.op("ImageSampleExplicitLod", "v4f32", format_args!("{texture} {at} Lod %f32_0")),
            }
        };
        let component = self.op("CompositeExtract", F32, format_args!("{texel} {}", dice.below(4)));
        let component = self.without_nan(component, F32);
        self.op("Bitcast", U32, component)
    }

    pub fn store_texel(&mut self, dice: &mut Dice, want: Want) {
        let parts = [want.depth, 0, 0, 0].map(|depth| self.expression(dice, U32, Want { depth, ..want }));
        let (texel, own) = (self.op("CompositeConstruct", "v4u32", parts.join(" ")), self.own_texel());
        self.line(format_args!("OpImageWrite {own} {texel}"));
    }

    /// The image and the coordinate.
    fn own_texel(&mut self) -> String {
        let (own, width) = (self.invocation.clone(), canvas_width(self.plan));
        let [x, y] = ["UMod", "UDiv"].map(|opcode| self.with(opcode, &own, width));
        let place = self.op("CompositeConstruct", "v2u32", format_args!("{x} {y}"));
        format!("{} {place}", self.op("Load", "Canvas", "%canvas"))
    }
}
