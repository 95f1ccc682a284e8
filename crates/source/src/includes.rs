//! A rough look into a source's includes, for what has to be known before its compiler runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use spirkit_spirv::input::read_file;

use crate::tokens::{range_of, tokens};
use crate::{Options, Source, decode};

const MOST_DEPTH: usize = 64;

/// The source with the text of each `#include "FILE"` after it, the first time. Conditions and macros are not obeyed.
pub fn spliced(source: &Source<'_>, options: &Options) -> String {
    let mut splicer = Splicer { folders: &options.include_dirs, seen: HashSet::new(), whole: String::new() };
    splicer.add(source.text(), source.path, 0);
    splicer.whole
}

struct Splicer<'a> {
    folders: &'a [PathBuf],
    seen: HashSet<PathBuf>,
    whole: String,
}

impl Splicer<'_> {
    fn add(&mut self, text: &str, path: &Path, depth: usize) {
        let (all, mut copied) = (tokens(text).collect::<Vec<_>>(), 0);
        for window in all.windows(3) {
            if let ["#", "include", name] = *window
                && depth < MOST_DEPTH
                && let Some(file) = self.find(name.trim_matches('"'), path)
                && let Ok(bytes) = read_file(&file)
            {
                let end = range_of(name, text).end;
                self.whole.extend([&text[copied..end], "\n"]);
                copied = end;
                self.add(&decode(&bytes), &file, depth + 1);
            }
        }
        self.whole.extend([&text[copied..], "\n"]);
    }

    /// `None` also for a file that has been spliced already.
    fn find(&mut self, name: &str, includer: &Path) -> Option<PathBuf> {
        let folders = includer.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let file = folders.map(|folder| folder.join(name)).find(|file| file.is_file())?;
        self.seen.insert(file.canonicalize().ok()?).then_some(file)
    }
}
