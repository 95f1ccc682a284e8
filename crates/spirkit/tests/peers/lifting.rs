//! The lifter on every module of the corpus.

use spirkit_ir::{LiftOptions, Specialization, UNSUPPORTED, entry_points, lift, parse};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus");

#[test]
fn a_valid_module_lifts_or_is_refused_by_name_and_no_other_panics() {
    let manifest = std::fs::read_to_string(format!("{CORPUS}/manifest.tsv")).unwrap();
    let mut lifted = 0;
    for row in manifest.lines().skip(1) {
        let [path, _, _, env, verdict, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let is_valid = verdict == "valid" && env.starts_with("vulkan");
        let read = spirkit_text::read(&std::fs::read(format!("{CORPUS}/{path}")).unwrap(), &Default::default());
        let Ok(module) = read.and_then(|read| read.assembled.into_module()) else { continue };
        for entry in entry_points(&module) {
            for specialization in [Specialization::Keep, Specialization::default()] {
                match lift(
                    &module,
                    &LiftOptions { entry: Some(entry.name.clone()), specialization, ..LiftOptions::default() },
                ) {
                    Ok(shader) => {
                        parse(&shader.to_string()).unwrap_or_else(|error| panic!("{path} as text: {error}"));
                        lifted += 1;
                    }
                    // A length may have no usable default.
                    Err(error) if error.help.as_ref().is_some_and(|help| help.contains("specialisation constant")) => {}
                    Err(error) => assert!(!is_valid || error.code.as_deref() == Some(UNSUPPORTED), "{path}: {error}"),
                }
            }
        }
    }
    assert!(lifted > 3000, "only {lifted} were lifted");
}
