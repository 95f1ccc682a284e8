//! Splits a module's words into instructions and operands, as the grammar says.

use std::sync::OnceLock;

use crate::binary::{self, HEADER_WORDS, MAGIC};
use crate::grammar::{self, Category, OperandSpec, Quantifier};
use crate::module::{OperandSpan, Record, dense_id_limit};
use crate::{Diagnostic, ExtSet, Id, IdMap, InstIndex, Location, Module, NumberType, Op, OperandKind, Version};

/// What to do with an instruction whose opcode or enumerants the grammar lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknown {
    Refuse,
    Keep,
}

/// Why an instruction could not be read.
enum Fault {
    Unknown(String),
    Malformed(String),
}

type Parsed<T = ()> = Result<T, Box<Fault>>;

#[cold]
fn malformed<T>(message: String) -> Parsed<T> {
    Err(Box::new(Fault::Malformed(message)))
}

#[cold]
fn unknown<T>(message: String) -> Parsed<T> {
    Err(Box::new(Fault::Unknown(message)))
}

pub(crate) fn parse(mut words: Vec<u32>, on_unknown: Unknown) -> Result<Module, Diagnostic> {
    binary::check_size(words.len() * 4)?;
    if words.first() == Some(&MAGIC.swap_bytes()) {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    check_header(&words)?;
    let mut parser = Parser {
        module: &words,
        records: Vec::with_capacity(words.len() / 4),
        operands: Vec::with_capacity(words.len() / 2),
        definitions: IdMap::new(dense_id_limit(words.len())),
        imports: IdMap::new(64),
        unknown: Vec::new(),
        words: &[],
        at: 0,
    };
    let mut offset = HEADER_WORDS;
    while offset < words.len() {
        parser.instruction(offset, on_unknown).map_err(|error| error.at(Location::Word(offset as u32)))?;
        offset += parser.words.len();
    }
    let Parser { records, operands, definitions, imports, unknown, .. } = parser;
    Ok(Module {
        words,
        records,
        operands,
        definitions,
        imports,
        unknown,
        places: Vec::new(),
        annotations: OnceLock::new(),
        sources: OnceLock::new(),
    })
}

fn check_header(words: &[u32]) -> Result<(), Diagnostic> {
    let refuse = |word, message: String| Err(Diagnostic::error(message).at(Location::Word(word)));
    match *words {
        [MAGIC, word, _, _, _, ..] => {
            let version = Version::from_word(word);
            if version.word() != word || !(Version::V1_0..=Version::LATEST).contains(&version) {
                return refuse(1, format!("{word:#010x} is not a SPIR-V version from 1.0 to {}", Version::LATEST));
            }
            Ok(())
        }
        [] | [MAGIC, ..] => refuse(words.len() as u32, "the module ends inside its header".into()),
        [other, ..] => refuse(0, format!("{other:#010x} is not the SPIR-V magic number")),
    }
}

struct Parser<'w> {
    module: &'w [u32],
    records: Vec<Record>,
    operands: Vec<OperandSpan>,
    definitions: IdMap<InstIndex>,
    imports: IdMap<Option<ExtSet>>,
    unknown: Vec<InstIndex>,
    /// The current instruction, and the next of its words to read.
    words: &'w [u32],
    at: usize,
}

impl Parser<'_> {
    fn instruction(&mut self, offset: usize, on_unknown: Unknown) -> Result<(), Diagnostic> {
        let rest = &self.module[offset..];
        let (count, op) = ((rest[0] >> 16) as usize, Op(rest[0] as u16));
        if count == 0 {
            return Err(Diagnostic::error(format!("{op} has a word count of 0")));
        }
        let cut_short = || Diagnostic::error(format!("the module ends {} words into a {count}-word {op}", rest.len()));
        (self.words, self.at) = (rest.get(..count).ok_or_else(cut_short)?, 1);

        let first = self.operands.len();
        let (result_type, result) = match self.known_instruction(op).map_err(|fault| *fault) {
            Ok(ids) => ids,
            Err(Fault::Unknown(_)) if on_unknown == Unknown::Keep => {
                self.unknown.push(InstIndex(self.records.len() as u32));
                self.operands.truncate(first);
                self.at = 1;
                (1..count).for_each(|_| self.push(OperandKind::LiteralInteger, 1));
                (Id(0), Id(0))
            }
            Err(Fault::Unknown(message) | Fault::Malformed(message)) => return Err(Diagnostic::error(message)),
        };
        if result.0 != 0
            && let Some(earlier) = self.definitions.insert(result, InstIndex(self.records.len() as u32))
        {
            let earlier = Location::Word(self.records[earlier.index()].offset);
            return Err(Diagnostic::error(format!("id {} is defined more than once", result.0))
                .with_related(earlier, "first defined here"));
        }
        let operand_count = (self.operands.len() - first) as u16;
        let (offset, first_operand) = (offset as u32, first as u32);
        self.records.push(Record { offset, first_operand, result_type, result, op, operand_count });
        Ok(())
    }

    /// Reads the operands, and returns the result type and result id.
    #[inline]
    fn known_instruction(&mut self, op: Op) -> Parsed<(Id, Id)> {
        let Some(info) = op.info() else { return unknown(format!("unknown opcode {}", op.0)) };
        let (mut result_type, mut result, mut specs) = (Id(0), Id(0), info.operands());
        for (kind, id) in [(OperandKind::IdResultType, &mut result_type), (OperandKind::IdResult, &mut result)] {
            if let [spec, rest @ ..] = specs
                && spec.kind == kind
            {
                *id = self.id(spec)?;
                self.at += 1;
                specs = rest;
            }
        }
        match op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                self.sequence(&specs[..2])?;
                self.extended_operands(Id(self.words[3]), self.words[4])?;
            }
            _ => self.sequence(specs)?,
        }
        if self.at < self.words.len() {
            return malformed(format!("{op} has {} words, but its operands take {}", self.words.len(), self.at));
        }
        if op == Op::ExtInstImport {
            self.import(result)?;
        }
        Ok((result_type, result))
    }

    fn sequence(&mut self, specs: &[OperandSpec]) -> Parsed {
        for spec in specs {
            match spec.quantifier {
                Quantifier::One => self.operand(spec, spec.kind)?,
                Quantifier::Optional if self.at < self.words.len() => self.operand(spec, spec.kind)?,
                Quantifier::Optional => {}
                Quantifier::Any => {
                    while self.at < self.words.len() {
                        self.operand(spec, spec.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, spec: &OperandSpec, kind: OperandKind) -> Parsed {
        if !kind.is_id() {
            return self.other_operand(spec, kind);
        }
        self.id(spec)?;
        self.push(kind, 1);
        Ok(())
    }

    fn other_operand(&mut self, spec: &OperandSpec, kind: OperandKind) -> Parsed {
        let word = self.peek(spec)?;
        match (kind, kind.category()) {
            (OperandKind::LiteralString, _) => {
                let has_terminator = |word: &u32| word.to_le_bytes().contains(&0);
                match self.words[self.at..].iter().position(has_terminator) {
                    Some(last) => self.push(kind, last + 1),
                    None => return malformed(format!("a string in {} has no terminator", self.op())),
                }
            }
            (OperandKind::LiteralContextDependentNumber, _) => self.typed_literal()?,
            (OperandKind::LiteralSpecConstantOpInteger, _) => {
                let operation = u16::try_from(word).ok().map(Op).filter(|op| op.is_spec_constant_operation());
                let Some(info) = operation.and_then(Op::info) else {
                    return malformed(format!("OpSpecConstantOp cannot perform opcode {word}"));
                };
                self.push(kind, 1);
                self.sequence(info.arguments())?;
            }
            (OperandKind::PairLiteralIntegerIdRef, _) => {
                self.typed_literal()?;
                self.operand(spec, OperandKind::IdRef)?;
            }
            (_, Category::Pair(first, second)) => {
                self.operand(spec, first)?;
                self.operand(spec, second)?;
            }
            (_, Category::ValueEnum) => {
                self.push(kind, 1);
                self.parameters(kind, word)?;
            }
            (_, Category::BitEnum) => {
                self.push(kind, 1);
                grammar::bits(word).try_for_each(|bit| self.parameters(kind, bit))?;
            }
            (_, Category::Id | Category::Literal) => self.push(kind, 1),
        }
        Ok(())
    }

    fn parameters(&mut self, kind: OperandKind, value: u32) -> Parsed {
        match kind.enumerant(value) {
            Some(enumerant) => self.sequence(enumerant.parameters()),
            None => unknown(format!("{} has the unknown {} {value}", self.op(), kind.name())),
        }
    }

    fn extended_operands(&mut self, import: Id, number: u32) -> Parsed {
        match self.imports.get(import) {
            None => malformed(format!("the set of {} is not an earlier OpExtInstImport", self.op())),
            Some(None) => self.sequence(&[OperandSpec::ANY_IDS]),
            Some(&Some(set)) => match (set, set.instruction(number)) {
                (ExtSet::DebugPrintf | ExtSet::DebugBreak, _) => self.sequence(&[OperandSpec::ANY_IDS]),
                (_, info) if set.is_non_semantic() => {
                    self.sequence(info.map_or(&[], |info| info.operands()))?;
                    self.sequence(&[OperandSpec::ANY_IDS])
                }
                (_, Some(info)) => self.sequence(info.operands()),
                (_, None) => unknown(format!("{} has no instruction {number}", set.name())),
            },
        }
    }

    fn import(&mut self, result: Id) -> Parsed {
        let name = binary::string_from_words(&self.words[2..]);
        let set = ExtSet::from_name(&name);
        if set.is_none() && !ExtSet::is_non_semantic_name(&name) {
            return malformed(format!("unknown extended instruction set `{name}`"));
        }
        self.imports.insert(result, set);
        Ok(())
    }

    /// A constant's value or a switch's case, whose width comes from a type.
    fn typed_literal(&mut self) -> Parsed {
        let (op, first) = (self.op(), Id(self.words[1]));
        let number = if op == Op::Switch {
            let ty = self.definition(first).and_then(|selector| self.number_type(selector.result_type));
            ty.filter(|ty| matches!(ty, NumberType::Int { .. }))
        } else {
            self.number_type(first)
        };
        match number {
            Some(number) if self.at + number.word_count() <= self.words.len() => {
                self.push(OperandKind::LiteralContextDependentNumber, number.word_count());
                Ok(())
            }
            Some(number) => malformed(format!("{op} ends inside a {}-bit literal", number.width())),
            None if op == Op::Switch => malformed("the selector of OpSwitch is not an earlier scalar integer".into()),
            None => malformed(format!("the type of {op} is not an earlier scalar integer or floating-point type")),
        }
    }

    fn definition(&self, id: Id) -> Option<&Record> {
        self.records.get(self.definitions.get(id)?.index())
    }

    fn number_type(&self, ty: Id) -> Option<NumberType> {
        let record = self.definition(ty)?;
        let words = &self.module[record.offset as usize..];
        NumberType::declared_by(record.op, &words[2..(words[0] >> 16) as usize])
    }

    fn op(&self) -> Op {
        Op(self.words[0] as u16)
    }

    #[inline]
    fn peek(&self, spec: &OperandSpec) -> Parsed<u32> {
        match self.words.get(self.at) {
            Some(&word) => Ok(word),
            None => self.bad_operand("lacks", spec),
        }
    }

    #[inline]
    fn id(&self, spec: &OperandSpec) -> Parsed<Id> {
        match self.peek(spec)? {
            0 => self.bad_operand("has id 0 as", spec),
            id => Ok(Id(id)),
        }
    }

    #[cold]
    fn bad_operand<T>(&self, verb: &str, spec: &OperandSpec) -> Parsed<T> {
        malformed(format!("{} {verb} its {} operand", self.op(), spec.title()))
    }

    #[inline]
    fn push(&mut self, kind: OperandKind, len: usize) {
        self.operands.push(OperandSpan { offset: self.at as u16, len: len as u16, kind });
        self.at += len;
    }
}
