//! Damaged names, values, data files and layouts give a result or an error, never a panic.
//!
//! `SPIRKIT_CASES` raises the number of cases for a longer hunt.

use std::sync::Arc;

use spirkit_data::{FileFormat, Value};
use spirkit_harness::{Groups, Interface, Setup};
use spirkit_job::{Contents, ShaderStage, Stored};
use spirkit_spirv::{Module, Op};

/// A shader, and a target with a value that suits it.
const SEEDS: [(&str, &str, &str); 8] = [
    (include_str!("../cli/run/values.wgsl"), "params", r#"{"scale":2,"tint":[1,0.5,0],"turn":[[0,1],[-1,0]]}"#),
    (include_str!("../cli/run/values.wgsl"), "items[1].at", "[1e3,NaN]"),
    (include_str!("../cli/run/files.wgsl"), "points", "random:3"),
    (include_str!("../cli/run/images.wgsl"), "source", "[[[0,1],[1,0]],[[2,3],[4,5]]]"),
    (include_str!("../cli/run/images.wgsl"), "copy", "iota:3x2"),
    (include_str!("../cli/run/descriptors.wgsl"), "parts[2].values", "[1,0xff]"),
    (include_str!("../cli/run/addresses.spvasm"), "where", "iota:4"),
    (include_str!("../../../../examples/list.spvasm"), "list.head.next", r#"{"value":1,"next":{"next":null}}"#),
];

const FORMATS: [(FileFormat, &str); 5] = [
    (FileFormat::Bin, "bin"),
    (FileFormat::Npy, "npy"),
    (FileFormat::Csv, "csv"),
    (FileFormat::Json, "json"),
    (FileFormat::Png, "png"),
];

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound.max(1)
    }

    /// Leaves one in three alone, so that damage elsewhere is reached.
    fn damage(&mut self, bytes: &[u8]) -> Vec<u8> {
        const PIECES: &[u8] = b"019-.,;:x[]{}\"e \n\0\xff";
        let mut bytes = bytes.to_vec();
        for _ in 0..self.below(3) {
            let at = self.below(bytes.len());
            let (removed, added) = (at..bytes.len().min(at + self.below(3)), self.below(2));
            bytes.splice(removed, [PIECES[self.below(PIECES.len())]].into_iter().take(added));
        }
        bytes
    }

    fn text(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.damage(text.as_bytes())).into()
    }

    /// Changes the last word of an offset, a stride or a constant.
    fn relayout(&mut self, module: &Module) -> Option<Module> {
        let numbers =
            module.globals().filter(|inst| matches!(inst.op(), Op::Decorate | Op::MemberDecorate | Op::Constant));
        let places: Vec<usize> = numbers.map(|inst| inst.word_offset() + inst.words().len() - 1).collect();
        let mut words = module.words().to_vec();
        words[places[self.below(places.len())]] = [0, 1, 3, 4, 20, 1000][self.below(6)];
        Module::from_words(words).ok()
    }
}

/// Sets a value, and then shows, compares and saves the inputs as if a run had flipped a bit of each byte.
fn files_of(module: &Arc<Module>, target: &str, value: &Value) -> Option<Vec<Option<Vec<u8>>>> {
    let mut setup = Setup::new(Arc::new(Interface::new(&[ShaderStage::new(module.clone())]).ok()?));
    setup.set(target, value).ok()?;
    let plan = setup.finish(&[Groups::Covering]).ok()?;
    plan.job.check().expect("a plan's job is well formed");
    let contents = |flip: u8| {
        let stored =
            |bytes: &[u8]| Stored { bytes: bytes.iter().map(|byte| byte ^ flip).collect(), address: None, known: true };
        Contents(plan.job.memories.iter().map(|(_, memory)| stored(&memory.bytes)).collect())
    };
    let (before, after) = (contents(0), contents(1));
    assert_eq!(plan.compare(&before, &before, None).count, 0);
    plan.compare(&before, &after, Some(0.0));
    let results = plan.results(&after);
    results.text(true);
    serde_json::from_str::<serde_json::Value>(&results.json()).expect("results are JSON");
    Some(FORMATS.iter().map(|&(format, _)| results.file(target, format).ok()).collect())
}

#[test]
fn nothing_panics() {
    let cases = std::env::var("SPIRKIT_CASES").map_or(40, |cases| cases.parse().unwrap());
    let (mut dice, folder, mut accepted) = (Dice(1), tempfile::tempdir().unwrap(), 0);
    for (shader, target, value) in SEEDS {
        let module = Arc::new(Module::from_bytes(&spirkit::Module::compile(shader).unwrap().to_bytes()).unwrap());
        let files = files_of(&module, target, &Value::parse(value).unwrap()).expect("the seed is sound");
        for _ in 0..cases {
            let format = dice.below(2 * FORMATS.len());
            let value = match files.get(format) {
                Some(Some(file)) => {
                    let path = folder.path().join("damaged").with_extension(FORMATS[format].1);
                    std::fs::write(&path, dice.damage(file)).unwrap();
                    Value::read(&path)
                }
                _ => Value::parse(&dice.text(value)),
            };
            let module = match dice.relayout(&module) {
 Some(changed) if dice.below(3) == 0 => Arc::new(changed),
 _ => module.clone(),
};
            let target = if dice.below(4) == 0 { dice.text(target) } else { target.into() };
            accepted += usize::from(value.is_ok_and(|value| files_of(&module, &target, &value).is_some()));
        }
    }
    assert!(accepted > cases, "only {accepted} damaged cases got past the readers");
}
