//! Reading, validating, reflecting and translating from Rust.

use spirkit::reflect::{self, Scalar, Type};
use spirkit::translate::{Binding, Language, ResourceKind, Slot, Translator};
use spirkit::{Assembler, Compiler, Disassembler, Error, ErrorKind, Module, Relaxation, Stage, TargetEnv, Validator};

const SCENE: &str = "struct Light { power: f32, turn: mat2x3f }
    struct Scene { count: u32, lights: array<Light> }
    @group(1) @binding(2) var<storage> scene: Scene;
    @group(0) @binding(0) var canvas: texture_storage_2d<r32float, write>;
    @compute @workgroup_size(8, 4) fn draw() { textureStore(canvas, vec2(0), vec4(scene.lights[0].power)); }";

/// Its vector straddles a 16-byte boundary.
const PACKED: &str = r#"OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %buffer
    OpExecutionModeId %main LocalSizeId %width %one %one
    OpName %width "width"
    OpDecorate %width SpecId 5
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 8
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    %uint = OpTypeInt 32 0
    %one = OpConstant %uint 1
    %width = OpSpecConstant %uint 32
    %uvec3 = OpTypeVector %uint 3
    %Block = OpTypeStruct %uvec3
    %pointer = OpTypePointer StorageBuffer %Block
    %buffer = OpVariable %pointer StorageBuffer
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %main = OpFunction %void None %function
    %start = OpLabel
    OpReturn
    OpFunctionEnd"#;

#[test]
fn every_form_gives_the_same_module() -> Result<(), Error> {
    let module = Module::compile(SCENE)?;
    let utf16: Vec<u8> = format!("\u{feff}{SCENE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for other in [Module::from_words(module.words())?, Module::compile(module.to_bytes())?, Module::compile(utf16)?] {
        assert_eq!(other.words(), module.words());
    }
    let text = Disassembler::new().raw_ids(true).comments(true).disassemble(&module);
    assert_eq!(Assembler::new().preserve_numeric_ids(true).assemble(text)?.words()[5..], module.words()[5..]);
    assert_eq!(Module::read(SCENE).unwrap_err().kind(), ErrorKind::Malformed);
    assert_eq!(Module::from_words([1, 2, 3]).unwrap_err().kind(), ErrorKind::Malformed);
    assert_eq!(Module::open("no/such/file.spv").unwrap_err().kind(), ErrorKind::Io);
    Ok(())
}

#[test]
fn a_compile_error_has_its_place() {
    let error =
        Compiler::new().name("bad.wgsl").compile("@compute @workgroup_size(1)\nfn main() { é = 1; }").unwrap_err();
    let place = error.location().unwrap();
    assert_eq!((&*place.file, place.line, place.column), ("bad.wgsl", 2, Some(13)));
}

#[test]
fn each_named_environment_is_one_that_can_be_parsed() -> Result<(), Error> {
    use TargetEnv as Env;
    for env in [Env::SPIRV_1_6, Env::VULKAN_1_0, Env::VULKAN_1_1, Env::VULKAN_1_2, Env::VULKAN_1_3, Env::VULKAN_1_4] {
        assert_eq!(env.to_string().parse::<Env>()?, env);
    }
    assert_eq!("vulkan9".parse::<Env>().unwrap_err().kind(), ErrorKind::Argument);
    Ok(())
}

#[test]
fn a_rule_can_be_relaxed() -> Result<(), Error> {
    let module = Assembler::new().name("packed.spvasm").assemble(PACKED)?;
    let error = module.validate(TargetEnv::VULKAN_1_3).unwrap_err();
    assert_eq!((error.kind(), error.diagnostics().len()), (ErrorKind::Invalid, 1));
    assert_eq!(error.location().unwrap().file, "packed.spvasm");
    Validator::new(TargetEnv::VULKAN_1_3).relax(Relaxation::ScalarBlockLayout).validate(&module)
}

#[test]
fn reflection_has_layouts() -> Result<(), Error> {
    let module = Module::compile(SCENE)?;
    let interface = module.reflect_entry("draw")?;
    let entry = &interface.entry_points[0];
    assert_eq!((&*entry.name, entry.stage, entry.workgroup_size), ("draw", Some(Stage::Compute), Some([8, 4, 1])));

    let [scene, canvas] = &interface.resources[..] else { panic!("{interface:?}") };
    assert_eq!((&*scene.name, scene.set, scene.binding, scene.read_only), ("scene", Some(1), Some(2), true));
    assert_eq!((canvas.kind, canvas.write_only), (reflect::ResourceKind::StorageImage, true));
    assert!(matches!(&canvas.ty, Type::Other { name, .. } if name == "image2D"));

    let Type::Struct(block) = &scene.ty else { panic!("{scene:?}") };
    let lights = &block.members[1];
    assert_eq!((&*lights.name, lights.offset, lights.size, block.size), ("lights", Some(16), 0, 16));
    let Type::Array { element, length: None, stride: Some(48), .. } = &lights.ty else { panic!("{lights:?}") };
    let Type::Struct(light) = &**element else { panic!("{element:?}") };
    let turn = &light.members[1];
    assert!(matches!(turn.ty, Type::Matrix { scalar: Scalar::F32, columns: 2, rows: 3, .. }));
    assert_eq!((turn.offset, turn.size, turn.matrix_stride, turn.row_major), (Some(16), 32, Some(16), false));

    assert_eq!(module.reflect_entry("main").unwrap_err().kind(), ErrorKind::Argument);
    Ok(())
}

#[test]
fn reflection_has_constants() -> Result<(), Error> {
    let interface = Module::read(PACKED)?.reflect();
    let width = &interface.constants[0];
    assert_eq!((width.id, width.name.as_deref(), width.default_bits), (5, Some("width"), 32));
    assert!(matches!(width.ty, Type::Scalar(Scalar::U32)));
    assert_eq!(interface.entry_points[0].workgroup_size_ids, [Some(5), None, None]);
    Ok(())
}

#[test]
fn reflection_cuts_types_that_nest_without_end() -> Result<(), Error> {
    let nest: String = (0..20_000).map(|at| format!("%t{} = OpTypeStruct %t{at} %t{at}\n", at + 1)).collect();
    let text =
        format!("%t0 = OpTypeBool {nest} %p = OpTypePointer PushConstant %t20000 %v = OpVariable %p PushConstant");
    assert_eq!(Module::read(text)?.reflect().resources.len(), 1);
    Ok(())
}

#[test]
fn a_translation_says_where_its_resources_went() -> Result<(), Error> {
    let (module, translator) = (Module::compile(SCENE)?, Translator::new(Language::Wgsl).entry("draw"));
    let (from, to) = (Binding::Descriptor { set: 1, binding: 2 }, Slot { group: 3, index: 4 });
    let translation = translator.clone().remap(from, to).translate(&module)?;
    let scene = translation.resources.iter().find(|resource| resource.binding == Some(from)).unwrap();
    assert_eq!(
        (scene.slot, scene.kind, translation.workgroup_size),
        (Some(to), ResourceKind::ReadOnlyBuffer, [8, 4, 1])
    );
    let again = Module::compile(&translation.text)?.reflect_entry(&translation.entry)?;
    assert!(again.resources.iter().any(|it| (&it.name, it.set, it.binding) == (&scene.name, Some(3), Some(4))));

    let error = translator.remap(Binding::PushConstants, to).translate(&module).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
    let error = Module::read(include_str!("../cli/run/addresses.spvasm"))?.translate(Language::Wgsl).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    Ok(())
}

/// A build script's job: the structures compile, and the shader finds in their bytes what was put there.
#[test]
fn host_structures_hold_what_the_shader_reads() {
    let source = "struct Light { kind: u32, colour: vec3f }
        struct Scene { count: u32, turn: mat3x3f, corners: array<vec3f, 2>, lights: array<Light, 2>, class_: f32 }
        @group(0) @binding(0) var<storage> scene: Scene;
        @group(0) @binding(1) var<storage, read_write> seen: array<f32, 3>;
        @compute @workgroup_size(1) fn main() { seen = array(scene.turn[2].y, scene.corners[1].z, scene.lights[1].colour.x); }";
    let structs = spirkit::reflect::Pipeline::new().module(&Module::compile(source).unwrap()).rust_structs().unwrap();
    let main = "fn main() {
        let mut scene = Scene::ZERO;
        (scene.turn[2][1], scene.corners[1].value[2], scene.lights[1].colour[0]) = (1.0, 2.0, 3.0);
        let bytes: [u8; size_of::<Scene>()] = unsafe { std::mem::transmute(scene) };
        std::io::Write::write_all(&mut std::io::stdout(), &bytes).unwrap();
    }";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("host.rs"), structs + main).unwrap();
    let rustc = std::process::Command::new("rustc").args(["--edition=2024", "host.rs"]).current_dir(&folder).status();
    assert!(rustc.unwrap().success());
    let bytes = std::process::Command::new(folder.path().join("host")).output().unwrap().stdout;
    let output = spirkit::Run::new(source).unwrap().input_bytes("scene", &bytes).run().unwrap();
    assert_eq!(output.get::<f32>("seen").unwrap(), [1.0, 2.0, 3.0]);
}
