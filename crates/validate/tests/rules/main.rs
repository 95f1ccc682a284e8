//! The validator on the modules in this folder, whose format `cases.rs` describes, and on hostile ones.

mod cases;
mod hostile;

use std::path::Path;
use std::process::ExitCode;

use cases::Case;
use libtest_mimic::{Arguments, Failed, Trial};
use spirkit_spirv::Module;
use spirkit_validate::{Options, validate};

fn main() -> ExitCode {
    let cases = cases::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules"));
    let whole = cases.iter().filter(|case| !case.name.contains(':'));
    let mut tests: Vec<_> = whole
        .map(|case| (format!("{}:corrupted", case.name), assemble(&case.text, &options(case)), options(case)))
        .map(|(name, module, options)| Trial::test(name, move || hostile::survives_corruption(&module?, &options)))
        .collect();
    tests.extend(hostile::TESTS.iter().map(|&(name, test)| Trial::test(name, test)));
    tests.extend(cases.into_iter().map(|case| Trial::test(case.name.clone(), move || check(&case))));
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn assemble(text: &str, options: &Options) -> Result<Module, Failed> {
    let mut how = spirkit_text::AssembleOptions::default();
    how.target_env = Some(options.env);
    Ok(spirkit_text::assemble(text, &how)?.into_module()?)
}

fn options(case: &Case) -> Options {
    let mut options = Options::new(case.env.parse().unwrap());
    let layout = &mut options.block_layout;
    *match case.flag.as_deref() {
        None => return options,
        Some("--relax-block-layout") => &mut layout.relaxed,
        Some("--uniform-buffer-standard-layout") => &mut layout.uniform_buffer_standard,
        Some("--scalar-block-layout") => &mut layout.scalar,
        Some("--workgroup-scalar-block-layout") => &mut layout.workgroup_scalar,
        Some("--skip-block-layout") => &mut layout.skip,
        Some("--relax-logical-pointer") => &mut options.relax_logical_pointer,
        Some("--relax-struct-store") => &mut options.relax_struct_store,
        Some("--allow-localsizeid") => &mut options.allow_local_size_id,
        Some("--allow-offset-texture-operand") => &mut options.allow_offset_texture_operand,
        Some("--allow-vulkan-32-bit-bitwise") => &mut options.allow_any_width_bitwise,
        Some("--before-hlsl-legalization") => &mut options.before_hlsl_legalization,
        Some(other) => panic!("unknown flag {other}"),
    } = true;
    options
}

fn check(case: &Case) -> Result<(), Failed> {
    let options = options(case);
    let errors = validate(&assemble(&case.text, &options)?, &options);
    let errors: Vec<_> =
        errors.iter().map(|error| format!("{error}; {}", error.help.as_deref().unwrap_or(""))).collect();
    match (&case.error, &errors[..]) {
        (None, []) => Ok(()),
        (Some(expected), [error]) if error.contains(expected) => Ok(()),
        (expected, _) => Err(format!("expected {expected:?}, got {errors:#?}").into()),
    }
}
