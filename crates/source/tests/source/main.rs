//! What needs no installed compiler: telling the languages apart, and WGSL.

use spirkit_source::{Language, Options, Source, compile};
use spirkit_spirv::{Diagnostic, Location, Module, Op, Span, StorageClass};

const KERNEL: &str = "\
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> total: u32;
@id(7) override width: u32 = 4;
@compute @workgroup_size(width)
fn main(@builtin(local_invocation_index) i: u32) {
    data[i] = total << data[i];
}
";

fn wgsl(source: &Source<'_>, change: impl FnOnce(&mut Options)) -> Result<Module, Diagnostic> {
    let mut options = Options::default();
    change(&mut options);
    compile(source, Language::Wgsl, &options).map_err(|mut errors| errors.remove(0))
}

fn count(module: &Module, op: Op) -> usize {
    module.instructions().filter(|inst| inst.op() == op).count()
}

#[test]
fn content_decides_the_language() {
    for (name, text, language) in [
        ("a.txt", KERNEL, Some(Language::Wgsl)),
        ("a.wgsl", "// @compute\n#version 450\nvoid main() {}", Some(Language::Glsl)),
        ("-", "layout(local_size_x = 1) in; void main() {}", Some(Language::Glsl)),
        ("a.comp", "[numthreads(1, 1, 1)] void main() {}", Some(Language::Hlsl)),
        ("-", "import math;\n[shader(\"compute\")] void main() {}", Some(Language::Slang)),
        ("a.slang", "[numthreads(1, 1, 1)] void main() {}", Some(Language::Slang)),
        ("a.comp", "void main() {", Some(Language::Glsl)),
        ("a.comp", "; #version 450\n; layout(x)\nOpCapability Shader", None),
        ("a.wgsl", "@compute fn main() {}\n1OpCapability Shader 2OpMemoryModel Logical GLSL450", None),
        ("a.comp", "layout( row_major)\nCapability Shader\nMemoryModel Logical GLSL450", None),
        ("-", "", None),
    ] {
        assert_eq!(Source::new(name, text).language(), language, "{text}");
    }
}

#[test]
fn wgsl_keeps_its_promises_and_adds_no_other_guard() {
    let zeroed = |module: &Module| {
        let is_shared = |inst: &spirkit_spirv::Inst<'_>| inst.value::<StorageClass>(0) == StorageClass::Workgroup;
        module.globals().filter(|inst| inst.op() == Op::Variable).find(is_shared).unwrap().operand_count() == 2
    };
    let module = wgsl(&Source::new("a.wgsl", KERNEL), |_| {}).unwrap();
    assert!(zeroed(&module));
    assert_eq!([Op::BitwiseAnd, Op::ArrayLength, Op::ControlBarrier].map(|op| count(&module, op)), [1, 0, 0]);
    let module = wgsl(&Source::new("a.wgsl", KERNEL), |options| options.unguarded_wgsl = true).unwrap();
    assert!(!zeroed(&module));
    assert_eq!(count(&module, Op::BitwiseAnd), 0);
}

#[test]
fn overrides_are_set_by_name_or_id() {
    let width = |define: &str| {
        let module = wgsl(&Source::new("a.wgsl", KERNEL), |options| options.defines.push(define.into()));
        let mode = |module: Module| module.globals().find(|inst| inst.op() == Op::ExecutionMode).unwrap().literal(2);
        module.map(mode).map_err(|error| error.message)
    };
    assert_eq!(width("width=32"), Ok(32));
    assert_eq!(width("7=16"), Ok(16));
    assert_eq!(width("height=1"), Err("the shader has no override `height`; it has `width`".into()));
    assert_eq!(width("width=2.5"), Err("the override `width` cannot be `2.5`".into()));
}

#[test]
fn a_part_of_a_file_keeps_the_files_lines() {
    let file = format!("one\ntwo\n{KERNEL}END\n");
    let module = wgsl(&Source::new("a.amber", &file).within(Span::new(8, 8 + KERNEL.len())), |_| {}).unwrap();
    let line = module.instructions().rfind(|inst| inst.op() == Op::Line).unwrap();
    assert_eq!((module.def(line.id(0)).unwrap().string(0).as_str(), line.literal(1)), ("a.amber", 8));
    let text = module.globals().find(|inst| inst.op() == Op::Source).unwrap().string(3);
    assert_eq!(text.lines().nth(7), file.lines().nth(7));
}

#[test]
fn lines_and_columns_hold_far_into_a_source() {
    let statement = "if a > 0 { for (;a > 1;) { switch a { default {\n    a = 7; } } } }\n";
    let text = format!("var<private> a: i32;\n@compute @workgroup_size(1) fn main() {{\n{}}}", statement.repeat(200));
    let module = wgsl(&Source::new("a.wgsl", &text), |_| {}).unwrap();
    let stores = module.instructions().filter(|inst| inst.op() == Op::Store);
    let places: Vec<_> =
        stores.filter_map(|inst| module.source_line(inst.index())).map(|it| (it.line, it.column)).collect();
    assert_eq!(places, (0..200).map(|nth| (4 + 2 * nth, 5)).collect::<Vec<_>>());
}

#[test]
fn errors_point_into_the_source() {
    for (text, marked) in [("fn f() { let a = nothing; }", "nothing"), ("fn f() -> u32 { return 1u + 2.0f; }", "1u")] {
        let Location::Span(span) = wgsl(&Source::new("a.wgsl", text), |_| {}).unwrap_err().location else {
            panic!("no span for {text}");
        };
        assert!(text[span.range()].starts_with(marked), "{}", &text[span.range()]);
    }
}

#[test]
fn a_chain_too_deep_for_naga_is_refused() {
    let result = |body: String| {
        let text = format!("fn f(a: i32) {{ {body} }}");
        wgsl(&Source::new("a.wgsl", &text), |_| {}).map(drop).map_err(|error| error.message.contains("over the limit"))
    };
    assert_eq!(result(format!("_ = a{};", "+a".repeat(2000))), Ok(()));
    assert_eq!(result(format!("_ = array({});", "a+a+a+a+a+a,".repeat(2000))), Ok(()));
    assert_eq!(result(format!("_ = a{};", "+a".repeat(100_000))), Err(true));
    assert_eq!(result(format!("if true {{}}{}", " else if true {}".repeat(100_000))), Err(true));
}

#[test]
fn a_long_source_is_continued() {
    let text = format!("// {}\n{KERNEL}", "é".repeat(150_000));
    assert_eq!(count(&wgsl(&Source::new("a.wgsl", &text), |_| {}).unwrap(), Op::SourceContinued), 1);
}
