//! Damage to the operands, ids and instructions of a module, which mostly still fits the grammar afterwards.

use spirkit_spirv::binary::{self, BOUND_WORD, HEADER_WORDS};
use spirkit_spirv::grammar::{Category, OperandSpec, Quantifier};
use spirkit_spirv::{Id, Inst, Module, Op, Operand, OperandKind};

use super::{Dice, read_module};

/// Sizes, and the edges of integers and floats.
#[rustfmt::skip]
const ODD_NUMBERS: [u32; 24] = [
    0, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 64, 255, 1000, 1 << 16, 1 << 30,
    0x3f80_0000, 0x7f80_0000, 0x7fc0_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_fffc, 0xffff_ffff,
];

const ODD_STRINGS: [&str; 9] = ["", "main", "a", "gl_Position", "float", "_1", "a__b", "*/\n\"\\\u{1b}é", "%v4f %%%"];

/// One change to a module in any form. The result is a binary.
pub fn module(input: &[u8], dice: &mut Dice) -> Option<Vec<u8>> {
    let module = read_module(input)?;
    if dice.one_in(16) {
        return None;
    }
    // Changes to code keep more modules runnable than changes to declarations, of which there are often more.
    let skipped = if dice.one_in(2) { module.globals().count() } else { 0 };
    let inst = dice.pick(module.instructions().skip(skipped))?;
    let instructions = module.instructions().map(|inst| inst.words().to_vec()).collect();
    let mut surgery = Surgery { module: &module, inst, instructions, dice };
    match surgery.dice.below(20) {
        0..=8 => surgery.change_operand(),
        9..=11 => surgery.change_operation(),
        12 => surgery.change_result_type(),
        13 => surgery.change_length(),
        14 => surgery.remove(),
        15 => surgery.repeat(),
        16 => surgery.relocate(),
        17 => surgery.annotate(),
        _ => surgery.invent(),
    }?;
    Some(binary::bytes_from_words(&surgery.finish()))
}

/// A change at or around one instruction.
struct Surgery<'a> {
    module: &'a Module,
    inst: Inst<'a>,
    /// The words of each instruction, whose word counts are mended at the end.
    instructions: Vec<Vec<u32>>,
    dice: &'a mut Dice,
}

impl<'a> Surgery<'a> {
    fn finish(self) -> Vec<u32> {
        let mut words = self.module.words()[..HEADER_WORDS].to_vec();
        words[BOUND_WORD] = self.fresh_id().wrapping_add(1);
        for instruction in &self.instructions {
            binary::push_instruction(&mut words, Op(instruction[0] as u16), &instruction[1..]);
        }
        words
    }

    fn words(&mut self) -> &mut Vec<u32> {
        &mut self.instructions[self.inst.index().index()]
    }

    fn fresh_id(&self) -> u32 {
        let highest = self.module.instructions().filter_map(Inst::result).max();
        highest.unwrap_or_default().0.wrapping_add(1)
    }

    fn change_operand(&mut self) -> Option<()> {
        let (start, operand) = self.dice.pick(operands_at(self.inst))?;
        let replacement = match operand.id() {
            Some(id) => vec![self.id_like(id)?],
            None if operand.kind.category() == Category::Literal && operand.kind != OperandKind::LiteralString => {
                let near = [operand.word().wrapping_add(1), operand.word().wrapping_sub(1), operand.word() ^ 4];
                let number = if self.dice.one_in(3) { self.dice.pick(near)? } else { self.dice.pick(ODD_NUMBERS)? };
                let word = start + self.dice.below(operand.words.len());
                self.words()[word] = number;
                return Some(());
            }
            None => self.operand_of(operand.kind)?,
        };
        // What follows an enumerant with parameters is no use to the new one.
        let has_parameters = operand.kind.enumerant(operand.word()).is_some_and(|it| !it.parameters().is_empty());
        let end = if has_parameters { self.inst.words().len() } else { start + operand.words.len() };
        self.words().splice(start..end, replacement);
        Some(())
    }

    /// Another opcode or extended instruction, mostly one that takes the same operands.
    fn change_operation(&mut self) -> Option<()> {
        if let Some((set, _)) = self.inst.ext_inst() {
            let count = self.inst.operand_count() - 2;
            let other = self.dice.pick(set.instructions().iter().filter(|info| info.operands().len() == count))?;
            self.words()[4] = other.opcode;
            return Some(());
        }
        let (info, any_class) = (self.inst.info()?, self.dice.one_in(4));
        let kinds = |specs: &'static [OperandSpec]| specs.iter().map(|spec| spec.kind);
        let alike = Op::all().iter().filter(|other| kinds(other.operands()).eq(kinds(info.operands())));
        self.words()[0] = self.dice.pick(alike.filter(|other| any_class || other.class == info.class))?.opcode;
        Some(())
    }

    fn change_result_type(&mut self) -> Option<()> {
        self.words()[1] = self.id_like(self.inst.result_type()?)?;
        Some(())
    }

    /// Drops or repeats the last one or two operands.
    fn change_length(&mut self) -> Option<()> {
        let (start, _) = operands_at(self.inst).into_iter().nth_back(self.dice.below(2))?;
        match self.dice.one_in(2) {
            true => self.words().truncate(start),
            false => self.words().extend_from_within(start..),
        }
        Some(())
    }

    fn remove(&mut self) -> Option<()> {
        if let Some(result) = self.inst.result() {
            let heir = self.id_like(result)?;
            self.uses(result).into_iter().for_each(|(user, word)| self.instructions[user][word] = heir);
        }
        self.instructions.remove(self.inst.index().index());
        Some(())
    }

    fn repeat(&mut self) -> Option<()> {
        let mut copy = self.inst.words().to_vec();
        if self.inst.result().is_some() {
            copy[1 + usize::from(self.inst.result_type().is_some())] = self.fresh_id();
        }
        self.insert_after(copy)
    }

    fn relocate(&mut self) -> Option<()> {
        let from = self.inst.index().index();
        let moved = self.instructions.remove(from);
        let to =
            if self.dice.one_in(4) { self.dice.below(from) } else { (from + self.dice.below(9)).saturating_sub(4) };
        self.instructions.insert(to.min(self.instructions.len()), moved);
        Some(())
    }

    /// Adds a decoration, a name, a mode or a capability, beside another of its kind.
    fn annotate(&mut self) -> Option<()> {
        let op = self.dice.pick([Op::Decorate, Op::MemberDecorate, Op::Name, Op::ExecutionMode, Op::Capability])?;
        let neighbour = self.dice.pick(self.module.globals().filter(|inst| inst.op() == op))?;
        let mut words = vec![op.0.into()];
        self.push_operands(&mut words, op.info()?.operands())?;
        if op != Op::Capability {
            words[1] = match self.inst.result() {
                Some(result) if self.dice.one_in(2) => result.0,
                _ => neighbour.id(0).0,
            };
        }
        self.instructions.insert(neighbour.index().index(), words);
        Some(())
    }

    /// Adds any instruction of the grammar, mostly one of the same class.
    fn invent(&mut self) -> Option<()> {
        let (class, any_class) = (self.inst.op().class(), self.dice.one_in(3));
        let info = self.dice.pick(Op::all().iter().filter(|info| any_class || info.class == class))?;
        let mut words = vec![info.opcode];
        self.push_operands(&mut words, info.operands())?;
        self.insert_after(words)
    }

    /// One use of the instruction's result passes to the newcomer's, if it has one.
    fn insert_after(&mut self, words: Vec<u32>) -> Option<()> {
        let uses = self.inst.result().map(|result| self.uses(result)).unwrap_or_default();
        if let Some((user, word)) = self.dice.pick(uses)
            && words.contains(&self.fresh_id())
        {
            self.instructions[user][word] = self.fresh_id();
        }
        self.instructions.insert(self.inst.index().index() + 1, words);
        Some(())
    }

    /// The index of each instruction that uses `id`, and the word in which it does.
    fn uses(&self, id: Id) -> Vec<(usize, usize)> {
        let uses_in = |inst: Inst<'a>| {
            let uses = operands_at(inst).into_iter().filter(move |(_, operand)| operand.id() == Some(id));
            uses.map(move |(word, _)| (inst.index().index(), word))
        };
        self.module.instructions().flat_map(uses_in).collect()
    }

    /// Mostly an earlier value of the same type, or a type or label of the same kind; sometimes anything.
    fn id_like(&mut self, id: Id) -> Option<u32> {
        let model = match self.module.def(id) {
            Some(model) if !self.dice.one_in(8) => model,
            _ => return self.any_id(),
        };
        let is_loose = self.dice.one_in(4);
        let is_alike = |other: &Inst<'_>| match model.result_type() {
            Some(ty) => other.result_type().is_some_and(|other| other == ty || is_loose),
            None => other.op() == model.op() || is_loose && other.op().class() == model.op().class(),
        };
        let reach = if model.index() < self.inst.index() && model.op() != Op::Label {
            self.inst.index().index()
        } else {
            usize::MAX
        };
        let alike = self.module.instructions().take(reach).filter(is_alike).filter_map(Inst::result);
        Some(self.dice.pick(alike.filter(|&other| other != id))?.0)
    }

    fn any_id(&mut self) -> Option<u32> {
        let defined = self.module.instructions().filter_map(Inst::result).map(|id| id.0);
        self.dice.pick(defined.chain([self.fresh_id(), u32::MAX]))
    }

    fn push_operands(&mut self, words: &mut Vec<u32>, specs: &[OperandSpec]) -> Option<()> {
        for spec in specs {
            let count = match spec.quantifier {
                Quantifier::One => 1,
                Quantifier::Optional => self.dice.below(2),
                Quantifier::Any => self.dice.below(4),
            };
            for _ in 0..count {
                words.extend(self.operand_of(spec.kind)?);
            }
        }
        Some(())
    }

    /// The words of an operand of this kind, with an enumerant's parameters.
    fn operand_of(&mut self, kind: OperandKind) -> Option<Vec<u32>> {
        let mut words = Vec::new();
        match (kind, kind.category()) {
            (OperandKind::IdResult, _) => words.push(self.fresh_id()),
            (OperandKind::IdResultType, _) => words.push(self.nearby_type()?),
            (OperandKind::LiteralString, _) => binary::push_string(&mut words, self.dice.pick(ODD_STRINGS)?.as_bytes()),
            (_, Category::Id) => words.push(self.nearby_id()?),
            (_, Category::Literal) => words.push(self.dice.pick(ODD_NUMBERS)?),
            (_, Category::Pair(first, second)) => words = [self.operand_of(first)?, self.operand_of(second)?].concat(),
            (_, Category::ValueEnum | Category::BitEnum) => {
                let enumerant = self.dice.pick(kind.enumerants())?;
                words.push(enumerant.value);
                self.push_operands(&mut words, enumerant.parameters())?;
            }
        }
        Some(words)
    }

    fn nearby_type(&mut self) -> Option<u32> {
        let types = self.module.globals().filter(|inst| inst.op().is_type()).filter_map(Inst::result);
        match self.inst.result_type() {
            Some(ty) if !self.dice.one_in(3) => Some(ty.0),
            _ => Some(self.dice.pick(types)?.0),
        }
    }

    fn nearby_id(&mut self) -> Option<u32> {
        let near = self.dice.pick(self.inst.ids_from(0).chain(self.inst.result()));
        match near {
            Some(id) if !self.dice.one_in(3) => Some(id.0),
            _ => self.any_id(),
        }
    }
}

/// Each operand, with the index of its first word in the instruction.
fn operands_at(inst: Inst<'_>) -> Vec<(usize, Operand<'_>)> {
    let mut next = inst.words().len() - inst.args().len();
    let place = |operand: Operand<'_>| {
        next += operand.words.len();
        next - operand.words.len()
    };
    inst.operands().map(place).zip(inst.operands()).collect()
}
