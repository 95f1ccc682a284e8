//! The assembler, for the syntax of SPIRV-Tools.

mod ids;
mod lexer;
mod operands;

use spirkit_spirv::{
    Diagnostic, ExtSet, FPEncoding, Id, IdMap, NumberType, Op, Span, TargetEnv, TextPlace, Version, binary,
};

use crate::float::Format;
use crate::messages::{closest, quote};
use crate::{Assembled, number};
use ids::Ids;
pub(crate) use ids::table_for;
use lexer::{Lexer, Token};

/// spirkit has no registered tool id, and zero claims to be nobody.
const GENERATOR: u32 = 0;

/// How to assemble.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AssembleOptions {
    /// Sets the module's version. Without it the version comes from a `; Version: 1.3` comment at the top of the
    /// text, or else is the latest.
    pub target_env: Option<TargetEnv>,
    /// Whether a `; Version:` comment wins over `target_env`.
    pub prefer_header_version: bool,
    /// Whether `%17` becomes id 17. Other names then fill the gaps.
    pub preserve_numeric_ids: bool,
}

/// Assembles clean SPIR-V assembly. [`crate::read`] also takes listings, binaries and pasted text.
///
/// ```
/// let assembled = spirkit_text::assemble("; Version: 1.3\nOpCapability Shader", &Default::default())?;
/// assert_eq!(assembled.words(), [0x0723_0203, 0x0001_0300, 0, 1, 0, 0x0002_0011, 1]);
///
/// let error = spirkit_text::assemble("OpCapability Shadr", &Default::default()).unwrap_err();
/// assert_eq!(error.help.as_deref(), Some("did you mean `Shader`?"));
/// # Ok::<(), spirkit_spirv::Diagnostic>(())
/// ```
pub fn assemble(text: impl AsRef<[u8]>, options: &AssembleOptions) -> Result<Assembled, Diagnostic> {
    assemble_bytes(text.as_ref(), options)
}

fn assemble_bytes(mut text: &[u8], options: &AssembleOptions) -> Result<Assembled, Diagnostic> {
    binary::check_size(text.len())?;
    // The terminator of a C string that was saved whole.
    while let [rest @ .., 0] = text {
        text = rest;
    }
    if text.is_empty() {
        return Err(Diagnostic::error("the input is empty"));
    }
    let lexer = Lexer::new(text);
    let version = match options.target_env.map(TargetEnv::spirv_version) {
        Some(version) if !options.prefer_header_version => version,
        fallback => header_version(&text[..lexer.current.start as usize])?.or(fallback).unwrap_or(Version::LATEST),
    };
    let mut assembler = Assembler {
        lexer,
        out: Assembled::start(text, version, GENERATOR, 0),
        ids: Ids::new(text, options.preserve_numeric_ids),
        types: table_for(text),
        value_types: table_for(text),
        imports: IdMap::new(64),
        op: Op::Nop,
        first: 0,
        start: 0,
        is_raw: false,
    };
    while !assembler.lexer.current.text.is_empty() {
        assembler.instruction().map_err(|error| *error)?;
    }
    assembler.out.words[binary::BOUND_WORD] = assembler.ids.bound;
    Ok(assembler.out)
}

/// The version that the comments before the first instruction state.
fn header_version(comments: &[u8]) -> Result<Option<Version>, Diagnostic> {
    let mut start = 0;
    for line in comments.split(|&byte| byte == b'\n') {
        let stated = line.trim_ascii().strip_prefix(b";").and_then(|it| it.trim_ascii().strip_prefix(b"Version:"));
        if let Some(&[b'1', b'.', minor @ b'0'..=b'9']) = stated.map(<[u8]>::trim_ascii) {
            let version = Version::new(1, minor - b'0');
            if version > Version::LATEST {
                let message = format!("SPIR-V {version} is newer than {}, the latest known", Version::LATEST);
                return Err(Diagnostic::error(message).at(start..start + line.len()));
            }
            return Ok(Some(version));
        }
        start += line.len() + 1;
    }
    Ok(None)
}

type Step<T = ()> = Result<T, Box<Diagnostic>>;

#[cold]
fn refuse<T>(token: Token<'_>, message: String) -> Step<T> {
    Err(Box::new(Diagnostic::error(message).at(token.span())))
}

/// Refuses a name that is not among `known`, with the nearest one as help.
#[cold]
fn refuse_name<T>(token: Token<'_>, what: &str, known: impl IntoIterator<Item = &'static str>) -> Step<T> {
    let mut error = Diagnostic::error(format!("unknown {what} {}", quote(token.text))).at(token.span());
    error.help = closest(&String::from_utf8_lossy(token.text), known).map(|name| format!("did you mean `{name}`?"));
    Err(Box::new(error))
}

struct Assembler<'t> {
    lexer: Lexer<'t>,
    out: Assembled,
    ids: Ids<'t>,
    /// Every type so far, with its format if it is a scalar number.
    types: IdMap<Option<NumberType>>,
    value_types: IdMap<Id>,
    imports: IdMap<Option<ExtSet>>,
    /// The current instruction, its first word, and the start of its text.
    op: Op,
    first: usize,
    start: u32,
    /// Whether a `!` word has switched the grammar off for the rest of the instruction.
    is_raw: bool,
}

impl<'t> Assembler<'t> {
    fn instruction(&mut self) -> Step {
        let head = self.lexer.current;
        (self.first, self.start, self.is_raw) = (self.out.words.len(), head.start, false);
        match head.text {
            [b'!', ..] => self.raw_words()?,
            b"OpUnknown" => self.unknown_instruction()?,
            [b'%', ..] if self.lexer.at_boundary() => {
                self.lexer.take();
                self.punctuation(b"=")?;
                self.known_instruction(Some(head))?;
            }
            [b'O', b'p', ..] => self.known_instruction(None)?,
            _ => return self.stray(head),
        }
        self.out.places.push(TextPlace { word: self.first as u32, line: head.line, span: self.span() });
        Ok(())
    }

    /// The text of the current instruction so far.
    fn span(&self) -> Span {
        Span { start: self.start, end: self.lexer.previous_end }
    }

    #[cold]
    fn stray(&self, token: Token<'t>) -> Step {
        let found = quote(token.text);
        let error = match self.out.places.last() {
            _ if token.text[0] == b'%' && token.text.contains(&b'=') => {
                Diagnostic::error(format!("{found} is not a legal id")).with_help("put spaces around the `=`")
            }
            Some(previous) if previous.line == token.line => {
                Diagnostic::error(format!("{} takes no more operands, found {found}", self.op))
            }
            _ => Diagnostic::error(format!("expected an instruction, found {found}")),
        };
        Err(Box::new(error.at(token.span())))
    }

    fn known_instruction(&mut self, result: Option<Token<'t>>) -> Step {
        let name = self.lexer.take();
        let Some(info) = Op::from_name(name.text).and_then(Op::info) else {
            return match (name.text, result) {
                ([], Some(result)) => refuse(result, "the text ends before this id's instruction".into()),
                _ => refuse_name(name, "opcode", Op::all().iter().map(|info| info.name())),
            };
        };
        self.op = Op(info.opcode as u16);
        match (result, info.has_result()) {
            (Some(result), false) => return refuse(result, format!("{} has no result to name", self.op)),
            (None, true) => return refuse(name, format!("{0} needs a result id, as in `%name = {0}`", self.op)),
            _ => {}
        }
        self.out.words.push(0);
        if info.has_result_type() {
            self.required(&info.operands()[0], info.operands()[0].kind)?;
        }
        let result = result.map(|token| self.id(token)).transpose()?;
        match self.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.sequence(&info.arguments()[..2])?,
            _ => self.sequence(info.arguments())?,
        }
        if self.is_raw {
            self.raw_words()?;
        }
        let span = self.span();
        self.out.finish_instruction(self.first, self.op, span)?;
        match result {
            Some(result) if info.has_result_type() => _ = self.value_types.insert(result, self.word_as_id(1)),
            Some(result) => self.define(result)?,
            None => {}
        }
        Ok(())
    }

    /// Records a result that has no type, if later operands depend on it.
    fn define(&mut self, result: Id) -> Step {
        let (args, span) = (&self.out.words[self.first + 2..], self.span());
        let refuse = |message: String| Err(Box::new(Diagnostic::error(message).at(span)));
        if self.op == Op::ExtInstImport && !self.is_raw {
            let name = binary::string_from_words(args);
            let set = ExtSet::from_name(&name);
            if set.is_none() && !ExtSet::is_non_semantic_name(&name) {
                return refuse(format!("unknown extended instruction set {}", quote(name.as_bytes())));
            }
            if self.imports.insert(result, set).is_some() {
                return refuse("this id already names an extended instruction set".into());
            }
        } else if let (Op::TypeFloat, &[width, encoding]) = (self.op, args)
            && !self.is_raw
            && Format::of(width, Some(FPEncoding(encoding))).is_none()
        {
            return refuse(format!("the encoding {} has no {width}-bit form", FPEncoding(encoding)));
        } else if self.op.is_type() && self.types.insert(result, NumberType::declared_by(self.op, args)).is_some() {
            return refuse("this id already names a type".into());
        }
        Ok(())
    }

    /// `OpUnknown(OPCODE, WORDS)`, then all its words but the first.
    fn unknown_instruction(&mut self) -> Step {
        self.lexer.take();
        self.punctuation(b"(")?;
        self.op = Op(self.half_word("an opcode", 0)?);
        self.punctuation(b",")?;
        let count = usize::from(self.half_word("a word count", 1)?);
        self.punctuation(b")")?;
        self.out.words.push(0);
        while self.out.words.len() - self.first < count && !self.lexer.at_boundary() {
            self.raw_word()?;
        }
        let (given, span) = (self.out.words.len() - self.first, self.span());
        if given != count {
            return Err(Box::new(
                Diagnostic::error(format!("OpUnknown states {count} words but has {given}")).at(span),
            ));
        }
        Ok(self.out.finish_instruction(self.first, self.op, span)?)
    }

    fn half_word(&mut self, what: &str, least: u16) -> Step<u16> {
        let token = self.lexer.take();
        match number::parse_word(token.text).and_then(|word| u16::try_from(word).ok()) {
            Some(value) if value >= least => Ok(value),
            _ => refuse(token, format!("expected {what} from {least} to 65535, found {}", quote(token.text))),
        }
    }

    #[inline]
    fn punctuation(&mut self, expected: &[u8; 1]) -> Step {
        let token = self.lexer.take();
        if token.text != expected {
            return refuse(token, format!("expected {}, found {}", quote(expected), quote(token.text)));
        }
        Ok(())
    }

    /// A word of the current instruction that is already written.
    fn word_as_id(&self, index: usize) -> Id {
        Id(self.out.words[self.first + index])
    }
}
