//! Shader IR to kernel IR: inlines every call, splits every value into words, and expands compound operations.

mod built_in;
mod control;
mod globals;
mod image;
mod memory;

mod tables;
mod values;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{self, Alu, Num, Operand};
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
            Tables {
                workgroup,
                workgroup_width: shader.entry.workgroup_size[0],
                subgroup: subgroup_size,
                last_group: variant.last_group,
                ..Tables::default()
            },
            expected_values,
        ),
        flat: Flat::new(shader),
        globals: Globals::default(),
        tables: tables::ConstantTables::find(shader),
        origin: ir::Origin::default(),
    };
    flattener.declare_globals()?;
    flattener.call(shader.entry.function, Vec::new())?;
    if flattener.builder.kernel.tables.slots.end() > i32::MAX as u64 {
        return flattener.refuse("a shader with so many resources beside so large an array of descriptors");
    }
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
            Item::Pointer(pointer) => smallvec![self.pointer_bits(&pointer)],
        }
    }

    fn scalar(&mut self, frame: &Frame<'a>, value: ir::Value) -> Bits {
        self.scalars(frame, value)[0]
    }

    fn inst(&mut self, frame: &mut Frame<'a>, id: ir::InstId) -> Result<()> {
        let inst = &frame.function.insts[id];
        self.origin = inst.origin;
        let nothing = Item::Scalars(Scalars::new());
        let item = match &inst.op {
            &ir::Op::If { then, otherwise } => {
                return self.construct(frame, id, |this, frame| this.conditional(frame, id, then, otherwise));
            }
            ir::Op::Switch(cases) => return self.construct(frame, id, |this, frame| this.switch(frame, id, cases)),
            &ir::Op::Loop { body, continuing } => {
                return self.construct(frame, id, |this, frame| this.looped(frame, id, body, continuing));
            }
            ir::Op::Call(callee) => {
                let args = inst.args.iter().map(|&arg| self.item(frame, arg)).collect();
                Item::Scalars(self.call(*callee, args)?)
            }

            ir::Op::Access | ir::Op::Offset { .. } => Item::Pointer(self.advance(frame, inst)?),
            ir::Op::Descriptor { .. } => self.descriptor(frame, inst),
            ir::Op::Image(op) => self.image(frame, inst, op)?,
            ir::Op::Load(access) => Item::Scalars(self.load(frame, inst.args[0], *access)?),
            ir::Op::Store(access) => return self.store(frame, inst, *access),
            ir::Op::Atomic { op, .. } => Item::Scalars(self.atomic(frame, inst, *op)?),
            ir::Op::ArrayLength => Item::Scalars(self.array_length(frame, inst.args[0])?),
            ir::Op::Barrier { execution, order } => {
                let waits = execution.is_some_and(|scope| scope >= ir::Scope::Workgroup);
                if !waits || order.scope > ir::Scope::Workgroup {
                    self.builder.emit(Op::Fence(order.scope), SmallVec::new());
                }
                if waits {
                    self.builder.emit(Op::Barrier, SmallVec::new());
                }
                nothing
            }

            ir::Op::Pure(op) => self.arithmetic(frame, inst, |builder, operands, result, modes| {
                scalar::expand(builder, *op, operands, result, modes)
            }),
            ir::Op::Subgroup(op) => self.arithmetic(frame, inst, |builder, operands, result, modes| {
                scalar::expand_subgroup(builder, *op, operands, result, modes)
            }),
            ir::Op::Select => Item::Scalars(self.select(frame, inst)),
            // These only regroup scalars.
            ir::Op::Construct | ir::Op::Recast | ir::Op::PointerToInt | ir::Op::IntToPointer | ir::Op::ImageOf => {
                Item::Scalars(self.all_scalars(frame, &inst.args))
            }
            ir::Op::Extract(path) => {
                let part = self.flat.part(frame.function.values[inst.args[0]].ty, path);
                Item::Scalars(self.scalars(frame, inst.args[0])[part].into())
            }
            ir::Op::Insert(path) => {
                let part = self.flat.part(frame.function.values[inst.args[0]].ty, path);
                let mut whole = self.scalars(frame, inst.args[0]);
                whole[part].copy_from_slice(&self.scalars(frame, inst.args[1]));
                Item::Scalars(whole)
            }
            ir::Op::ExtractDynamic => Item::Scalars(self.extract_dynamic(frame, inst)),
            ir::Op::InsertDynamic => Item::Scalars(self.insert_dynamic(frame, inst)),
            ir::Op::Shuffle(picks) => {
                let (both, zero) = (self.all_scalars(frame, &inst.args), self.builder.constant(Num::I32, 0));
                Item::Scalars(picks.iter().map(|pick| pick.map_or(zero, |at| both[usize::from(at)])).collect())
            }
            ir::Op::CombineSampler => {
                let (image, sampler) = (self.scalar(frame, inst.args[0]), self.scalar(frame, inst.args[1]));
                Item::Scalars(smallvec![Bits { low: image.low, high: sampler.high }])
            }

            ir::Op::Print(format) => {
                self.print(frame, inst, format);
                nothing
            }
            ir::Op::Clock(_) => {
                let low = self.builder.emit(Op::Clock, SmallVec::new());
                Item::Scalars(smallvec![Bits { low, high: self.builder.emit(Op::Word(1), smallvec![low]) }])
            }
            ir::Op::Assume(_) | ir::Op::Debug(_) => nothing,
            ir::Op::Cooperative(_) | ir::Op::Graphics(_) | ir::Op::Opaque(_) | ir::Op::Intrinsic(_) => {
                return self.refuse(format_args!("{:?}", inst.op));
            }
        };
        if let Some(result) = inst.results.first() {
            frame.items[result.index()] = Some(item);
        }
        Ok(())
    }

    fn arithmetic(
        &mut self,
        frame: &Frame<'a>,
        inst: &Inst,
        expand: impl FnOnce(&mut Builder, &[Operand<'_, Bits>], &Type, ir::FloatModes) -> Scalars,
    ) -> Item {
        let args: SmallVec<[Scalars; 3]> = inst.args.iter().map(|&arg| self.scalars(frame, arg)).collect();
        let operands: SmallVec<[_; 3]> = inst
            .args
            .iter()
            .zip(&args)
            .map(|(&arg, scalars)| Operand { ty: self.type_of(frame, arg), scalars })
            .collect();
        let result = self.type_of(frame, inst.results[0]).computed(&self.shader.types);
        Item::Scalars(expand(&mut self.builder, &operands, result, self.shader.entry.float_modes))
    }

    fn print(&mut self, frame: &Frame<'a>, inst: &Inst, format: &str) {
        let (mut scalars, mut words) = (Vec::new(), SmallVec::new());
        for &arg in &inst.args {
            for bits in self.scalars(frame, arg) {
                scalars.push(self.type_of(frame, arg).scalar().unwrap_or(ir::Scalar::U64));
                words.extend([bits.low, bits.high]);
            }
        }
        let print = self.builder.kernel.tables.prints.push(Print { format: format.into(), scalars });
        self.builder.emit(Op::Print(print), words);
    }
}
