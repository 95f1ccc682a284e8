//! Valid modules with a word or two changed. Each must be refused or run, and nothing may panic.

use std::time::Duration;

use libtest_mimic::Failed;
use spirkit::{Device, Run};
use spirkit_ir::{Layout, LiftOptions, Shape, Specialization};
use spirkit_spirv::{Id, InstIndex, Module};

use crate::random::{self, Dice};
use crate::shaders::Case;

const MUTANTS_EACH: usize = 12;

pub fn check(seed: u64, cases: &[Case]) -> Result<(), Failed> {
    let dice = &mut Dice::new(seed);
    let original = match dice.one_in(20) {
        true => spirkit::Module::read(random::assembly(seed))?,
        false => cases[dice.below(cases.len() as u32) as usize].module()?,
    };
    let original = Module::from_words(original.words().into())?;
    let path = crate::evidence(&format!("mutant-{seed}.spv"));
    for _ in 0..MUTANTS_EACH {
        let mut words = original.words().to_vec();
        (0..1 + dice.below(2)).for_each(|_| mutate(dice, &original, &mut words));
        let Ok(module) = Module::from_words(words) else { continue };
        // Saved first, since a fault in compiled code ends the process.
        std::fs::write(&path, module.to_bytes())?;
        let options = LiftOptions { entry: None, specialization: Specialization::Keep };
        if let Ok(shader) = spirkit_ir::lift(&module, &options) {
            spirkit_ir::parse(&shader.to_string()).map_err(|error| format!("the text form of {path}: {error}"))?;
            if shader.layouts.iter().any(|(_, layout)| is_slow_to_fill(layout)) {
                continue;
            }
        }
        for device in [Device::Interpreter, Device::Jit] {
            _ = Run::new(module.to_bytes())?.device(device).timeout(Duration::from_millis(50)).run();
        }
    }
    _ = std::fs::remove_file(path);
    Ok(())
}

fn is_slow_to_fill(layout: &Layout) -> bool {
    layout.size > 1 << 20 || matches!(layout.shape, Shape::Repeated { stride: 4096.., .. })
}

/// Mostly changes that the grammar allows, since the reader stops the others.
fn mutate(dice: &mut Dice, module: &Module, words: &mut [u32]) {
    let count = module.instructions().len() as u32;
    let [inst, other] = [(); 2].map(|()| module.inst(InstIndex(dice.below(count))));
    let (start, length) = (inst.word_offset(), inst.words().len());
    let operand = start + (1 + dice.below(length as u32) as usize).min(length - 1);
    let alike: Vec<_> = module.instructions().filter(|it| it.words().len() == length).collect();
    let ty = module.type_of(Id(words[operand]));
    let peers: Vec<_> =
        module.instructions().filter(|it| it.result_type() == ty).filter_map(|it| it.result()).collect();
    match dice.below(8) {
        0 => words[start] = dice.pick(&alike).words()[0],
        1 => words[start..start + length].copy_from_slice(dice.pick(&alike).words()),
        2 => words[operand] = dice.pick(&[0, 1, 2, 3, 4, 8, 16, 64, 1000, 1 << 16, 1 << 31, u32::MAX]),
        3 => words[operand] ^= 1 << dice.below(6),
        4 => words[operand] = other.result().unwrap_or_default().0,
        _ => words[operand] = if peers.is_empty() { 1 } else { dice.pick(&peers).0 },
    }
}
