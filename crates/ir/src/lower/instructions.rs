//! The state of a function while it is written, and the instructions that own no blocks.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirkit_spirv::limits::MAX_INSTRUCTION_WORDS;
use spirkit_spirv::{self as spirv, Id, ShaderDebugInfo as Info, StorageClass, binary};

use super::declarations::Declarations;
use super::positions::{Position, Positions};
use crate::error::{Result, unsupported};
use crate::lift::opcodes;
use crate::{
    DebugBinding, Function, Inst, InstId, LayoutShape, LocalId, Op, OpaqueOp, OpaqueOperand, Origin, ScalarKind,
    Target, Value, ValueDef,
};

/// One of SPIR-V's blocks. Its phis are known only once every branch to it is.
#[derive(Default)]
pub(super) struct Written {
    pub label: Id,
    pub phis: Vec<u32>,
    pub words: Vec<u32>,
    pub position: Position,
    /// Whether a construct names it as its merge block.
    pub is_merge: bool,
}

/// Where the jumps to one target go, and those that have been written: each one's block and what it carries.
#[derive(Default)]
pub(super) struct Landing {
    pub label: Id,
    pub incoming: Vec<(Id, Vec<Id>)>,
}

pub(super) struct Writer<'w, 'a> {
    pub declarations: &'w mut Declarations<'a>,
    pub positions: &'w mut Positions<'a>,
    pub function: &'a Function,
    /// By value.
    pub ids: Vec<Id>,
    pub variables: Vec<u32>,
    /// The blocks before the current one.
    pub done: Vec<Written>,
    pub current: Written,
    pub landings: FxHashMap<Target, Landing>,
    /// The loop whose header is the current block, and whose `OpLoopMerge` is still to come.
    pub open_loop: Option<InstId>,
    /// By loop: the block, and the word in it, that names its continue target.
    pub continue_operands: FxHashMap<InstId, (usize, usize)>,
    pub locals: FxHashMap<LocalId, Id>,
    /// By each id that an `OpSampledImage` has had: the instruction. And by that: the block where it last was.
    pub sampled_images: FxHashMap<Id, InstId>,
    pub sampled_in: FxHashMap<InstId, Id>,
}

impl Writer<'_, '_> {
    pub fn push(&mut self, op: spirv::Op, operands: &[u32]) -> Result {
        check_length(op, operands).map(|()| binary::push_instruction(&mut self.current.words, op, operands))
    }

    pub fn advance(&mut self, origin: Origin) {
        self.positions.advance(&mut self.current.position, origin, &mut self.current.words, self.declarations);
    }

    /// Gives a result or a parameter a new id, and returns its type and that.
    pub fn define(&mut self, value: Value) -> Result<[u32; 2]> {
        let (info, id) = (&self.function.values[value], self.declarations.new_id());
        self.declarations.describe(id, info.name.as_deref(), &info.decorations);
        self.ids[value.index()] = id;
        Ok([self.declarations.ty(info.ty)?.0, id.0])
    }

    pub fn id(&mut self, value: Value) -> Result<Id> {
        match self.function.values[value].def {
            ValueDef::Constant(constant) => self.declarations.constant(constant),
            ValueDef::Global(global) => {
                Ok(self.declarations.declared_at(self.declarations.shader.globals[global].origin))
            }
            ValueDef::Local(local) => self.variable(local),
            ValueDef::Param(_) | ValueDef::Result(_) => Ok(self.ids[value.index()]),
        }
    }

    pub fn ids_of(&mut self, values: &[Value]) -> Result<Vec<Id>> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    /// Declares a local on its first use.
    fn variable(&mut self, handle: LocalId) -> Result<Id> {
        if let Some(&id) = self.locals.get(&handle) {
            return Ok(id);
        }
        let (local, id) = (&self.function.locals[handle], self.declarations.new_id());
        let mut operands = vec![self.declarations.ty(local.ty)?.0, id.0, StorageClass::Function.0];
        if let Some(initializer) = local.initializer {
            operands.push(self.declarations.constant(initializer)?.0);
        }
        self.variables.extend(self.positions.line_of(local.origin));
        binary::push_instruction(&mut self.variables, spirv::Op::Variable, &operands);
        self.declarations.describe(id, local.name.as_deref(), &local.decorations);
        self.locals.insert(handle, id);
        Ok(id)
    }

    /// An operand of an instruction in the current block. SPIR-V wants a sampled image made in the block that uses it.
    fn operand(&mut self, value: Value) -> Result<u32> {
        let id = self.id(value)?;
        let Some(&maker) = self.sampled_images.get(&id) else { return Ok(id.0) };
        if self.sampled_in.get(&maker) != Some(&self.current.label) {
            self.instruction(maker)?;
        }
        Ok(self.ids[self.function.insts[maker].results[0].index()].0)
    }

    /// An operand of an access chain. Folding may make it negative, as in an unrolled `if (wanted) a[i - 1]`. SPIR-V
    /// allows that of a value, but not of a constant.
    fn index(&mut self, value: Value) -> Result<u32> {
        let (id, shader, ty) = (self.operand(value)?, self.declarations.shader, self.function.values[value].ty);
        let signed = shader.types[ty].scalar().filter(|scalar| scalar.kind == ScalarKind::Signed);
        let bits = self.function.as_constant(value).and_then(|constant| shader.constant_bits(constant));
        if signed.zip(bits).is_none_or(|(scalar, bits)| bits >> (scalar.bits - 1) == 0) {
            return Ok(id);
        }
        let (ty, copy) = (self.declarations.ty(ty)?, self.declarations.new_id());
        self.push(spirv::Op::CopyObject, &[ty.0, copy.0, id]).map(|()| copy.0)
    }

    pub fn instruction(&mut self, id: InstId) -> Result {
        let inst = &self.function.insts[id];
        if let Op::Debug(binding) = &inst.op {
            return self.debug_binding(inst, binding);
        }
        let is_chain = match &inst.op {
            Op::Opaque(opaque) => matches!(opaque.op, spirv::Op::AccessChain | spirv::Op::InBoundsAccessChain),
            op => *op == Op::Access,
        };
        let write = if is_chain { Self::index } else { Self::operand };
        let args = inst.args.iter().map(|&arg| write(self, arg)).collect::<Result<Vec<_>>>()?;
        let (op, args) = self.encode(inst, args)?;
        self.advance(inst.origin);
        let mut operands: SmallVec<[u32; 8]> = match inst.results.first() {
            Some(&result) => SmallVec::from_slice(&self.define(result)?),
            None if op.info().is_some_and(|info| info.has_result_type()) => {
                smallvec![self.declarations.void().0, self.declarations.new_id().0]
            }
            None => SmallVec::new(),
        };
        if op == spirv::Op::SampledImage && !inst.results.is_empty() {
            self.sampled_images.insert(Id(operands[1]), id);
            self.sampled_in.insert(id, self.current.label);
        }
        operands.extend_from_slice(&args);
        self.push(op, &operands)
    }

    /// An instruction's opcode, and its operands after the result.
    fn encode(&mut self, inst: &Inst, args: Vec<u32>) -> Result<(spirv::Op, Vec<u32>)> {
        use spirv::Op as S;
        let shader = self.declarations.shader;
        let refusal = || unsupported(format_args!("writing {}", inst.op.name()));
        Ok(match &inst.op {
            &Op::Pure(op) => match opcodes::extended_number(op) {
                Some(number) => (S::ExtInst, [&[self.declarations.glsl().0, number.0], &args[..]].concat()),
                None => (opcodes::core_opcode(op).ok_or_else(refusal)?, args),
            },
            Op::Select => (S::Select, args),
            Op::Construct => (S::CompositeConstruct, args),
            Op::Extract(path) => (S::CompositeExtract, [&args[..], path].concat()),
            Op::Insert(path) => (S::CompositeInsert, [&[args[1], args[0]], &path[..]].concat()),
            Op::ExtractDynamic => (S::VectorExtractDynamic, args),
            Op::InsertDynamic => (S::VectorInsertDynamic, args),
            Op::Shuffle(picks) => (
                S::VectorShuffle,
                args.into_iter().chain(picks.iter().map(|pick| pick.map_or(u32::MAX, u32::from))).collect(),
            ),
            Op::Access => (S::AccessChain, args),
            // What their accesses say comes from decorations, which stay where they are.
            Op::Load(_) => (S::Load, args),
            Op::Store(_) => (S::Store, args),
            Op::ArrayLength => {
                let (_, layout) = shader.pointee(self.function.values[inst.args[0]].ty).ok_or_else(refusal)?;
                let LayoutShape::Struct { members, .. } = &shader.layouts[layout].shape else { return Err(refusal()) };
                (S::ArrayLength, vec![args[0], members.len() as u32 - 1])
            }
            &Op::Call(callee) => (
                S::FunctionCall,
                [&[self.declarations.declared_at(shader.functions[callee].origin).0], &args[..]].concat(),
            ),
            Op::Opaque(opaque) => self.opaque(opaque, args),
            _ => return Err(refusal()),
        })
    }

    fn opaque(&mut self, opaque: &OpaqueOp, args: Vec<u32>) -> (spirv::Op, Vec<u32>) {
        use spirv::Op as S;
        if matches!(opaque.op, S::ImageQuerySize | S::ImageQuerySizeLod | S::ImageQueryLevels | S::ImageQuerySamples) {
            self.declarations.allow_image_queries();
        }
        let mut args = args.into_iter();
        let words = opaque.operands.iter().filter_map(|operand| match *operand {
            OpaqueOperand::Value => args.next(),
            OpaqueOperand::Word(word) | OpaqueOperand::Id(Id(word)) => Some(word),
        });
        (opaque.op, words.collect())
    }

    fn debug_binding(&mut self, inst: &Inst, binding: &DebugBinding) -> Result {
        let (shader, operand) = (self.declarations.shader, inst.args[0]);
        // Inlining may have put a value, or a pointer to a part of something, where a parameter was.
        let kind = match self.function.values[operand].def {
            _ if !binding.in_memory => Info::DebugValue,
            ValueDef::Local(_) | ValueDef::Global(_) => Info::DebugDeclare,
            ValueDef::Param(block) if block == self.function.body => Info::DebugDeclare,
            _ if shader.pointee(self.function.values[operand].ty).is_some() => return Ok(()),
            _ => Info::DebugValue,
        };
        let variable = shader.variables[binding.variable].id;
        let set = self.declarations.module.def(variable).map_or(0, |variable| variable.literal(0));
        let void = self.declarations.void();
        let expression = self.declarations.declare(spirv::Op::ExtInst, Some(void), &[set, Info::DebugExpression.0]);
        let mut operands =
            vec![void.0, self.declarations.new_id().0, set, kind.0, variable.0, self.id(operand)?.0, expression.0];
        operands.extend(binding.path.iter().map(|&index| self.declarations.uint(index).0));
        self.advance(inst.origin);
        self.push(spirv::Op::ExtInst, &operands)
    }
}

pub(super) fn check_length(op: spirv::Op, operands: &[u32]) -> Result {
    if operands.len() >= MAX_INSTRUCTION_WORDS {
        return Err(unsupported(format_args!("an {op} of {} words", operands.len())));
    }
    Ok(())
}
