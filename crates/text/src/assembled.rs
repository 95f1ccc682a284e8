//! The words that a reader of text produces, and the builder that the readers share.

use spirkit_spirv::binary::{HEADER_WORDS, MAGIC};
use spirkit_spirv::{Diagnostic, Module, Op, Span, TextPlace, Version, limits};

/// The words of a module, and where in the text each instruction stood.
///
/// They are not yet a [`Module`], since assembly can spell words that are not one.
#[derive(Clone, Debug)]
pub struct Assembled {
    pub(crate) words: Vec<u32>,
    pub(crate) places: Vec<TextPlace>,
}

impl Assembled {
    /// The words, header included.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The words alone.
    pub fn into_words(self) -> Vec<u32> {
        self.words
    }

    /// Reads the words as a module that remembers its text.
    pub fn into_module(self) -> Result<Module, Diagnostic> {
        Module::from_text_words(self.words, self.places)
    }

    /// Refuses words that are not instructions of the grammar's shape, for a form that has no way to mean such words.
    pub(crate) fn checked(self) -> Result<Self, Diagnostic> {
        match Module::from_words_keeping_unknown(self.words.clone()) {
            Ok(_) => Ok(self),
            Err(error) if self.places.is_empty() => Err(error),
            Err(error) => Err(self.into_module().err().unwrap_or(error)),
        }
    }

    /// Words that stood in no text.
    pub(crate) fn from_words(words: Vec<u32>) -> Self {
        Self { words, places: Vec::new() }
    }

    /// A header, with room for the instructions of `text`.
    pub(crate) fn start(text: &[u8], version: Version, generator: u32, bound: u32) -> Self {
        let mut words = Vec::with_capacity(HEADER_WORDS + text.len() / 8);
        words.extend([MAGIC, version.word(), generator, bound, 0]);
        Self { words, places: Vec::with_capacity(text.len() / 32) }
    }

    /// Fills in the first word of the instruction that starts at `first` and runs to the end.
    #[inline]
    pub(crate) fn finish_instruction(&mut self, first: usize, op: Op, span: Span) -> Result<(), Diagnostic> {
        let (count, most) = (self.words.len() - first, limits::MAX_INSTRUCTION_WORDS);
        if count > most {
            return Err(Diagnostic::error(format!("{op} takes {count} words, and the limit is {most}")).at(span));
        }
        self.words[first] = (count as u32) << 16 | u32::from(op.0);
        Ok(())
    }
}
