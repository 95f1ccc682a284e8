//! What each decoration may be put on, and what it demands of its target.

use rustc_hash::FxHashMap;
use spirkit_spirv::{
    BuiltIn, Decorated, Decoration as D, FPFastMathMode, FPRoundingMode, Id, Inst, InstIndex, LinkageType, MemoryModel,
    Op, StorageClass as Storage, Version,
};

use crate::model::*;
use crate::report::{Check, either};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Anything,
    Member,
    Structure,
    ArrayOrPointerType,
    ScalarSpecConstant,
    /// A variable or a pointer parameter.
    Declaration,
    Variable,
}

/// What a decoration may be put on, other than a member, and whether it may be put on a member.
#[rustfmt::skip]
fn target_of(decoration: D) -> (Target, bool) {
    match decoration {
        D::RowMajor | D::ColMajor | D::MatrixStride => (Target::Member, true),
        D::SpecId => (Target::ScalarSpecConstant, false),
        D::Block | D::BufferBlock | D::GLSLShared | D::GLSLPacked | D::CPacked => (Target::Structure, false),
        D::ArrayStride => (Target::ArrayOrPointerType, false),
        D::NoPerspective | D::Flat | D::Patch | D::Centroid | D::Sample | D::Restrict | D::Volatile | D::Coherent
        | D::NonWritable | D::NonReadable | D::XfbBuffer | D::XfbStride | D::Component | D::Stream =>
            (Target::Declaration, true),
        D::Aliased | D::RestrictPointer | D::AliasedPointer => (Target::Declaration, false),
        D::PerPrimitiveEXT => (Target::Declaration, true),
        D::Invariant | D::Location => (Target::Variable, true),
        D::Constant | D::Index | D::Binding | D::DescriptorSet | D::InputAttachmentIndex => (Target::Variable, false),
        D::Uniform | D::UniformId | D::SaturatedConversion | D::FuncParamAttr | D::FPRoundingMode | D::FPFastMathMode
        | D::LinkageAttributes | D::NoContraction | D::Alignment | D::MaxByteOffset | D::AlignmentId
        | D::MaxByteOffsetId
        | D::NoSignedWrap | D::NoUnsignedWrap | D::NonUniform | D::CounterBuffer => (Target::Anything, false),
        _ => (Target::Anything, true),
    }
}

/// The storage classes in which Vulkan allows a decoration.
#[rustfmt::skip]
fn vulkan_classes(decoration: D) -> Option<(&'static [Storage], &'static str)> {
    Some(match decoration {
        D::Location | D::Component => (&[
            Storage::Input, Storage::Output, Storage::RayPayloadKHR, Storage::IncomingRayPayloadKHR,
            Storage::HitAttributeKHR,
            Storage::CallableDataKHR, Storage::IncomingCallableDataKHR, Storage::ShaderRecordBufferKHR,
            Storage::HitObjectAttributeNV, Storage::HitObjectAttributeEXT, Storage::TileImageEXT,
        ], "Location-06672"),
        D::Index => (&[Storage::Output], ""),
        D::Binding | D::DescriptorSet =>
            (&[Storage::StorageBuffer, Storage::Uniform, Storage::UniformConstant, Storage::TileAttachmentQCOM],
                "DescriptorSet-06491"),
        D::InputAttachmentIndex => (&[Storage::UniformConstant], "InputAttachmentIndex-06678"),
        D::Flat | D::NoPerspective | D::Centroid | D::Sample => (&[Storage::Input, Storage::Output], "Flat-04670"),
        D::PerVertexKHR => (&[Storage::Input], "PerVertexKHR-06777"),
        _ => return None,
    })
}

const EXCLUSIVE: &[(D, D)] = &[
    (D::Offset, D::OffsetIdEXT),
    (D::Block, D::BufferBlock),
    (D::RowMajor, D::ColMajor),
    (D::Restrict, D::Aliased),
    (D::RestrictPointer, D::AliasedPointer),
];

/// One decoration on one id or member.
pub struct Applied<'a> {
    pub cx: &'a Context<'a>,
    pub decorated: Decorated<'a>,
    pub target: Inst<'a>,
    pub id: Id,
    pub member: Option<u32>,
}

/// Where each decoration of each id or member was last stated.
pub type Seen = FxHashMap<(Id, Option<u32>, D), InstIndex>;

impl Applied<'_> {
    pub fn check(&self, seen: &mut Seen) -> Check {
        let (cx, decoration) = (self.cx, self.decorated.decoration);
        let may_repeat = matches!(decoration, D::UserSemantic | D::FuncParamAttr)
            || decoration > D::UserTypeGOOGLE
            || !matches!(self.decorated.inst.op(), Op::Decorate | Op::MemberDecorate | Op::MemberDecorateIdEXT);
        // Groups may overlap, and repeat what is said directly.
        if self.decorated.inst.id(0) != self.id {
            return self.particular();
        }
        let earlier = |index: &InstIndex| cx.module.inst(*index);
        if let Some(first) = seen.insert((self.id, self.member, decoration), self.decorated.inst.index())
            && !may_repeat
        {
            fail!("{decoration} is applied twice"; see(earlier(&first), "first here"));
        }
        for other in EXCLUSIVE
            .iter()
            .filter_map(|&(a, b)| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == decoration))
            .map(|pair| pair.1)
        {
            let first = seen.get(&(self.id, self.member, other));
            ensure!(first.is_none(), "{decoration} and {other} exclude each other";
                see(first.map(earlier), "the other"));
        }
        self.suits_target()?;
        self.particular()
    }

    fn suits_target(&self) -> Check {
        let Self { cx, target, .. } = *self;
        let (decoration, op) = (self.decorated.decoration, target.op());
        let (wanted, on_members) = target_of(decoration);
        if self.member.is_some() {
            ensure!(on_members, "{decoration} cannot be applied to a member");
            return Ok(());
        }
        let pointer = cx.result_of(target);
        let (suits, what) = match wanted {
            Target::Anything => (true, ""),
            Target::Member => (false, "a member of a structure"),
            Target::Structure => (op == Op::TypeStruct, "a structure type"),
            Target::ArrayOrPointerType => {
                (cx.ty(self.id).is_array() || cx.ty(self.id).is_pointer(), "an array or pointer type")
            }
            Target::ScalarSpecConstant => (
                matches!(op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantDataKHR),
                "a scalar specialisation constant",
            ),
            Target::Declaration => (
                pointer.is_pointer()
                    && (is_variable(op)
                        || matches!(op, Op::FunctionParameter | Op::RawAccessChainNV | Op::BufferPointerEXT)),
                "a variable or a pointer parameter",
            ),
            Target::Variable => (is_variable(op), "a variable"),
        };
        ensure!(suits, "{decoration} can only be applied to {what}");
        if let Some((classes, vuid)) = vulkan_classes(decoration)
            && cx.vulkan
        {
            ensure!(pointer.storage.is_some_and(|class| classes.contains(&class)),
                "in Vulkan, {decoration} cannot be applied to {pointer}";
                vuid(vuid), help(format_args!("it is for {}", either(classes))));
        }
        Ok(())
    }

    fn particular(&self) -> Check {
        let Self { cx, decorated, target, id, member } = *self;
        let (decoration, op) = (decorated.decoration, target.op());
        match decoration {
            D::GLSLShared | D::GLSLPacked => {
                ensure!(!cx.vulkan, "Vulkan does not allow {decoration}"; vuid("GLSLShared-04669"));
            }
            D::Coherent | D::Volatile => {
                ensure!(cx.memory_model != MemoryModel::Vulkan,
                    "{decoration} cannot be used with the Vulkan memory model"; help("mark each access instead"));
            }
            D::BuiltIn if member.is_none() => {
                if decorated.value::<BuiltIn>() == BuiltIn::WorkgroupSize && cx.shader {
                    ensure!(is_constant(op), "the WorkgroupSize built-in must be a constant";
                        vuid("VUID-WorkgroupSize-WorkgroupSize-04426"));
                } else {
                    ensure!(is_variable(op), "BuiltIn can only be applied to a variable or a member");
                }
            }
            D::RelaxedPrecision => {
                ensure!(
                    !op.is_type() || (member.is_some() && op == Op::TypeStruct),
                    "RelaxedPrecision cannot be applied to a type"
                );
            }
            D::NonWritable | D::NonReadable if member.is_none() => self.access_restriction()?,
            D::Component => self.component()?,
            D::Uniform | D::UniformId => {
                ensure!(
                    cx.result_of(target).exists() && cx.result_of(target).op != Op::TypeVoid,
                    "{decoration} can only be applied to a value"
                );
            }
            D::NoSignedWrap | D::NoUnsignedWrap => {
                ensure!(
                    matches!(op, Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::SNegate | Op::ExtInst),
                    "{decoration} cannot be applied to {op}"
                );
            }
            D::FPRoundingMode => self.rounding_mode()?,
            D::FPFastMathMode => {
                let (mode, needed) =
                    (decorated.value::<FPFastMathMode>(), FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc);
                ensure!(!cx.is_decorated(id, D::NoContraction), "FPFastMathMode and NoContraction exclude each other");
                ensure!(
                    !mode.contains(FPFastMathMode::AllowTransform) || mode.contains(needed),
                    "AllowTransform needs {needed} as well"
                );
            }
            D::ArrayStrideIdEXT | D::OffsetIdEXT => {
                let ty = cx.ty(id);
                ensure!(
                    if decoration == D::OffsetIdEXT { member.is_some() } else { ty.is_array() },
                    "{decoration} cannot be applied to this kind of target"
                );
                ensure!(
                    if ty.is_array() { ty.element().is_descriptor() } else { ty.holds(Holds::DESCRIPTOR) },
                    "{decoration} is only for types that hold descriptors"
                );
                ensure!(cx.type_of(Id(decorated.literal())).is(I32), "the parameter of {decoration} must be {I32}");
            }
            D::LinkageAttributes if op == Op::Variable => {
                let is_import = decorated.parameters().last().is_some_and(|it| it.word() == LinkageType::Import.0);
                ensure!(!is_import || target.operand_count() < 2, "an imported variable cannot have an initializer");
            }
            _ => {}
        }
        Ok(())
    }

    fn access_restriction(&self) -> Check {
        let (cx, pointer) = (self.cx, self.cx.result_of(self.target));
        let contents = pointer.pointee().unarrayed();
        let suits = match pointer.storage {
            _ if matches!(self.target.op(), Op::RawAccessChainNV | Op::BufferPointerEXT)
                || pointer.op == Op::TypeUntypedPointerKHR =>
            {
                true
            }
            Some(Storage::Function | Storage::Private)
                if is_variable(self.target.op()) && cx.version >= Version::V1_4 =>
            {
                self.decorated.decoration == D::NonWritable
            }
            Some(Storage::Uniform) => {
                cx.is_decorated(contents.id, D::Block) || cx.is_decorated(contents.id, D::BufferBlock)
            }
            Some(Storage::StorageBuffer) => contents.is_struct(),
            _ => contents.op == Op::TypeTensorARM || (contents.op == Op::TypeImage && contents.operand(5).0 == 2),
        };
        ensure!(suits || cx.options.before_hlsl_legalization,
            "{} cannot be applied to {pointer}", self.decorated.decoration;
            help("it is for storage images, tensors and buffers"));
        Ok(())
    }

    fn component(&self) -> Check {
        let (cx, first) = (self.cx, self.decorated.literal());
        let ty = match self.member {
            Some(member) => cx.ty(self.id).member(member),
            None => {
                let pointer = cx.result_of(self.target);
                ensure!(
                    matches!(pointer.storage, Some(Storage::Input | Storage::Output)) || !is_variable(self.target.op()),
                    "Component can only be applied to an input or an output"
                );
                pointer.pointee()
            }
        };
        let ty = ty.innermost();
        if !cx.vulkan {
            return Ok(());
        }
        ensure!(ty.is(NUMBERS), "Component can only be applied to scalars and vectors, not {ty}";
            vuid("Component-10583"));
        ensure!(first <= 3, "Component {first} is beyond the four of a location"; vuid("Component-04920"));
        let is_wide = ty.width == 64;
        ensure!(!is_wide || ty.count <= 2, "Component cannot be applied to {ty}"; vuid("Component-07703"));
        ensure!(!is_wide || first % 2 == 0, "a 64-bit type must start at Component 0 or 2"; vuid("Component-04923"));
        ensure!(u64::from(first) + (u64::from(ty.count) << u32::from(is_wide)) <= 4,
            "{ty} does not fit in a location from Component {first}";
            vuid(if is_wide { "Component-04922" } else { "Component-04921" }));
        Ok(())
    }

    fn rounding_mode(&self) -> Check {
        let (cx, mode) = (self.cx, self.decorated.value::<FPRoundingMode>());
        ensure!(!cx.vulkan || matches!(mode, FPRoundingMode::RTE | FPRoundingMode::RTZ),
            "Vulkan does not have the rounding mode {mode}"; vuid("FPRoundingMode-04675"));
        ensure!(
            !cx.shader || self.target.op() == Op::FConvert,
            "in a shader, FPRoundingMode can only be applied to OpFConvert"
        );
        Ok(())
    }
}
