//! Variables: what each storage class may hold.

use spirkit_spirv::{Capability as C, Decoration, Dim, Id, Op, StorageClass as Class};

use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

struct Variable<'a> {
    s: &'a Site<'a>,
    cx: &'a Context<'a>,
    id: Id,
    class: Class,
    contents: Ty<'a>,
}

pub fn variable(s: &Site<'_>) -> Check {
    let (cx, class, is_typed) = (s.cx, s.value::<Class>(0), s.op == Op::Variable);
    let pointer = if is_typed { Op::TypePointer } else { Op::TypeUntypedPointerKHR };
    s.expect_result(s.result.op == pointer, format_args!("an {pointer}"))?;
    s.expect_result(
        s.result.storage == Some(class),
        format_args!("a pointer into the variable's storage class, {class}"),
    )?;
    ensure!(
        s.function.is_none() || class == Class::Function,
        "a variable in a function must be in the Function storage class, not {class}"
    );
    ensure!(s.function.is_some() || class != Class::Function,
        "a variable outside functions cannot be in the Function storage class"; help("use Private"));
    ensure!(!matches!(class, Class::Generic | Class::PhysicalStorageBuffer), "there are no variables in {class}");

    let variable = Variable { s, cx, id: s.inst.result().unwrap_or_default(), class, contents: cx.contents(s.inst) };
    if !is_typed {
        variable.data_type()?;
    }
    variable.initializer(if is_typed { 1 } else { 2 })?;
    variable.holds_what_its_class_can()?;
    variable.small_types()?;
    if cx.vulkan && variable.contents.exists() {
        variable.vulkan_type()?;
        variable
            .vulkan_runtime_array()
            .map_err(|fault| if fault.has_vuid() { fault } else { fault.vuid("OpTypeRuntimeArray-04680") })?;
    }
    Ok(())
}

impl Variable<'_> {
    fn data_type(&self) -> Check {
        let (s, class) = (self.s, self.class);
        if s.count() > 1 {
            return s.demand(1, self.contents.exists(), "be a type");
        }
        ensure!(
            !matches!(class, Class::Function | Class::Private | Class::Workgroup),
            "an untyped variable in {class} needs a Data Type"
        );
        let vuid =
            if class == Class::UniformConstant { "OpUntypedVariableKHR-11347" } else { "OpUntypedVariableKHR-11167" };
        ensure!(!self.cx.vulkan || (class == Class::UniformConstant && self.cx.is_heap(self.id)),
            "in Vulkan, an untyped variable needs a Data Type unless it is a descriptor heap"; vuid(vuid));
        Ok(())
    }

    fn initializer(&self, n: usize) -> Check {
        let (s, class) = (self.s, self.class);
        let Some(def) = s.def(n) else { return Ok(()) };
        let is_global = is_variable(def.op()) && def.value::<Class>(0) != Class::Function;
        s.demand(n, is_global || is_constant(def.op()), "be a constant or a global variable")?;
        s.has_type(n, self.contents, "of the variable's type")?;
        match class {
            Class::Output | Class::Private | Class::Function => Ok(()),
            Class::Workgroup if self.cx.vulkan => s
                .demand(n, def.op() == Op::ConstantNull, "be OpConstantNull in Workgroup")
                .map_err(|it| it.vuid("OpVariable-04734")),
            _ if self.cx.vulkan || matches!(class, Class::Input | Class::TaskPayloadWorkgroupEXT) => {
                fail!("a variable in {class} cannot have an initializer"; vuid("OpVariable-04651"))
            }
            _ => Ok(()),
        }
    }

    fn holds_what_its_class_can(&self) -> Check {
        let Self { s, cx, class, contents, .. } = *self;
        let (is_own, is_interface) =
            (matches!(class, Class::Function | Class::Private), matches!(class, Class::Input | Class::Output));
        let unfit = |what: &str| fault!("a variable in {class} cannot hold {what}"; see(contents.def(), "its type"));
        if contents.holds(Holds::BOOL) {
            if is_interface && contents.holds(Holds::USER_BOOL) && !cx.is_decorated(self.id, Decoration::BuiltIn) {
                return Err(unfit("a boolean that is not a built-in").vuid("Input-07290"));
            }
            let is_visible = matches!(
                class,
                Class::Uniform
                    | Class::StorageBuffer
                    | Class::PushConstant
                    | Class::ShaderRecordBufferKHR
                    | Class::Image
                    | Class::AtomicCounter
                    | Class::TileImageEXT
                    | Class::TileAttachmentQCOM
            );
            if is_visible {
                return Err(unfit("a boolean").help("booleans have no size: store an integer"));
            }
        }
        if class == Class::TileImageEXT {
            let image = contents.innermost();
            if image.op != Op::TypeImage || Dim(image.operand(1).0) != Dim::TileImageDataEXT {
                return Err(unfit("anything but TileImageDataEXT images"));
            }
        }
        if !is_own && contents.holds(Holds::COOPERATIVE_MATRIX) {
            return Err(unfit("a cooperative matrix"));
        }
        if !is_own && contents.holds(Holds::VECTOR_BY_ID) && !cx.has(C::LongVectorEXT) {
            return Err(unfit("a cooperative vector"));
        }
        if cx.vulkan && is_interface && contents.holds(Holds::BFLOAT16 | Holds::FLOAT8) {
            return Err(unfit("this kind of float").vuid(if contents.holds(Holds::BFLOAT16) {
                "OpTypeFloat-10370"
            } else {
                "OpTypeFloat-10823"
            }));
        }
        if cx.vulkan && is_interface && contents.holds(Holds::PHYSICAL_POINTER) {
            return Err(unfit("a PhysicalStorageBuffer pointer")
                .vuid("Input-09557")
                .help("pass a uvec2 or a 64-bit integer"));
        }
        let held = contents.innermost();
        if held.is_logical_pointer() && cx.is_logical() && !cx.relaxes_pointers() {
            match held.storage {
                Some(Class::StorageBuffer) => {
                    s.require(&[C::VariablePointersStorageBuffer], "a variable that holds a StorageBuffer pointer")?
                }
                Some(Class::Workgroup) => {
                    s.require(&[C::VariablePointers], "a variable that holds a Workgroup pointer")?
                }
                _ => fail!("with logical addressing, a variable cannot hold {held}"),
            }
            if !is_own {
                return Err(unfit("a logical pointer"));
            }
        }
        Ok(())
    }

    /// Without the capability to compute with them, 8-bit and 16-bit types need one for their storage class.
    fn small_types(&self) -> Check {
        let (cx, contents) = (self.cx, self.contents);
        let (class, contents) = contents.storage.map_or((self.class, contents), |class| (class, contents.pointee()));
        let missing = contents.contents.and(cx.storage_only);
        if missing == Holds::NOTHING {
            return Ok(());
        }
        let is_buffer_block = cx.is_decorated(contents.unarrayed().id, Decoration::BufferBlock);
        let (sixteen, eight) = match class {
            Class::StorageBuffer | Class::PhysicalStorageBuffer => {
                (C::StorageBuffer16BitAccess, Some(C::StorageBuffer8BitAccess))
            }
            Class::Uniform if is_buffer_block => (C::StorageBuffer16BitAccess, Some(C::StorageBuffer8BitAccess)),
            Class::Uniform => (C::UniformAndStorageBuffer16BitAccess, Some(C::UniformAndStorageBuffer8BitAccess)),
            Class::PushConstant => (C::StoragePushConstant16, Some(C::StoragePushConstant8)),
            Class::Input | Class::Output => (C::StorageInputOutput16, None),
            Class::Workgroup => {
                (C::WorkgroupMemoryExplicitLayout16BitAccessKHR, Some(C::WorkgroupMemoryExplicitLayout8BitAccessKHR))
            }
            _ => return self.s.computes_with(contents),
        };
        if missing.meets(Holds::INT16 | Holds::FLOAT16) {
            cx.require(&[sixteen], format_args!("a 16-bit type in {class}"))?;
        }
        if missing.meets(Holds::INT8) {
            cx.require(&[eight.unwrap_or(C::Int8)], format_args!("an 8-bit type in {class}"))?;
        }
        Ok(())
    }

    fn vulkan_type(&self) -> Check {
        let Self { cx, class, contents, .. } = *self;
        let single = contents.unarrayed();
        let is_handle = matches!(
            single.op,
            Op::TypeImage
                | Op::TypeSampler
                | Op::TypeSampledImage
                | Op::TypeAccelerationStructureKHR
                | Op::TypeTensorARM
        );
        let (fits, expected, vuid) = match class {
            Class::PushConstant => (contents.is_struct(), "a structure", "PushConstant-06808"),
            Class::Uniform | Class::StorageBuffer => {
                (single.is_struct(), "a structure or an array of them", "Uniform-06807")
            }
            Class::UniformConstant => (
                is_handle || cx.is_heap(self.id),
                "an image, a sampler, an acceleration structure, a tensor or an array of them",
                "UniformConstant-04655",
            ),
            Class::TileAttachmentQCOM if single.op == Op::TypeImage => {
                (single.operand(1).0 == spirkit_spirv::Dim::Dim2D.0, "a 2D image", "OpTypeImage-10693")
            }
            _ => (true, "", ""),
        };
        ensure!(fits, "in Vulkan, a variable in {class} must be {expected}, but is {contents}";
            vuid(vuid), see(contents.def(), "its type"));
        let is_invariant = || {
            cx.is_decorated(self.id, Decoration::Invariant)
                || (0..contents.members().count() as u32)
                    .any(|member| cx.module.member_decoration(contents.id, member, Decoration::Invariant).is_some())
        };
        ensure!(matches!(class, Class::Input | Class::Output) || !is_invariant(),
            "only inputs and outputs can be Invariant"; vuid("Invariant-04677"));
        Ok(())
    }

    fn vulkan_runtime_array(&self) -> Check {
        let Self { cx, class, contents, .. } = *self;
        if contents.op == Op::TypeRuntimeArray {
            self.s.require(&[C::RuntimeDescriptorArray], "a variable that is a runtime array")?;
            ensure!(
                matches!(class, Class::StorageBuffer | Class::Uniform | Class::UniformConstant),
                "a variable in {class} cannot be a runtime array"
            );
        } else if contents.is_struct() && contents.member(contents.count.wrapping_sub(1)).op == Op::TypeRuntimeArray {
            let needed = match class {
                Class::StorageBuffer => Decoration::Block,
                Class::Uniform => Decoration::BufferBlock,
                _ => fail!("a variable in {class} cannot hold a runtime array"),
            };
            ensure!(cx.is_decorated(contents.id, needed),
                "in {class}, a structure that ends in a runtime array must be a {needed}";
                see(contents.def(), "the structure"));
        }
        Ok(())
    }
}
