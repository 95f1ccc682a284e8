//! The instructions of a module that mean something, in an order that does not depend on how it was written.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use spirkit_spirv::{Class, Decorated, Decoration, Id, Inst, Module, Op, Operand};

pub struct Outline<'m> {
    pub module: &'m Module,
    /// All that lies outside functions, less debug information and the types and constants that nothing uses.
    pub declarations: Vec<Inst<'m>>,
    /// In the module's order.
    pub functions: Vec<Id>,
    pub bodies: HashMap<Id, Vec<Inst<'m>>>,
    /// For each declared id, a hash of its instruction and decorations, with its operands' hashes for their ids.
    pub contents: HashMap<Id, u64>,
}

impl<'m> Outline<'m> {
    pub fn new(module: &'m Module) -> Self {
        let meaningful: Vec<_> = module.instructions().filter(|&inst| !is_debug(inst)).collect();
        let start = meaningful.iter().position(|inst| inst.op() == Op::Function).unwrap_or(meaningful.len());
        let (mut functions, mut bodies) = (Vec::new(), HashMap::new());
        for code in meaningful[start..].split_inclusive(|inst| inst.op() == Op::FunctionEnd) {
            let id = code[0].result().unwrap_or_default();
            functions.push(id);
            bodies.insert(id, in_order(code));
        }

        let mut used = HashSet::new();
        let is_needed = |inst: &Inst<'_>| inst.op().class() != Class::Annotation && !is_optional(*inst);
        let mut pending: Vec<Id> = meaningful.iter().copied().filter(is_needed).flat_map(ids).collect();
        while let Some(id) = pending.pop() {
            if used.insert(id) {
                pending.extend(module.def(id).into_iter().flat_map(ids));
                pending
                    .extend(module.decorations(id).flat_map(|it| it.parameters()).filter_map(|operand| operand.id()));
            }
        }
        let is_used = |inst: &Inst<'_>| match inst.op().class() {
            Class::Annotation => ids(*inst).next().is_none_or(|target| used.contains(&target)),
            _ => inst.result().is_none_or(|id| used.contains(&id)),
        };
        let declarations: Vec<_> = meaningful[..start].iter().copied().filter(is_used).collect();

        let mut contents = HashMap::new();
        for (inst, id) in declarations.iter().filter_map(|&inst| Some((inst, inst.result()?))) {
            contents.insert(id, content(inst, id, &contents));
        }
        Self { module, declarations, functions, bodies, contents }
    }
}

/// Its result, its type and every id among its operands.
pub fn ids(inst: Inst<'_>) -> impl Iterator<Item = Id> {
    inst.result().into_iter().chain(inst.result_type()).chain(inst.ids_from(0))
}

/// The opcode and the operands, each id as `rename` has it. The lists whose order means nothing are sorted.
pub fn words(inst: Inst<'_>, mut rename: impl FnMut(Id) -> u64) -> Vec<u64> {
    let mut words = vec![inst.op().0.into()];
    words.extend(inst.result().into_iter().chain(inst.result_type()).map(&mut rename));
    for operand in inst.operands() {
        match operand.id() {
            Some(id) => words.push(rename(id)),
            None => words.extend(operand.words.iter().map(|&word| u64::from(word))),
        }
    }
    match inst.op() {
        Op::Phi => words[3..].as_chunks_mut::<2>().0.sort_unstable(),
        Op::EntryPoint => {
            let interface = words.len() - inst.ids_from(3).count();
            words[interface..].sort_unstable();
        }
        _ => {}
    }
    words
}

fn content(inst: Inst<'_>, id: Id, known: &HashMap<Id, u64>) -> u64 {
    let module = inst.module();
    let members = 0..if inst.op() == Op::TypeStruct { inst.operand_count() as u32 } else { 0 };
    let of_members = members.flat_map(|nth| module.member_decorations(id, nth).map(move |it| (Some(nth), it)));
    let all = module.decorations(id).map(|it| (None, it)).chain(of_members);
    let literal = |it: Decorated<'_>| it.parameters().find(|operand| operand.id().is_none()).map(Operand::word);
    let mut decorations: Vec<_> = all.map(|(member, it)| (member, it.decoration.0, literal(it))).collect();
    decorations.sort_unstable();
    let mut hasher = DefaultHasher::new();
    (words(inst, |id| known.get(&id).copied().unwrap_or(0)), decorations).hash(&mut hasher);
    hasher.finish()
}

fn is_debug(inst: Inst<'_>) -> bool {
    let is_debug_info = |set| inst.module().def(set).is_some_and(|import| import.string(0).contains("DebugInfo"));
    match inst.op() {
        // A format of `debugPrintf` is one.
        Op::String => false,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => is_debug_info(inst.id(0)),
        op => op.class() == Class::Debug,
    }
}

/// Whether it counts only if something uses it.
fn is_optional(inst: Inst<'_>) -> bool {
    let can_be_set = inst.result().is_some_and(|id| {
        [Decoration::SpecId, Decoration::BuiltIn].into_iter().any(|it| inst.module().decoration(id, it).is_some())
    });
    let is_declaration = matches!(inst.op().class(), Class::TypeDeclaration | Class::ConstantCreation);
    inst.result().is_some() && !can_be_set && (is_declaration || matches!(inst.op(), Op::String | Op::ExtInstImport))
}

/// Blocks in reverse post-order, then those that are never reached; and each variable just before its first use.
fn in_order<'m>(code: &[Inst<'m>]) -> Vec<Inst<'m>> {
    let mut blocks = code.chunk_by(|_, next| !matches!(next.op(), Op::Label | Op::FunctionEnd));
    let head = blocks.next().unwrap_or_default();
    let blocks: Vec<_> = blocks.collect();
    let by_label: HashMap<Id, usize> =
        blocks.iter().enumerate().filter_map(|(nth, it)| Some((it[0].result()?, nth))).collect();

    let (mut order, mut visited) = (Vec::new(), vec![false; blocks.len()]);
    let mut stack = if blocks.is_empty() { Vec::new() } else { vec![(0, false)] };
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut visited[block], true) {
            stack.push((block, true));
            // A merge block is visited first, and so comes last.
            let last_two =
                blocks[block].iter().rev().take(2).filter(|inst| inst.op() != Op::Label && inst.op() != Op::Phi);
            stack
                .extend(last_two.flat_map(|inst| inst.ids_from(0)).filter_map(|id| Some((*by_label.get(&id)?, false))));
        }
    }
    order.reverse();
    order.extend((0..blocks.len()).filter(|&block| !visited[block]));

    let is_variable = |inst: &Inst<'_>| inst.op() == Op::Variable;
    let mut waiting: HashMap<_, _> =
        code.iter().filter(|it| is_variable(it)).map(|&inst| (inst.result(), inst)).collect();
    let mut ordered = head.to_vec();
    for &inst in order.into_iter().flat_map(|block| blocks[block]).filter(|inst| !is_variable(inst)) {
        ordered.extend(inst.ids_from(0).filter_map(|id| waiting.remove(&Some(id))));
        ordered.push(inst);
    }
    let unused = code.iter().filter(|inst| is_variable(inst) && waiting.contains_key(&inst.result()));
    ordered.splice(head.len()..head.len(), unused.copied());
    ordered
}
