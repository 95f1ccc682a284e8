//! Shader IR to kernel IR: inlines every call, splits every value into words, and expands compound operations.

mod built_in;
mod control;
mod globals;
mod image;
mod memory;
mod subgroup;
mod tables;
mod values;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirkit_ir::scalar::{self, Alu, Num, Operand, Prim};
use spirkit_ir::{self as ir, Flat, Inst, Shader, Type};
use spirkit_spirv::Diagnostic;

use crate::kernel::{Bits, Builder, Kernel, Label, Op, Print, Tables};
use crate::resources::Variant;
use globals::Globals;
use memory::Pointer;

type Scalars = scalar::Scalars<Bits>;
type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// What a shader's value has become. Pointers stay symbolic for as long as they can.
#[derive(Clone)]
enum Item {
    Scalars(Scalars),
    Pointer(Pointer),
}

struct Flattener<'a> {
    shader: &'a Shader,
    variant: &'a Variant,
    subgroup_size: u32,
    builder: Builder,
    flat: Flat<'a>,
    globals: Globals,
    tables: tables::ConstantTables,
    /// The instruction being flattened, for errors.
    origin: ir::Origin,
}

/// One inlined call.
struct Frame<'a> {
    function: &'a ir::Function,
    items: Vec<Option<Item>>,
    locals: Vec<Item>,
    targets: FxHashMap<ir::Target, Label>,
    returns: Label,
}

pub fn flatten(shader: &Shader, variant: &Variant, subgroup_size: u32) -> Result<Kernel> {
    let workgroup = shader.entry.workgroup_size.iter().product();
    let expected_values = shader.functions.iter().map(|(_, function)| function.insts.len()).sum();
    let mut flattener = Flattener {
        shader,
        variant,
        subgroup_size,
        builder: Builder::new(
            Tables { workgroup, subgroup: subgroup_size, last_group: variant.last_group, ..Tables::default() },
            expected_values,
        ),
        flat: Flat::new(shader),
        globals: Globals::default(),
        tables: tables::ConstantTables::find(shader),
        origin: ir::Origin::default(),
    };
    flattener.declare_globals()?;
    flattener.call(shader.entry.function, Vec::new())?;
    Ok(flattener.builder.finish())
}

impl<'a> Flattener<'a> {
    fn refuse<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        let diagnostic = Diagnostic::error(format!("{what} is not supported"));
        Err(Box::new(diagnostic.with_code(ir::UNSUPPORTED).at(self.origin)))
    }

    fn type_of(&self, frame: &Frame<'a>, value: ir::Value) -> &'a Type {
        &self.shader.types[frame.function.values[value].ty]
    }

    fn item(&mut self, frame: &Frame<'a>, value: ir::Value) -> Item {
        match frame.function.values[value].def {
            ir::ValueDef::Constant(constant) => Item::Scalars(self.constant(constant)),
            ir::ValueDef::Global(global) => self.globals.item(global),
            ir::ValueDef::Local(local) => frame.locals[local.index()].clone(),
            _ => frame.items[value.index()].clone().expect("the verifier checks that values are in scope"),
        }
    }

    fn scalars(&mut self, frame: &Frame<'a>, value: ir::Value) -> Scalars {
        match self.item(frame, value) {
            Item::Scalars(scalars) => scalars,
            Item::Pointer(pointer) => smallvec::smallvec![self.pointer_bits(&pointer)],
        }
    }

    fn scalar(&mut self, frame: &Frame<'a>, value: ir::Value) -> Bits {
        self.scalars(frame, value)[0]
    }

    fn inst(&mut self, frame: &mut Frame<'a>, id: ir::InstId) -> Result<()> {
        let inst = &frame.function.insts[id];
        self.origin = inst.origin;
        let item = match &inst.op {
            ir::Op::If { .. } | ir::Op::Switch(_) | ir::Op::Loop { .. } => return self.construct(frame, id),
            ir::Op::Call(callee) => {
                let args = inst.args.iter().map(|&arg| self.item(frame, arg)).collect();
                Item::Scalars(self.call(*callee, args)?)
            }
            ir::Op::Access | ir::Op::Offset { .. } => Item::Pointer(self.advance(frame, inst)?),
            ir::Op::Descriptor { .. } => self.descriptor(frame, inst),
            ir::Op::Image(op) => self.image(frame, inst, op)?,
            _ => Item::Scalars(self.compute(frame, inst)?),
        };
        if let Some(result) = inst.results.first() {
            frame.items[result.index()] = Some(item);
        }
        Ok(())
    }

    fn compute(&mut self, frame: &Frame<'a>, inst: &Inst) -> Result<Scalars> {
        match &inst.op {
            ir::Op::Load(access) => return self.load(frame, inst.args[0], *access),
            ir::Op::Store(access) => self.store(frame, inst, *access)?,
            ir::Op::Atomic { op, .. } => return self.atomic(frame, inst, *op),
            ir::Op::ArrayLength => return self.array_length(frame, inst.args[0]),
            ir::Op::Barrier { execution, .. } => {
                let waits = execution.is_some_and(|scope| scope >= ir::Scope::Workgroup);
                self.builder.emit(if waits { Op::Barrier } else { Op::Fence }, SmallVec::new());
            }
            ir::Op::Assume(_) => {}
            ir::Op::Clock(_) => {
                let low = self.builder.emit(Op::Clock, SmallVec::new());
                let high = self.builder.emit(Op::Word(1), smallvec::smallvec![low]);
                return Ok(smallvec::smallvec![Bits { low, high }]);
            }
            ir::Op::Cooperative(_) | ir::Op::Graphics(_) => return self.refuse(format_args!("{:?}", inst.op)),
            _ => {
                let args: SmallVec<[Scalars; 3]> = inst.args.iter().map(|&arg| self.scalars(frame, arg)).collect();
                return Ok(self.compute_on_scalars(frame, inst, &args));
            }
        }
        Ok(Scalars::new())
    }

    fn compute_on_scalars(&mut self, frame: &Frame<'a>, inst: &Inst, args: &[Scalars]) -> Scalars {
        let operands: SmallVec<[_; 3]> = inst
            .args
            .iter()
            .zip(args)
            .map(|(&arg, scalars)| Operand { ty: self.type_of(frame, arg), scalars })
            .collect();
        let (shader, modes) = (self.shader, self.shader.entry.float_modes);
        let result = || shader.types[frame.function.values[inst.results[0]].ty].computed(&shader.types);
        match &inst.op {
            ir::Op::Pure(op) => scalar::expand(&mut self.builder, *op, &operands, result(), modes),
            ir::Op::Subgroup(op) => {
                let mut lanes = subgroup::Lanes { builder: &mut self.builder, size: self.subgroup_size };
                scalar::expand_subgroup(&mut lanes, *op, &operands, result(), modes)
            }
            ir::Op::Select => (args[1].iter().zip(&args[2]).zip(args[0].iter().cycle()))
                .map(|((&a, &b), &condition)| self.builder.apply(Prim::Select, Num::I64, &[condition, a, b]))
                .collect(),
            ir::Op::Extract(path) => args[0][self.flat.part(frame.function.values[inst.args[0]].ty, path)].into(),
            ir::Op::Insert(path) => {
                let mut whole = args[0].clone();
                whole[self.flat.part(frame.function.values[inst.args[0]].ty, path)].copy_from_slice(&args[1]);
                whole
            }
            ir::Op::ExtractDynamic | ir::Op::InsertDynamic => {
                let Some(index) = operands.last() else { return Scalars::new() };
                let index = self.index(index.scalars[0], index.ty);
                let mut result = args[0].clone();
                let mut chosen = self.builder.constant(Num::I32, 0);
                for (at, component) in result.iter_mut().enumerate() {
                    let hit = self.builder.int_by(Prim::Eq, index, at as u32);
                    let hit = self.builder.bits(hit);
                    chosen = self.builder.apply(Prim::Select, Num::I64, &[hit, *component, chosen]);
                    *component = self.builder.apply(Prim::Select, Num::I64, &[hit, args[1][0], *component]);
                }
                if inst.op == ir::Op::ExtractDynamic { smallvec::smallvec![chosen] } else { result }
            }
            ir::Op::Shuffle(picks) => {
                let (both, zero) =
                    (args.iter().flatten().copied().collect::<Scalars>(), self.builder.constant(Num::I32, 0));
                picks.iter().map(|pick| pick.map_or(zero, |at| both[usize::from(at)])).collect()
            }
            ir::Op::CombineSampler => smallvec::smallvec![Bits { low: args[0][0].low, high: args[1][0].high }],
            ir::Op::Print(format) => {
                let types = operands
                    .iter()
                    .flat_map(|arg| arg.scalars.iter().map(|_| arg.ty.scalar().unwrap_or(ir::Scalar::U64)));
                let print =
                    self.builder.kernel.tables.prints.push(Print { format: format.clone(), scalars: types.collect() });
                self.builder
                    .emit(Op::Print(print), args.iter().flatten().flat_map(|bits| [bits.low, bits.high]).collect());
                Scalars::new()
            }
            // Constructions and casts only regroup scalars.
            _ => args.iter().flatten().copied().collect::<Scalars>(),
        }
    }
}
