//! SPIR-V assembly without its boilerplate, one instruction a line.
//!
//! - Instructions are moved to their sections, so a decoration may stand beside its target.
//! - `main X Y Z` starts the entry point `%main` and its block `%entry`, and `end` returns from a function and ends it.
//! - These ids are declared when first used: `%void`, `%fn`, `%glsl`, `%bool`, `%true`, `%false`; types such as `%u8`,
//!   `%v3f32`, `%m2x3f32`, `%array4_u32` and `%Function_u32`; constants such as `%u32_7`, `%i8_n3`, `%f32_1p5` and
//!   `%null_v2u32`; and built-ins such as `%GlobalInvocationId`.
//! - `buffer %name %type STRIDE` declares a storage buffer of one runtime array, at the next binding. Then
//!   `%name[%i]` and `%name[3]` are pointers to its elements.

use std::collections::{HashMap, HashSet};

use spirkit_spirv::{BuiltIn, OperandKind};

#[derive(Clone, Copy)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    Entry,
    Modes,
    Strings,
    Names,
    Annotations,
    Declarations,
    Code,
}

#[derive(Default)]
struct Expander {
    sections: [Vec<String>; Section::Code as usize + 1],
    defined: HashSet<String>,
    globals: Vec<String>,
    /// The element type of each buffer.
    buffers: HashMap<String, String>,
}

pub fn expand(text: &str) -> String {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    let defined = lines().filter_map(|line| Some(line.split_once(" = ")?.0.trim().to_owned())).collect();
    let mut expander = Expander { defined, ..Expander::default() };
    expander.add("OpCapability Shader");
    lines().for_each(|line| expander.add(line));
    if expander.sections[Section::MemoryModel as usize].is_empty() {
        expander.add("OpMemoryModel Logical GLSL450");
    }
    expander.add(&format!("OpEntryPoint GLCompute %main \"main\" {}", expander.globals.join(" ")));
    expander.sections.concat().join("\n") + "\n"
}

fn section_of(opcode: &str, line: &str) -> Section {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| opcode.starts_with(prefix));
    match opcode {
        "OpCapability" => Section::Capabilities,
        "OpExtension" => Section::Extensions,
        "OpExtInstImport" => Section::Imports,
        "OpMemoryModel" => Section::MemoryModel,
        "OpEntryPoint" => Section::Entry,
        "OpExecutionMode" | "OpExecutionModeId" => Section::Modes,
        "OpString" | "OpSource" => Section::Strings,
        "OpName" | "OpMemberName" => Section::Names,
        "OpDecorate" | "OpMemberDecorate" => Section::Annotations,
        "OpVariable" if !line.split(' ').any(|word| word == "Function") => Section::Declarations,
        _ if starts(&["OpType", "OpConstant", "OpSpecConstant", "OpUndef"]) => Section::Declarations,
        _ => Section::Code,
    }
}

impl Expander {
    fn add(&mut self, line: &str) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["buffer", name, element, stride] => return self.add_buffer(name, element, stride),
            ["main", ref size @ ..] => {
                if !size.is_empty() {
                    self.add(&format!("OpExecutionMode %main LocalSize {}", size.join(" ")));
                }
                return self.add_all("%main = OpFunction %void None %fn\n%entry = OpLabel");
            }
            ["end"] => return self.add_all("OpReturn\nOpFunctionEnd"),
            _ => {}
        }
        let line = line.split(' ').map(|word| self.resolve(word)).collect::<Vec<_>>().join(" ");
        let opcode = line.split(' ').find(|word| word.starts_with("Op")).unwrap_or_default();
        let section = section_of(opcode, &line);
        if let (Section::Declarations, "OpVariable") = (section, opcode) {
            self.globals.extend(line.split(' ').next().map(str::to_owned));
        }
        let lines = &mut self.sections[section as usize];
        if !(matches!(section, Section::Capabilities) && lines.contains(&line)) {
            lines.push(line);
        }
    }

    fn add_all(&mut self, text: &str) {
        text.lines().for_each(|line| self.add(line.trim()));
    }

    fn add_buffer(&mut self, name: &str, element: &str, stride: &str) {
        let binding = self.buffers.len();
        self.buffers.insert(name.into(), element[1..].into());
        for (bits, capability) in [("8", "StorageBuffer8BitAccess"), ("16", "StorageBuffer16BitAccess")] {
            if element.ends_with(bits) {
                self.add(&format!("OpCapability {capability}"));
            }
        }
        self.add_all(&format!(
            "{name}_array = OpTypeRuntimeArray {element}
             OpDecorate {name}_array ArrayStride {stride}
             {name}_block = OpTypeStruct {name}_array
             OpDecorate {name}_block Block
             OpMemberDecorate {name}_block 0 Offset 0
             {name} = OpVariable %StorageBuffer_{bare}_block StorageBuffer
             OpName {name} \"{bare}\"
             OpDecorate {name} DescriptorSet 0
             OpDecorate {name} Binding {binding}",
            bare = &name[1..]
        ));
    }

    fn resolve(&mut self, word: &str) -> String {
        if let Some((buffer, index)) = word.strip_suffix(']').and_then(|word| word.split_once('[')) {
            let pointer = format!("%element{}", self.sections[Section::Code as usize].len());
            let index = if index.starts_with('%') { index.into() } else { format!("%u32_{index}") };
            self.add(&format!(
                "{pointer} = OpAccessChain %StorageBuffer_{} {buffer} %u32_0 {index}",
                self.buffers[buffer]
            ));
            return pointer;
        }
        if let Some(name) = word.strip_prefix('%')
            && self.defined.insert(word.into())
            && let Some(declaration) = declaration(name)
        {
            self.add_all(&format!("{word} = {declaration}"));
        }
        word.into()
    }
}

/// What follows the id and its `=`.
fn declaration(name: &str) -> Option<String> {
    if let Some((head, tail)) = name.split_once('_') {
        return match head.strip_prefix("array") {
            Some(length) => Some(format!("OpTypeArray %{tail} %u32_{length}")),
            None if head == "null" => Some(format!("OpConstantNull %{tail}")),
            None if scalar(head).is_some() => {
                Some(format!("OpConstant %{head} {}", tail.replace('n', "-").replace('p', ".")))
            }
            None => OperandKind::StorageClass.enumerant_named(head).map(|_| format!("OpTypePointer {head} %{tail}")),
        };
    }
    match name.as_bytes() {
        b"void" => Some("OpTypeVoid".into()),
        b"fn" => Some("OpTypeFunction %void".into()),
        b"glsl" => Some("OpExtInstImport \"GLSL.std.450\"".into()),
        b"true" => Some("OpConstantTrue %bool".into()),
        b"false" => Some("OpConstantFalse %bool".into()),
        [b'v', b'2'..=b'4', ..] => scalar(&name[2..]).map(|_| format!("OpTypeVector %{} {}", &name[2..], &name[1..2])),
        [b'm', b'2'..=b'4', b'x', ..] => Some(format!("OpTypeMatrix %v{} {}", &name[3..], &name[1..2])),
        _ => scalar(name).or_else(|| built_in(name)),
    }
}

fn scalar(name: &str) -> Option<String> {
    Some(match name.split_at_checked(1)? {
        ("b", "ool") => "OpTypeBool".into(),
        ("f", "32") => "OpTypeFloat 32".into(),
        ("f", bits @ ("16" | "64")) => format!("OpTypeFloat {bits}\nOpCapability Float{bits}"),
        (sign @ ("i" | "u"), "32") => format!("OpTypeInt 32 {}", u8::from(sign == "i")),
        (sign @ ("i" | "u"), bits @ ("8" | "16" | "64")) => {
            format!("OpTypeInt {bits} {}\nOpCapability Int{bits}", u8::from(sign == "i"))
        }
        _ => return None,
    })
}

fn built_in(name: &str) -> Option<String> {
    let size = spirkit_ir::compute_built_in_size(BuiltIn(OperandKind::BuiltIn.enumerant_named(name)?.value))?;
    let ty = if size == 1 { "u32".into() } else { format!("v{size}u32") };
    Some(format!("OpVariable %Input_{ty} Input\nOpDecorate %{name} BuiltIn {name}"))
}
