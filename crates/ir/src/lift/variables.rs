//! The source's variables, from `NonSemantic.Shader.DebugInfo.100`. Broken debug information is ignored.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use spirkit_spirv::{Id, Inst, Module, ShaderDebugInfo as Info};

use super::Lifter;
use super::body::Body;
use crate::{DebugBinding, Op, SourceLine, SourceVariable, SourceVariableId, Space, Value};

/// Operands of `DebugLocalVariable` and `DebugGlobalVariable`, counted with the set and the number.
const NAME: usize = 2;
const SOURCE: usize = 4;
const LINE: usize = 5;
const COLUMN: usize = 6;
const PARENT: usize = 7;
const GLOBAL_VARIABLE: usize = 9;

#[derive(Default)]
pub(super) struct Variables {
    lifted: FxHashMap<Id, SourceVariableId>,
    /// By lexical scope: the lines of its code, and of the scopes in it.
    lines: FxHashMap<Id, RangeInclusive<u32>>,
    /// By `OpVariable`: the string that is its name in the source.
    global_names: FxHashMap<Id, Id>,
}

impl Variables {
    pub fn new(module: &Module) -> Self {
        let (mut variables, mut scope, mut nested) = (Self::default(), Id(0), Vec::new());
        for inst in module.instructions() {
            match inst.debug_info() {
                Some(Info::DebugScope) => scope = inst.id(2),
                Some(Info::DebugNoScope) => scope = Id(0),
                Some(Info::DebugLexicalBlock) => nested.extend(inst.result().zip(Some(inst.id(5)))),
                Some(Info::DebugGlobalVariable) => {
                    variables.global_names.insert(inst.id(GLOBAL_VARIABLE), inst.id(NAME));
                }
                _ => inst.stated_line().into_iter().for_each(|(_, line, _)| variables.widen(scope, line..=line)),
            }
        }
        // A block is declared after the scope that holds it.
        for &(block, parent) in nested.iter().rev() {
            if let Some(lines) = variables.lines.get(&block).cloned() {
                variables.widen(parent, lines);
            }
        }
        variables
    }

    fn widen(&mut self, scope: Id, more: RangeInclusive<u32>) {
        let lines = self.lines.entry(scope).or_insert(more.clone());
        *lines = *lines.start().min(more.start())..=*lines.end().max(more.end());
    }
}

impl Lifter<'_> {
    pub(super) fn source_name(&self, global: Id) -> Option<String> {
        self.module.string(*self.variables.as_ref()?.global_names.get(&global)?)
    }

    fn source_variable(&mut self, id: Id) -> Option<SourceVariableId> {
        if let Some(&variable) = self.variables.as_ref()?.lifted.get(&id) {
            return Some(variable);
        }
        let module = self.module;
        let inst = module.def(id).filter(|inst| inst.debug_info() == Some(Info::DebugLocalVariable))?;
        let name = module.string(inst.id(NAME))?;
        self.spend(name.len() / 64).ok()?;
        let file = module.def(inst.id(SOURCE)).and_then(|source| self.source_file(source.id(2)));
        let [line, column] = [LINE, COLUMN].map(|n| module.constant_bits(inst.id(n)).unwrap_or(0) as u32);
        let variables = self.variables.as_mut()?;
        let variable = self.shader.variables.push(SourceVariable {
            name,
            declared: file.map(|file| SourceLine { file, line, column }),
            scope: variables.lines.get(&inst.id(PARENT)).cloned(),
            id,
        });
        variables.lifted.insert(id, variable);
        Some(variable)
    }
}

impl<'m> Body<'_, 'm> {
    /// Makes a variable of a result, under its `OpName` if it has one.
    pub fn bind_result(&mut self, id: Id, value: Value) {
        let name = self.lifter.name(id).unwrap_or_default();
        let variable = self.lifter.shader.variables.push(SourceVariable { name, id, ..SourceVariable::default() });
        // A device address is a value in its own right.
        let pointee = self.lifter.shader.pointee(self.type_id(value));
        let in_memory = pointee.is_some_and(|(space, _)| space != Space::Physical);
        self.effect(Op::Debug(DebugBinding { variable, in_memory, path: Vec::new() }), &[value]);
    }

    /// Lifts a `DebugDeclare` or a `DebugValue`. `None` for any other instruction, and where the operand is not simply
    /// the variable or a part of it.
    pub fn lift_debug_binding(&mut self, inst: Inst<'m>) -> Option<()> {
        let in_memory = match inst.debug_info()? {
            Info::DebugDeclare => true,
            Info::DebugValue => false,
            _ => return None,
        };
        let module = self.lifter.module;
        let has_operations = module.def(inst.id(4))?.operand_count() > 2;
        if has_operations {
            return None;
        }
        let path = inst.ids_from(5).map(|index| Some(module.constant_bits(index)? as u32)).collect::<Option<_>>()?;
        let variable = self.lifter.source_variable(inst.id(2))?;
        let operand = self.operand(inst, 3).ok()?;
        self.effect(Op::Debug(DebugBinding { variable, in_memory, path }), &[operand]);
        Some(())
    }
}
