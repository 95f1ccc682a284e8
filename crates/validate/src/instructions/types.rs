//! Type declarations.

use rustc_hash::FxHashMap;
use spirkit_spirv::{Capability as C, Decoration, FPEncoding, Inst, Op, Scope, StorageClass as Class};

use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;
use crate::structure::availability::STORAGE_16_BIT;

pub const TOPIC: Topic = Topic { signature: |_| None, rules };

#[rustfmt::skip]
const VULKAN_CLASSES: &[Class] = &[
    Class::UniformConstant, Class::Uniform, Class::StorageBuffer, Class::Input, Class::Output, Class::Image,
    Class::Workgroup, Class::Private, Class::Function, Class::PushConstant, Class::PhysicalStorageBuffer,
    Class::RayPayloadKHR, Class::IncomingRayPayloadKHR, Class::HitAttributeKHR, Class::CallableDataKHR,
    Class::IncomingCallableDataKHR, Class::ShaderRecordBufferKHR, Class::TaskPayloadWorkgroupEXT,
    Class::HitObjectAttributeNV, Class::HitObjectAttributeEXT, Class::TileImageEXT, Class::NodePayloadAMDX,
    Class::TileAttachmentQCOM,
];

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::TypeInt => int,
        Op::TypeFloat => float,
        Op::TypeVector | Op::TypeVectorIdEXT => vector,
        Op::TypeMatrix => matrix,
        Op::TypeArray | Op::TypeRuntimeArray => array,
        Op::TypeStruct => structure,
        Op::TypePointer | Op::TypeUntypedPointerKHR => pointer,
        Op::TypeForwardPointer => forward_pointer,
        Op::TypeFunction => function,
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => cooperative_matrix,
        Op::TypeBufferEXT => |s| {
            ensure!(
                matches!(s.value(0), Class::Uniform | Class::StorageBuffer),
                "OpTypeBufferEXT must be in Uniform or StorageBuffer"
            );
            Ok(())
        },
        _ => return None,
    })
}

/// The types that may be declared only once.
#[derive(Default)]
pub struct Declared<'a>(FxHashMap<(Op, &'a [u32]), Inst<'a>>);

impl<'a> Declared<'a> {
    pub fn add(&mut self, s: &Site<'a>) -> Check {
        let may_repeat = matches!(
            s.op,
            Op::TypeArray
                | Op::TypeRuntimeArray
                | Op::TypeNodePayloadArrayAMDX
                | Op::TypeStruct
                | Op::TypePointer
                | Op::TypeUntypedPointerKHR
        );
        if s.op.is_type() && !may_repeat {
            let first = *self.0.entry((s.op, s.inst.args())).or_insert(s.inst);
            ensure!(first.index() == s.inst.index() || s.cx.has_extension("SPV_VALIDATOR_ignore_type_decl_unique"),
                "this type is already declared";
                see(first, "declared here"),
                help("use that id: only arrays, structures and pointers may be declared twice"));
        }
        Ok(())
    }
}

impl<'a> Site<'a> {
    /// The type that this instruction declares.
    pub fn declared(&self) -> Ty<'a> {
        self.cx.ty(self.inst.result().unwrap_or_default())
    }

    /// Demands that operand `n` is a type of which there can be objects.
    fn object_type(&self, n: usize) -> Check<Ty<'a>> {
        let ty = self.as_type(n);
        self.demand(n, ty.exists(), "be a type")?;
        self.demand(n, ty.op != Op::TypeVoid, "not be void")?;
        Ok(ty)
    }

    /// Demands that operand `n` is an integer constant whose value, or default, is at least 1.
    pub fn is_positive_constant(&self, n: usize) -> Check {
        self.is_constant(n)?;
        self.is(n, INT)?;
        let (ty, Some(bits)) = (self.ty(n), self.cx.module.constant_bits(self.id(n))) else { return Ok(()) };
        let is_negative = ty.scalar == Scalar::Signed && bits >> (ty.width.clamp(1, 64) - 1) & 1 == 1;
        self.demand(n, bits != 0 && !is_negative, "be at least 1")
    }
}

fn int(s: &Site<'_>) -> Check {
    let (cx, width, signedness) = (s.cx, s.literal(0), s.literal(1));
    let what = format_args!("a{} {width}-bit integer", if width == 8 { "n" } else { "" });
    match width {
        8 if cx.has_any(&[
            C::StorageBuffer8BitAccess,
            C::StoragePushConstant8,
            C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
        ]) => {}
        8 => cx.require(&[C::Int8], what)?,
        16 if stores_16_bits(cx) || cx.has_extension("SPV_AMD_gpu_shader_int16") => {}
        16 => cx.require(&[C::Int16], what)?,
        32 => {}
        64 => cx.require(&[C::Int64], what)?,
        4 if cx.has(C::Int4TypeINTEL) => {}
        _ if cx.has(C::ArbitraryPrecisionIntegersINTEL) => {}
        _ => fail!("an integer cannot be {width} bits wide"),
    }
    ensure!(signedness <= 1, "the signedness of an integer must be 0 or 1, not {signedness}");
    ensure!(signedness == 0 || !cx.has(C::Kernel), "in a kernel, the signedness of an integer must be 0");
    Ok(())
}

fn stores_16_bits(cx: &Context<'_>) -> bool {
    cx.has_any(STORAGE_16_BIT) || cx.has(C::WorkgroupMemoryExplicitLayout16BitAccessKHR)
}

fn float(s: &Site<'_>) -> Check {
    let (cx, encoding) = (s.cx, (s.count() > 1).then(|| s.value::<FPEncoding>(1)));
    match (s.literal(0), encoding) {
        (16, None) if stores_16_bits(cx) || cx.has(C::Float16Buffer) => Ok(()),
        (16, None)
            if ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"]
                .iter()
                .any(|it| cx.has_extension(it)) =>
        {
            Ok(())
        }
        (16, None) => s.require(&[C::Float16], "a 16-bit float"),
        (64, None) => s.require(&[C::Float64], "a 64-bit float"),
        (32, None)
        | (16, Some(FPEncoding::BFloat16KHR))
        | (8, Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT)) => Ok(()),
        (width, None) => fail!("a float without an encoding cannot be {width} bits wide"),
        (width, Some(encoding)) => fail!("a {encoding} float cannot be {width} bits wide"),
    }
}

fn vector(s: &Site<'_>) -> Check {
    let (cx, component, count) = (s.cx, s.as_type(0), s.literal(1));
    s.expect(
        0,
        component.is(ANY_SCALAR) || (component.is_pointer() && cx.has(C::MaskedGatherScatterINTEL)),
        "a scalar type",
    )?;
    if s.op == Op::TypeVectorIdEXT {
        s.is(1, I32)?;
        return if is_spec_constant(s.op_of(1)) { Ok(()) } else { s.is_positive_constant(1) };
    }
    match count {
        2..=4 => Ok(()),
        1.. if cx.has_any(&[C::LongVectorEXT, C::VectorAnyINTEL]) => Ok(()),
        8 | 16 if !cx.shader => s.require(&[C::Vector16], "a vector of 8 or 16 components"),
        5.. => s.require(
            &[C::LongVectorEXT, C::Vector16][..if matches!(count, 8 | 16) { 2 } else { 1 }],
            "a vector of more than 4 components",
        ),
        _ => fail!("a vector must have at least 2 components"),
    }
}

fn matrix(s: &Site<'_>) -> Check {
    s.expect(0, s.as_type(0).op == Op::TypeVector && s.as_type(0).scalar == Scalar::Float, "a vector of floats")?;
    ensure!((2..=4).contains(&s.literal(1)), "a matrix must have 2, 3 or 4 columns, not {}", s.literal(1));
    Ok(())
}

fn is_block(cx: &Context<'_>, ty: Ty<'_>) -> bool {
    ty.holds(Holds::BLOCK)
        && (cx.is_decorated(ty.id, Decoration::Block) || cx.is_decorated(ty.id, Decoration::BufferBlock))
}

fn array(s: &Site<'_>) -> Check {
    let (cx, element) = (s.cx, s.object_type(0)?);
    ensure!(!cx.vulkan || element.op != Op::TypeRuntimeArray,
        "in Vulkan, the elements of an array cannot be runtime arrays"; vuid("OpTypeRuntimeArray-04680"));
    if cx.shader && is_block(cx, element) {
        let stride = cx
            .module
            .decorations(s.declared().id)
            .find(|it| matches!(it.decoration, Decoration::ArrayStride | Decoration::ArrayStrideIdEXT));
        ensure!(stride.is_none(), "an array of blocks cannot have a stride";
            see(stride.map(|it| it.inst), "given here"));
    }
    if s.op == Op::TypeArray { s.is_positive_constant(1) } else { Ok(()) }
}

fn structure(s: &Site<'_>) -> Check {
    let (cx, ty, limits) = (s.cx, s.declared(), s.cx.options.limits);
    ensure!(
        ty.count <= limits.struct_members,
        "the structure has {} members, and the limit is {}",
        ty.count,
        limits.struct_members
    );
    ensure!(ty.depth <= limits.struct_depth, "structures are nested more than {} deep", limits.struct_depth);
    let (ty_is_block, mut built_ins) = (is_block(cx, ty), 0);
    for n in 0..s.count() {
        let member = s.object_type(n)?;
        s.demand(
            n,
            !(member.is_struct() && member.holds(Holds::BUILT_IN)),
            "not be a structure with built-in members",
        )?;
        ensure!(!ty_is_block || !member.holds(Holds::BLOCK),
            "member {n} of this block holds another Block or BufferBlock"; see(member.def(), "its type"));
        if cx.vulkan && member.op == Op::TypeRuntimeArray {
            ensure!(n + 1 == s.count(), "only the last member of a structure may be a runtime array";
                vuid("OpTypeRuntimeArray-04680"));
            ensure!(ty_is_block, "a structure that ends in a runtime array must be a Block or BufferBlock";
                vuid("OpTypeRuntimeArray-04680"));
        }
        built_ins += usize::from(cx.module.member_decoration(ty.id, n as u32, Decoration::BuiltIn).is_some());
    }
    ensure!(built_ins == 0 || built_ins == s.count(), "either all members of a structure are built-ins, or none");
    if cx.vulkan && !cx.options.before_hlsl_legalization {
        let takes_textures = cx.has_any(&[C::BindlessTextureNV, C::DescriptorHeapEXT]);
        let opaque = if takes_textures { Holds::OPAQUE } else { Holds::OPAQUE | Holds::TEXTURE };
        ensure!(!ty.holds(opaque), "in Vulkan, a structure cannot hold an image, a sampler or another opaque type";
            vuid("None-04667"));
    }
    Ok(())
}

fn pointer(s: &Site<'_>) -> Check {
    let (cx, class) = (s.cx, s.value::<Class>(0));
    ensure!(!cx.vulkan || VULKAN_CLASSES.contains(&class), "Vulkan does not have the storage class {class}";
        vuid("None-04643"));
    if s.op == Op::TypePointer {
        return s.demand(1, s.as_type(1).exists(), "be a type");
    }
    if cx.vulkan && class == Class::Workgroup {
        return s.require(&[C::WorkgroupMemoryExplicitLayoutKHR], "an untyped Workgroup pointer");
    }
    ensure!(!cx.vulkan || cx.has_explicit_layout(class) || matches!(class, Class::UniformConstant | Class::Image),
        "in Vulkan, an untyped pointer cannot be in {class}"; vuid("OpTypeUntypedPointerKHR-11417"));
    Ok(())
}

fn forward_pointer(s: &Site<'_>) -> Check {
    let (pointer, class) = (s.as_type(0), s.value::<Class>(1));
    s.expect(0, matches!(s.op_of(0), Op::TypePointer | Op::TypeUntypedPointerKHR), "a pointer type")?;
    s.expect(0, pointer.storage == Some(class), format_args!("a pointer into {class}"))?;
    s.expect(0, pointer.op != Op::TypePointer || pointer.pointee().is_struct(), "a pointer to a structure")?;
    ensure!(!s.cx.vulkan || class == Class::PhysicalStorageBuffer,
        "in Vulkan, a forward pointer must be in PhysicalStorageBuffer";
        vuid("OpTypeForwardPointer-04711"));
    Ok(())
}

fn function(s: &Site<'_>) -> Check {
    let limit = s.cx.options.limits.function_args;
    s.demand(0, s.as_type(0).exists(), "be a type")?;
    ensure!(
        s.count() - 1 <= limit as usize,
        "the function type has {} parameters, and the limit is {limit}",
        s.count() - 1
    );
    (1..s.count()).try_for_each(|n| s.object_type(n).map(drop))
}

fn cooperative_matrix(s: &Site<'_>) -> Check {
    let component = s.as_type(0);
    s.expect(0, component.is(NUMBER), "a numeric scalar type")?;
    for (kind, capability) in
        [(Holds::BFLOAT16, C::BFloat16CooperativeMatrixKHR), (Holds::FLOAT8, C::Float8CooperativeMatrixEXT)]
    {
        if component.holds(kind) {
            s.cx.require(&[capability], format_args!("a cooperative matrix of {component}"))?;
        }
    }
    (1..s.count()).try_for_each(|n| s.is(n, INT).and_then(|()| s.is_constant(n)))?;
    if let Some(scope) = s.int_value(1).map(|value| Scope(value as u32))
        && s.cx.vulkan
    {
        ensure!(matches!(scope, Scope::Workgroup | Scope::Subgroup),
            "in Vulkan, a cooperative matrix's scope must be Workgroup or Subgroup, not {scope}";
            vuid("Scope-12243"));
    }
    Ok(())
}
