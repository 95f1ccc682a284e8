//! Every public item of the library, with its signature. This file only has to compile.
//!
//! A release keeps all of it: add lines here, but never change or remove one.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use spirkit::reflect::{self, EntryPoint, Interface, Member, Scalar, Struct, Type};
use spirkit::translate::{self, Binding, Language, Profile, SetBy, Slot, Translation, Translator};
use spirkit::{
    Assembler, Buffer, Compiler, Device, Diagnostic, Disassembler, Element, Error, ErrorKind, FindingKind, Kernel,
    Location, Missing, Module, Optimized, Optimizer, Output, Relaxation, Run, Severity, Stage, TargetEnv, Validator,
};

type Result<T> = std::result::Result<T, Error>;
type Text = &'static str;

macro_rules! methods {
    ($owner:ty; $($name:ident $(::<$generic:ty>)?: $signature:ty;)+) => {
        $(const _: $signature = <$owner>::$name $(::<$generic>)?;)+
    };
}

macro_rules! fields {
    ($owner:ty; $($name:ident: $ty:ty),+) => {
        $(const _: fn($owner) -> $ty = |owner| owner.$name;)+
    };
}

macro_rules! implement {
    ($bound:path: $($ty:ty),+) => {
        const _: () = {
            const fn check<T: $bound + Debug + Send + Sync + Unpin + 'static>() {}
            $(check::<$ty>();)+
        };
    };
}

macro_rules! values {
    ($owner:ty; $($name:ident)+) => {
        const _: &[$owner] = &[$(<$owner>::$name),+];
        implement!(Copy: $owner);
        implement!(Eq: $owner);
        implement!(Hash: $owner);
    };
}

implement!(std::error::Error: Error);
implement!(Clone: Assembler, Compiler, Device, Diagnostic, Disassembler, Location, Module, Output, Run, Validator);
implement!(Clone: Interface, Type, Translation, Translator);
implement!(Default: Assembler, Compiler, Device, Disassembler);
implement!(Display: Diagnostic, FindingKind, Location, TargetEnv);
implement!(Eq: Device, Location, Slot);
implement!(Hash: Device, Location, Slot);
implement!(Ord: Severity);
implement!(FromStr<Err = Error>: Device, TargetEnv);
implement!(From<Module>: Run);
implement!(Element: u8, u16, u32, u64, i8, i16, i32, i64, f32, f64, [[f32; 4]; 4]);

methods! { Module;
    read: fn(Text) -> Result<Module>;
    from_words: fn(Vec<u32>) -> Result<Module>;
    compile: fn(Text) -> Result<Module>;
    open: fn(Text) -> Result<Module>;
    diff: fn(&Module, &Module) -> Option<String>;
    diff_interface: fn(&Module, &Module) -> Result<Option<String>>;
    warnings: fn(&Module) -> Vec<Diagnostic>;
    files: fn(&Module) -> Vec<std::path::PathBuf>;
    words: fn(&Module) -> &[u32];
    to_bytes: fn(&Module) -> Vec<u8>;
    disassemble: fn(&Module) -> String;
    validate: fn(&Module, TargetEnv) -> Result<()>;
    reflect: fn(&Module) -> Interface;
    reflect_entry: fn(&Module, &str) -> Result<Interface>;
    translate: fn(&Module, Language) -> Result<Translation>;
}
values!(TargetEnv; SPIRV_1_6 VULKAN_1_0 VULKAN_1_1 VULKAN_1_2 VULKAN_1_3 VULKAN_1_4);
values!(Stage; Compute Vertex TessellationControl TessellationEvaluation Geometry Fragment Task Mesh RayGeneration
    Intersection AnyHit ClosestHit Miss Callable);
methods! { Stage; extension: fn(Stage) -> Text; vulkan_flag: fn(Stage) -> u32; }

methods! { Error;
    kind: fn(&Error) -> ErrorKind;
    diagnostics: fn(&Error) -> &[Diagnostic];
    location: fn(&Error) -> Option<Location>;
}
values!(ErrorKind; Malformed Invalid Unsupported Findings Argument Data Io MissingCompiler Device);
methods! { Diagnostic;
    severity: fn(&Diagnostic) -> Severity;
    code: fn(&Diagnostic) -> Option<&str>;
    finding: fn(&Diagnostic) -> Option<FindingKind>;
    message: fn(&Diagnostic) -> &str;
    help: fn(&Diagnostic) -> Option<&str>;
    location: fn(&Diagnostic) -> Option<Location>;
}
const _: fn(&Diagnostic) -> Option<(Location, &str)> = |diagnostic| diagnostic.related().next();
values!(Severity; Note Warning Error);
fields!(Location; file: String, line: usize, column: Option<usize>);

methods! { Assembler;
    new: fn() -> Assembler;
    name: fn(Assembler, Text) -> Assembler;
    target_env: fn(Assembler, TargetEnv) -> Assembler;
    preserve_numeric_ids: fn(Assembler, bool) -> Assembler;
    assemble: fn(&Assembler, Text) -> Result<Module>;
}
methods! { Disassembler;
    new: fn() -> Disassembler;
    header: fn(Disassembler, bool) -> Disassembler;
    indent: fn(Disassembler, bool) -> Disassembler;
    raw_ids: fn(Disassembler, bool) -> Disassembler;
    comments: fn(Disassembler, bool) -> Disassembler;
    disassemble: fn(&Disassembler, &Module) -> String;
}
methods! { Compiler;
    new: fn() -> Compiler;
    name: fn(Compiler, Text) -> Compiler;
    define: fn(Compiler, &str, u32) -> Compiler;
    include_dir: fn(Compiler, Text) -> Compiler;
    stage: fn(Compiler, Stage) -> Compiler;
    entry: fn(Compiler, Text) -> Compiler;
    target_env: fn(Compiler, TargetEnv) -> Compiler;
    unguarded_wgsl: fn(Compiler, bool) -> Compiler;
    debug_info: fn(Compiler, bool) -> Compiler;
    flag: fn(Compiler, Text) -> Compiler;
    compile: fn(&Compiler, Text) -> Result<Module>;
    open: fn(&Compiler, Text) -> Result<Module>;
}
methods! { Optimizer;
    new: fn(TargetEnv) -> Optimizer;
    with_validator: fn(Validator) -> Optimizer;
    for_speed: fn(Optimizer) -> Optimizer;
    for_size: fn(Optimizer) -> Optimizer;
    strip_debug: fn(Optimizer) -> Optimizer;
    strip_non_semantic: fn(Optimizer) -> Optimizer;
    robust: fn(Optimizer) -> Optimizer;
    constant: fn(Optimizer, u32, u64) -> Optimizer;
    default_value: fn(Optimizer, u32, u64) -> Optimizer;
    freeze_constants: fn(Optimizer) -> Optimizer;
    skip_validation: fn(Optimizer) -> Optimizer;
    optimize: fn(&Optimizer, &Module) -> Result<Optimized>;
}

methods! { Optimized;
    module: fn(&Optimized) -> &Module;
    warnings: fn(&Optimized) -> Vec<Diagnostic>;
}

methods! { Validator;
    new: fn(TargetEnv) -> Validator;
    relax: fn(Validator, Relaxation) -> Validator;
    validate: fn(&Validator, &Module) -> Result<()>;
}
values!(Relaxation; RelaxedBlockLayout UniformBufferStandardLayout ScalarBlockLayout WorkgroupScalarBlockLayout
    AnyBlockLayout LogicalPointers StructStores LocalSizeId OffsetTextureOperand AnyWidthBitwise BeforeHlslLegalization);

methods! { Run;
    new: fn(Text) -> Result<Run>;
    open: fn(Text) -> Result<Run>;
    entry: fn(Run, Text) -> Run;
    groups: fn(Run, u32, u32, u32) -> Run;
    size: fn(Run, u32, u32) -> Run;
    dispatches: fn(Run, u32) -> Run;
    input::<f32>: fn(Run, &str, &[f32]) -> Run;
    input_data::<[f32]>: fn(Run, &str, &[f32]) -> Run;
    input_bytes: fn(Run, &str, &[u8]) -> Run;
    input_text: fn(Run, &str, &str) -> Run;
    after: fn(Run, &Output) -> Run;
    constant: fn(Run, Text, f32) -> Run;
    subgroup_size: fn(Run, u32) -> Run;
    timeout: fn(Run, Duration) -> Run;
    seed: fn(Run, u64) -> Run;
    device: fn(Run, Device) -> Run;
    deny: fn(Run, FindingKind) -> Run;
    warn: fn(Run, FindingKind) -> Run;
    allow: fn(Run, FindingKind) -> Run;
    with_compiler: fn(&Compiler, Text) -> Result<Run>;
    pass: fn(Run, Text, Option<[u32; 3]>) -> Run;
    bind: fn(Run, &str, &Buffer) -> Run;
    alias: fn(Run, &str, &str) -> Run;
    missing: fn(Run, Missing) -> Run;
    compile: fn(Run) -> Result<Kernel>;
    run: fn(&Run) -> Result<Output>;
    check: fn(&Run) -> Result<Output>;
}
methods! { Kernel;
    new: fn(Text) -> Result<Kernel>;
    open: fn(Text) -> Result<Kernel>;
    call: fn(&Kernel) -> Run;
}
methods! { Buffer;
    new::<f32>: fn(&[f32]) -> Result<Buffer>;
    to_vec::<f32>: fn(&Buffer) -> Result<Vec<f32>>;
}
implement!(Clone: Buffer, Kernel);
values!(Missing; Generate Zero Error);
methods! { Output;
    get::<f32>: fn(&Output, &str) -> Result<Vec<f32>>;
    data::<f32>: fn(&Output, &str) -> Result<f32>;
    bytes: fn(&Output, &str) -> Result<Vec<u8>>;
    generated: fn(&Output) -> &[String];
    printed: fn(&Output) -> &[String];
    diagnostics: fn(&Output) -> &[Diagnostic];
}
const _: fn(Option<String>) -> [Device; 3] = |name| [Device::Jit, Device::Interpreter, Device::Vulkan(name)];
values!(FindingKind; OutOfBounds BadAddress DataRace SameValueRace Uninitialized UndefinedResult DivergentBarrier Hang
    NonFinite Imprecise DiscardedRead AtomicReset ForwardProgress UnwrittenOutput);

fields!(Interface; entry_points: Vec<EntryPoint>, resources: Vec<reflect::Resource>, constants: Vec<reflect::Constant>);
fields!(EntryPoint; name: String, stage: Option<Stage>, workgroup_size: Option<[u32; 3]>,
    workgroup_size_ids: [Option<u32>; 3]);
fields!(reflect::Resource; name: String, kind: reflect::ResourceKind, ty: Type, set: Option<u32>, binding: Option<u32>,
    location: Option<u32>, index: Option<u32>, used: bool, read_only: bool, write_only: bool);
values!(reflect::ResourceKind; UniformBuffer StorageBuffer PushConstants SampledImage StorageImage Sampler
    CombinedImageSampler SubpassInput AccelerationStructure ShaderRecordBuffer AtomicCounter Input Output);
methods! { reflect::Pipeline;
    new: fn() -> reflect::Pipeline;
    module: fn(reflect::Pipeline, &Module) -> reflect::Pipeline;
    entry: fn(reflect::Pipeline, &Module, Text) -> reflect::Pipeline;
    layout: fn(&reflect::Pipeline) -> Result<reflect::Layout>;
    rust_structs: fn(&reflect::Pipeline) -> Result<String>;
    c_structs: fn(&reflect::Pipeline) -> Result<String>;
}
fields!(reflect::Layout; stages: Vec<(Stage, String)>, bindings: Vec<reflect::Descriptor>,
    push_constants: Vec<reflect::PushConstantRange>);
fields!(reflect::Descriptor; set: u32, binding: u32, name: String, ty: reflect::DescriptorType, count: Option<u64>,
    stages: Vec<Stage>, min_size: Option<u64>);
fields!(reflect::PushConstantRange; offset: u32, size: u32, stages: Vec<Stage>);
values!(reflect::DescriptorType; Sampler CombinedImageSampler SampledImage StorageImage UniformTexelBuffer
    StorageTexelBuffer UniformBuffer StorageBuffer InputAttachment AccelerationStructure);
methods! { reflect::DescriptorType; vulkan_name: fn(reflect::DescriptorType) -> &'static str; }
fields!(reflect::Constant; id: u32, name: Option<String>, ty: Type, default_bits: u64);
fields!(Struct; name: String, size: u64, members: Vec<Member>);
fields!(Member; name: String, ty: Type, offset: Option<u32>, size: u64, matrix_stride: Option<u32>, row_major: bool);
values!(Scalar; Bool I8 I16 I32 I64 U8 U16 U32 U64 F16 F32 F64);
const _: fn(Type) = |ty| match ty {
    Type::Scalar(scalar) => _ = Some::<Scalar>(scalar),
    Type::Vector { scalar, length, .. } => _ = Some::<(Scalar, u32)>((scalar, length)),
    Type::Matrix { scalar, columns, rows, .. } => _ = Some::<(Scalar, u32, u32)>((scalar, columns, rows)),
    Type::Array { element, length, stride, .. } => {
        _ = Some::<(Arc<Type>, Option<u64>, Option<u32>)>((element, length, stride));
    }
    Type::Struct(structure) => _ = Some::<Arc<Struct>>(structure),
    Type::Other { name, .. } => _ = Some::<String>(name),
    Type::Address { .. } => {}
    _ => {}
};

methods! { Translator;
    new: fn(Language) -> Translator;
    entry: fn(Translator, Text) -> Translator;
    profile: fn(Translator, Profile) -> Translator;
    remap: fn(Translator, Binding, Slot) -> Translator;
    flip_y: fn(Translator, bool) -> Translator;
    symmetric_depth: fn(Translator, bool) -> Translator;
    draw_bases: fn(Translator, bool) -> Translator;
    semantic: fn(Translator, u32, Text) -> Translator;
    constant: fn(Translator, u32, u64) -> Translator;
    image_format: fn(Translator, Text) -> Translator;
    argument_buffers: fn(Translator, bool) -> Translator;
    translate: fn(&Translator, &Module) -> Result<Translation>;
    translate_together: fn(&Translator, &[&Module]) -> Result<Vec<Translation>>;
}
values!(Language; Glsl Hlsl Msl Wgsl);
values!(Profile; Vulkan Gl430 Gl440 Gl450 Gl460 Es310 Es320 Dxc WebGpu Naga Gl330 Es300 Sm50 Sm60 Sm61 Sm62 Sm63 Sm64
    Sm65 Sm66 Sm67 Sm68 Msl22 Msl23 Msl24 Msl30 Msl31 Msl32);
values!(Binding; PushConstants);
const _: (Binding, Slot) = (Binding::Descriptor { set: 0u32, binding: 0u32 }, Slot { group: 0u32, index: 0u32 });
fields!(Translation; text: String, entry: String, workgroup_size: [u32; 3], resources: Vec<translate::Resource>,
    constants: Vec<translate::Constant>, warnings: Vec<Diagnostic>);
fields!(translate::Resource; name: String, kind: translate::ResourceKind, binding: Option<Binding>, slot: Option<Slot>,
    count: Option<u32>, sampler: Option<Binding>, sampler_element: u32, size_index: Option<u32>);
values!(translate::ResourceKind; UniformBuffer StorageBuffer ReadOnlyBuffer PushConstants Texture StorageImage Sampler
    CombinedSampler BufferSizes WorkgroupCount DrawBases AccelerationStructure BufferTable TextureTable SamplerTable);
fields!(translate::Constant; id: u32, name: String, set_by: SetBy);
values!(SetBy; Pipeline Macro Editing);
