//! `NonSemantic.ClspvReflection`, whose operands are told apart by their names in the grammar.

use spirkit_spirv::{Inst, Op};

use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;
use crate::structure::sections::name;

pub fn check(s: &Site<'_>) -> Check {
    s.expect_result(s.result.op == Op::TypeVoid, "void")?;
    let is_from_set =
        |def: Inst<'_>, wanted| def.op() == Op::ExtInst && def.id(0) == s.inst.id(0) && name(def) == wanted;
    for n in 0..s.count() {
        match s.operand_name(n).unwrap_or_default().replace(' ', "").as_str() {
            "Kernel" if s.name() == "Kernel" => kernel(s)?,
            "Kernel" | "Decl" => {
                s.demand(n, s.def(n).is_some_and(|def| is_from_set(def, "Kernel")), "be a Kernel instruction")?
            }
            "ArgInfo" => s.demand(
                n,
                s.def(n).is_some_and(|def| is_from_set(def, "ArgumentInfo")),
                "be an ArgumentInfo instruction",
            )?,
            "Name" | "TypeName" | "Attributes" | "Data" | "FormatString" => {
                s.demand(n, s.op_of(n) == Op::String, "be an OpString")?
            }
            "Variable" => {}
            _ => s.demand(n, s.op_of(n) == Op::Constant && s.ty(n).is(U32), "be a 32-bit unsigned OpConstant")?,
        }
    }
    Ok(())
}

fn kernel(s: &Site<'_>) -> Check {
    let mut entries = s.cx.entry_points.iter().filter(|entry| entry.inst.id(1) == s.id(0)).peekable();
    s.demand(0, entries.peek().is_some_and(|entry| entry.stage == Stages::COMPUTE), "be a GLCompute entry point")?;
    let name = s.def(1).map(|string| string.string(0));
    s.demand(1, entries.any(|entry| Some(entry.inst.string(2)) == name), "be the entry point's name")
}
