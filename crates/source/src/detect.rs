//! Tells the languages apart, from each other and from SPIR-V as text.

use crate::tokens::tokens;
use crate::{Language, Source, Stage};

const HLSL_WORDS: &[&str] = &[
    "numthreads",
    "NumThreads",
    "cbuffer",
    "groupshared",
    "ByteAddressBuffer",
    "ConstantBuffer",
    "StructuredBuffer",
    "RWBuffer",
    "RWByteAddressBuffer",
    "RWStructuredBuffer",
    "RWTexture2D",
    "SamplerState",
];

/// What only Slang adds to HLSL.
const SLANG_WORDS: &[&str] = &[
    "import",
    "let",
    "func",
    "typealias",
    "associatedtype",
    "spirv_asm",
    "__generic",
    "__include",
    "__init",
    "Differentiable",
    "ParameterBlock",
];

pub fn language(source: &Source<'_>) -> Option<Language> {
    let mut wgsl = false;
    let mut glsl = false;
    let mut hlsl = false;
    let mut slang = false;
    let mut before = ["", ""];
    for token in tokens(source.text()) {
        match (before, token) {
            // Pasted assembly may have a line number glued to its front.
            _ if token.ends_with("OpMemoryModel") => return None,
            ([_, before], "Logical" | "PhysicalStorageBuffer64EXT") if before.ends_with("MemoryModel") => return None,
            (["", "#"], "version") => return Some(Language::Glsl),
            ([_, "#"], "version") | ([_, "layout"], "(") => glsl = true,
            ([_, "@"], "compute" | "vertex" | "fragment" | "binding") | (["fn", _], "(") => wgsl = true,
            ([":", "register"] | ["[", "shader"], "(") => hlsl = true,
            ([_, ":"], _) if token.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("SV_")) => hlsl = true,
            _ => {
                hlsl |= HLSL_WORDS.contains(&token);
                slang |= SLANG_WORDS.contains(&token);
            }
        }
        before = [before[1], token];
    }
    let named = by_extension(source);
    match (hlsl, wgsl, glsl) {
        (true, false, _) if slang || named == Some(Language::Slang) => Some(Language::Slang),
        (true, false, false) => Some(Language::Hlsl),
        (false, true, false) => Some(Language::Wgsl),
        (false, false, true) => Some(Language::Glsl),
        _ => named.or(wgsl.then_some(Language::Wgsl)).or(hlsl.then_some(Language::Hlsl)),
    }
}

/// For a source that is too broken or too short to tell. A fragment of assembly is never taken for one.
fn by_extension(source: &Source<'_>) -> Option<Language> {
    let is_opcode = |token: &str| token.strip_prefix("Op").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    match Language::of_extension(&source.path.extension()?.to_str()?.to_ascii_lowercase())? {
        Language::Glsl if tokens(source.text()).any(is_opcode) => None,
        language => Some(language),
    }
}

impl Language {
    /// The language of files with this extension, in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "wgsl" => Some(Self::Wgsl),
            "hlsl" | "hlsli" => Some(Self::Hlsl),
            "slang" => Some(Self::Slang),
            "glsl" => Some(Self::Glsl),
            other => other.parse::<Stage>().ok().map(|_| Self::Glsl),
        }
    }
}
