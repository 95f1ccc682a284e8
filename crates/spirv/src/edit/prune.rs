//! Removes what a module no longer needs, and numbers what is left from 1.

use crate::{Class, Decoration, ExtSet, Id, IdMap, Inst, InstIndex, Module, Op, StorageClass, binary};

/// What else [`prune`] removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Strip {
    /// Names, lines, source text and other debug information. `debugPrintf` stays.
    pub debug: bool,
    /// Every non-semantic instruction, what HLSL compilers note for reflection, and the extensions for those.
    pub non_semantic: bool,
}

/// The words of `module` without the functions, types, constants and private variables that nothing refers to, nor
/// their names and decorations. Resources, inputs, outputs and specialisation constants all stay.
pub fn prune(module: &Module, strip: Strip) -> Vec<u32> {
    let mut pruner = Pruner { module, strip, is_live: vec![false; module.instructions().len()], pending: Vec::new() };
    pruner.mark();
    pruner.write()
}

struct Pruner<'m> {
    module: &'m Module,
    strip: Strip,
    /// By instruction.
    is_live: Vec<bool>,
    pending: Vec<Inst<'m>>,
}

/// Whether its first operand is what it says something about, which it does not keep alive.
fn is_about_first(op: Op) -> bool {
    matches!(op, Op::Name | Op::MemberName | Op::TypeForwardPointer)
        || (op.class() == Class::Annotation
            && !matches!(op, Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate))
}

/// Whether it only serves debuggers. A string goes with whatever refers to it.
fn is_debug(inst: Inst<'_>) -> bool {
    let is_debug_set = |set| matches!(set, ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo | ExtSet::DebugInfo);
    (inst.op().class() == Class::Debug && inst.op() != Op::String)
        || inst.ext_inst().is_some_and(|(set, _)| is_debug_set(set))
}

fn is_non_semantic(inst: Inst<'_>) -> bool {
    const EXTENSIONS: [&str; 4] = [
        "SPV_KHR_non_semantic_info",
        "SPV_GOOGLE_hlsl_functionality1",
        "SPV_GOOGLE_user_type",
        "SPV_GOOGLE_decorate_string",
    ];
    let is_reflection =
        |n| matches!(inst.value(n), Decoration::UserSemantic | Decoration::UserTypeGOOGLE | Decoration::CounterBuffer);
    match inst.op() {
        Op::Extension => EXTENSIONS.contains(&&*inst.string(0)),
        Op::Decorate | Op::DecorateId | Op::DecorateString => is_reflection(1),
        Op::MemberDecorate | Op::MemberDecorateString => is_reflection(2),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => inst.ext_inst().is_none_or(|(set, _)| set.is_non_semantic()),
        _ => false,
    }
}

impl<'m> Pruner<'m> {
    fn keep(&mut self, inst: Inst<'m>) {
        let is_stripped = (self.strip.debug && is_debug(inst)) || (self.strip.non_semantic && is_non_semantic(inst));
        if !is_stripped && !std::mem::replace(&mut self.is_live[inst.index().index()], true) {
            self.pending.push(inst);
        }
    }

    fn keep_id(&mut self, id: Id) {
        self.module.def(id).into_iter().for_each(|def| self.keep(def));
    }

    fn is_live_id(&self, id: Id) -> bool {
        self.module.def(id).is_some_and(|def| self.is_live[def.index().index()])
    }

    /// Whether something outside functions stays even if nothing refers to it.
    fn is_root(&self, inst: Inst<'m>) -> bool {
        let Some(id) = inst.result() else { return !is_about_first(inst.op()) };
        let has = |id, decoration| self.module.decoration(id, decoration).is_some();
        [Decoration::BuiltIn, Decoration::SpecId, Decoration::LinkageAttributes].into_iter().any(|it| has(id, it))
            || match inst.op() {
                Op::Variable | Op::UntypedVariableKHR => match inst.value(0) {
                    StorageClass::Private => false,
                    // Blocks there share their memory, so one's initialiser sets them all.
                    StorageClass::Workgroup => inst.held_type().is_some_and(|ty| has(ty, Decoration::Block)),
                    _ => true,
                },
                Op::Function | Op::String | Op::Undef | Op::ExtInstImport => false,
                op => !op.is_type() && op.class() != Class::ConstantCreation,
            }
    }

    fn mark(&mut self) {
        let (module, mut about) = (self.module, self.module.id_map::<Vec<Inst<'m>>>());
        let mut is_in_function = false;
        for inst in module.instructions() {
            if is_about_first(inst.op()) {
                let mut all = about.get_mut(inst.id(0)).map(std::mem::take).unwrap_or_default();
                all.push(inst);
                about.insert(inst.id(0), all);
            } else if !is_in_function && self.is_root(inst) {
                self.keep(inst);
            }
            is_in_function = inst.op() == Op::Function || (is_in_function && inst.op() != Op::FunctionEnd);
        }
        while let Some(inst) = self.pending.pop() {
            // The lists of an entry point and of a group are cut down to what is left.
            let needed = if is_list(inst.op()) { 1 } else { usize::MAX };
            inst.ids_from(0).take(needed).chain(inst.result_type()).for_each(|id| self.keep_id(id));
            inst.result()
                .and_then(|id| about.get(id))
                .into_iter()
                .flatten()
                .for_each(|&annotation| self.keep(annotation));
            if inst.op() == Op::Function {
                for inner in (inst.index().0 + 1..).map_while(|index| module.get(InstIndex(index))) {
                    self.keep(inner);
                    if inner.op() == Op::FunctionEnd {
                        break;
                    }
                }
            }
        }
    }

    fn write(&self) -> Vec<u32> {
        let live = || self.module.instructions().filter(|inst| self.is_live[inst.index().index()]);
        let (mut numbers, mut bound): (IdMap<u32>, _) = (self.module.id_map(), 1);
        for id in live().filter_map(Inst::result) {
            numbers.insert(id, bound);
            bound += 1;
        }
        let number = |id: Id| numbers.get(id).copied().unwrap_or(bound);
        let mut words = Vec::with_capacity(self.module.words().len());
        words.extend(&self.module.words()[..binary::HEADER_WORDS]);
        words[binary::BOUND_WORD] = bound;
        let mut operands = Vec::new();
        for inst in live() {
            operands.clear();
            operands.extend(inst.result_type().into_iter().chain(inst.result()).map(number));
            let mut is_dropped = false;
            for operand in inst.operands() {
                match operand.id() {
                    Some(id) => {
                        is_dropped = is_list(inst.op()) && !self.is_live_id(id);
                        if !is_dropped {
                            operands.push(number(id));
                        }
                    }
                    // A member's number goes with its structure.
                    None if is_dropped => {}
                    None => operands.extend(operand.words),
                }
            }
            binary::push_instruction(&mut words, inst.op(), &operands);
        }
        words
    }
}

fn is_list(op: Op) -> bool {
    matches!(op, Op::EntryPoint | Op::GroupDecorate | Op::GroupMemberDecorate)
}
