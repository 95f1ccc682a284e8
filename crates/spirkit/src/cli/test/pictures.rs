//! `--save`: what the scripts drew, as PNG files.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use spirkit_amber::Picture;
use spirkit_data::{Table, png};

use crate::cli::{Failure, Outcome, output};

/// The files are written last, since only then are all the scripts' inputs known, which none may replace.
pub struct Pictures<'a> {
    folder: &'a Path,
    files: Vec<(PathBuf, Vec<u8>)>,
    /// How many pictures have asked for each name, in lower case as some file systems have it.
    uses: HashMap<String, usize>,
}

impl<'a> Pictures<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, files: Vec::new(), uses: HashMap::new() }
    }

    /// Scripts in different folders may have one name. The later ones get a number, after a `~` that no name has.
    pub fn add(&mut self, script: &str, Picture { name, size: [width, height], rgba }: Picture) -> Outcome {
        let stem = Path::new(script).file_stem().unwrap_or_default().to_string_lossy();
        let name = format!("{stem}-{name}").replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
        let uses = self.uses.entry(name.to_lowercase()).or_default();
        *uses += 1;
        let name = if *uses == 1 { format!("{name}.png") } else { format!("{name}~{uses}.png") };
        let file = png::write(&Table::from_slice(&rgba), [width as usize, height as usize, 4]);
        self.files.push((self.folder.join(name), file.map_err(Failure::usage)?));
        Ok(())
    }

    pub fn save(self) -> Outcome {
        let cannot_make = |why| Failure::usage(format!("cannot make {}: {why}", self.folder.display()));
        fs::create_dir_all(self.folder).map_err(cannot_make)?;
        output::check_paths(self.files.iter().map(|(path, _)| path.as_path()))?;
        self.files.iter().try_for_each(|(path, file)| output::write(path, |out| out.write_all(file)))
    }
}
