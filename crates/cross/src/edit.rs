//! Rewriting a function, and building instructions in it.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    Arena, Block, BlockId, Constant, ConstantId, ConstantValue, Decorations, Function, FunctionId, GlobalId, Inst,
    InstId, Local, MemoryAccess, Op, Origin, Pure, Scalar, ScalarKind, Space, Target, Terminator, Type, TypeId, Value,
    ValueDef, ValueInfo,
};
use spirkit_spirv::limits::MAX_TRANSLATED_INSTRUCTIONS;

use crate::Language;
use crate::program::{Program, Result, Sources, refuse};

/// Arrays longer than this are copied by a loop.
pub const UNROLLED: u32 = 4;

/// What becomes of an instruction in [`Editor::rewrite`].
pub enum Edit {
    Keep,
    Remove,
    /// It is removed, and this value takes the place of its result.
    Replace(Value),
}

/// Holds a function while it is changed. New instructions go before the one being rewritten.
pub struct Editor<'p> {
    pub program: &'p mut Program,
    pub id: FunctionId,
    pub function: Function,
    pub origin: Origin,
    emitted: Vec<InstId>,
    substitutes: FxHashMap<Value, Value>,
}

/// Runs a pass on each function, those that it adds included.
pub fn each_function(program: &mut Program, mut pass: impl FnMut(&mut Editor) -> Result<()>) -> Result<()> {
    let mut index = 0;
    while index < program.shader.functions.len() {
        edit(program, FunctionId::from_index(index), &mut pass)?;
        index += 1;
    }
    Ok(())
}

pub fn edit<T>(program: &mut Program, id: FunctionId, pass: impl FnOnce(&mut Editor) -> T) -> T {
    let function = std::mem::replace(&mut program.shader.functions[id], empty_function(None, None));
    let origin = function.blocks[function.body].origin;
    let mut editor = Editor { program, id, function, origin, emitted: Vec::new(), substitutes: FxHashMap::default() };
    let result = pass(&mut editor);
    editor.substitute_everywhere();
    editor.program.shader.functions[id] = editor.function;
    result
}

pub fn empty_function(name: Option<String>, result: Option<TypeId>) -> Function {
    let mut blocks = Arena::default();
    let terminator = Terminator::Return(None);
    let body = blocks.push(Block { params: Vec::new(), insts: Vec::new(), terminator, origin: Origin::default() });
    Function { name, result, body, locals: Arena::default(), values: Arena::default(), insts: Arena::default(), blocks }
}

pub fn jump(target: Target, values: &[Value]) -> Terminator {
    Terminator::Jump { target, values: values.to_vec() }
}

/// Rewriting.
impl Editor<'_> {
    /// Visits every instruction after those that give its operands.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Self, InstId, &Inst) -> Result<Edit>) -> Result<()> {
        for block in self.function.live_blocks() {
            for id in std::mem::take(&mut self.function.blocks[block].insts) {
                self.substitute_in(id);
                let inst = self.function.insts[id].clone();
                self.origin = inst.origin;
                match visit(self, id, &inst)? {
                    Edit::Keep => self.emitted.push(id),
                    Edit::Remove => {}
                    Edit::Replace(value) => self.replace(inst.results[0], value),
                }
                self.check_size()?;
            }
            self.function.blocks[block].insts = std::mem::take(&mut self.emitted);
        }
        self.substitute_everywhere();
        Ok(())
    }

    pub fn check_size(&self) -> Result<()> {
        if self.function.insts.len() > MAX_TRANSLATED_INSTRUCTIONS {
            return refuse(format!("this in under {MAX_TRANSLATED_INSTRUCTIONS} operations"), self.origin);
        }
        Ok(())
    }

    /// Makes every use of `old` one of `new`, which inherits its name if it was just made.
    pub fn replace(&mut self, old: Value, new: Value) {
        let values = &mut self.function.values;
        if new > old && values[new].name.is_none() && matches!(values[new].def, ValueDef::Result(_)) {
            values[new].name = values[old].name.take();
        }
        self.substitutes.insert(old, new);
    }

    pub fn substitute(&self, mut value: Value) -> Value {
        while let Some(&next) = self.substitutes.get(&value) {
            value = next;
        }
        value
    }

    fn substitute_in(&mut self, inst: InstId) {
        for at in 0..self.function.insts[inst].args.len() {
            self.function.insts[inst].args[at] = self.substitute(self.function.insts[inst].args[at]);
        }
    }

    pub fn substitute_everywhere(&mut self) {
        if !self.substitutes.is_empty() {
            for block in self.function.live_blocks() {
                self.map_operands(block, Self::substitute);
            }
            self.substitutes.clear();
        }
    }

    /// Maps the operands of a block's own instructions and terminator.
    pub fn map_operands(&mut self, block: BlockId, map: impl Fn(&Self, Value) -> Value) {
        for at in 0..self.function.blocks[block].insts.len() {
            let inst = self.function.blocks[block].insts[at];
            self.function.insts[inst].args = self.function.insts[inst].args.iter().map(|&arg| map(self, arg)).collect();
        }
        self.function.blocks[block].terminator = match &self.function.blocks[block].terminator {
            Terminator::Jump { target, values } => {
                Terminator::Jump { target: *target, values: values.iter().map(|&value| map(self, value)).collect() }
            }
            Terminator::Return(value) => Terminator::Return(value.map(|value| map(self, value))),
            other => other.clone(),
        };
    }

    /// The instructions that `build` emits, which then belong to no block.
    pub fn capture<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Vec<InstId>, T) {
        let outer = std::mem::take(&mut self.emitted);
        let result = build(self);
        (std::mem::replace(&mut self.emitted, outer), result)
    }

    pub fn prepend<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let (insts, result) = self.capture(build);
        self.function.blocks[block].insts.splice(..0, insts);
        result
    }

    pub fn append<T>(&mut self, block: BlockId, build: impl FnOnce(&mut Self) -> T) -> T {
        let (insts, result) = self.capture(build);
        self.function.blocks[block].insts.extend(insts);
        result
    }

    /// Emits an instruction that exists already.
    pub fn place(&mut self, inst: InstId) {
        self.emitted.push(inst);
    }
}

/// Types and constants.
impl Editor<'_> {
    pub fn language(&self) -> Language {
        self.program.options.language
    }

    /// Whether the function stands for a constant, and so must stay one expression.
    pub fn is_constant(&self) -> bool {
        self.program.constant_functions.contains(&self.id)
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.function.values[value].ty
    }

    pub fn shape(&self, value: Value) -> &Type {
        &self.program.shader.types[self.ty(value)]
    }

    /// The component type of a number, a vector or a matrix.
    pub fn scalar(&self, value: Value) -> Scalar {
        self.shape(value).scalar().unwrap_or(Scalar::BOOL)
    }

    pub fn lanes(&self, value: Value) -> u32 {
        self.program.lanes(self.ty(value))
    }

    /// The type of `value` with other components.
    pub fn like(&mut self, value: Value, scalar: Scalar) -> TypeId {
        match *self.shape(value) {
            Type::CooperativeMatrix { rows, columns, role, .. } => {
                self.program.shader.types.intern(Type::CooperativeMatrix { scalar, rows, columns, role })
            }
            _ => self.program.numeric(scalar, self.lanes(value)),
        }
    }

    pub fn value(&mut self, ty: TypeId, def: ValueDef) -> Value {
        self.function.values.push(ValueInfo { ty, def, name: None })
    }

    pub fn global(&mut self, global: GlobalId) -> Value {
        self.value(self.program.shader.globals[global].ty, ValueDef::Global(global))
    }

    pub fn constant(&mut self, constant: ConstantId) -> Value {
        self.value(self.program.shader.constants[constant].ty, ValueDef::Constant(constant))
    }

    fn intern(&mut self, ty: TypeId, value: ConstantValue) -> ConstantId {
        self.program.shader.constants.intern(Constant { ty, value, symbol: None, name: None })
    }

    /// A scalar, or a vector with these bits in each component.
    pub fn splat(&mut self, ty: TypeId, bits: u64) -> Value {
        let scalar = self.program.shader.types[ty].scalar().unwrap_or(Scalar::U32);
        let component = self.program.numeric(scalar, 1);
        let mut constant = self.intern(component, ConstantValue::Scalar(bits & scalar.num().mask()));
        if component != ty {
            constant = self.intern(ty, ConstantValue::Composite(vec![constant; self.program.lanes(ty) as usize]));
        }
        self.constant(constant)
    }

    pub fn uint(&mut self, value: u32) -> Value {
        let ty = self.program.numeric(Scalar::U32, 1);
        self.splat(ty, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        let ty = self.program.numeric(Scalar::BOOL, 1);
        self.splat(ty, value.into())
    }

    pub fn zero(&mut self, ty: TypeId) -> Value {
        let constant = self.program.zero(ty);
        self.constant(constant)
    }

    /// The bits of a scalar that is known now.
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.program.bits(self.function.as_constant(value)?)
    }

    /// The bits of each component of a scalar or vector that is known now.
    pub fn component_bits(&self, value: Value) -> Option<Vec<u64>> {
        let constant = self.function.as_constant(value)?;
        match &self.program.shader.constants[constant] {
            Constant { value: ConstantValue::Composite(parts), symbol: None, .. } => {
                parts.iter().map(|&part| self.program.bits(part)).collect()
            }
            _ => Some(vec![self.program.bits(constant)?; self.lanes(value) as usize]),
        }
    }

    /// Whether a value is all zeros, or may be taken to be.
    pub fn is_zero(&self, value: Value) -> bool {
        self.bits(value) == Some(0)
    }
}

/// Instructions.
impl Editor<'_> {
    fn inst(&mut self, op: Op, args: &[Value]) -> InstId {
        let inst = Inst { op, args: args.into(), results: Default::default(), precise: false, origin: self.origin };
        self.function.insts.push(inst)
    }

    fn result(&mut self, inst: InstId, ty: TypeId) -> Value {
        let value = self.value(ty, ValueDef::Result(inst));
        self.function.insts[inst].results.push(value);
        value
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) -> InstId {
        let inst = self.inst(op, args);
        self.emitted.push(inst);
        inst
    }

    pub fn emit(&mut self, op: Op, ty: TypeId, args: &[Value]) -> Value {
        let inst = self.effect(op, args);
        self.result(inst, ty)
    }

    /// `inst` again, with other operands and another result type.
    pub fn redo(&mut self, inst: &Inst, ty: TypeId, args: &[Value]) -> Value {
        let new = self.effect(inst.op.clone(), args);
        self.function.insts[new].precise = inst.precise;
        self.result(new, ty)
    }

    pub fn pure(&mut self, op: Pure, ty: TypeId, args: &[Value]) -> Value {
        self.emit(Op::Pure(op), ty, args)
    }

    /// An operation that gives the type of its first operand.
    pub fn apply(&mut self, op: Pure, args: &[Value]) -> Value {
        self.pure(op, self.ty(args[0]), args)
    }

    /// The same, with a constant second operand.
    pub fn apply_to(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.splat(self.ty(value), bits);
        self.apply(op, &[value, constant])
    }

    /// An operation that gives a bool for each component.
    pub fn test(&mut self, op: Pure, args: &[Value]) -> Value {
        let ty = self.like(args[0], Scalar::BOOL);
        self.pure(op, ty, args)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// The same bits as another type, with no cast of a constant or of a cast.
    pub fn bitcast(&mut self, mut value: Value, ty: TypeId) -> Value {
        let to = self.program.shader.types[ty].scalar().unwrap_or(Scalar::BOOL);
        if let Some(cast) = self.function.source(value).filter(|inst| inst.op == Op::Pure(Pure::Bitcast))
            && self.function.values[value].name.is_none()
            && self.scalar(cast.args[0]).bits == self.scalar(value).bits
        {
            value = cast.args[0];
        }
        if self.ty(value) == ty {
            return value;
        }
        match self.component_bits(value) {
            Some(bits) if self.scalar(value).bits == to.bits && !self.is_cooperative(value) => {
                self.components(ty, &bits)
            }
            _ => self.pure(Pure::Bitcast, ty, &[value]),
        }
    }

    pub fn is_cooperative(&self, value: Value) -> bool {
        matches!(self.shape(value), Type::CooperativeMatrix { .. })
    }

    fn components(&mut self, ty: TypeId, bits: &[u64]) -> Value {
        if let &[bits] = bits {
            return self.splat(ty, bits);
        }
        let component = self.program.part(ty, 0);
        let mask = self.program.shader.types[ty].scalar().map_or(u64::MAX, |scalar| scalar.num().mask());
        let parts = bits.iter().map(|&bits| self.intern(component, ConstantValue::Scalar(bits & mask))).collect();
        let constant = self.intern(ty, ConstantValue::Composite(parts));
        self.constant(constant)
    }

    pub fn with_kind(&mut self, value: Value, kind: ScalarKind) -> Value {
        let ty = self.like(value, Scalar { kind, ..self.scalar(value) });
        self.bitcast(value, ty)
    }

    /// An integer as another integer type, extended as `signed` says.
    pub fn resize(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let (ty, from) = (self.like(value, to), self.scalar(value).bits);
        if from == to.bits {
            return self.bitcast(value, ty);
        }
        match self.component_bits(value) {
            Some(mut all) => {
                let unused = if signed { 64 - from } else { 0 };
                all.iter_mut().for_each(|bits| *bits = ((*bits << unused) as i64 >> unused) as u64);
                self.components(ty, &all)
            }
            None => self.pure(if signed { Pure::SConvert } else { Pure::UConvert }, ty, &[value]),
        }
    }

    pub fn construct(&mut self, ty: TypeId, parts: &[Value]) -> Value {
        match parts {
            &[only] if self.ty(only) == ty => only,
            _ => self.emit(Op::Construct, ty, parts),
        }
    }

    /// A composite's part, or a scalar itself. What was just put together is taken apart at no cost.
    pub fn extract(&mut self, value: Value, index: u32) -> Value {
        if matches!(self.shape(value), Type::Scalar(_)) {
            return value;
        }
        let ty = self.program.part(self.ty(value), index);
        if self.is_zero(value) {
            return self.zero(ty);
        }
        if let Some(constant) = self.function.as_constant(value)
            && let Constant { value: ConstantValue::Composite(parts), symbol: None, .. } =
                &self.program.shader.constants[constant]
            && let Some(&part) = parts.get(index as usize)
        {
            return self.constant(part);
        }
        match self.function.source(value).filter(|_| self.function.values[value].name.is_none()) {
            Some(Inst { op: Op::Construct, args, .. })
                if args.len() as u32 == self.program.part_count(self.ty(value)) =>
            {
                args[index as usize]
            }
            _ => self.emit(Op::Extract(vec![index]), ty, &[value]),
        }
    }

    /// The part of a vector, a matrix or an array at an index that may not be known.
    pub fn extract_at(&mut self, value: Value, index: Value) -> Value {
        match self.bits(index) {
            Some(index) if index < self.program.part_count(self.ty(value)).into() => self.extract(value, index as u32),
            _ if self.is_zero(value) => self.extract(value, 0),
            _ => {
                let ty = self.program.part(self.ty(value), 0);
                self.emit(Op::ExtractDynamic, ty, &[value, index])
            }
        }
    }

    pub fn parts(&mut self, value: Value) -> Vec<Value> {
        (0..self.program.part_count(self.ty(value)).max(1)).map(|index| self.extract(value, index)).collect()
    }

    /// Some of a vector's components.
    pub fn swizzle(&mut self, vector: Value, components: &[u8]) -> Value {
        match components {
            &[only] => self.extract(vector, only.into()),
            _ if components.iter().copied().eq(0..self.lanes(vector) as u8) => vector,
            _ => {
                let ty = self.program.numeric(self.scalar(vector), components.len() as u32);
                self.emit(Op::Shuffle(components.iter().copied().map(Some).collect()), ty, &[vector])
            }
        }
    }

    /// A pointer to a new local variable.
    pub fn variable(&mut self, ty: TypeId, name: Option<String>) -> Value {
        let ty = self.program.pointer(Space::Function, ty);
        let local = Local { name, ty, initializer: None, decorations: Decorations::default(), origin: self.origin };
        let local = self.function.locals.push(local);
        self.value(ty, ValueDef::Local(local))
    }

    /// A pointer to a part of type `ty`.
    pub fn access(&mut self, base: Value, indices: &[Value], ty: TypeId) -> Value {
        if indices.is_empty() {
            return base;
        }
        let space = self.program.pointee(self.ty(base)).map_or(Space::Function, |(space, _)| space);
        let ty = self.program.pointer(space, ty);
        self.emit(Op::Access, ty, &[&[base], indices].concat())
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        let ty = self.program.pointee(self.ty(pointer)).map_or(self.ty(pointer), |(_, ty)| ty);
        self.emit(Op::Load(MemoryAccess::default()), ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(Op::Store(MemoryAccess::default()), &[pointer, value]);
    }
}

/// Constructs and functions.
impl Editor<'_> {
    pub fn block(&mut self, insts: Vec<InstId>, terminator: Terminator) -> BlockId {
        self.function.blocks.push(Block { params: Vec::new(), insts, terminator, origin: self.origin })
    }

    /// An `If` with empty arms, which both exit it.
    pub fn branch(&mut self, condition: Value) -> (InstId, BlockId, BlockId) {
        let exit = jump(Target::Exit(self.function.insts.next_handle()), &[]);
        let (then, otherwise) = (self.block(Vec::new(), exit.clone()), self.block(Vec::new(), exit));
        (self.effect(Op::If { then, otherwise }, &[condition]), then, otherwise)
    }

    /// Jumps if the condition holds, and gives the block that does so.
    pub fn jump_if(&mut self, condition: Value, target: Target) -> BlockId {
        let (_, then, _) = self.branch(condition);
        self.function.blocks[then].terminator = jump(target, &[]);
        then
    }

    /// One of two values of any type.
    pub fn choose(&mut self, condition: Value, values: [Value; 2]) -> Value {
        let (inst, then, otherwise) = self.branch(condition);
        for (arm, value) in [then, otherwise].into_iter().zip(values) {
            self.function.blocks[arm].terminator = jump(Target::Exit(inst), &[value]);
        }
        self.result(inst, self.ty(values[0]))
    }

    /// A loop with one variable. `build` is given the way out and the variable, and gives its next value.
    pub fn repeat(
        &mut self,
        name: &str,
        first: Value,
        build: impl FnOnce(&mut Self, Target, Value) -> Result<Value>,
    ) -> Result<()> {
        let (body, continuing) =
            (self.block(vec![], Terminator::Unreachable), self.block(vec![], Terminator::Unreachable));
        let inst = self.effect(Op::Loop { body, continuing }, &[first]);
        let [variable, next] = [body, continuing].map(|block| {
            let param = self.value(self.ty(first), ValueDef::Param(block));
            self.function.blocks[block].params.push(param);
            param
        });
        self.function.values[variable].name = Some(name.into());
        let value = self.append(body, |editor| build(editor, Target::Exit(inst), variable))?;
        self.function.blocks[body].terminator = jump(Target::Continue(inst), &[value]);
        self.function.blocks[continuing].terminator = jump(Target::Repeat(inst), &[next]);
        Ok(())
    }

    /// Whether [`each_part`](Self::each_part) makes a loop.
    pub fn loops_over(&self, ty: TypeId) -> bool {
        matches!(self.program.shader.types[ty], Type::Array { length, symbolic, .. } if length > UNROLLED || symbolic.is_some())
    }

    /// Builds something for the index of each part of a composite type.
    pub fn each_part(&mut self, ty: TypeId, mut build: impl FnMut(&mut Self, Value) -> Result<()>) -> Result<()> {
        self.check_size()?;
        let count = self.program.part_count(ty);
        if !self.loops_over(ty) {
            return (0..count).try_for_each(|index| {
                let index = self.uint(index);
                build(self, index)
            });
        }
        let count = match self.program.shader.types[ty] {
            Type::Array { symbolic: Some(length), .. } => self.constant(length),
            _ => self.uint(count),
        };
        let first = self.splat(self.ty(count), 0);
        self.repeat("i", first, |editor, exit, index| {
            let signed = editor.scalar(count).kind == ScalarKind::Signed;
            let done =
                editor.test(if signed { Pure::SGreaterThanEqual } else { Pure::UGreaterThanEqual }, &[index, count]);
            editor.jump_if(done, exit);
            build(editor, index)?;
            Ok(editor.apply_to(Pure::IAdd, index, 1))
        })
    }

    /// A composite whose parts `build` makes from their indices.
    pub fn assemble(&mut self, ty: TypeId, mut build: impl FnMut(&mut Self, Value) -> Result<Value>) -> Result<Value> {
        if self.loops_over(ty) {
            let elements = self.variable(ty, Some("elements".into()));
            self.each_part(ty, |editor, index| {
                let part = build(editor, index)?;
                let pointer = editor.access(elements, &[index], editor.ty(part));
                editor.store(pointer, part);
                Ok(())
            })?;
            return Ok(self.load(elements));
        }
        let mut parts = Vec::new();
        self.each_part(ty, |editor, index| build(editor, index).map(|part| parts.push(part)))?;
        Ok(self.emit(Op::Construct, ty, &parts))
    }

    /// Calls a function of our own, which is built on its first use with these types.
    pub fn call_helper(
        &mut self,
        name: &'static str,
        ty: TypeId,
        args: &[Value],
        build: impl FnOnce(&mut Editor, &[Value]) -> Value,
    ) -> Value {
        if self.is_constant() {
            return build(self, args);
        }
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        let key = (name, [&types[..], &[ty]].concat());
        let id = self.program.helpers.get(&key).copied().unwrap_or_else(|| {
            let (id, origin) =
                (self.program.shader.functions.push(empty_function(Some(name.into()), Some(ty))), self.origin);
            edit(self.program, id, |editor| {
                let body = editor.function.body;
                editor.origin = origin;
                let params: Vec<_> = types.iter().map(|&ty| editor.value(ty, ValueDef::Param(body))).collect();
                for (&param, name) in params.iter().zip('a'..) {
                    editor.function.values[param].name = Some(name.into());
                }
                let result = editor.append(body, |editor| build(editor, &params));
                let body = &mut editor.function.blocks[body];
                (body.params, body.terminator, body.origin) = (params, Terminator::Return(Some(result)), origin);
            });
            self.program.helpers.insert(key, id);
            id
        });
        self.emit(Op::Call(id), ty, args)
    }
}
