//! Which lines of source ran.

use std::collections::BTreeMap;
use std::fmt::Write;

use spirkit_ir::{Shader, SourceLine};

/// For each file, the lines that have code, and whether any invocation ran it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage(pub BTreeMap<String, BTreeMap<u32, bool>>);

impl Coverage {
    /// A line may come more than once.
    pub(super) fn of(shader: &Shader, lines: impl IntoIterator<Item = (SourceLine, bool)>) -> Self {
        let mut files = vec![BTreeMap::new(); shader.sources.len()];
        for (line, has_run) in lines {
            *files[line.file.index()].entry(line.line).or_default() |= has_run;
        }
        let mut coverage = Self::default();
        for ((_, file), lines) in shader.sources.iter().zip(files) {
            coverage.add_file(&file.name, &lines);
        }
        coverage
    }

    fn add_file(&mut self, file: &str, lines: &BTreeMap<u32, bool>) {
        // Line 0 is the compiler's own code.
        for (&line, &has_run) in lines.range(1..) {
            *self.0.entry(file.to_owned()).or_default().entry(line).or_default() |= has_run;
        }
    }

    /// Counts other dispatches too.
    pub fn add(&mut self, other: &Coverage) {
        for (file, lines) in &other.0 {
            self.add_file(file, lines);
        }
    }

    /// The share of lines that ran, with the first few that did not. Without source lines there is nothing to say.
    pub fn describe(&self) -> Option<String> {
        const NAMED: usize = 8;
        let all: usize = self.0.values().map(BTreeMap::len).sum();
        let ran = self.0.values().flat_map(BTreeMap::values).filter(|&&has_run| has_run).count();
        if all == 0 {
            return None;
        }
        if ran == all {
            return Some("every line ran".to_owned());
        }
        let mut gaps = Vec::new();
        for (file, lines) in &self.0 {
            let lines: Vec<_> = lines.iter().collect();
            let file = if self.0.len() > 1 { format!("{file}:") } else { String::new() };
            for run in lines.chunk_by(|a, b| a.1 == b.1).filter(|run| !run[0].1) {
                let (first, last) = (run[0].0, run[run.len() - 1].0);
                gaps.push(if first == last { format!("{file}{first}") } else { format!("{file}{first}-{last}") });
            }
        }
        if gaps.len() > NAMED {
            gaps.splice(NAMED.., ["...".to_owned()]);
        }
        Some(format!("{ran} of {all} lines ran ({}%), but not {}", 100 * ran / all, gaps.join(", ")))
    }

    /// As an lcov tracefile. A line that ran counts once.
    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (file, lines) in &self.0 {
            _ = writeln!(text, "SF:{}", file.replace(char::is_control, " "));
            for (line, &has_run) in lines {
                _ = writeln!(text, "DA:{line},{}", u8::from(has_run));
            }
            let ran = lines.values().filter(|&&has_run| has_run).count();
            _ = writeln!(text, "LF:{}\nLH:{ran}\nend_of_record", lines.len());
        }
        text
    }
}
