//! The instructions that own no blocks.

use std::rc::Rc;

use spirkit_ir::scalar::{self, Alu, Num, Operand, Prim};
use spirkit_ir::{ImageOp, ImageOpKind, ImageOperand, Inst, Op, Space, Type, Value};
use spirkit_runtime::image::ImageAccess;
use spirkit_spirv::ImageFormat;

use super::memory::Pointer;
use super::{Lowered, Result, Translator};
use crate::program::{Barrier, ImageSite, ImageStep, Input, Reg, Region, Site, Step};

impl<'a> Translator<'a> {
    pub(super) fn instruction(&mut self, inst: &Inst) -> Result<()> {
        let pointer = |pointer| Lowered::Pointer(Rc::new(pointer));
        let lowered = match inst.op {
            Op::Access => pointer(self.access_chain(&inst.args)?),
            Op::Offset { stride } => pointer(self.offset_pointer(&inst.args, stride)?),
            Op::Descriptor { .. } => self.descriptor(inst)?,
            Op::Image(ref op) => self.image(inst, op)?,
            Op::Recast | Op::ImageOf => self.lowered(inst.args[0])?,
            _ => Lowered::Scalars(self.results(inst)?.into()),
        };
        if let Some(&result) = inst.results.first() {
            let ty = self.type_of(result);
            if matches!(&lowered, Lowered::Scalars(scalars) if scalars.len() != self.flat.count(ty)) {
                return Err(self.error("an instruction's operands do not fit its result"));
            }
            self.define(result, lowered);
        }
        self.trace_instruction(inst)
    }

    fn results(&mut self, inst: &Inst) -> Result<Vec<Reg>> {
        let args = &inst.args[..];
        Ok(match inst.op {
            Op::Pure(_) | Op::Subgroup(_) => self.expand(inst)?,
            Op::Select => {
                let conditions = self.scalars(args[0])?;
                let chosen = self.scalars(args[1])?;
                let others = self.scalars(args[2])?;
                let choices = conditions.iter().cycle().zip(chosen.iter().zip(others.iter()));
                choices.map(|(&condition, (&a, &b))| self.apply(Prim::Select, Num::I64, &[condition, a, b])).collect()
            }
            Op::Construct | Op::PointerToInt | Op::IntToPointer => self.all_scalars(args)?,
            Op::Extract(ref indices) => {
                let (ty, whole) = (self.type_of(args[0]), self.scalars(args[0])?);
                let part = self.flat.part(ty, indices);
                self.charge(part.len())?;
                whole[part].to_vec()
            }
            Op::Insert(ref indices) => {
                let ty = self.type_of(args[0]);
                let mut whole = self.all_scalars(&args[..1])?;
                whole.splice(self.flat.part(ty, indices), self.all_scalars(&args[1..])?);
                whole
            }
            Op::ExtractDynamic => {
                let zero = self.literal(0);
                let components = self.indexed_components(args[0], args[1])?;
                let pick = |found, (chosen, value)| self.apply(Prim::Select, Num::I64, &[chosen, value, found]);
                vec![components.into_iter().fold(zero, pick)]
            }
            Op::InsertDynamic => {
                let new = self.scalar(args[1])?;
                let components = self.indexed_components(args[0], args[2])?;
                components
                    .into_iter()
                    .map(|(chosen, old)| self.apply(Prim::Select, Num::I64, &[chosen, new, old]))
                    .collect()
            }
            Op::Shuffle(ref picks) => {
                let both = self.all_scalars(args)?;
                let pick = |pick: &Option<u8>| pick.and_then(|at| both.get(usize::from(at)).copied());
                picks.iter().map(|at| pick(at).unwrap_or_else(|| self.undefined())).collect()
            }

            Op::Load(access) => {
                let (pointer, layout) = self.pointer(args[0])?;
                self.load(&pointer, layout, access)?
            }
            Op::Store(access) => {
                let (pointer, layout) = self.pointer(args[0])?;
                let values = self.scalars(args[1])?;
                self.store(&pointer, layout, &values, access).map(|()| Vec::new())?
            }
            Op::ArrayLength => vec![self.array_length(args[0])?],
            Op::Atomic { .. } => vec![self.atomic(inst)?],
            Op::Barrier { execution, order } => {
                self.program.polls |= execution.is_none() && self.innermost_loop.is_some();
                self.effect(Step::Barrier(Barrier {
                    execution,
                    order,
                    within: self.innermost_loop,
                    origin: inst.origin,
                }))
            }
            Op::CombineSampler => {
                let (image, sampler) = (self.scalar(args[0])?, self.scalar(args[1])?);
                let low = self.with_literal(Prim::And, Num::I64, image, u32::MAX.into());
                let high = self.with_literal(Prim::Shl, Num::I64, sampler, 32);
                vec![self.apply(Prim::Or, Num::I64, &[high, low])]
            }
            Op::Print(ref format) => {
                let mut values = Vec::new();
                for &arg in args {
                    let ty = self.component(arg);
                    values.extend(self.all_scalars(&[arg])?.into_iter().map(|value| (ty, value)));
                }
                self.effect(Step::Print { format: format.clone(), values })
            }
            Op::Assume(promise) => {
                let holds = self.scalar(args[0])?;
                self.probe_assumption(holds, promise);
                Vec::new()
            }
            Op::Clock(_) => vec![self.input(if self.probing.statements { Input::Work } else { Input::Clock })],
            Op::Debug(ref binding) => self.declare(binding, args[0]).map(|()| Vec::new())?,
            Op::Cooperative(_) => return Err(self.error("cooperative matrices must be prepared before they run")),
            ref op => return Err(self.unsupported(format_args!("{op:?}"))),
        })
    }

    /// A step without results.
    fn effect(&mut self, step: Step) -> Vec<Reg> {
        self.emit(step);
        Vec::new()
    }

    fn expand(&mut self, inst: &Inst) -> Result<Vec<Reg>> {
        let (types, modes) = (&self.shader.types, self.shader.entry.float_modes);
        let mut typed = |&arg: &Value| Ok((&types[self.type_of(arg)], self.scalars(arg)?));
        let args: Vec<(&Type, Rc<[Reg]>)> = inst.args.iter().map(&mut typed).collect::<Result<_>>()?;
        let args: Vec<_> = args.iter().map(|(ty, scalars)| Operand { ty, scalars }).collect();
        let result = types[self.type_of(inst.results[0])].computed(types);
        let mut results = Vec::new();
        if let Op::Pure(op) = inst.op {
            results.extend(scalar::expand(self, op, &args, result, modes));
            self.probe_pure(op, &args, result, &mut results);
        } else if let Op::Subgroup(op) = inst.op {
            self.whole_subgroups = true;
            results.extend(scalar::expand_subgroup(self, op, &args, result, modes));
            self.probe_subgroup(op, &args, result, &mut results);
            self.whole_subgroups = false;
        }
        Ok(results)
    }

    /// Each component of a vector, after whether the index names it.
    fn indexed_components(&mut self, vector: Value, index: Value) -> Result<Vec<(Reg, Reg)>> {
        let components = self.scalars(vector)?;
        let ty = self.component(index);
        let index = self.scalar(index)?;
        self.probe_component((index, ty), components.len());
        Ok((0..)
            .zip(components.iter())
            .map(|(at, &value)| (self.with_literal(Prim::Eq, ty.num(), index, at), value))
            .collect())
    }

    fn image(&mut self, inst: &Inst, op: &ImageOp) -> Result<Lowered> {
        let (shader, function) = (self.shader, self.frame().function);
        let access = ImageAccess::new(shader, function, inst).map_err(|what| self.unsupported(what))?;
        let handle = self.scalar(inst.args[0])?;
        let operands = self.all_scalars(&inst.args[1..])?;
        let count = inst.results.first().map_or(0, |&result| self.flat.count(function.values[result].ty));
        let results: Vec<Reg> = (0..count).map(|_| self.temporary()).collect();
        let variable = self.roots.get(&handle).copied();
        let writes = op.kind == ImageOpKind::Write;
        let image = match shader.types[function.values[inst.args[0]].ty] {
            Type::Image(image) | Type::SampledImage(image) => Some(ImageSite {
                declared_format: if image.storage { image.format } else { ImageFormat::Unknown },
                names_sample: image.multisampled && op.operands.contains(&ImageOperand::Sample),
                names_level: op.operands.contains(&ImageOperand::Lod),
                is_pointer: op.kind == ImageOpKind::TexelPointer,
            }),
            _ => None,
        };
        let site = self.site(Site {
            origin: inst.origin,
            space: Space::Image,
            variable,
            writes,
            access: op.access,
            atomic: None,
            image,
        });
        self.emit(Step::Image(Box::new(ImageStep { site, access, handle, operands, results: results.clone() })));
        if op.kind != ImageOpKind::TexelPointer {
            return Ok(Lowered::Scalars(results.into()));
        }
        let region = Region::Numbered(self.with_literal(Prim::And, Num::I64, handle, u32::MAX.into()));
        Ok(Lowered::Pointer(Rc::new(Pointer {
            variable,
            ..Pointer::new(Space::Image, Some(region), results.first().copied())
        })))
    }
}
