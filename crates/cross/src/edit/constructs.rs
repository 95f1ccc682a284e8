//! Building branches, loops and functions.

use spirkit_ir::{
    Block, BlockId, Function, FunctionId, InstId, Op, Pure, ScalarKind, Target, Terminator, Type, TypeId, Value,
};

use super::{Editor, edit, jump};
use crate::program::Result;

/// Arrays longer than this are copied by a loop.
const UNROLLED: u32 = 4;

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
        self.function.add_result(inst, self.ty(values[0]))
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
        let ty = self.ty(first);
        let [variable, next] = [body, continuing].map(|block| self.function.add_param(block, ty));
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
        let id = match self.program.helpers.get(&key) {
            Some(&id) => id,
            None => self.add_function(name, &types, ty, build),
        };
        self.program.helpers.insert(key, id);
        self.emit(Op::Call(id), ty, args)
    }

    fn add_function(
        &mut self,
        name: &str,
        types: &[TypeId],
        result: TypeId,
        build: impl FnOnce(&mut Editor, &[Value]) -> Value,
    ) -> FunctionId {
        let id = self.program.shader.functions.push(Function::new(Some(name.into()), Some(result)));
        let origin = self.origin;
        edit(self.program, id, |editor| {
            let body = editor.function.body;
            (editor.origin, editor.function.blocks[body].origin) = (origin, origin);
            let params: Vec<_> = types.iter().map(|&ty| editor.function.add_param(body, ty)).collect();
            for (&param, name) in params.iter().zip('a'..) {
                editor.function.values[param].name = Some(name.into());
            }
            let result = editor.append(body, |editor| build(editor, &params));
            editor.function.blocks[body].terminator = Terminator::Return(Some(result));
        });
        id
    }
}
