//! Building branches, loops and functions.

use super::Editor;
use crate::{BlockId, Case, Function, FunctionId, InstId, Op, Role, Target, Terminator, TypeId, Value};

impl Editor<'_> {
    pub fn new_block(&mut self, insts: Vec<InstId>, terminator: Terminator) -> BlockId {
        let block = self.function.add_block(self.origin);
        (self.function.blocks[block].insts, self.function.blocks[block].terminator) = (insts, terminator);
        block
    }

    /// An `If` with empty arms, which both exit it.
    pub fn branch(&mut self, condition: Value) -> (InstId, BlockId, BlockId) {
        let exit = Terminator::jump(Target::Exit(self.function.insts.next_handle()), &[]);
        let (then, otherwise) = (self.new_block(Vec::new(), exit.clone()), self.new_block(Vec::new(), exit));
        (self.effect(Op::If { then, otherwise }, &[condition]), then, otherwise)
    }

    /// A switch whose only case is `block`: something for jumps from inside it to leave.
    pub fn wrapper(&mut self, block: BlockId) -> InstId {
        let zero = self.uint(0);
        self.effect(Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]), &[zero])
    }

    /// Jumps if the condition holds, and gives the block that does so.
    pub fn jump_if(&mut self, condition: Value, target: Target) -> BlockId {
        let (_, then, _) = self.branch(condition);
        self.function.blocks[then].terminator = Terminator::jump(target, &[]);
        then
    }

    /// One of two values of any type.
    pub fn choose(&mut self, condition: Value, values: [Value; 2]) -> Value {
        let (inst, then, otherwise) = self.branch(condition);
        for (arm, value) in [then, otherwise].into_iter().zip(values) {
            self.function.blocks[arm].terminator = Terminator::jump(Target::Exit(inst), &[value]);
        }
        self.function.add_result(inst, self.ty(values[0]))
    }

    /// A loop with no variables. `build` is given the way out.
    pub fn forever(&mut self, build: impl FnOnce(&mut Self, Target)) {
        let inst = self.function.insts.next_handle();
        let [body, continuing] = [Target::Continue(inst), Target::Repeat(inst)]
            .map(|to| self.new_block(Vec::new(), Terminator::jump(to, &[])));
        self.effect(Op::Loop { body, continuing }, &[]);
        self.append(body, |editor| build(editor, Target::Exit(inst)));
    }

    /// A loop with one variable. `build` is given the way out and the variable, and gives its next value.
    pub fn repeat<E>(
        &mut self,
        name: &str,
        first: Value,
        build: impl FnOnce(&mut Self, Target, Value) -> Result<Value, E>,
    ) -> Result<(), E> {
        let (body, continuing) =
            (self.new_block(vec![], Terminator::Unreachable), self.new_block(vec![], Terminator::Unreachable));
        let inst = self.effect(Op::Loop { body, continuing }, &[first]);
        let ty = self.ty(first);
        let [variable, next] = [body, continuing].map(|block| self.function.add_param(block, ty));
        self.function.values[variable].name = Some(name.into());
        let value = self.append(body, |editor| build(editor, Target::Exit(inst), variable))?;
        self.function.blocks[body].terminator = Terminator::jump(Target::Continue(inst), &[value]);
        self.function.blocks[continuing].terminator = Terminator::jump(Target::Repeat(inst), &[next]);
        Ok(())
    }

    /// Calls a [polyfill](Role::Polyfill), which is built on its first use with this name and these types.
    pub fn call_polyfill(
        &mut self,
        name: &str,
        ty: TypeId,
        args: &[Value],
        build: impl FnOnce(&mut Editor, &[Value]) -> Value,
    ) -> Value {
        // Integer operations take any signedness, so what is built may have that of an operand.
        let build = |editor: &mut Editor, args: &[Value]| {
            let value = build(editor, args);
            if editor.ty(value) == ty { value } else { editor.bitcast(value, ty) }
        };
        if self.is_constant() {
            return build(self, args);
        }
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        let is_wanted = |function: &Function| {
            let params = function.blocks[function.body].params.iter().map(|&param| function.values[param].ty);
            (function.role, function.name.as_deref(), function.result) == (Role::Polyfill, Some(name), Some(ty))
                && params.eq(types.iter().copied())
        };
        // The newest functions are the likeliest.
        let found = self.shader.functions.iter().rev().find(|(_, function)| is_wanted(function)).map(|(id, _)| id);
        let id = found.unwrap_or_else(|| self.add_polyfill(name, &types, ty, build));
        self.emit(Op::Call(id), ty, args)
    }

    fn add_polyfill(
        &mut self,
        name: &str,
        types: &[TypeId],
        result: TypeId,
        build: impl FnOnce(&mut Editor, &[Value]) -> Value,
    ) -> FunctionId {
        let id = self.shader.functions.push(Function::new(Some(name.into()), Some(result)));
        let origin = self.origin;
        self.shader.edit(id, |editor| {
            editor.function.role = Role::Polyfill;
            let body = editor.function.body;
            (editor.origin, editor.function.blocks[body].origin) = (origin, origin);
            let params: Vec<_> = types.iter().map(|&ty| editor.function.add_param(body, ty)).collect();
            for (&param, name) in params.iter().zip('a'..) {
                editor.function.values[param].name = Some(name.into());
            }
            let result = build(editor, &params);
            editor.function.blocks[body].terminator = Terminator::Return(Some(result));
        });
        id
    }
}
