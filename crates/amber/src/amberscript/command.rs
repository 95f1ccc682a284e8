//! `RUN`, `COPY`, `EXPECT` and `REPEAT`.

use spirkit_spirv::Diagnostic;

use super::Parser;
use crate::number::widened;
use crate::outcome::unsupported;
use crate::script::{Action, BufferId, Command, Comparison, Distance, Expectation, Tolerances, Values};
use crate::word::{Parsed, Word};

const COMPARISONS: &[(&str, Comparison)] = &[
    ("EQ", Comparison::Equal),
    ("NE", Comparison::NotEqual),
    ("LT", Comparison::Less),
    ("LE", Comparison::LessOrEqual),
    ("GT", Comparison::Greater),
    ("GE", Comparison::GreaterOrEqual),
];

/// Two buffers that must have one size.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    model: BufferId,
    other: BufferId,
    /// Where the command names the other.
    name: Word<'a>,
    /// Whether the other takes on the model's size, if it was declared with none.
    may_grow: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn repeat(&mut self, first: Word<'a>) -> Parsed<Command> {
        let count = self.lexer.integer("a count")?;
        let span = self.lexer.since(first);
        if count == 0 {
            return Err(first.error("this would run nothing").at(span));
        }
        let mut body = Vec::new();
        self.lexer.end_of_command()?;
        while let Some(word) = self.lexer.next_in_block(first)? {
            body.push(self.command(word)?);
            self.lexer.end_of_command()?;
        }
        Ok(Command { span, action: Action::Repeat { count, body } })
    }

    pub(super) fn command(&mut self, first: Word<'a>) -> Parsed<Command> {
        let action = match first.text {
            "RUN" => {
                let timed = self.lexer.eat("TIMED_EXECUTION");
                let pipeline = self.pipelines.read(&mut self.lexer)?;
                if self.script.pipelines[pipeline].graphics.is_some() {
                    Action::Draw { pipeline, geometry: self.geometry(pipeline)?, timed }
                } else {
                    Action::Run { pipeline, groups: self.lexer.groups()?, timed }
                }
            }
            "COPY" => {
                let from = self.buffers.read(&mut self.lexer)?;
                self.lexer.keyword("TO")?;
                Action::Copy { from, to: self.buffer_like(from, true)? }
            }
            "EXPECT" => {
                let buffer = self.buffers.read(&mut self.lexer)?;
                Action::Expect { buffer, expectation: self.expectation(buffer)? }
            }
            "CLEAR" | "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => self.clear(first)?,
            "DEBUG" => return Err(unsupported("`DEBUG`", first.span)),
            _ => return Err(first.is_not("a command such as `RUN` or `EXPECT`")),
        };
        Ok(Command { span: self.lexer.since(first), action })
    }

    /// The next buffer, which must match `model` in type and size.
    fn buffer_like(&mut self, model: BufferId, may_grow: bool) -> Parsed<BufferId> {
        let name = self.lexer.word("the name of a buffer")?;
        let other = self.buffers.find(name)?;
        let pair = Pair { model, other, name, may_grow };
        if self.script.buffers[model].element != self.script.buffers[other].element {
            return Err(self.mismatch(pair, "types"));
        }
        self.match_sizes(pair)?;
        self.pairs.push(pair);
        Ok(other)
    }

    pub(super) fn match_sizes(&mut self, pair: Pair<'_>) -> Parsed<()> {
        let Pair { model, other, name, may_grow } = pair;
        match [model, other].map(|id| self.script.buffers[id].bytes.len()) {
            [size, 0] if may_grow => {
                self.script.buffers[other].bytes = self.allocate(size as u64, name)?;
                self.script.buffers[other].image_size = self.script.buffers[model].image_size;
                Ok(())
            }
            [first, second] if first == second => Ok(()),
            [first, second] => Err(self.mismatch(pair, &format!("sizes: {first} and {second} bytes"))),
        }
    }

    fn mismatch(&self, pair: Pair<'_>, what: &str) -> Diagnostic {
        let [model, other] = [pair.model, pair.other].map(|id| &self.script.buffers[id].name);
        pair.name.error(format!("`{model}` and `{other}` have different {what}"))
    }

    fn expectation(&mut self, buffer: BufferId) -> Parsed<Expectation> {
        let form = self.lexer.word("`IDX` or `EQ_BUFFER`")?;
        let distance = match form.text {
            "IDX" => return self.indexed(buffer),
            "EQ_BUFFER" => return Ok(Expectation::SameAs(self.buffer_like(buffer, false)?)),
            "RMSE_BUFFER" => Distance::RootMeanSquare,
            "EQ_HISTOGRAM_EMD_BUFFER" if self.script.buffers[buffer].element.fields.iter().all(|it| it.size() == 1) => {
                Distance::EarthMovers
            }
            "EQ_HISTOGRAM_EMD_BUFFER" => return Err(form.error("a histogram needs components of 8 bits")),
            _ => return Err(form.is_not("`IDX`, `EQ_BUFFER`, `RMSE_BUFFER` or `EQ_HISTOGRAM_EMD_BUFFER`")),
        };
        let other = self.buffer_like(buffer, false)?;
        self.lexer.keyword("TOLERANCE")?;
        Ok(Expectation::Near { other, distance, limit: self.lexer.float()? })
    }

    fn indexed(&mut self, buffer: BufferId) -> Parsed<Expectation> {
        let index = self.lexer.word("an offset")?;
        if let Some(row) = self.lexer.next_if(|text| !text.starts_with(char::is_alphabetic)) {
            return self.colour([index.integer("a column")?, row.integer("a row")?]);
        }
        let tolerances = self.optional_tolerances()?;
        let comparison = self.lexer.choice(if tolerances.0.is_empty() { COMPARISONS } else { &COMPARISONS[..1] })?;
        let element = self.script.buffers[buffer].element.clone();
        let values =
            Values { offset: index.integer("a byte offset")?, bits: self.lexer.values(&element, widened)?, element };
        Ok(Expectation::Values { values, comparison, tolerances })
    }

    fn colour(&mut self, origin: [u32; 2]) -> Parsed<Expectation> {
        self.lexer.keyword("SIZE")?;
        let size = [self.lexer.integer("a width")?, self.lexer.integer("a height")?];
        let components = self.lexer.choice(&[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
        let colour = (0..components)
            .map(|_| self.lexer.integer::<u8>("a component from 0 to 255").map(f64::from))
            .collect::<Parsed<_>>()?;
        Ok(Expectation::Colour { origin, size, colour, scale: 255.0, tolerances: self.optional_tolerances()? })
    }

    fn optional_tolerances(&mut self) -> Parsed<Tolerances> {
        if self.lexer.eat("TOLERANCE") { self.lexer.tolerances() } else { Ok(Tolerances::default()) }
    }
}
