//! Reads a topic's file: a valid module, with comments that each change it in one place.
//!
//! ```text
//! ; env: vulkan1.1
//! %sum = OpIAdd %uint %1 %2
//! ;= %sum = OpIAdd %float %1 %2 => must be an integer
//! ;+ %a = OpNot %uint %sum && %b = OpNot %uint %a => valid
//! ;- => is never defined
//! ```
//!
//! `;=` replaces the instruction above, `;+` adds after it and `;-` removes it; `&&` separates instructions. After
//! `=>` comes `valid`, or part of the one error expected, its help included. `with FLAG:` before that sets an option,
//! spelled as the command spells it. `newer:` there marks a rule that the spirv-val of the `peers` test is too old to have.
//! The line `; types` stands for `types.inc`.

use std::fs;
use std::path::Path;

pub struct Case {
    pub name: String,
    pub env: String,
    pub flag: Option<String>,
    pub text: String,
    /// `None` if the module is valid.
    pub error: Option<String>,
    #[allow(dead_code, reason = "only the `peers` test asks")]
    pub is_newer_than_peer: bool,
}

/// The cases of every `.spvasm` file in `folder`.
pub fn all(folder: &Path) -> Vec<Case> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "spvasm"));
    files.sort();
    files.iter().flat_map(|path| of_file(path)).collect()
}

fn of_file(path: &Path) -> Vec<Case> {
    let (topic, text) = (path.file_stem().unwrap().display(), fs::read_to_string(path).unwrap());
    let mut lines: Vec<&str> = text.lines().collect();
    let env = lines.iter().find_map(|line| line.strip_prefix("; env: ")).unwrap();
    lines.iter_mut().filter(|line| **line == "; types").for_each(|line| *line = include_str!("types.inc"));
    let case = |name, lines: &[&str], flag: Option<&str>, expected: &str| {
        let newer = expected.strip_prefix("newer: ");
        let expected = newer.unwrap_or(expected);
        Case {
            is_newer_than_peer: newer.is_some(),
            name,
            env: env.into(),
            flag: flag.map(Into::into),
            text: lines.join("\n"),
            error: (expected != "valid").then(|| expected.into()),
        }
    };
    let mut cases = vec![case(topic.to_string(), &lines, None, "valid")];
    for (at, line) in lines.iter().enumerate() {
        let Some((edit, expected)) = line.strip_prefix(';').and_then(|line| line.split_once(" => ")) else { continue };
        let above = lines[..at].iter().rposition(|line| !line.starts_with(';')).unwrap();
        let added = edit[1..].replace(" && ", "\n");
        let replacement = if edit.starts_with('+') { format!("{}\n{added}", lines[above]) } else { added };
        let mut edited = lines.clone();
        edited[above] = &replacement;
        let option = expected.strip_prefix("with ").and_then(|rest| rest.split_once(": "));
        let expected = option.map_or(expected, |(_, expected)| expected);
        cases.push(case(format!("{topic}:{}", at + 1), &edited, option.map(|(flag, _)| flag), expected));
    }
    cases
}
