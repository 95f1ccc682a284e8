//! The fuzzer's properties, on inputs that are damaged in the fuzzer's ways with fixed seeds.

use std::fs;
use std::path::Path;

use libtest_mimic::Failed;

use crate::fuzz::damage::{self, Dice};
use crate::fuzz::properties;
use crate::random;
use crate::shaders::Case;

type Property = fn(&[u8]) -> Option<()>;
type Damage = fn(&[u8], &mut Dice) -> Option<Vec<u8>>;

const MUTANTS_EACH: usize = 12;

const OF_MODULES: &[Property] = &[
    properties::binary,
    properties::validate,
    properties::reflect,
    properties::engines,
    properties::printers,
    properties::optimizer,
];

pub fn check(seed: u64, cases: &[Case]) -> Result<(), Failed> {
    let dice = &mut Dice::new(seed);
    let binary = match dice.one_in(20) {
        true => spirkit::Module::read(random::assembly(seed))?.to_bytes(),
        false => cases[dice.below(cases.len())].module()?.to_bytes(),
    };
    let (module, mut listing) = (properties::read_module(&binary).ok_or("the seed is no module")?, Vec::new());
    spirkit_text::write_listing(&module, &mut listing)?;
    let assembly = spirkit_text::disassemble(&module, &Default::default());
    let numbered: String = assembly.lines().zip(1..).map(|(line, number)| format!("{number} {line}\n")).collect();
    let rounds: [(&[u8], Damage, &[Property]); 6] = [
        (&binary, damage::module, OF_MODULES),
        (assembly.as_bytes(), damage::text, &[properties::assembly]),
        (&listing, damage::text, &[properties::text]),
        (numbered.as_bytes(), damage::text, &[properties::text]),
        (&any_seed("script", dice)?, damage::text, &[properties::script]),
        (&any_seed("values", dice)?, damage::text, &[properties::values]),
    ];
    let path = crate::evidence(&format!("mutant-{seed}"));
    for (original, damage, properties) in rounds {
        assert!(properties[0](original).is_some(), "the seed is refused: {}", String::from_utf8_lossy(original));
        for _ in 0..MUTANTS_EACH {
            let mutant = damage(original, dice).unwrap_or_else(|| with_changed_byte(original, dice));
            // Saved first, since a fault in compiled code ends the process.
            fs::write(&path, &mutant)?;
            properties.iter().for_each(|property| _ = property(&mutant));
        }
    }
    Ok(fs::remove_file(path)?)
}

fn any_seed(target: &str, dice: &mut Dice) -> Result<Vec<u8>, Failed> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.fuzz/seeds").join(target);
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, Failed>>()?;
    files.sort();
    Ok(fs::read(dice.pick(files).ok_or("there is no seed")?)?)
}

fn with_changed_byte(original: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut bytes = original.to_vec();
    bytes[dice.below(original.len())] ^= 1 << dice.below(8);
    bytes
}
