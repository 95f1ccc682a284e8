//! What a module lets its user choose before it is lifted: the entry point, and the specialisation constants.

use spirkit_spirv::{Diagnostic, ExecutionModel, Id, Inst, Module, NumberType, Op};

use crate::{Scalar, ScalarKind};

/// What to lift, and how.
#[derive(Clone, Debug, Default)]
pub struct LiftOptions {
    /// The entry point's name. Without one: the only entry point, or else the only compute one.
    pub entry: Option<String>,
    /// Its stage, for a module in which stages share a name.
    pub stage: Option<ExecutionModel>,
    pub specialization: Specialization,
    /// Lifts every stage, and [carries](crate::OpaqueOp) what the IR has no meaning for instead of refusing it.
    pub carry_unknown: bool,
    /// Keeps where the source's variables are, as [`Op::Debug`](crate::Op::Debug).
    pub debug_variables: bool,
    /// The same for the result of each instruction in a function, as if it were a variable of the source.
    pub debug_results: bool,
}

/// What becomes of specialisation constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Specialization {
    /// They stay symbolic, for translation.
    Keep,
    /// They become plain constants: these `(SpecId, bits)`, and their defaults for the rest. Bits beyond a constant's
    /// width are dropped, a bool is true unless all are zero, and an id that the module lacks is ignored.
    Fold(Vec<(u32, u64)>),
}

impl Default for Specialization {
    fn default() -> Self {
        Self::Fold(Vec::new())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPointInfo {
    pub name: String,
    pub stage: ExecutionModel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstantInfo {
    /// Its `SpecId`.
    pub id: u32,
    pub name: Option<String>,
    pub scalar: Scalar,
    /// Zero-extended bits; 0 or 1 for a bool.
    pub default: u64,
}

/// The module's entry points, in its order.
pub fn entry_points(module: &Module) -> Vec<EntryPointInfo> {
    module.entry_points().map(|inst| EntryPointInfo { name: inst.string(2), stage: inst.value(0) }).collect()
}

/// The constants that a pipeline can set, in the module's order. Several may share an id.
pub fn spec_constants(module: &Module) -> Vec<SpecConstantInfo> {
    let describe = |inst: Inst<'_>| {
        let (scalar, default) = match inst.op() {
            Op::SpecConstantTrue | Op::SpecConstantFalse => (Scalar::BOOL, (inst.op() == Op::SpecConstantTrue).into()),
            Op::SpecConstant => (number_scalar(inst.literal_type()?)?, inst.operand(0)?.bits()),
            _ => return None,
        };
        let result = inst.result()?;
        let id = inst.spec_id()?;
        Some(SpecConstantInfo { id, name: name_of(module, result), scalar, default: default & scalar.num().mask() })
    };
    module.globals().filter_map(describe).collect()
}

pub(super) fn number_scalar(number: NumberType) -> Option<Scalar> {
    let kind = match number {
        NumberType::Int { width: 8 | 16 | 32 | 64, signed: true } => ScalarKind::Signed,
        NumberType::Int { width: 8 | 16 | 32 | 64, signed: false } => ScalarKind::Unsigned,
        NumberType::Float { width: 16 | 32 | 64, encoding: None } => ScalarKind::Float,
        _ => return None,
    };
    Some(Scalar { kind, bits: number.width() as u8 })
}

pub(super) fn name_of(module: &Module, id: Id) -> Option<String> {
    module.name(id).filter(|name| !name.is_empty())
}

/// The `OpEntryPoint` to lift. Stages may share a name, and then compute is preferred.
pub(super) fn choose_entry<'m>(module: &'m Module, options: &LiftOptions) -> Result<Inst<'m>, Diagnostic> {
    let name = options.entry.as_deref();
    let staged = module.entry_points().filter(|inst| options.stage.is_none_or(|stage| stage == inst.value(0)));
    let named: Vec<_> = staged.filter(|inst| name.is_none_or(|name| inst.string(2) == name)).collect();
    let compute: Vec<_> =
        named.iter().filter(|it| it.value::<ExecutionModel>(0) == ExecutionModel::GLCompute).collect();
    let message = match (&named[..], &compute[..], name) {
        (_, &[&inst], _) | (&[inst], ..) | (&[inst, ..], _, Some(_)) => return Ok(inst),
        ([], _, Some(name)) => format!("the module has no entry point named `{name}`"),
        ([], _, None) => "the module has no entry point".into(),
        _ => "the module has several entry points, and none was chosen".into(),
    };
    let all: Vec<_> = entry_points(module).iter().map(|entry| format!("`{}` ({})", entry.name, entry.stage)).collect();
    let error = Diagnostic::error(message);
    Err(if all.is_empty() { error } else { error.with_help(format!("its entry points are {}", all.join(", "))) })
}
