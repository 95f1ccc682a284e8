//! The verdicts of scripts, for people.

use std::io;

use anstyle::AnsiColor;
use spirkit_amber::Verdict;
use spirkit_text::{harmless, on_one_line};

use super::finished::Finished;
use crate::cli::output;

/// What each verdict is called, and its colour.
const VERDICTS: [(Verdict, &str, AnsiColor); 4] = [
    (Verdict::Passed, "passed", AnsiColor::Green),
    (Verdict::Failed, "failed", AnsiColor::Red),
    (Verdict::Invalid, "invalid", AnsiColor::Red),
    (Verdict::Unsupported, "unsupported", AnsiColor::Yellow),
];

/// The script's verdict and what it printed.
pub fn heading(finished: &Finished) -> String {
    let rows = VERDICTS.iter().filter(|row| row.0 == finished.verdict);
    let mut text: String = rows.map(|&(_, word, colour)| painted(word, colour)).collect();
    text += &format!(": {}\n", on_one_line(&finished.name));
    text.extend(finished.printed.iter().flat_map(|it| it.lines()).map(|line| format!("  {}\n", harmless(line))));
    text
}

pub fn summary(results: &[Finished], device: &str, is_checked: bool) -> String {
    let mut counts = Vec::new();
    for (verdict, word, colour) in VERDICTS {
        let count = results.iter().filter(|it| it.verdict == verdict).count();
        if count > 0 {
            counts.push(painted(&format!("{count} {word}"), colour));
        }
    }
    let idle = results.iter().filter(|it| it.verdict == Verdict::Passed && !it.ran_a_shader).count();
    let caveat = if idle > 0 { format!(" ({idle} without running a shader)") } else { String::new() };
    let place = if is_checked { "under the checker".to_owned() } else { format!("on {}", harmless(device)) };
    let noun = if results.len() == 1 { "script" } else { "scripts" };
    format!("{} {noun} {place}: {}{caveat}\n", results.len(), counts.join(", "))
}

fn painted(text: &str, colour: AnsiColor) -> String {
    let style = if output::wants_color(&io::stdout()) { colour.on_default().bold() } else { anstyle::Style::new() };
    format!("{style}{text}{style:#}")
}
