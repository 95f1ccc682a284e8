//! Functions, calls, and the operands of control-flow instructions.

use spirkit_spirv::{Capability, Inst, LoopControl, Op, StorageClass};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic, composites};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::BranchConditional => signature!(Any; Is(BOOL)),
        Op::Switch => signature!(Any; Is(INT)),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::Function => function,
        Op::FunctionCall => call,
        Op::Return | Op::ReturnValue => exit,
        Op::Phi => phi,
        Op::Branch | Op::SelectionMerge => |s| label(s, 0),
        Op::BranchConditional => conditional,
        Op::Switch => switch,
        Op::LoopMerge => loop_merge,
        _ => return None,
    })
}

impl<'a> Site<'a> {
    /// The `OpTypeFunction` of the function that is operand `n`.
    pub fn function_type(&self, n: usize) -> Check<Inst<'a>> {
        let ty = self.def(n).filter(|def| def.op() == Op::Function).and_then(|def| self.cx.module.def(def.id(1)));
        ty.filter(|ty| ty.op() == Op::TypeFunction).ok_or_else(|| self.must(n, "be a function"))
    }
}

fn function(s: &Site<'_>) -> Check {
    let (cx, Some(ty)) = (s.cx, s.def(1).filter(|def| def.op() == Op::TypeFunction)) else {
        return Err(s.wrong(1, "an OpTypeFunction"));
    };
    s.result_has_type(cx.ty(ty.id(0)), "the return type of its function type")?;
    let Some(range) = s.function.map(|function| cx.functions[function].range.clone()) else { return Ok(()) };
    let parameters =
        cx.insts(range).take_while(|inst| inst.op() != Op::Label).filter(|inst| inst.op() == Op::FunctionParameter);
    let (mut declared, mut count) = (ty.ids_from(1), 0);
    for parameter in parameters {
        count += 1;
        if let Some(expected) = declared.next().map(|id| cx.ty(id)) {
            ensure!(cx.result_of(parameter) == expected,
                "parameter {count} is {}, but the function's type says {expected}", cx.result_of(parameter);
                at(parameter), see(ty, "the function's type"));
        }
    }
    ensure!(count + 1 == ty.operand_count(), "the function has {count} parameters, but its type has {}",
        ty.operand_count() - 1; see(ty, "the function's type"));
    Ok(())
}

fn call(s: &Site<'_>) -> Check {
    let (cx, ty) = (s.cx, s.function_type(0)?);
    s.result_has_type(s.ty(0), "the function's return type")?;
    ensure!(s.count() == ty.operand_count(), "the call has {} arguments, but the function takes {}", s.count() - 1,
        ty.operand_count() - 1;
        see(s.def(0), "the function"));
    for (n, parameter) in (1..s.count()).map(|n| (n, cx.ty(ty.id(n)))) {
        let (given, wanted) = (s.ty(n).pointee(), parameter.pointee());
        if !(cx.options.before_hlsl_legalization
            && wanted.exists()
            && composites::logically_match(given, wanted, |_, _| true))
        {
            s.has_type(n, parameter, "of its parameter's type")?;
        }
        if parameter.is_logical_pointer() && cx.is_logical() && !cx.relaxes_pointers() {
            pointer_argument(s, n)?;
        }
    }
    Ok(())
}

fn pointer_argument(s: &Site<'_>, n: usize) -> Check {
    let cx = s.cx;
    let may_be_derived = match s.ty(n).storage {
        Some(StorageClass::UniformConstant) => true,
        Some(StorageClass::StorageBuffer) => {
            s.require(&[Capability::VariablePointersStorageBuffer], "passing a StorageBuffer pointer")?;
            true
        }
        Some(StorageClass::Workgroup) => cx.has(Capability::VariablePointers),
        Some(
            StorageClass::Function
            | StorageClass::Private
            | StorageClass::AtomicCounter
            | StorageClass::TileImageEXT
            | StorageClass::TileAttachmentQCOM,
        ) => false,
        _ => return Err(s.must(n, "point into UniformConstant, Function, Private, Workgroup or StorageBuffer")),
    };
    let is_declaration = is_variable(s.op_of(n)) || s.op_of(n) == Op::FunctionParameter;
    s.demand(n, may_be_derived || is_declaration, "be a variable or a parameter, not a pointer into one")
}

fn exit(s: &Site<'_>) -> Check {
    let Some(function) = s.function.map(|function| s.cx.inst(s.cx.functions[function].range.start)) else {
        return Ok(());
    };
    let returned = s.cx.result_of(function);
    if s.op == Op::Return {
        ensure!(returned.op == Op::TypeVoid, "OpReturn gives no value, but the function returns {returned}";
            see(function, "the function"), help("use OpReturnValue"));
        return Ok(());
    }
    s.demand(0, s.ty(0).op != Op::TypeVoid, "not be void")?;
    s.has_type(0, returned, "of the function's return type").map_err(|fault| fault.see(function, "the function"))
}

fn phi(s: &Site<'_>) -> Check {
    let (cx, result) = (s.cx, s.result);
    s.expect_result(result.op != Op::TypeVoid, "the type of an object")?;
    let is_texture = matches!(result.op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
    s.expect_result(
        !is_texture || !cx.shader || cx.options.before_hlsl_legalization || cx.has(Capability::BindlessTextureNV),
        "other than an image or sampler",
    )?;
    if result.is_pointer() && cx.addressing == spirkit_spirv::AddressingModel::Logical {
        s.require(&[Capability::VariablePointersStorageBuffer, Capability::VariablePointers], "OpPhi of pointers")?;
    }
    (0..s.count()).step_by(2).try_for_each(|n| s.has_type(n, result, "of the result type"))
}

fn label(s: &Site<'_>, n: usize) -> Check {
    s.demand(n, s.op_of(n) == Op::Label, "be a label")
}

fn conditional(s: &Site<'_>) -> Check {
    (1..3).try_for_each(|n| label(s, n))?;
    ensure!(matches!(s.count(), 3 | 5), "OpBranchConditional takes two branch weights or none");
    ensure!(s.cx.version < spirkit_spirv::Version::V1_6 || s.id(1) != s.id(2),
        "from SPIR-V 1.6, the two targets of OpBranchConditional must differ"; help("use OpBranch"));
    Ok(())
}

fn switch(s: &Site<'_>) -> Check {
    let (cases, limit) = (s.count() / 2 - 1, s.cx.options.limits.switch_branches);
    ensure!(cases <= limit as usize, "the switch has {cases} cases, and the limit is {limit}");
    (1..s.count()).step_by(2).try_for_each(|n| label(s, n))
}

fn loop_merge(s: &Site<'_>) -> Check {
    (0..2).try_for_each(|n| label(s, n))?;
    ensure!(s.id(0) != s.id(1), "a loop's merge block and continue target must differ");
    let control: LoopControl = s.value(2);
    let unrolling = LoopControl::Unroll | LoopControl::PeelCount | LoopControl::PartialCount;
    ensure!(
        !(control.contains(LoopControl::DontUnroll) && control.intersects(unrolling)),
        "DontUnroll contradicts the rest of {control}"
    );
    if control.contains(LoopControl::IterationMultiple) {
        let earlier = LoopControl::DependencyLength | LoopControl::MinIterations | LoopControl::MaxIterations;
        ensure!(
            s.literal(3 + (control.0 & earlier.0).count_ones() as usize) > 0,
            "IterationMultiple must be at least 1"
        );
    }
    Ok(())
}
