//! The driver's settings. They come from the environment, which is also how `spirkit exec` passes its flags on.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use spirkit_interp::{Acceptance, Baseline, Kind, Level, Levels};
use spirkit_runtime::KernelOptions;

macro_rules! variables {
    ($($(#[$about:meta])* $variable:ident = $name:literal,)+) => {
        /// An environment variable that the driver reads.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Variable { $($(#[$about])* $variable,)+ }

        impl Variable {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variable => $name,)+ }
            }
        }
    };
}

variables! {
    Check = "SPIRKIT_CHECK",
    Portability = "SPIRKIT_PORTABILITY",
    Allow = "SPIRKIT_ALLOW",
    Warn = "SPIRKIT_WARN",
    Deny = "SPIRKIT_DENY",
    Baseline = "SPIRKIT_BASELINE",
    Shader = "SPIRKIT_SHADER",
    Dump = "SPIRKIT_DUMP",
    DumpLimit = "SPIRKIT_DUMP_LIMIT",
    Profile = "SPIRKIT_PROFILE",
    Timeout = "SPIRKIT_TIMEOUT",
    Device = "SPIRKIT_DEVICE",
    Threads = "SPIRKIT_THREADS",
    SubgroupSize = "SPIRKIT_SUBGROUP_SIZE",
    /// Private to `exec`: the file through which it hears from the driver.
    Journal = "SPIRKIT_INTERNAL_JOURNAL",
    /// Private to `exec`: whether what it hears goes to a terminal with colour.
    JournalColor = "SPIRKIT_INTERNAL_COLOR",
    /// Private to `exec`: whether it wants to hear which lines ran.
    Coverage = "SPIRKIT_INTERNAL_COVERAGE",
    /// Private to the pytest plugin: see [`Options::is_testing`].
    Testing = "SPIRKIT_INTERNAL_TESTING",
}

#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) check: bool,
    pub(crate) portability: bool,
    pub(crate) levels: Levels,
    pub(crate) accepted: Arc<[Acceptance]>,
    pub(crate) coverage: bool,
    /// Parts of names. With none, every pipeline is checked and dumped.
    shaders: Vec<String>,
    pub(crate) dump: Option<PathBuf>,
    /// How many dispatches of each pipeline.
    pub(crate) dump_limit: u64,
    pub(crate) profile: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) interpret: bool,
    pub(crate) threads: Option<usize>,
    pub(crate) subgroup_size: u32,
    pub(crate) journal: Option<PathBuf>,
    pub(crate) journal_color: bool,
    /// Whether each finding is to fail just the test that caused it. Work then runs as it is submitted, a fault is told
    /// for every batch that has it, and a hang does not lose the device, at which some programs abort.
    pub(crate) is_testing: bool,
}

struct Reader<F>(F);

impl<F: Fn(Variable) -> Option<OsString>> Reader<F> {
    /// A variable that is empty is not set.
    fn raw(&self, variable: Variable) -> Option<OsString> {
        self.0(variable).filter(|value| !value.is_empty())
    }

    fn parse<T>(
        &self,
        variable: Variable,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let wrong = |value: &OsString| format!("{} is `{}`; expected {expected}", variable.name(), value.display());
        self.raw(variable).map(|value| value.to_str().and_then(&parse).ok_or_else(|| wrong(&value))).transpose()
    }

    fn switch(&self, variable: Variable) -> Result<bool, String> {
        let parse = |value: &str| match &*value.to_ascii_lowercase() {
            "1" | "true" | "on" | "yes" => Some(true),
            "0" | "false" | "off" | "no" => Some(false),
            _ => None,
        };
        Ok(self.parse(variable, "1 or 0", parse)?.unwrap_or(false))
    }

    fn list(&self, variable: Variable) -> Vec<String> {
        let all = self.raw(variable).unwrap_or_default();
        all.to_string_lossy().split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }

    fn levels(&self) -> Result<Levels, String> {
        let mut levels = Levels::default();
        for (variable, level) in
            [(Variable::Allow, Level::Off), (Variable::Warn, Level::Warning), (Variable::Deny, Level::Error)]
        {
            for name in self.list(variable) {
                if variable == Variable::Allow && name.contains('@') {
                    continue;
                }
                let kind: Kind = name.parse().map_err(|why| format!("{} has `{name}`; {why}", variable.name()))?;
                levels.set(kind, level);
            }
        }
        Ok(levels)
    }

    /// The findings of the baseline, and those that are allowed at one line.
    fn accepted(&self) -> Result<Arc<[Acceptance]>, String> {
        let mut accepted = Baseline::default();
        if let Some(path) = self.raw(Variable::Baseline) {
            let read = std::fs::read_to_string(&path).map_err(|why| why.to_string()).and_then(|text| text.parse());
            accepted = read.map_err(|why| format!("cannot read the baseline {}: {why}", path.display()))?;
        }
        for item in self.list(Variable::Allow).into_iter().filter(|item| item.contains('@')) {
            accepted.0.insert(item.parse().map_err(|why| format!("{} has `{item}`; {why}", Variable::Allow.name()))?);
        }
        Ok(accepted.0.into_iter().collect())
    }
}

impl Options {
    /// The error says which variable is wrong, and what it may be.
    pub fn read(lookup: impl Fn(Variable) -> Option<OsString>) -> Result<Self, String> {
        let read = Reader(lookup);
        let seconds =
            |value: &str| Duration::try_from_secs_f64(value.parse().ok()?).ok().filter(|time| !time.is_zero());
        let engine = |value: &str| match value {
            "jit" => Some(false),
            "interp" => Some(true),
            _ => None,
        };
        let threads = |value: &str| value.parse().ok().filter(|count| (1..=1024).contains(count));
        let size = |value: &str| value.parse().ok().filter(|size| KernelOptions::SUBGROUP_SIZES.contains(size));
        let subgroup_size = read.parse(Variable::SubgroupSize, "4, 8, 16, 32 or 64", size)?;
        let portability = read.switch(Variable::Portability)?;
        Ok(Self {
            check: read.switch(Variable::Check)? || portability,
            portability,
            is_testing: read.switch(Variable::Testing)?,
            levels: read.levels()?,
            accepted: read.accepted()?,
            coverage: read.switch(Variable::Coverage)?,
            shaders: read.list(Variable::Shader),
            dump: read.raw(Variable::Dump).map(PathBuf::from),
            dump_limit: read.parse(Variable::DumpLimit, "a count", |value| value.parse().ok())?.unwrap_or(1),
            profile: read.switch(Variable::Profile)?,
            timeout: read.parse(Variable::Timeout, "a number of seconds above zero", seconds)?,
            interpret: read.parse(Variable::Device, "jit or interp", engine)?.unwrap_or(false),
            threads: read.parse(Variable::Threads, "a count from 1 to 1024", threads)?,
            subgroup_size: subgroup_size.unwrap_or(KernelOptions::default().subgroup_size),
            journal: read.raw(Variable::Journal).map(PathBuf::from),
            journal_color: read.switch(Variable::JournalColor)?,
        })
    }

    pub fn is_checking(&self) -> bool {
        self.check
    }

    /// Whether there is something to sum up when the program ends.
    pub fn has_summary(&self) -> bool {
        self.check || self.profile || self.dump.is_some()
    }

    /// Whether the pipeline that goes by these names is one to check and to dump.
    pub(crate) fn selects(&self, names: &[&str]) -> bool {
        self.shaders.is_empty() || self.shaders.iter().any(|part| names.iter().any(|name| name.contains(part)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: Variable, value: &str) -> Result<Options, String> {
        Options::read(|asked| (asked == variable).then(|| value.into()))
    }

    #[test]
    fn a_wrong_value_names_its_variable() {
        assert_eq!(with(Variable::Timeout, "1.5").unwrap().timeout, Some(Duration::from_millis(1500)));
        assert_eq!(
            with(Variable::Timeout, "-1").unwrap_err(),
            "SPIRKIT_TIMEOUT is `-1`; expected a number of seconds above zero"
        );
        assert!(
            with(Variable::Allow, "hang,races").unwrap_err().starts_with("SPIRKIT_ALLOW has `races`; the kinds are")
        );
    }

    #[test]
    fn shaders_are_selected_by_parts_of_names() {
        let options = with(Variable::Shader, "blur, scan").unwrap();
        assert!(options.selects(&["main", "prefix scan"]) && !options.selects(&["main"]));
        assert!(with(Variable::Shader, "").unwrap().selects(&["main"]));
    }
}
