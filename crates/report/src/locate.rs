//! Finds the line and the text that a diagnostic's location stands for.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use spirkit_spirv::{Diagnostic, Id, InstIndex, Location, Module, OperandKind, SourceLine, Span};
use spirkit_text::{DisassembleOptions, Disassembler};

use super::report::{Excerpt, Mark, Place, Report};

/// A file that diagnostics are about.
pub struct Origin {
    pub name: String,
    pub body: InputBody,
}

/// What the file holds, as far as showing a place in it needs.
pub enum InputBody {
    /// Instructions are shown in its disassembly.
    Binary,
    /// Assembly, a listing or a script, whose spans are shown.
    Text(Vec<u8>),
    /// A shader's source, in which instructions are shown by their debug lines.
    Source(Vec<u8>),
}

/// A text, split into lines.
struct Lines {
    starts: Vec<usize>,
    lines: Vec<Arc<str>>,
}

impl Lines {
    fn new(text: &[u8]) -> Self {
        let (mut starts, mut lines, mut start) = (Vec::new(), Vec::new(), 0);
        for line in text.split(|&byte| byte == b'\n') {
            starts.push(start);
            lines.push(showable(line.strip_suffix(b"\r").unwrap_or(line)));
            start += line.len() + 1;
        }
        Self { starts, lines }
    }

    /// The part of a span that lies on its first line.
    fn span(&self, span: Span) -> (usize, Option<Excerpt>) {
        let line = self.starts.partition_point(|&start| start <= span.start as usize);
        let from = |offset: u32| (offset as usize).saturating_sub(self.starts[line - 1]);
        (line, self.line(line).map(|excerpt| excerpt.narrowed(from(span.start)..from(span.end))))
    }

    fn line(&self, number: usize) -> Option<Excerpt> {
        let text = self.lines.get(number.checked_sub(1)?)?;
        Some(Excerpt::new(text.clone(), self.lines.get(number).cloned().unwrap_or_default()))
    }
}

/// A line with stand-ins of the same length for what is not text. The renderer replaces the other controls.
fn showable(line: &[u8]) -> Arc<str> {
    let mut text = String::with_capacity(line.len());
    for chunk in line.utf8_chunks() {
        text.extend(chunk.valid().chars().map(|c| if ('\u{80}'..='\u{9f}').contains(&c) { '¿' } else { c }));
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text.into()
}

/// Makes reports of diagnostics about one file.
pub struct Locator<'a> {
    origin: &'a Origin,
    module: Option<&'a Module>,
    prefers_source: bool,
    lines: OnceCell<Lines>,
    embedded: RefCell<HashMap<String, Rc<Option<Lines>>>>,
    disassembler: OnceCell<Disassembler<'a>>,
    /// The line of each instruction in the disassembly.
    disassembly_lines: OnceCell<Vec<usize>>,
}

impl<'a> Locator<'a> {
    pub fn new(origin: &'a Origin, module: Option<&'a Module>) -> Self {
        Self {
            origin,
            module,
            prefers_source: matches!(origin.body, InputBody::Source(_)),
            lines: OnceCell::new(),
            embedded: RefCell::default(),
            disassembler: OnceCell::new(),
            disassembly_lines: OnceCell::new(),
        }
    }

    /// Shows instructions at the shader's source line wherever the module carries one.
    pub fn preferring_source(self) -> Self {
        Self { prefers_source: true, ..self }
    }

    pub fn reports(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Report> {
        diagnostics.into_iter().map(|diagnostic| self.report(diagnostic)).collect()
    }

    pub fn report(&self, mut diagnostic: Diagnostic) -> Report {
        let mark = |location, label| Mark { file: self.origin.name.clone(), place: self.place(location), label };
        let mut primary = mark(&diagnostic.location, String::new());
        let mut related = Vec::new();
        for label in &diagnostic.related {
            let message = self.with_names(&label.message);
            if label.location == diagnostic.location && primary.label.is_empty() {
                primary.label = message;
            } else {
                related.push(mark(&label.location, message));
            }
        }
        diagnostic.message = self.with_names(&diagnostic.message);
        diagnostic.help = diagnostic.help.map(|help| self.with_names(&help));
        Report { diagnostic, primary: Some(primary), related }
    }

    /// Spells each `%17` in a message as the text that is shown spells that id.
    fn with_names(&self, message: &str) -> String {
        let mut pieces = message.split('%');
        let mut named = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            match piece[..end].parse().ok().and_then(|number| self.name(Id(number))) {
                Some(name) => named.extend([&name, &piece[end..]]),
                None => named.extend(["%", piece]),
            }
        }
        named
    }

    fn name(&self, id: Id) -> Option<String> {
        let module = self.module?;
        match (&self.origin.body, module.def(id).and_then(|inst| inst.place())) {
            (InputBody::Text(text), Some(place)) => {
                let head = text.get(place.span.range())?.split(u8::is_ascii_whitespace).next()?;
                head.starts_with(b"%").then(|| String::from_utf8_lossy(head).into_owned())
            }
            _ => Some(self.disassembler(module).name(id)),
        }
    }

    fn place(&self, location: &Location) -> Place {
        match location {
            Location::Whole => Place::Whole,
            Location::Word(word) => Place::Word(*word),
            Location::Span(span) => self.span(*span),
            Location::Source(line) => self.source_line(line),
            Location::Inst(index) => self.instruction(*index).unwrap_or(Place::Whole),
        }
    }

    fn lines(&self) -> Option<&Lines> {
        let (InputBody::Text(text) | InputBody::Source(text)) = &self.origin.body else { return None };
        Some(self.lines.get_or_init(|| Lines::new(text)))
    }

    fn span(&self, span: Span) -> Place {
        let Some((line, excerpt)) = self.lines().map(|lines| lines.span(span)) else { return Place::Whole };
        Place::Line { file: self.origin.name.clone(), line, excerpt }
    }

    /// Only the input and what the module embeds are shown: a module cannot make us open a file.
    fn source_line(&self, source: &SourceLine) -> Place {
        let (file, line) = (source.file.clone(), source.line as usize);
        let excerpt = if file == self.origin.name && self.lines().is_some() {
            self.lines().and_then(|lines| lines.line(line))
        } else {
            let find = || Rc::new(self.module.and_then(|it| it.source_text(&file)).map(|it| Lines::new(it.as_bytes())));
            let lines = self.embedded.borrow_mut().entry(file.clone()).or_insert_with(find).clone();
            (*lines).as_ref().and_then(|lines| lines.line(line))
        };
        Place::Line { file, line, excerpt }
    }

    fn instruction(&self, index: InstIndex) -> Option<Place> {
        let module = self.module?;
        let inst = module.get(index)?;
        if self.prefers_source
            && let Some(line) = module.source_line(index)
        {
            return Some(self.source_line(&line));
        }
        if let Some(place) = inst.place() {
            return Some(self.span(place.span));
        }
        let text = |index| {
            let text = module.get(index).map(|_| self.disassembler(module).instruction(index)).unwrap_or_default();
            showable(text.lines().next().unwrap_or_default().as_bytes())
        };
        let name = &self.origin.name;
        Some(Place::Line {
            file: if matches!(self.origin.body, InputBody::Binary) {
                name.clone()
            } else {
                format!("{name} (disassembled)")
            },
            line: self.disassembly_lines.get_or_init(|| disassembly_lines(module))[index.index()],
            excerpt: Some(Excerpt::new(text(index), text(InstIndex(index.0 + 1)))),
        })
    }

    fn disassembler(&self, module: &'a Module) -> &Disassembler<'a> {
        self.disassembler.get_or_init(|| Disassembler::new(module, &DisassembleOptions::default()))
    }
}

fn disassembly_lines(module: &Module) -> Vec<usize> {
    let mut next = Disassembler::HEADER_LINES + 1;
    let lines = module.instructions().map(|inst| {
        let strings = inst.operands().filter(|operand| operand.kind == OperandKind::LiteralString);
        let after = next + 1 + strings.map(|string| string.string().matches('\n').count()).sum::<usize>();
        std::mem::replace(&mut next, after)
    });
    lines.collect()
}
