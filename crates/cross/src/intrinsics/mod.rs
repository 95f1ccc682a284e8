//! How each target spells the operations that need no more than a template.
//!
//! A row of the [`table`] has an operation, its [`Signature`], and a cell for GLSL, HLSL, MSL and WGSL. A cell is:
//!
//! | | |
//! |---|---|
//! | empty | the target lacks it, so a polyfill stands in or it is refused |
//! | `=` | as in GLSL |
//! | a template | `$0` to `$3` are the operands, `$R` the result's type, `$A` the first operand's, `$N` a cluster's size |
//! | `fn NAME: BODY` | a call of a function with this body, in which the operands are `a` to `d`, `$X` and `$Y` the members of a struct result, `$M` the type of the second, `$I` that type when signed, and `$U` and `$F` the first operand's as words and as floats |
//! | `SCALAR ## VECTOR` | one of these for each; `each` for a vector means component by component |
//!
//! and may start with a signature of its own in brackets.

pub mod built_ins;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirkit_ir::{Function, Inst, Op, Scalar, ScalarKind, Scan, SubgroupOp, Type};

use crate::program::Program;
use crate::{Language, Profile};

/// The type that an integer operand or result must have. Its letter in the table comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    /// `.`
    Any,
    /// `s` or `u`
    Kind(ScalarKind),
    /// `S` or `U`, which are 32 bits wide.
    Exactly(Scalar),
    /// `r`: the result's.
    Result,
    /// `a`: that of the first integer operand which is not a constant.
    Operand,
}

/// Written `OPERANDS>RESULT`. What is left out is `.`.
#[derive(Clone, Debug)]
pub struct Signature {
    pub operands: Vec<Wants>,
    pub result: Wants,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Template(&'static str),
    Helper { name: &'static str, body: &'static str },
    EachComponent,
}

pub struct Intrinsic {
    pub signature: Signature,
    pub spelling: Spelling,
}

struct Row {
    op: Op,
    signature: &'static str,
    cells: [&'static str; 4],
}

impl Row {
    fn cell(&self, language: Language) -> &'static str {
        match self.cells[language as usize] {
            "=" => self.cells[0],
            cell => cell,
        }
    }
}

pub fn find(program: &Program, function: &Function, inst: &Inst) -> Option<Intrinsic> {
    let shape = |value| &program.shader.types[function.values[value].ty];
    let language = program.options.language;
    if let Op::Subgroup(op) = inst.op
        && language != Language::Glsl
        && !matches!(op, SubgroupOp::Elect | SubgroupOp::All | SubgroupOp::Any | SubgroupOp::AllEqual)
        && shape(inst.results[0]).scalar() == Some(Scalar::BOOL)
    {
        return None;
    }
    if inst.op == Op::Subgroup(SubgroupOp::Elect) && program.options.is_for(Profile::Naga) {
        return None;
    }
    lookup(&inst.op, language, inst.args.first().is_some_and(|&arg| matches!(shape(arg), Type::Vector { .. })))
}

pub fn lookup(op: &Op, language: Language, is_vector: bool) -> Option<Intrinsic> {
    static ROWS: LazyLock<FxHashMap<&Op, &Row>> =
        LazyLock::new(|| table::ROWS.iter().map(|row| (&row.op, row)).collect());
    let row = match *op {
        Op::Subgroup(SubgroupOp::Arithmetic(reduction, Scan::Clustered(_))) => {
            ROWS.get(&Op::Subgroup(SubgroupOp::Arithmetic(reduction, Scan::Clustered(0))))
        }
        Op::Subgroup(SubgroupOp::Rotate { cluster: Some(_) }) => {
            ROWS.get(&Op::Subgroup(SubgroupOp::Rotate { cluster: Some(0) }))
        }
        Op::Pure(_) | Op::Select | Op::Subgroup(_) | Op::Graphics(_) => ROWS.get(op),
        _ => None,
    }?;
    let cell = row.cell(language);
    let (signature, cell) =
        cell.strip_prefix('[').and_then(|rest| rest.split_once("] ")).unwrap_or((row.signature, cell));
    let cell = cell.split_once(" ## ").map_or(cell, |(scalar, vector)| if is_vector { vector } else { scalar });
    let spelling = match (cell, cell.strip_prefix("fn ").and_then(|rest| rest.split_once(": "))) {
        ("", _) => return None,
        ("each", _) => Spelling::EachComponent,
        (_, Some((name, body))) => Spelling::Helper { name, body },
        _ => Spelling::Template(cell),
    };
    let (operands, result) = signature.split_once('>').unwrap_or((signature, "."));
    let wants = |letter| match letter {
        's' => Wants::Kind(ScalarKind::Signed),
        'u' => Wants::Kind(ScalarKind::Unsigned),
        'S' => Wants::Exactly(Scalar::I32),
        'U' => Wants::Exactly(Scalar::U32),
        'r' => Wants::Result,
        'a' => Wants::Operand,
        _ => Wants::Any,
    };
    let signature = Signature {
        operands: operands.chars().map(wants).collect(),
        result: result.chars().next().map_or(Wants::Any, wants),
    };
    Some(Intrinsic { signature, spelling })
}

/// The functions that a target's templates call, which a name from the module must not hide.
pub fn called_functions(language: Language) -> impl Iterator<Item = &'static str> {
    let calls = table::ROWS.iter().flat_map(move |row| row.cell(language).split_inclusive(['(', '<']));
    let names = calls.filter_map(|text| {
        text.strip_suffix(['(', '<'])?.rsplit(|it: char| !it.is_alphanumeric() && it != '_' && it != '$').next()
    });
    names.filter(|name| name.len() > 1)
}
