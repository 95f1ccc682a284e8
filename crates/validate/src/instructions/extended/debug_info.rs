//! `NonSemantic.Shader.DebugInfo` and `OpenCL.DebugInfo.100`.
//!
//! The two sets differ mainly in whether numbers are literals or constants, so one table, keyed by the names that the
//! grammar gives operands, serves both.

use spirkit_spirv::{Capability, ExtSet, Op};

use crate::instructions::Site;
use crate::model::*;
use crate::report::{Check, either};
use crate::structure::sections::name;

enum Wanted {
    Anything,
    /// A 32-bit unsigned `OpConstant`.
    Number,
    /// The result of one of these instructions, core or extended.
    From(&'static [&'static str]),
    /// A variable, a constant or `DebugInfoNone`.
    Global,
    /// An integer constant, or the debug variable that holds a length.
    Length,
    Type,
    TypeOrVoid,
}

const STRING: Wanted = Wanted::From(&["OpString"]);
const SCOPE: Wanted = Wanted::From(&[
    "DebugCompilationUnit",
    "DebugFunction",
    "DebugLexicalBlock",
    "DebugLexicalBlockDiscriminator",
    "DebugTypeComposite",
]);

#[rustfmt::skip]
fn wanted(instruction: &str, operand: &str) -> Wanted {
    use Wanted::*;
    match (instruction, operand) {
        ("DebugTypeVector", "Base Type") => From(&["DebugTypeBasic"]),
        ("DebugTypeMatrix", "Vector Type") => From(&["DebugTypeVector"]),
        ("DebugTypeFunction", "Return Type") => TypeOrVoid,
        ("DebugTypeArray", "Component Counts") => Length,
        ("DebugTypeComposite", "Members") =>
            From(&["DebugTypeMember", "DebugFunction", "DebugFunctionDeclaration", "DebugTypeInheritance"]),
        ("DebugTypeInheritance", "Child" | "Parent") => From(&["DebugTypeComposite"]),
        ("DebugTypeTemplate", "Target") => From(&["DebugTypeComposite", "DebugFunction"]),
        ("DebugTypeTemplate", "Parameters") =>
            From(&["DebugTypeTemplateParameter", "DebugTypeTemplateTemplateParameter"]),
        ("DebugGlobalVariable", "Variable") => Global,
        ("DebugGlobalVariable", "Static Member Declaration") => From(&["DebugTypeMember"]),
        ("DebugFunction", "Declaration") => From(&["DebugFunctionDeclaration"]),
        ("DebugFunction", "Function") => From(&["OpFunction", "DebugInfoNone"]),
        ("DebugFunctionDefinition", "Function") | ("DebugEntryPoint", "Entry Point") => From(&["DebugFunction"]),
        ("DebugFunctionDefinition", "Definition") => From(&["OpFunction"]),
        ("DebugEntryPoint", "Compilation Unit") => From(&["DebugCompilationUnit"]),
        ("DebugDeclare", "Variable") => From(&["OpVariable", "OpUntypedVariableKHR", "OpFunctionParameter"]),
        ("DebugDeclare" | "DebugValue", "Local Variable") => From(&["DebugLocalVariable"]),
        ("DebugDeclare" | "DebugValue", "Expression") => From(&["DebugExpression"]),
        ("DebugExpression", _) => From(&["DebugOperation"]),
        ("DebugScope", "Scope") | ("DebugInlinedAt", "Scope") => SCOPE,
        ("DebugScope", "Inlined At") | ("DebugInlinedAt", "Inlined") => From(&["DebugInlinedAt"]),
        ("DebugTypeCooperativeMatrixKHR" | "DebugTypeVectorIdEXT", _) => Anything,
        ("DebugImportedEntity" | "DebugTypePtrToMember", _) => Anything,
        (_, "Name" | "Linkage Name" | "File" | "Text" | "Identifier" | "Path" | "Compiler Signature") => STRING,
        (_, "Source") => From(&["DebugSource"]),
        (_, "Parent") => SCOPE,
        (_, "Type" | "Base Type" | "Parameter Types") => Type,
        (_, "Line" | "Column" | "Scope Line" | "Line Start" | "Line End" | "Column Start" | "Column End" | "Flags"
            | "Version" | "DWARF Version" | "Language" | "Encoding" | "Storage Class" | "Type Qualifier" | "Tag"
            | "Component Count" | "Vector Count" | "Arg Number") => Number,
        ("DebugTypeBasic" | "DebugTypeMember" | "DebugTypeInheritance", "Size" | "Offset") => From(&["OpConstant"]),
        ("DebugTypeComposite" | "DebugTypeEnum", "Size") => From(&["OpConstant", "DebugInfoNone"]),
        _ => Anything,
    }
}

pub fn check(s: &Site<'_>, set: ExtSet) -> Check {
    s.expect_result(s.result.op == Op::TypeVoid, "void")?;
    for n in 0..s.count().min(s.specified_operands()) {
        let (Some(operand), Some(def)) = (s.operand_name(n), s.def(n)) else { continue };
        let source = if def.ext_inst().is_none_or(|(other, _)| other == set) { name(def) } else { "" };
        let is_type = (source.starts_with("DebugType") && source != "DebugTypeTemplateParameterPack")
            || source == "DebugInfoNone";
        match wanted(s.name(), operand) {
            Wanted::Anything => {}
            Wanted::Number => {
                s.demand(n, def.op() == Op::Constant && s.ty(n).is(U32), "be a 32-bit unsigned OpConstant")?
            }
            Wanted::From(sources) if sources.contains(&source) => {}
            Wanted::From(sources) => return Err(s.must(n, format_args!("be the result of {}", either(sources)))),
            Wanted::Global => s.demand(
                n,
                is_variable(def.op()) || is_constant(def.op()) || source == "DebugInfoNone",
                "be a variable, a constant or DebugInfoNone",
            )?,
            Wanted::Length => {
                let is_variable = matches!(source, "DebugGlobalVariable" | "DebugLocalVariable" | "DebugInfoNone");
                s.demand(
                    n,
                    is_variable || (is_constant(def.op()) && s.ty(n).is(INT)),
                    "be an integer constant or a debug variable",
                )?;
            }
            Wanted::Type => s.demand(n, is_type, "be a debug type")?,
            Wanted::TypeOrVoid => s.demand(n, is_type || def.op() == Op::TypeVoid, "be a debug type or OpTypeVoid")?,
        }
    }
    if set == ExtSet::ShaderDebugInfo { values(s) } else { Ok(()) }
}

fn values(s: &Site<'_>) -> Check {
    match s.name() {
        "DebugTypeVector" if s.cx.has(Capability::LongVectorEXT) => Ok(()),
        "DebugTypeVector" | "DebugTypeMatrix" => {
            s.demand(1, s.int_value(1).is_none_or(|count| (1..=4).contains(&count)), "be from 1 to 4")
        }
        "DebugFunctionDefinition" => {
            s.demand(1, s.cx.function_number(s.id(1)) == s.function, "be the function that holds it")
        }
        "DebugLine" => {
            let [first, last, from, to] = [1, 2, 3, 4].map(|n| s.int_value(n));
            s.demand(1, first != Some(0), "be at least 1")?;
            s.demand(2, last >= first, "not be less than Line Start")?;
            s.demand(4, last != first || to >= from, "not be less than Column Start")
        }
        _ => Ok(()),
    }
}
