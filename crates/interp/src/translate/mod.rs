//! Turns a shader into a [`Program`].

mod allocate;
mod control;
mod faults;
mod instructions;
mod memory;
mod statements;
mod trace;
mod values;
mod variables;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::{Alu, Bits, InvocationAlu, Num, Prim, SubgroupAlu, evaluate, local_id};
use spirkit_ir::{ConstantId, Flat, FunctionId, GlobalId, MemoryOrder, Origin, Scope, Shader};
use spirkit_runtime::KernelOptions;
use spirkit_spirv::{Diagnostic, InstIndex, MemorySemantics, limits};

use self::control::Frame;
use self::memory::Pointer;
use self::variables::KnownCells;
use crate::probe::{Probing, UndefinedSource};
use crate::program::{Calc, Exchange, Input, LoopId, Operation, Program, Reg, Site, SiteId, Step};

type Result<T> = std::result::Result<T, Diagnostic>;

/// What an IR value has become.
#[derive(Clone)]
enum Lowered {
    Scalars(Rc<[Reg]>),
    /// A pointer whose parts are still apart.
    Pointer(Rc<Pointer>),
}

/// What a register is for, until registers are allocated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RegisterKind {
    Constant(u64),
    Undefined,
    Temporary,
}

/// Marks the registers of private variables, which need no allocation.
const CELL: u32 = 1 << 31;

const DEVICE_MEMORY: MemorySemantics =
    MemorySemantics(MemorySemantics::UniformMemory.0 | MemorySemantics::ImageMemory.0);

struct Translator<'a> {
    shader: &'a Shader,
    probing: Probing,
    program: Program,
    kinds: Vec<RegisterKind>,
    literals: FxHashMap<u64, Reg>,
    constants: FxHashMap<ConstantId, Rc<[Reg]>>,
    globals: FxHashMap<GlobalId, Lowered>,
    flat: Flat<'a>,
    use_counts: FxHashMap<FunctionId, Vec<u32>>,
    sites: FxHashMap<Site, SiteId>,
    /// The variable that a register's region number belongs to.
    roots: FxHashMap<Reg, usize>,
    /// The calls that are being laid out.
    frames: Vec<Frame<'a>>,
    /// The cells that the calls being laid out use, and the most that any did.
    cells: u32,
    most_cells: u32,
    known_cells: KnownCells,
    parking_places: usize,
    innermost_loop: Option<LoopId>,
    /// The steps whose `skip` is the end of a block that is still open.
    skips: Vec<usize>,
    whole_subgroups: bool,
    origin: Origin,
    work: usize,
}

pub(crate) fn translate(shader: &Shader, options: KernelOptions, probing: Probing) -> Result<Program> {
    let (entry, subgroup_size) = (&shader.entry, options.subgroup_size);
    if !KernelOptions::SUBGROUP_SIZES.contains(&subgroup_size) {
        return Err(Diagnostic::error(format!("the subgroup size {subgroup_size} is not a power of two from 4 to 64")));
    }
    let invocations: u32 = entry.workgroup_size.iter().product();
    let program = Program {
        local_ids: (0..invocations)
            .map(|position| local_id(&mut Bits, entry, position.into()).map(|id| id as u32))
            .collect(),
        workgroup_size: entry.workgroup_size,
        subgroup_size,
        sources: vec![UndefinedSource::UndefinedConstant, UndefinedSource::OutOfBounds],
        ..Program::default()
    };
    let mut translator = Translator {
        shader,
        probing,
        program,
        kinds: Vec::new(),
        literals: FxHashMap::default(),
        constants: FxHashMap::default(),
        globals: FxHashMap::default(),
        flat: Flat::new(shader),
        use_counts: FxHashMap::default(),
        sites: FxHashMap::default(),
        roots: FxHashMap::default(),
        frames: Vec::new(),
        cells: 0,
        most_cells: 0,
        known_cells: KnownCells::default(),
        parking_places: 0,
        innermost_loop: None,
        skips: Vec::new(),
        whole_subgroups: false,
        origin: Origin::default(),
        work: 0,
    };
    translator.declare_globals()?;
    translator.lay_out_entry_point()?;
    let Translator { mut program, kinds, most_cells, .. } = translator;
    // A relaxed atomic passes on what a fence has released, even if nobody looks at its old value.
    let orders_device =
        |order: MemoryOrder| order.scope > Scope::Workgroup && order.semantics.intersects(DEVICE_MEMORY);
    if program.sites.iter().any(Site::is_device_atomic) && program.memory_orders().any(orders_device) {
        program.communicates = true;
    }
    allocate::allocate(&mut program, &kinds, most_cells);
    let bytes = u64::from(program.registers) * u64::from(invocations.next_multiple_of(subgroup_size.max(8))) * 8;
    if bytes > limits::MAX_INTERPRETER_WORKGROUP_BYTES {
        return Err(Diagnostic::error(format!(
            "a workgroup's private values would take {} MiB to interpret",
            bytes >> 20
        )));
    }
    Ok(program)
}

impl Translator<'_> {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(InstIndex(self.origin.instruction))
    }

    fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        self.error(format!("{what} is not supported in a compute shader"))
    }

    /// Accounts for work before it is done, so that no shader makes translation take unbounded time or memory.
    fn charge(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work.saturating_add(self.kinds.len()) > limits::MAX_INTERPRETER_SCALARS {
            return Err(self.error("the shader is too large to interpret, once its calls and aggregates are laid out"));
        }
        Ok(())
    }

    fn register(&mut self, kind: RegisterKind) -> Reg {
        self.kinds.push(kind);
        Reg(self.kinds.len() as u32 - 1)
    }

    fn temporary(&mut self) -> Reg {
        self.register(RegisterKind::Temporary)
    }

    fn literal(&mut self, bits: u64) -> Reg {
        if let Some(&known) = self.literals.get(&bits) {
            return known;
        }
        let register = self.register(RegisterKind::Constant(bits));
        self.literals.insert(bits, register);
        register
    }

    fn known(&self, register: Reg) -> Option<u64> {
        match self.kinds.get(register.index()) {
            Some(&RegisterKind::Constant(bits)) => Some(bits),
            _ => None,
        }
    }

    fn emit(&mut self, step: Step) {
        self.program.steps.push(step);
    }

    fn assign(&mut self, op: Operation, result: Reg, args: &[Reg]) {
        let calc = Calc::new(op, result, args);
        match self.program.steps.last_mut() {
            Some(Step::Compute { calcs, whole_subgroups }) if *whole_subgroups == self.whole_subgroups => {
                calcs.push(calc)
            }
            _ => self.emit(Step::Compute { calcs: vec![calc], whole_subgroups: self.whole_subgroups }),
        }
    }

    fn calculate(&mut self, op: Operation, args: &[Reg]) -> Reg {
        let result = self.temporary();
        self.assign(op, result, args);
        result
    }

    /// A primitive whose second operand is a constant.
    fn with_literal(&mut self, op: Prim, ty: Num, value: Reg, bits: u64) -> Reg {
        let literal = self.literal(bits);
        self.apply(op, ty, &[value, literal])
    }

    fn not(&mut self, condition: Reg) -> Reg {
        self.with_literal(Prim::Xor, Num::Bool, condition, 1)
    }

    fn input(&mut self, input: Input) -> Reg {
        let result = self.temporary();
        self.emit(Step::Input { result, input });
        result
    }

    fn exchange(&mut self, value: Reg, exchange: Exchange) -> Reg {
        let result = self.temporary();
        self.emit(Step::Exchange { result, value, exchange });
        result
    }
}

impl Alu for Translator<'_> {
    type Value = Reg;

    fn constant(&mut self, _: Num, bits: u64) -> Reg {
        self.literal(bits)
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Reg]) -> Reg {
        let known: Option<smallvec::SmallVec<[u64; 3]>> = args.iter().map(|&arg| self.known(arg)).collect();
        match known {
            Some(bits) => self.literal(evaluate(op, ty, &bits)),
            None => self.calculate(Operation::Prim(op, ty), args),
        }
    }
}

impl InvocationAlu for Translator<'_> {
    fn position(&mut self) -> Reg {
        self.input(Input::Position)
    }

    fn workgroup_id(&mut self, axis: usize) -> Reg {
        self.input(Input::WorkgroupId(axis))
    }

    fn workgroup_count(&mut self, axis: usize) -> Reg {
        self.input(Input::WorkgroupCount(axis))
    }
}

impl SubgroupAlu for Translator<'_> {
    fn subgroup_size(&self) -> u32 {
        self.program.subgroup_size
    }

    fn lane(&mut self) -> Reg {
        let position = self.position();
        self.with_literal(Prim::And, Num::I32, position, u64::from(self.program.subgroup_size) - 1)
    }

    fn active(&mut self) -> Reg {
        self.input(Input::Active)
    }

    fn ballot(&mut self, condition: Reg) -> Reg {
        self.exchange(condition, Exchange::Ballot)
    }

    fn shuffle(&mut self, _: Num, value: Reg, source: Reg) -> Reg {
        self.exchange(value, Exchange::Shuffle(source))
    }

    fn permute(&mut self, _: Num, value: Reg, source: &dyn Fn(u32) -> u32) -> Reg {
        let sources = (0..self.program.subgroup_size).map(|lane| source(lane) as u8).collect();
        self.exchange(value, Exchange::Permute(sources))
    }
}
