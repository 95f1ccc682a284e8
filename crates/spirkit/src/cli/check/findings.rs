//! The flags that say which findings count, and the files that a check leaves for later.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};
use spirkit_interp::{Acceptance, Baseline, CheckOptions, Kind, Level, Record};

use crate::cli::{Failure, Outcome, input, output};

#[derive(clap::Args)]
#[command(next_help_heading = "Findings")]
pub struct FindingArgs {
    /// Make these kinds errors. `non-finite` and `imprecise` are looked for only on request
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind())]
    deny: Vec<Kind>,
    /// Make these kinds warnings
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind(), hide_possible_values = true)]
    warn: Vec<Kind>,
    /// Do not look for these kinds. KIND@FILE:LINE accepts only those at one line
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = AllowedParser)]
    allow: Vec<Allowed>,
    /// Accept the findings that --save-baseline wrote to this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    pub record: RecordArgs,
}

#[derive(clap::Args)]
pub struct RecordArgs {
    /// Write all findings to this file, for --baseline
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Write which lines ran to this file, as lcov
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.description()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Kind>())
}

#[derive(Clone)]
enum Allowed {
    Everywhere(Kind),
    At(Acceptance),
}

#[derive(Clone)]
struct AllowedParser;

impl TypedValueParser for AllowedParser {
    type Value = Allowed;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Allowed, clap::Error> {
        if value.as_encoded_bytes().contains(&b'@') {
            StringValueParser::new().try_map(|text| text.parse().map(Allowed::At)).parse_ref(command, arg, value)
        } else {
            kind().parse_ref(command, arg, value).map(Allowed::Everywhere)
        }
    }
}

impl FindingArgs {
    fn chosen(&self) -> Vec<(Kind, Level)> {
        let mut chosen = Vec::new();
        chosen.extend(self.deny.iter().map(|&kind| (kind, Level::Error)));
        chosen.extend(self.warn.iter().map(|&kind| (kind, Level::Warning)));
        for allowed in &self.allow {
            if let Allowed::Everywhere(kind) = *allowed {
                chosen.push((kind, Level::Off));
            }
        }
        chosen
    }

    pub fn is_empty(&self) -> bool {
        let has_levels = self.deny.len() + self.warn.len() + self.allow.len() > 0;
        !has_levels && self.baseline.is_none() && self.record.paths().next().is_none()
    }

    pub fn apply(&self, mut options: CheckOptions) -> Outcome<CheckOptions> {
        let chosen = self.chosen();
        chosen.iter().for_each(|&(kind, level)| options.levels.set(kind, level));
        if let Some((kind, _)) = chosen.iter().find(|&&(kind, level)| options.levels.get(kind) != level) {
            return Err(Failure::usage(format!("`{kind}` is given to more than one of --deny, --warn and --allow")));
        }
        let mut accepted = self.baseline.as_deref().map(read_baseline).transpose()?.unwrap_or_default().0;
        for allowed in &self.allow {
            if let Allowed::At(acceptance) = allowed {
                accepted.insert(acceptance.clone());
            }
        }
        options.accepted = accepted.into_iter().collect();
        options.coverage |= self.record.coverage.is_some();
        Ok(options)
    }
}

fn read_baseline(path: &Path) -> Outcome<Baseline> {
    let baseline = String::from_utf8_lossy(&input::read_bytes(path)?).parse();
    baseline.map_err(|why| Failure::usage(format!("cannot read the baseline {}: {why}", path.display())))
}

impl RecordArgs {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.save_baseline.iter().chain(&self.coverage).map(PathBuf::as_path)
    }

    pub fn write(&self, record: &Record) -> Outcome {
        if let Some(path) = &self.save_baseline {
            output::write(path, |out| out.write_all(record.baseline.to_json().as_bytes()))?;
        }
        if let Some(path) = &self.coverage {
            output::write(path, |out| out.write_all(record.coverage.lcov().as_bytes()))?;
        }
        Ok(())
    }
}
