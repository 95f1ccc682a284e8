//! Each source language through its real compiler: glslang, slangc and vkd3d-compiler must be on the `PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

const HLSL: &str = "\
#include \"factor.h\"
RWStructuredBuffer<uint> result : register(u0);
StructuredBuffer<uint> source : register(t0);
[numthreads(2, 1, 1)]
void scale(uint3 id : SV_DispatchThreadID) {
    result[id.x] = source[id.x] * FACTOR + EXTRA;
}
";

const GLSL: &str = "\
#version 450
#include \"factor.h\"
layout(local_size_x = 2) in;
layout(binding = 200) buffer Result { uint result[]; };
layout(binding = 100) buffer Source { uint source[]; };
void main() { result[gl_GlobalInvocationID.x] = source[gl_GlobalInvocationID.x] * FACTOR + EXTRA; }
";

/// A folder to work in, and a `PATH` that holds only the named compilers.
struct Bench(TempDir);

impl Bench {
    fn with(compilers: &[&str]) -> Self {
        let bench = Self(TempDir::new().unwrap());
        for folder in ["bin", "include", "tmp"] {
            fs::create_dir(bench.path(folder)).unwrap();
        }
        for compiler in compilers {
            let found =
                env::split_paths(&env::var_os("PATH").unwrap()).map(|dir| dir.join(compiler)).find(|it| it.exists());
            let found = found.unwrap_or_else(|| panic!("{compiler} is not on the PATH"));
            std::os::unix::fs::symlink(found, bench.path("bin").join(compiler)).unwrap();
        }
        fs::write(bench.path("include/factor.h"), "#define FACTOR 10\n").unwrap();
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The exit status, and all that was printed.
    fn spirkit(&self, name: &str, content: impl AsRef<[u8]>, arguments: &str) -> (i32, String) {
        fs::write(self.path(name), content).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
        command.args(arguments.split(' ')).arg(name).current_dir(&self.0).env("PATH", self.path("bin"));
        let output = command.env("TMPDIR", self.path("tmp")).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// The source computes the right values, and its faults and errors are shown at its sixth line.
    fn check_route(&self, name: &str, source: &str) {
        let flags = "-I include -D EXTRA=3 --in 0.100=[4,5] --out 0.200=result.bin --in 0.200=zeros:";
        let (status, said) = self.spirkit(name, source, &format!("run {flags}2"));
        assert_eq!(status, 0, "{said}");
        assert_eq!(fs::read(self.path("result.bin")).unwrap(), [43, 0, 0, 0, 53, 0, 0, 0]);
        for (arguments, wanted) in
            [(format!("check {flags}1"), "error[out-of-bounds]"), ("dis -I include".into(), "EXTRA")]
        {
            let (status, said) = self.spirkit(name, source, &arguments);
            assert!(status == 1 && said.contains(wanted) && said.contains(&format!("--> {name}:6")), "{said}");
        }
    }
}

#[test]
fn glsl_through_glslang() {
    Bench::with(&["glslang"]).check_route("scale.txt", GLSL);
}

#[test]
fn hlsl_through_glslang() {
    Bench::with(&["glslang"]).check_route("scale.hlsl", HLSL);
}

#[test]
fn hlsl_through_slangc() {
    Bench::with(&["slangc"]).check_route("scale.hlsl", HLSL);
}

#[test]
fn slang_through_slangc() {
    let slang = HLSL.replace("result[id.x] =", "let at = id.x; result[at] =");
    Bench::with(&["slangc", "glslang"]).check_route("scale.txt", &slang);
    let (status, said) = Bench::with(&["glslang"]).spirkit("scale.txt", slang, "dis -I include -D EXTRA");
    assert!(status == 1 && said.contains("install slangc"), "{said}");
}

#[test]
fn dxbc_through_vkd3d() {
    let bench = Bench::with(&["vkd3d-compiler"]);
    let dxbc = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/stores.dxbc")).unwrap();
    let words = |range: std::ops::Range<u32>| range.flat_map(u32::to_le_bytes).collect::<Vec<_>>();
    fs::write(bench.path("words.bin"), words(0..20)).unwrap();
    let (status, said) =
        bench.spirkit("stores", &dxbc, "run --in 0.0=@words.bin --in 0.1=zeros:16 --out 0.1=texels.bin");
    assert_eq!(status, 0, "{said}");
    assert_eq!(fs::read(bench.path("texels.bin")).unwrap(), words(4..20));
    let (status, said) = bench.spirkit("cut", &dxbc[..100], "dis");
    assert!(status == 1 && said.contains("vkd3d-compiler failed: E0003"), "{said}");
}

#[test]
fn the_stage_of_glsl_comes_from_the_flag_the_name_or_the_content() {
    let bench = Bench::with(&["glslang"]);
    for (name, body, arguments, mode) in [
        ("a.frag", "void main() {}", "reflect --stage vert", "vert"),
        ("a.frag.glsl", "void main() {}", "reflect", "frag"),
        ("a", "void main() { gl_Position = vec4(0); }", "reflect", "vert"),
        ("a", "layout(location = 0) out vec4 colour; void main() {}", "reflect", "frag"),
        ("a", "#pragma shader_stage(tesseval)\nlayout(triangles) in; void main() {}", "reflect", "tese"),
        ("a", "void main() {}", "reflect", "comp"),
    ] {
        let (_, said) = bench.spirkit(name, format!("#version 450\n{body}"), arguments);
        assert!(said.contains(&format!(r#""mode" : "{mode}""#)), "{said}");
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let bench = Bench::with(&[]);
    for (content, wanted) in [(GLSL, "install glslang"), (HLSL, "install dxc"), ("DXBC", "install vkd3d-compiler")] {
        let (status, said) = bench.spirkit("shader", content, "dis");
        assert!(status == 1 && said.contains(wanted), "{said}");
    }
}

#[test]
fn hlsl_in_a_script_includes_virtual_files() {
    let script = format!(
        "#!amber\nVIRTUAL_FILE factor.h\n#define FACTOR 2\nEND\nSHADER compute s HLSL\n{HLSL}END
        BUFFER b DATA_TYPE uint32 DATA 1 2 END
        PIPELINE compute p
          ATTACH s ENTRY_POINT scale
          COMPILE_OPTIONS s
            -DEXTRA=5
          END
          BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 100
          BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 200
        END
        RUN p 1 1 1
        EXPECT b IDX 0 EQ 7 9"
    );
    let (status, said) = Bench::with(&["glslang"]).spirkit("a.amber", script, "test");
    assert_eq!(status, 0, "{said}");
}

#[test]
fn sources_are_read_however_they_are_saved() {
    for (compiler, name, source) in
        [("glslang", "A.COMP", GLSL), ("glslang", "A.HLSL", HLSL), ("slangc", "a b.slang", HLSL)]
    {
        let (bench, text) = (Bench::with(&[compiler]), format!("// Größe\n{source}"));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let windows_1252 = text.chars().map(|c| c as u8).collect();
        for bytes in [windows.into_bytes(), utf16, windows_1252, text.replace('\n', "\r").into_bytes()] {
            let (status, said) = bench.spirkit(name, bytes, "run -I include -D EXTRA=1 --in source=3,4");
            assert!(status == 0 && said.contains("result: array<u32, 2> = [31, 41]"), "{name}: {said}");
        }
    }
}

#[test]
fn includes_come_from_the_project_and_are_not_replaced() {
    for (compiler, name, source) in
        [("glslang", "a.comp", GLSL), ("glslang", "a.hlsl", HLSL), ("slangc", "a.hlsl", HLSL)]
    {
        let bench = Bench::with(&[compiler]);
        fs::write(bench.path("my_include.h"), "uint factor() { return 10; }\n#define FACTOR factor()\n").unwrap();
        fs::write(bench.path("tmp/my_include.h"), "#define FACTOR 99\n").unwrap();
        let (name, source) = (format!("include/{name}"), source.replace("factor.h", "../my_include.h"));
        let (status, said) = bench.spirkit(&name, &source, "run -D EXTRA=1 --in source=3,4");
        assert!(status == 0 && said.contains("[31, 41]"), "{compiler}, {name}: {said}");
        let (status, said) = bench.spirkit(&name, &source, "dis -D EXTRA=1 -o my_include.h");
        assert!(status == 2 && said.contains("would replace the input"), "{compiler}, {name}: {said}");
        let (status, said) = bench.spirkit(&name, &source, "as -D EXTRA=1 -o a.spv --depfile a.d");
        let rule = fs::read_to_string(bench.path("a.d")).unwrap();
        assert!(rule.starts_with(&format!("a.spv: {name} ")) && rule.ends_with("my_include.h\n"), "{rule}");
        assert_eq!(rule.split(' ').count(), 3, "{rule}");
        let binary = fs::read(bench.path("a.spv")).unwrap();
        let text = String::from_utf8_lossy(&binary);
        assert!(
            status == 0 && !text.contains("include/") && !text.contains("my_") && !text.contains("EXTRA"),
            "{compiler}, {name}: {said}"
        );
        assert_eq!(bench.spirkit("a.spv", binary, "val --target-env vulkan1.1"), (0, String::new()));
    }
}

#[test]
fn registers_of_different_classes_stay_apart() {
    const MAIN: &str = "[numthreads(2, 1, 1)] void main(uint i : SV_DispatchThreadID)";
    const PAIR: &str = "StructuredBuffer<float> src : register(t0); RWStructuredBuffer<float> dst : register(u0);";
    for compiler in ["glslang", "slangc"] {
        let bench = Bench::with(&[compiler]);
        fs::write(bench.path("pair.hlsli"), PAIR).unwrap();
        for (source, flags, status, wanted) in [
            (
                format!("#include \"pair.hlsli\"\n{MAIN} {{ dst[i] += src[1 - i]; }}"),
                "--in src=1,2 --in dst=10,20",
                0,
                "[12.0, 21.0]",
            ),
            (
                format!("{PAIR} [[vk::binding(5)]] cbuffer Scale {{ float k; }}; {MAIN} {{ dst[i] += src[i] * k; }}"),
                "--in src=1,2 --in dst=10,20 --in k=1",
                0,
                "[11.0, 22.0]",
            ),
            (
                format!(
                    "RWByteAddressBuffer raw : register(u0); ByteAddressBuffer idle : register(t1);
                    {MAIN} {{ raw.Store(8 * i, 7); raw.Store2(16 + 8 * i, asuint(float2(0, 0))); }}"
                ),
                "--in 0.0=zeros:8",
                0,
                "7, 0, 7",
            ),
            (format!("{PAIR} {MAIN} {{ dst[i] = 3; }}"), "--in 0.200=0,0", 0, "[3.0, 3.0]"),
            (
                format!("{PAIR} [[vk::binding(200)]] cbuffer Scale {{ float k; }}; {MAIN} {{ dst[i] = src[i] * k; }}"),
                "--in k=2 --in src=1,2 --in dst=0,0",
                // slangc finds a free binding by itself.
                i32::from(compiler == "glslang"),
                if compiler == "glslang" { "share set 0, binding 200" } else { "[2.0, 4.0]" },
            ),
            (
                "AppendStructuredBuffer<uint> kept : register(u0); RWStructuredBuffer<uint> totals : register(u1);
                StructuredBuffer<uint> values : register(t0);
                [numthreads(1, 1, 1)] void main() { totals[0] = 2; kept.Append(values[0]); }"
                    .into(),
                "--in 0.200=zeros:4 --in values=[7] --in totals=[0] --in 0.202=zeros",
                0,
                "[7, 0, 0, 0]",
            ),
        ] {
            let (found, said) = bench.spirkit("a.hlsl", &source, &format!("run {flags}"));
            assert!(found == status && said.contains(wanted), "{compiler}: {source}\n{said}");
        }
    }
}

#[test]
fn what_slangc_gets_wrong_is_mended_or_refused() {
    const MAIN: &str = "[numthreads(1, 1, 1)] void main()";
    let members = "struct I { [[vk::location(4)]] float x : X; };
        struct O { float a : SV_Target0; float c : SV_Target3; float b : sv_target1; };
        O main(I i) { O o; o.a = i.x; o.b = 2; o.c = 3; return o; }";
    let results = "float other() : SV_Target1 { return 0; }
        float main(out float e : SV_Target2) : SV_Target5 { e = other(); return 1; }";
    let matrix = format!("RWBuffer<float> o; cbuffer C {{ float2x3 m; }}; {MAIN} {{ o[0] = m[0][1]; }}");
    let bench = Bench::with(&["slangc"]);
    let header = "#pragma pack_matrix(row_major)
        #define TARGET(n) SV_Target##n
        struct O { float b : TARGET(1); float a : TARGET(0); };";
    fs::write(bench.path("common.hlsli"), header).unwrap();
    let included =
        "#include \"common.hlsli\"\ncbuffer C { float2x3 m; }; O main() { O o; o.a = m[0][1]; o.b = 2; return o; }";
    for (source, status, wanted) in [
        (members.into(), 0, &["main_a Location 0", "main_b Location 1", "main_c Location 3"][..]),
        (results.into(), 0, &["%e Location 2", "_main Location 5"]),
        (format!("RWByteAddressBuffer raw; {MAIN} {{ raw.Store3(0, raw.Load3(16)); }}"), 0, &[]),
        (format!("RWByteAddressBuffer raw; {MAIN} {{ raw.Store3(0, raw.Load3(12)); }}"), 1, &["together in `raw`"]),
        (
            format!("RWBuffer<float> o; cbuffer C {{ row_major float2x3 m[2]; }}; {MAIN} {{ o[0] = m[1][0][1]; }}"),
            1,
            &["ignores `row_major` on the array `m`"],
        ),
        // HLSL's rows are SPIR-V's columns.
        (format!("#pragma pack_matrix(row_major)\n{matrix}"), 0, &["0 ColMajor"]),
        (included.into(), 0, &["0 ColMajor", "main_a Location 0", "main_b Location 1"]),
        (format!("#if 0\n#pragma pack_matrix(row_major)\n#endif\n{matrix}"), 0, &["0 RowMajor"]),
        (format!("float f;\n{included}"), 1, &["ignores `#pragma pack_matrix`"]),
        (format!("float f;\n#pragma pack_matrix(row_major)\n{matrix}"), 1, &["ignores `#pragma pack_matrix`"]),
    ] {
        let (found, said) = bench.spirkit("a.hlsl", &source, "dis");
        assert!(found == status && wanted.iter().all(|part| said.contains(part)), "{source}\n{said}");
    }
}

#[test]
fn warnings_are_shown_and_flags_passed_on() {
    let hlsl = "RWStructuredBuffer<int> r : register(u0);\n[numthreads(1, 1, 1)] void main() { r[0] = 1.5; }";
    let glsl = "#version 450\n#extension GL_nothing : warn\nvoid main() {}";
    for (compiler, name, source, silence) in
        [("slangc", "a.hlsl", hlsl, "-X -Wno-30081"), ("glslang", "a.comp", glsl, "-X -w")]
    {
        let bench = Bench::with(&[compiler]);
        let (status, said) = bench.spirkit(name, source, "val");
        assert!(status == 0 && said.starts_with("warning") && said.contains(&format!("--> {name}:2")), "{said}");
        assert_eq!(said.matches("warning").count(), 1, "{said}");
        assert_eq!(bench.spirkit(name, source, &format!("val {silence}")), (0, String::new()));
    }
}

#[test]
fn a_module_has_the_version_that_its_source_and_its_target_need() {
    let hlsl = "RWStructuredBuffer<uint> r; [numthreads(1, 1, 1)] void main() { r[0] = 1; }";
    let (status, said) = Bench::with(&["slangc", "glslang"]).spirkit("a.hlsl", hlsl, "dis --target-env vulkan1.0");
    assert!(status == 0 && said.contains("Version: 1.0"), "{said}");
    let (status, said) = Bench::with(&["slangc"]).spirkit("a.hlsl", hlsl, "dis --target-env vulkan1.0");
    assert!(status == 1 && said.contains("too new for vulkan1.0"), "{said}");

    let glsl = "#version 450
        #extension GL_EXT_shared_memory_block : require
        layout(binding = 0) buffer Out { uint result; };
        shared Scratch { uint word; } scratch;
        void main() { scratch.word = 3u; result = scratch.word; }";
    for arguments in ["check", "check --target-env vulkan1.3"] {
        let (status, said) = Bench::with(&["glslang"]).spirkit("a.comp", glsl, arguments);
        assert!(status == 0 && said.contains("= 3"), "{said}");
    }
}

#[test]
fn the_two_sources_of_blending_are_told_apart() {
    let source = "#version 450
        layout(location = 0, index = 0) out vec4 colour;
        layout(location = 0, index = 1) out vec4 weight;
        void main() { colour = vec4(1); weight = vec4(0.5); }";
    let (_, said) = Bench::with(&["glslang"]).spirkit("a.frag", source, "reflect");
    let outputs = &serde_json::from_str::<serde_json::Value>(&said).unwrap()["outputs"];
    assert_eq!([&outputs[0]["index"], &outputs[1]["index"]], [0, 1]);
}

#[test]
fn a_depfile_has_headers_that_hold_only_macros() {
    for (compiler, name, source) in [("glslang", "a.comp", GLSL), ("slangc", "a.hlsl", HLSL)] {
        let bench = Bench::with(&[compiler]);
        fs::write(bench.path("include/a b.h"), "#include \"factor.h\"\n").unwrap();
        let (status, said) =
            bench.spirkit(name, source.replace("factor.h", "a b.h"), "as -I include -D EXTRA=1 --depfile a.d");
        let rule = fs::read_to_string(bench.path("a.d")).unwrap();
        assert!(
            status == 0 && rule.contains("include/a\\ b.h ") && rule.ends_with("include/factor.h\n"),
            "{said}{rule}"
        );
    }
}
