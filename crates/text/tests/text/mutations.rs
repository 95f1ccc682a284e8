//! Seeded property tests: damaged input gets an error or a module, never a panic, and a module's text reads back.

use spirkit_spirv::layout::Layouts;
use spirkit_spirv::{Location, Module};
use spirkit_text::{AssembleOptions, DisassembleOptions, Disassembler, assemble, decode, write_listing};

use crate::pastes::{FINAL_STYLES, STYLES};
use crate::{SAMPLE, listing, module};

/// How many inputs each test tries. `SPIRKIT_FUZZ_CASES` sets more, for a long run.
fn cases() -> u64 {
    std::env::var("SPIRKIT_FUZZ_CASES").map_or(1500, |count| count.parse().unwrap())
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit.max(1)
    }

    /// Deletes, repeats, overwrites or cuts off a few stretches.
    fn damage<T: Copy>(&mut self, items: &mut Vec<T>, odd: &[T]) {
        for _ in 0..=self.below(3) {
            let (at, from) = (self.below(items.len()), self.below(items.len()));
            let len = self.below(24).min(items.len() - at.max(from));
            match self.below(12) {
                0 => items.truncate(at),
                1 | 2 => drop(items.drain(at..at + len)),
                3 | 4 => drop(items.splice(at..at, items[from..from + len].to_vec())),
                5..=7 if len > 0 => items[at] = items[from],
                _ => drop(items.splice(at..at + len.min(1), [odd[self.below(odd.len())]])),
            }
        }
    }
}

fn exercise(module: &Module, random: &mut Random) {
    Layouts::new(module);
    _ = write_listing(module, &mut Vec::new());
    let mut options = DisassembleOptions::default();
    let DisassembleOptions { comments, offsets, color, nested_indent, reorder_blocks, .. } = &mut options;
    for flag in [comments, offsets, color, nested_indent, reorder_blocks] {
        *flag = random.below(2) == 0;
    }
    Disassembler::new(module, &options).write_to(&mut Vec::new()).unwrap();
}

#[test]
fn damaged_binaries() {
    let words = module(SAMPLE).words().to_vec();
    let (mut raw, mut preserving) = (DisassembleOptions::default(), AssembleOptions::default());
    (raw.friendly_names, preserving.preserve_numeric_ids) = (false, true);
    for seed in 0..cases() {
        let (mut random, mut words) = (Random(seed), words.clone());
        random.damage(&mut words, &[0, 1, 2, 9, 64, 0xffff, 0x0001_00f8, 0x0001_0038, 0x8000_0000, u32::MAX]);
        let Ok(module) = Module::from_words_keeping_unknown(words) else { continue };
        exercise(&module, &mut random);

        // What follows a string's terminator, or overflows a narrow literal, has no spelling; all else reads back.
        let mut text = Vec::new();
        Disassembler::new(&module, &raw).write_to(&mut text).unwrap();
        if let Ok(again) = assemble(text, &preserving) {
            assert_eq!(again.words().len(), module.words().len(), "seed {seed}");
        }
    }
}

#[test]
fn damaged_texts() {
    let module = module(SAMPLE);
    let forms = [SAMPLE.to_owned(), listing(&module), format!("{:#010x?}", module.words())];
    let styles: Vec<_> = STYLES.iter().chain(FINAL_STYLES).collect();
    for seed in 0..cases() {
        let mut random = Random(seed);
        let mut text = forms[random.below(forms.len())].clone();
        for _ in 0..random.below(3) {
            text = styles[random.below(styles.len())].1(&text);
        }
        let mut bytes = text.into_bytes();
        random.damage(&mut bytes, b"\n\n  \"\\%!;:()|+>`-019x\0\xff\xc2");
        match spirkit_text::read(&bytes, &Default::default()).and_then(|read| read.assembled.into_module()) {
            Ok(module) => exercise(&module, &mut random),
            Err(error) => {
                if let Location::Span(span) = error.location {
                    assert!(decode(bytes).get(span.range()).is_some(), "seed {seed}: {error}");
                }
            }
        }
    }
}
