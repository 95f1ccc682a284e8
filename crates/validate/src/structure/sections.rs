//! The logical layout: the order of sections, and how functions divide into blocks.

use spirkit_spirv::{Class, ExtSet, Inst, InstIndex, Location, Module, Op, OperandKind, TensorAddressingOperands};

use crate::model::{Function, is_constant, is_non_semantic, is_variable};
use crate::report::{Check, Report};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    ImageAddressing,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Annotations,
    Declarations,
    Functions,
    Graphs,
}

impl Section {
    fn title(self) -> &'static str {
        match self {
            Self::Capabilities => "capabilities",
            Self::Extensions => "extensions",
            Self::Imports => "imports",
            Self::MemoryModel => "the memory model",
            Self::ImageAddressing => "the image addressing mode",
            Self::EntryPoints => "entry points",
            Self::ExecutionModes => "execution modes",
            Self::Sources => "strings and sources",
            Self::Names => "names",
            Self::Processes => "OpModuleProcessed",
            Self::Annotations => "decorations",
            Self::Declarations => "types, constants and global variables",
            Self::Functions => "functions",
            Self::Graphs => "graphs",
        }
    }
}

/// Where an instruction may stand.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Section(Section),
    Block,
    DeclarationsOrBlock,
    /// Anywhere from the declarations on, though within a function only in a block.
    NonSemantic,
    /// Anywhere in a function.
    Function,
    /// Anywhere from the declarations on.
    Line,
}

#[inline]
fn home(inst: Inst<'_>) -> Home {
    Home::Section(match inst.op() {
        Op::Load | Op::Store | Op::AccessChain => return Home::Block,
        Op::Capability | Op::ConditionalCapabilityINTEL => Section::Capabilities,
        Op::Extension | Op::ConditionalExtensionINTEL => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel => Section::MemoryModel,
        Op::SamplerImageAddressingModeNV => Section::ImageAddressing,
        Op::EntryPoint | Op::ConditionalEntryPointINTEL => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
        Op::Name | Op::MemberName => Section::Names,
        Op::ModuleProcessed => Section::Processes,
        Op::Line | Op::NoLine => return Home::Line,
        Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::PoisonKHR => return Home::DeclarationsOrBlock,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return extended_home(inst),
        Op::Function => Section::Functions,
        Op::GraphARM | Op::GraphEntryPointARM => Section::Graphs,
        Op::TypeForwardPointer | Op::GraphConstantARM | Op::AsmTargetINTEL | Op::AsmINTEL => Section::Declarations,
        Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => Section::Declarations,
        op if op.class() == Class::Annotation => Section::Annotations,
        op if op.class() == Class::TypeDeclaration || op.is_type() || is_constant(op) => Section::Declarations,
        _ => return Home::Block,
    })
}

/// Whether `set` describes the source program.
pub fn is_debug_info(set: ExtSet) -> bool {
    matches!(set, ExtSet::DebugInfo | ExtSet::OpenClDebugInfo | ExtSet::ShaderDebugInfo)
}

fn extended_home(inst: Inst<'_>) -> Home {
    const LOCAL: [&str; 7] = [
        "DebugScope",
        "DebugNoScope",
        "DebugDeclare",
        "DebugValue",
        "DebugLine",
        "DebugNoLine",
        "DebugFunctionDefinition",
    ];
    match inst.ext_inst().filter(|&(set, _)| is_debug_info(set)).and_then(|(set, number)| set.instruction(number)) {
        Some(info) if LOCAL.contains(&info.name()) => Home::Function,
        Some(_) => Home::Section(Section::Declarations),
        None if is_non_semantic(inst) => Home::NonSemantic,
        None => Home::Block,
    }
}

/// What may come next in a block.
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    Variables,
    Phis,
    Closed,
}

struct Scanner<'m> {
    section: Section,
    /// The instruction that began `section`.
    opener: Option<Inst<'m>>,
    memory_model: Option<Inst<'m>>,
    functions: Vec<Function>,
    function: Option<Function>,
    /// The label of the block that is open.
    block: Option<Inst<'m>>,
    opening: Opening,
    in_graph: bool,
    has_definitions: bool,
    /// Whether the instruction just refused is only out of order, in a way that misleads no other rule.
    is_harmless: bool,
}

/// Checks the layout. Returns the functions, unless the module is too disordered for other rules to mean anything.
pub fn check<'m>(module: &'m Module, report: &mut Report<'m>) -> Option<Vec<Function>> {
    let mut scanner = Scanner {
        section: Section::Capabilities,
        opener: None,
        memory_model: None,
        functions: Vec::new(),
        function: None,
        block: None,
        opening: Opening::Closed,
        in_graph: false,
        has_definitions: false,
        is_harmless: false,
    };
    let (mut previous_failed, mut is_sound) = (false, true);
    for inst in module.instructions() {
        let outcome = if scanner.function.is_some() { scanner.local(inst) } else { scanner.global(inst) };
        is_sound &= std::mem::take(&mut scanner.is_harmless) || outcome.is_ok();
        // One instruction out of place puts a whole run of its neighbours on the wrong side.
        if !std::mem::replace(&mut previous_failed, outcome.is_err()) {
            report.add(inst, outcome);
        }
    }
    if let Some(function) = &scanner.function
        && !previous_failed
    {
        report.add(InstIndex(function.range.start), Err(fault!("this function has no OpFunctionEnd")));
    }
    if !module.instructions().any(|inst| inst.op() == Op::MemoryModel) {
        let fault = fault!("the module has no OpMemoryModel"; lacks("OpMemoryModel Logical GLSL450"));
        report.add(Location::Whole, Err(fault));
        return None;
    }
    (is_sound && scanner.function.is_none()).then_some(scanner.functions)
}

impl<'m> Scanner<'m> {
    fn global(&mut self, inst: Inst<'m>) -> Check {
        let op = inst.op();
        if self.in_graph {
            self.in_graph = op != Op::GraphEndARM;
            return Ok(());
        }
        let section = match home(inst) {
            Home::Section(section) => section,
            Home::DeclarationsOrBlock => Section::Declarations,
            Home::Line | Home::NonSemantic if self.section >= Section::Declarations => self.section,
            Home::Line | Home::NonSemantic => Section::Declarations,
            Home::Block | Home::Function => fail!("{} must be inside a function", name(inst)),
        };
        if op == Op::MemoryModel {
            let first = self.memory_model.replace(inst);
            ensure!(first.is_none(), "a module has only one OpMemoryModel"; see(first, "the first"));
        }
        let (current, opener) = (self.section, self.opener);
        // After the functions, one stray declaration says nothing about what follows it.
        if section != current && (section > current || current < Section::Functions) {
            (self.section, self.opener) = (section, Some(inst));
        }
        // The other rules look for declarations anywhere before the first function.
        self.is_harmless = current < Section::Functions;
        ensure!(section >= current, "{} is out of place: {} come before {}", name(inst), section.title(),
            current.title();
            see(opener, format_args!("{} begin here", current.title())));
        if op == Op::SourceContinued {
            let before = inst.module().get(InstIndex(inst.index().0.wrapping_sub(1)));
            ensure!(
                before.is_some_and(|before| matches!(before.op(), Op::Source | Op::SourceContinued)),
                "OpSourceContinued must directly follow OpSource or another OpSourceContinued"
            );
        }
        self.in_graph = op == Op::GraphARM;
        if op == Op::Function {
            self.begin_function(inst);
        }
        Ok(())
    }

    fn begin_function(&mut self, inst: Inst<'m>) {
        self.function = Some(Function { range: inst.index().0..0, blocks: Vec::new(), calls: Vec::new() });
        self.block = None;
    }

    #[inline]
    fn local(&mut self, inst: Inst<'m>) -> Check {
        let (op, index) = (inst.op(), inst.index().0);
        let Some(function) = &mut self.function else { return Ok(()) };
        let is_first = function.blocks.is_empty() && self.block.is_none();
        match op {
            Op::Function => {
                let open = inst.module().inst(InstIndex(function.range.start));
                self.begin_function(inst);
                fail!("a function cannot begin inside another"; see(open, "this function has no OpFunctionEnd"));
            }
            Op::FunctionParameter => {
                ensure!(is_first, "parameters must come before the function's first block");
            }
            Op::FunctionEnd => {
                function.range.end = index + 1;
                self.functions.extend(self.function.take());
                ensure_closed(self.block.take())?;
                ensure!(
                    !is_first || !self.has_definitions,
                    "a function without a body must come before every function that has one"
                );
                self.has_definitions |= !is_first;
            }
            Op::Label => {
                self.opening = if is_first { Opening::Variables } else { Opening::Phis };
                ensure_closed(self.block.replace(inst))?;
            }
            _ => {
                match home(inst) {
                    Home::Section(section) => {
                        fail!("{} cannot be inside a function: it belongs with {}", name(inst), section.title())
                    }
                    Home::Line => return Ok(()),
                    Home::Function if self.block.is_none() || !is_non_semantic(inst) => return Ok(()),
                    _ => {}
                }
                let Some(label) = self.block else {
                    fail!("{} must be inside a block", name(inst); help("begin one with OpLabel"))
                };
                if op.is_terminator() {
                    function.blocks.push(label.index().0..index + 1);
                    self.block = None;
                } else if let Some(operand) = callee_operand(inst) {
                    function.calls.push((inst.index(), inst.id(operand)));
                }
                return self.order_in_block(inst);
            }
        }
        Ok(())
    }

    #[inline]
    fn order_in_block(&mut self, inst: Inst<'m>) -> Check {
        let op = inst.op();
        let next = || inst.module().get(InstIndex(inst.index().0 + 1)).map_or(Op::Nop, Inst::op);
        self.is_harmless = op == Op::Phi || is_variable(op);
        if op == Op::Phi {
            ensure!(
                self.opening == Opening::Phis,
                "OpPhi must be at the start of a block, and not of the function's first"
            );
        } else if is_variable(op) {
            ensure!(self.opening == Opening::Variables, "variables must be at the start of the function's first block");
        } else {
            self.opening = Opening::Closed;
            ensure!(
                op != Op::SelectionMerge || matches!(next(), Op::BranchConditional | Op::Switch),
                "OpSelectionMerge must come just before OpBranchConditional or OpSwitch"
            );
            ensure!(
                op != Op::LoopMerge || matches!(next(), Op::Branch | Op::BranchConditional),
                "OpLoopMerge must come just before OpBranch or OpBranchConditional"
            );
        }
        Ok(())
    }
}

fn ensure_closed(block: Option<Inst<'_>>) -> Check {
    ensure!(block.is_none(), "the previous block has no terminator"; see(block, "it begins here"),
        help("end it with a branch, a return or OpUnreachable"));
    Ok(())
}

/// The operand by which a shader's instruction names a function that it runs.
#[inline]
pub fn callee_operand(inst: Inst<'_>) -> Option<usize> {
    match inst.op() {
        Op::FunctionCall => Some(0),
        Op::CooperativeMatrixPerElementOpNV => Some(1),
        Op::CooperativeMatrixReduceNV => Some(2),
        Op::CooperativeMatrixLoadTensorNV => {
            let mask = inst.operands().find(|it| it.kind == OperandKind::TensorAddressingOperands)?;
            TensorAddressingOperands(mask.word())
                .contains(TensorAddressingOperands::DecodeFunc)
                .then(|| inst.operand_count() - 1)
        }
        _ => None,
    }
}

/// The name of an instruction, or of the extended instruction that it runs.
pub fn name(inst: Inst<'_>) -> &'static str {
    inst.ext_inst().and_then(|(set, number)| set.instruction(number)).map_or(inst.op().name(), |info| info.name())
}
