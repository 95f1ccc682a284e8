//! Source lines and lexical scopes. Each instruction is written under those that were in force at its origin.

use rustc_hash::FxHashMap;
use spirkit_spirv::{ExtSet, Id, Inst, InstIndex, Module, Op, ShaderDebugInfo as Info, binary};

use super::declarations::Declarations;
use crate::lift::{is_position, is_scope};
use crate::{CallSiteId, Origin};

/// The module's instructions that say where some code is from.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    line: Option<InstIndex>,
    debug_line: Option<InstIndex>,
    scope: Option<InstIndex>,
    call: Option<CallSiteId>,
}

pub(super) struct Positions<'a> {
    module: &'a Module,
    /// By instruction; empty if the module states none.
    in_force: Vec<Position>,
    inlined_at: FxHashMap<CallSiteId, Option<Id>>,
}

impl<'a> Positions<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (mut in_force, mut position) = (Vec::new(), Position::default());
        if module.instructions().any(is_position) {
            for inst in module.instructions() {
                let here = Some(inst.index());
                match (inst.op(), inst.debug_info()) {
                    (Op::Line, _) => position.line = here,
                    (Op::NoLine, _) => position.line = None,
                    (_, Some(Info::DebugLine)) => position.debug_line = here,
                    (_, Some(Info::DebugNoLine)) => position.debug_line = None,
                    _ if is_scope(inst) => position.scope = if inst.operand_count() > 2 { here } else { None },
                    _ => {}
                }
                in_force.push(position);
                if inst.op().is_terminator() {
                    position = Position::default();
                }
            }
        }
        Self { module, in_force, inlined_at: FxHashMap::default() }
    }

    fn at(&self, origin: Origin) -> Position {
        Position { call: origin.call, ..self.in_force.get(origin.instruction as usize).copied().unwrap_or_default() }
    }

    /// Writes what takes a block from its `current` position to that of `origin`.
    pub fn advance(
        &mut self,
        current: &mut Position,
        origin: Origin,
        words: &mut Vec<u32>,
        declarations: &mut Declarations<'a>,
    ) {
        let (wanted, module) = (self.at(origin), self.module);
        let changed = |now: Option<InstIndex>, next: Option<InstIndex>| {
            let next = module.inst(next?);
            now.is_none_or(|now| module.inst(now).args() != next.args()).then_some(next)
        };
        let scope = if current.call == wanted.call { current.scope } else { None };
        if let Some(scope) = changed(scope, wanted.scope) {
            let mut args = scope.args().to_vec();
            if let Some(call) = wanted.call.and_then(|call| self.inlined_at(call, declarations)) {
                args.truncate(3);
                args.push(call.0);
            }
            push_extended(words, scope, &args, declarations);
            (current.scope, current.call) = (wanted.scope, wanted.call);
        }
        if let Some(line) = changed(current.debug_line, wanted.debug_line) {
            push_extended(words, line, line.args(), declarations);
            current.debug_line = wanted.debug_line;
        }
        if let Some(line) = changed(current.line, wanted.line) {
            words.extend(line.words());
            current.line = wanted.line;
        }
    }

    /// Only `OpLine` may stand among a function's variables.
    pub fn line_of(&self, origin: Origin) -> &'a [u32] {
        self.at(origin).line.map_or(&[], |line| self.module.inst(line).words())
    }

    /// The `DebugInlinedAt` of a call, if it was made in a lexical scope.
    fn inlined_at(&mut self, call: CallSiteId, declarations: &mut Declarations<'a>) -> Option<Id> {
        if let Some(&known) = self.inlined_at.get(&call) {
            return known;
        }
        let site = declarations.shader.call_sites[call];
        let outer = crate::stack::deeper(|| self.inlined_at(site.call?, declarations));
        let declared = self.at(site).scope.map(|scope| {
            let (scope, line) = (self.module.inst(scope), site.line.map_or(0, |line| line.line));
            let is_by_id = self.module.ext_set(scope.id(0)) == Some(ExtSet::ShaderDebugInfo);
            let line = if is_by_id { declarations.uint(line).0 } else { line };
            let mut args = vec![scope.literal(0), Info::DebugInlinedAt.0, line, scope.literal(2)];
            args.extend(outer.or(scope.ids_from(3).next()).map(|id| id.0));
            declarations.declare(Op::ExtInst, scope.result_type(), &args)
        });
        self.inlined_at.insert(call, declared);
        declared
    }
}

fn push_extended(words: &mut Vec<u32>, like: Inst<'_>, args: &[u32], declarations: &mut Declarations<'_>) {
    let head = [like.result_type().unwrap_or_default().0, declarations.new_id().0];
    binary::push_instruction(words, Op::ExtInst, &[&head, args].concat());
}
