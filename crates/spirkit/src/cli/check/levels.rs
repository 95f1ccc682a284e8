//! The flags that say which kinds of findings count.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use spirkit_interp::{CheckOptions, Kind, Level};

use crate::cli::{Failure, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Findings")]
pub struct LevelArgs {
    /// Make these kinds errors. `non-finite` and `imprecise` are looked for only on request
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind())]
    deny: Vec<Kind>,
    /// Make these kinds warnings
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind(), hide_possible_values = true)]
    warn: Vec<Kind>,
    /// Do not look for these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind(), hide_possible_values = true)]
    allow: Vec<Kind>,
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.description()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Kind>())
}

impl LevelArgs {
    fn chosen(&self) -> impl Iterator<Item = (Kind, Level)> {
        let flags = [(&self.deny, Level::Error), (&self.warn, Level::Warning), (&self.allow, Level::Off)];
        flags.into_iter().flat_map(|(kinds, level)| kinds.iter().map(move |&kind| (kind, level)))
    }

    pub fn is_empty(&self) -> bool {
        self.chosen().next().is_none()
    }

    pub fn apply(&self, mut options: CheckOptions) -> Outcome<CheckOptions> {
        self.chosen().for_each(|(kind, level)| options.levels.set(kind, level));
        match self.chosen().find(|&(kind, level)| options.levels.get(kind) != level) {
            Some((kind, _)) => {
                Err(Failure::usage(format!("`{kind}` is given to more than one of --deny, --warn and --allow")))
            }
            None => Ok(options),
        }
    }
}
