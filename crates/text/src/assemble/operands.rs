//! Encodes operands, as the grammar expects them.

use spirkit_spirv::grammar::{self, Category, Enumerant, OperandSpec, Quantifier};
use spirkit_spirv::{Diagnostic, Id, NumberType, Op, OperandKind, binary};

use super::lexer::Token;
use super::{Assembler, Step, refuse, refuse_name};
use crate::messages::quote;
use crate::number;

impl<'t> Assembler<'t> {
    pub(super) fn sequence(&mut self, specs: &[OperandSpec]) -> Step {
        for spec in specs {
            match spec.quantifier {
                Quantifier::One => self.required(spec, spec.kind)?,
                Quantifier::Optional if self.has_operand() => self.operand(spec, spec.kind)?,
                Quantifier::Optional => {}
                Quantifier::Any => {
                    while self.has_operand() {
                        self.operand(spec, spec.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn has_operand(&self) -> bool {
        !self.is_raw && !self.lexer.at_boundary()
    }

    #[inline]
    pub(super) fn required(&mut self, spec: &OperandSpec, kind: OperandKind) -> Step {
        if self.has_operand() {
            return self.operand(spec, kind);
        }
        if self.is_raw {
            return Ok(());
        }
        Err(Box::new(Diagnostic::error(format!("{} lacks its {} operand", self.op, spec.title())).at(self.span())))
    }

    #[inline]
    fn operand(&mut self, spec: &OperandSpec, kind: OperandKind) -> Step {
        if self.lexer.current.text[0] == b'!' {
            self.is_raw = true;
            self.raw_word()
        } else if kind.is_id() {
            let token = self.lexer.take();
            self.id(token).map(drop)
        } else {
            self.other_operand(spec, kind)
        }
    }

    fn other_operand(&mut self, spec: &OperandSpec, kind: OperandKind) -> Step {
        if let Category::Pair(first, second) = kind.category() {
            let is_case = kind == OperandKind::PairLiteralIntegerIdRef;
            self.operand(spec, if is_case { OperandKind::LiteralContextDependentNumber } else { first })?;
            return self.required(spec, second);
        }
        let token = self.lexer.take();
        match kind {
            OperandKind::LiteralInteger => self.number(token, number::U32),
            OperandKind::LiteralFloat => self.number(token, number::F32),
            OperandKind::LiteralString => self.string(token),
            OperandKind::LiteralContextDependentNumber => self.number(token, self.literal_type(token)?),
            OperandKind::LiteralExtInstInteger => self.extended_instruction(token),
            OperandKind::LiteralSpecConstantOpInteger => self.spec_constant_operation(token),
            _ if kind.category() == Category::BitEnum => self.mask(token, kind),
            _ => {
                let enumerant = enumerant(token, kind)?;
                self.out.words.push(enumerant.value);
                self.sequence(enumerant.parameters())
            }
        }
    }

    #[inline]
    pub(super) fn id(&mut self, token: Token<'t>) -> Step<Id> {
        let Some(name) = token.text.strip_prefix(b"%") else {
            return refuse(token, format!("expected an id, which starts with `%`, found {}", quote(token.text)));
        };
        let Some(id) = self.ids.get(name) else {
            return refuse(token, format!("{} is not a legal id: use letters, digits and `_`", quote(token.text)));
        };
        self.out.words.push(id.0);
        Ok(id)
    }

    fn number(&mut self, token: Token<'t>, ty: NumberType) -> Step {
        let Some(bits) = number::parse(token.text, ty) else {
            return refuse(token, format!("expected {}, found {}", number::describe(ty), quote(token.text)));
        };
        self.out.words.extend(&[bits as u32, (bits >> 32) as u32][..ty.word_count()]);
        Ok(())
    }

    fn literal_type(&self, token: Token<'t>) -> Step<NumberType> {
        let number_type = |ty: Id| self.types.get(ty).copied().flatten();
        if self.op == Op::Switch {
            return match self.value_types.get(self.word_as_id(1)).and_then(|&ty| number_type(ty)) {
                Some(ty @ NumberType::Int { .. }) => Ok(ty),
                _ => refuse(token, "the selector of OpSwitch is not an earlier scalar integer".into()),
            };
        }
        let message = || format!("the type of {} is not an earlier scalar integer or floating-point type", self.op);
        number_type(self.word_as_id(1)).map_or_else(|| refuse(token, message()), Ok)
    }

    fn string(&mut self, token: Token<'t>) -> Step {
        let [b'"', inner @ .., b'"'] = token.text else {
            let problem = if token.text[0] == b'"' { "a string that ends at its closing quote" } else { "a string" };
            return refuse(token, format!("expected {problem}, found {}", quote(token.text)));
        };
        if inner.contains(&0) {
            return refuse(token, "a string cannot hold a zero byte".into());
        }
        if !inner.contains(&b'\\') {
            binary::push_string(&mut self.out.words, inner);
            return Ok(());
        }
        let mut escaped = false;
        let is_kept = |byte: &u8| {
            escaped = *byte == b'\\' && !escaped;
            !escaped
        };
        binary::push_string(&mut self.out.words, &inner.iter().copied().filter(is_kept).collect::<Vec<_>>());
        Ok(())
    }

    fn mask(&mut self, token: Token<'t>, kind: OperandKind) -> Step {
        let (mut mask, mut start) = (0, token.start);
        for text in token.text.split(|&byte| byte == b'|') {
            mask |= enumerant(Token { text, start, ..token }, kind)?.value;
            start += text.len() as u32 + 1;
        }
        self.out.words.push(mask);
        grammar::bits(mask).filter_map(|bit| kind.enumerant(bit)).try_for_each(|bit| self.sequence(bit.parameters()))
    }

    fn extended_instruction(&mut self, token: Token<'t>) -> Step {
        let Some(&set) = self.imports.get(self.word_as_id(3)) else {
            return refuse(token, format!("the set of {} is not an earlier OpExtInstImport", self.op));
        };
        let is_non_semantic = set.is_none_or(|set| set.is_non_semantic());
        let known = set.map_or(&[][..], |set| set.instructions());
        match (known.iter().find(|info| info.name().as_bytes() == token.text), number::parse_word(token.text)) {
            (Some(info), _) => {
                self.out.words.push(info.opcode);
                self.sequence(info.operands())?;
            }
            (None, Some(number)) if is_non_semantic => self.out.words.push(number),
            _ => return refuse_name(token, "extended instruction", known.iter().map(|info| info.name())),
        }
        if is_non_semantic { self.sequence(&[OperandSpec::ANY_IDS]) } else { Ok(()) }
    }

    fn spec_constant_operation(&mut self, token: Token<'t>) -> Step {
        let op = Op::from_name([b"Op", token.text].concat()).filter(|op| op.is_spec_constant_operation());
        let Some(info) = op.and_then(Op::info) else {
            return refuse(token, format!("OpSpecConstantOp cannot perform {}", quote(token.text)));
        };
        self.out.words.push(info.opcode);
        self.sequence(info.arguments())
    }

    /// The rest of an instruction that has left the grammar.
    pub(super) fn raw_words(&mut self) -> Step {
        while !self.lexer.at_boundary() {
            self.raw_word()?;
        }
        Ok(())
    }

    /// An operand that is encoded by how it looks.
    pub(super) fn raw_word(&mut self) -> Step {
        let token = self.lexer.take();
        match token.text {
            [b'!', text @ ..] => self.number(Token { text, start: token.start + 1, ..token }, number::U32),
            [b'%', ..] => self.id(token).map(drop),
            [b'"', ..] => self.string(token),
            text if text.contains(&b'.') => self.number(token, number::F32),
            [b'-', ..] => self.number(token, number::I32),
            [b'+' | b'0'..=b'9', ..] => self.number(token, number::U32),
            text => refuse(token, format!("only numbers, strings and ids can follow a raw word, not {}", quote(text))),
        }
    }
}

fn enumerant(token: Token<'_>, kind: OperandKind) -> Step<&'static Enumerant> {
    match std::str::from_utf8(token.text).ok().and_then(|name| kind.enumerant_named(name)) {
        Some(enumerant) => Ok(enumerant),
        None => refuse_name(token, kind.name(), kind.enumerants().iter().map(|it| it.name())),
    }
}
