//! The modules of a program, and the files that they are debugged in.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use spirkit_ir::{Function, LiftOptions, Op, Shader, SourceLine};
use spirkit_report::locate::Origin;
use spirkit_runtime::lock;
use spirkit_source::Scopes;
use spirkit_spirv::Module;

use crate::annotate;
use crate::dialect::Dialect;
use crate::listing::Listing;

/// A text that has statements.
#[derive(Clone, Debug, Default)]
pub struct File {
    /// Its path, if it has one.
    pub name: String,
    /// What is to be shown, where the user has no such file, or has edited it since.
    pub text: Option<Arc<str>>,
    pub(crate) dialect: Dialect,
    /// Each line that has code, with the first line of its function.
    lines: BTreeMap<u32, u32>,
    /// The line at which each function's code starts.
    functions: HashMap<String, u32>,
}

impl File {
    /// The line itself if it has code, or else the next in its function that has.
    pub fn line_with_code(&self, line: u32) -> Option<u32> {
        let (&next, &function_start) = self.lines.range(line..).next()?;
        if line >= function_start { Some(next) } else { None }
    }

    pub fn lines_with_code(&self) -> impl Iterator<Item = u32> {
        self.lines.keys().copied()
    }

    pub fn start_of(&self, function: &str) -> Option<u32> {
        self.functions.get(function).copied()
    }
}

/// A module that was never added, such as one that spirkit itself brings, runs with no stop.
#[derive(Default)]
pub struct Sources {
    listings: Mutex<Vec<Arc<Listing>>>,
    /// None ever leaves, or changes its place.
    files: Mutex<Vec<Arc<File>>>,
}

impl Sources {
    /// Adds a module that was read from `origin`. Returns the name of the file in which its first entry point starts.
    pub fn add(&self, origin: &Origin, module: Arc<Module>) -> Option<String> {
        let listing = Arc::new(Listing::new(origin, module));
        let mut main_file = None;
        for entry in spirkit_ir::entry_points(&listing.module) {
            let options = LiftOptions { entry: Some(entry.name), stage: Some(entry.stage), ..LiftOptions::default() };
            // If it is the one that runs, that will say what is wrong with it.
            let Ok(shader) = annotate::lift(&listing, options) else { continue };
            self.note_lines(&listing, &shader);
            let first = statement_lines(&shader.functions[shader.entry.function]).next();
            main_file = main_file.or(first.map(|line| shader.sources[line.file].name.clone()));
        }
        let mut listings = lock(&self.listings);
        // A script that starts over compiles its shaders anew.
        listings.retain(|known| Arc::strong_count(&known.module) > 1);
        listings.push(listing);
        main_file
    }

    fn note_lines(&self, listing: &Listing, shader: &Shader) {
        let mut files = lock(&self.files);
        for (id, source) in shader.sources.iter() {
            let at = files.iter().position(|file| file.name == source.name).unwrap_or_else(|| {
                let text = if listing.is_on_disk(source) { None } else { source.text.as_deref().map(Arc::from) };
                files.push(Arc::new(File { name: source.name.clone(), text, ..File::default() }));
                files.len() - 1
            });
            let file = Arc::make_mut(&mut files[at]);
            let scopes = Scopes::new(source.text.as_deref().unwrap_or_default());
            file.dialect = listing.dialect();
            for (_, function) in shader.functions.iter() {
                let lines: Vec<u32> = statement_lines(function).filter(|it| it.file == id).map(|it| it.line).collect();
                let Some(&first) = lines.first() else { continue };
                let header = match function.origin.line {
                    Some(header) => header.line,
                    // Its name may stand on the line above its brace.
                    None => scopes.outermost_from(first).map_or(0, |body| body.start().saturating_sub(1)),
                };
                file.lines.extend(lines.iter().map(|&line| (line, header.min(line))));
                file.functions.extend(function.name.clone().map(|name| (name, first)));
            }
        }
    }

    pub fn files(&self) -> Vec<Arc<File>> {
        lock(&self.files).clone()
    }

    pub fn file(&self, name: &str) -> Option<Arc<File>> {
        lock(&self.files).iter().find(|file| file.name == name).cloned()
    }

    pub(crate) fn listing(&self, module: &Arc<Module>) -> Option<Arc<Listing>> {
        lock(&self.listings).iter().find(|listing| Arc::ptr_eq(&listing.module, module)).cloned()
    }
}

/// That of its first statement comes first.
fn statement_lines(function: &Function) -> impl Iterator<Item = SourceLine> {
    function.live_blocks().into_iter().flat_map(|block| {
        let block = &function.blocks[block];
        let code =
            block.insts.iter().map(|&inst| &function.insts[inst]).filter(|inst| !matches!(inst.op, Op::Debug(_)));
        code.map(|inst| inst.origin).chain([block.origin]).filter_map(|origin| origin.line)
    })
}
