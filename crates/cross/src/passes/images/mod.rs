//! How images and samplers are used, and so how they are declared.

mod formats;
mod lines;
mod operands;

use rustc_hash::FxHashSet;
use spirkit_ir::{Editor, Function, GlobalId, ImageOpKind, ImageOperand, ImageType, Inst, Op, Shader, Type, Value};
use spirkit_spirv::{Dim, ImageFormat};

pub use self::formats::{Encoding, format_components, image_format};
pub use self::lines::widen_lines;
pub use self::operands::{ImageUse, gather_separately, nearest};
use super::globals::{retype, set_resource_type};
use super::memory::Access;
use crate::Options;
use crate::refusal::{Result, refuse};

/// The image or combined resource behind an instruction's handle, and the sampler that it was given, if any.
pub fn handles(function: &Function, mut image: Value) -> (Value, Option<Value>) {
    let mut sampler = None;
    while let Some(inner) = function.source(image).filter(|it| matches!(it.op, Op::ImageOf | Op::CombineSampler)) {
        (image, sampler) = (inner.args[0], sampler.or(inner.args.get(1).copied()));
    }
    (image, sampler)
}

pub fn is_on_image(_: &Editor, inst: &Inst) -> bool {
    matches!(inst.op, Op::Image(_))
}

/// Whether an instruction goes through a sampler.
pub fn is_sampled(kind: ImageOpKind) -> bool {
    matches!(kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::QueryLod)
}

/// How the shader uses its images and samplers.
#[derive(Default)]
struct Uses {
    /// The images and samplers of depth comparisons.
    compared: FxHashSet<GlobalId>,
    /// Those of other reads.
    sampled: FxHashSet<GlobalId>,
    read: FxHashSet<GlobalId>,
    written: FxHashSet<GlobalId>,
    /// The images whose accesses must be seen by other invocations.
    coherent: FxHashSet<GlobalId>,
}

impl Uses {
    fn new(shader: &Shader) -> Self {
        let mut uses = Self::default();
        for (function, inst) in shader.insts_where(|op| matches!(op, Op::Image(_))) {
            let Op::Image(op) = &inst.op else { continue };
            let (image, sampler) = handles(function, inst.args[0]);
            let both = [image].into_iter().chain(sampler).filter_map(|it| function.as_global(function.root(it)));
            match op.kind {
                _ if op.operands.contains(&ImageOperand::DepthReference) => uses.compared.extend(both.clone()),
                ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::Fetch => {
                    uses.sampled.extend(both.clone())
                }
                ImageOpKind::Read => uses.read.extend(both.clone()),
                ImageOpKind::Write => uses.written.extend(both.clone()),
                ImageOpKind::TexelPointer => {
                    uses.read.extend(both.clone());
                    uses.written.extend(both.clone());
                }
                _ => {}
            }
            if op.access.coherent.is_some() || op.access.non_private {
                uses.coherent.extend(both);
            }
        }
        uses
    }
}

/// How a target declares images and samplers.
pub struct Declarations {
    /// Whether a texture that is never compared with is still declared as depths if the module says so.
    pub keeps_depth_hint: bool,
    /// Whether a sampler or a combined resource may be used both with and without a comparison.
    pub mixes_comparisons: fn(&Type) -> bool,
    /// A storage image's access, from what the module allows and what the shader does.
    pub access: fn(ImageType, Access, Access) -> Access,
}

/// Only what is read is declared readable, since a target may allow few formats to be both read and written.
pub fn least_reading(_: ImageType, allowed: Access, used: Access) -> Access {
    Access { reads: used.reads || !allowed.writes, ..allowed }
}

/// Makes the type and the decorations of each image and sampler say how it is declared.
pub fn declare(shader: &mut Shader, target: &Declarations) -> Result {
    let (uses, mut changed) = (Uses::new(shader), Vec::new());
    for global in shader.globals.handles() {
        let (is_compared, mut ty) =
            (uses.compared.contains(&global), shader.types[shader.resource_type(global)].clone());
        if is_compared && uses.sampled.contains(&global) && !(target.mixes_comparisons)(&ty) {
            return refuse("a sampler that is used both with and without a comparison", shader.globals[global].origin);
        }
        match &mut ty {
            Type::Image(image) | Type::SampledImage(image) if is_compared && image.scalar.is_integer() => {
                return refuse("a depth comparison with a texture of integers", shader.globals[global].origin);
            }
            Type::Sampler if is_compared => ty = Type::ComparisonSampler,
            Type::Image(image) if image.storage => {
                let [reads, writes, coherent] =
                    [&uses.read, &uses.written, &uses.coherent].map(|it| it.contains(&global));
                let used = Access { reads, writes, coherent, ..Access::default() };
                let decorations = &mut shader.globals[global].decorations;
                (target.access)(*image, Access::of(decorations).or(used), used).decorate(decorations);
                continue;
            }
            Type::Image(image) | Type::SampledImage(image) => {
                // Vulkan ignores the hint, and each format that a module can declare holds colours.
                let is_hinted = image.depth && image.format == ImageFormat::Unknown;
                image.depth = is_compared || is_hinted && target.keeps_depth_hint
            }
            _ => continue,
        }
        if ty != shader.types[shader.resource_type(global)] {
            set_resource_type(shader, global, ty);
            changed.push(global);
        }
    }
    retype(shader, changed);
    Ok(())
}

/// Gives each storage image that declares no format the one that the options have for it.
pub fn give_formats(shader: &mut Shader, options: &Options) {
    let mut changed = Vec::new();
    for global in shader.globals.handles() {
        if let Type::Image(image @ ImageType { storage: true, format: ImageFormat::Unknown, .. }) =
            shader.types[shader.resource_type(global)]
            && image.dim != Dim::SubpassData
            && let Some(format) = options.image_format(image.scalar.kind)
        {
            set_resource_type(shader, global, Type::Image(ImageType { format, ..image }));
            changed.push(global);
        }
    }
    retype(shader, changed);
}
