//! The one place where names are chosen: the module's own, made legal and unique, hiding nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::Name;

/// The words that a target has taken, each list separated by spaces.
pub struct Vocabulary {
    /// Not even a member can be called these.
    pub keywords: &'static str,
    /// Nor these, in any case.
    pub caseless: &'static str,
    /// Its functions and other names, beyond those of its spellings and of the intrinsics in use.
    pub functions: &'static str,
    /// Those that start the names of vector and matrix types, such as `float` in `float4x4`.
    pub stems: &'static str,
    /// Those that start whole families of names.
    pub prefixes: &'static str,
}

/// Longer names are cut.
const LONGEST: usize = 200;

pub struct Names {
    keywords: FxHashSet<&'static str>,
    caseless: Vec<&'static str>,
    stems: Vec<&'static str>,
    prefixes: Vec<&'static str>,
    functions: FxHashSet<Name>,
    globals: FxHashSet<String>,
    types: FxHashSet<String>,
    /// Every local name so far. A later global avoids them, since it is declared ahead of the functions.
    ever_local: FxHashSet<String>,
    in_scope: FxHashSet<String>,
    scopes: Vec<Vec<String>>,
    /// The last number that each name was given, among globals and in this function.
    global_numbers: FxHashMap<String, u32>,
    local_numbers: FxHashMap<String, u32>,
}

impl Names {
    /// `called` are further functions of the target, which no name may hide.
    pub fn new(vocabulary: &'static Vocabulary, called: Vec<Name>) -> Self {
        let functions = vocabulary.functions.split_whitespace().chain(["main"]).map(Name::from);
        Self {
            caseless: vocabulary.caseless.split_whitespace().collect(),
            stems: vocabulary.stems.split_whitespace().collect(),
            prefixes: vocabulary.prefixes.split_whitespace().collect(),
            keywords: vocabulary.keywords.split_whitespace().collect(),
            functions: functions.chain(called).collect(),
            globals: FxHashSet::default(),
            types: FxHashSet::default(),
            ever_local: FxHashSet::default(),
            in_scope: FxHashSet::default(),
            scopes: Vec::new(),
            global_numbers: FxHashMap::default(),
            local_numbers: FxHashMap::default(),
        }
    }

    fn is_keyword(&self, name: &str) -> bool {
        let is_size = |rest: &str| {
            matches!(
                rest.as_bytes(),
                [] | [b'1'..=b'4']
                    | [b'1'..=b'4', b'x', b'1'..=b'4']
                    | [b'2'..=b'4', b'f' | b'h' | b'i' | b'u']
                    | [b'2'..=b'4', b'x', b'2'..=b'4', b'f' | b'h']
            )
        };
        self.keywords.contains(name)
            || self.caseless.iter().any(|word| word.eq_ignore_ascii_case(name))
            || self.stems.iter().any(|stem| name.strip_prefix(stem).is_some_and(is_size))
    }

    /// ASCII letters, digits and single underscores, with glslang's mangled parameters dropped.
    fn legal(&self, wanted: &str) -> String {
        let wanted = wanted.split('(').next().unwrap_or_default();
        let words = wanted.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("_");
        name.truncate(LONGEST);
        let is_taken = self.prefixes.iter().any(|it| name.starts_with(it) || it.strip_suffix('_') == Some(&name));
        match name.chars().next() {
            None => "unnamed".into(),
            Some(first) if first.is_ascii_digit() => format!("v{name}"),
            _ if is_taken => format!("my_{name}"),
            _ => name.trim_end_matches('_').into(),
        }
    }

    fn is_free(&self, name: &str) -> bool {
        !(self.is_keyword(name) || self.functions.contains(name) || self.globals.contains(name))
    }

    pub fn global(&mut self, wanted: &str) -> String {
        let (base, mut numbers) = (self.legal(wanted), std::mem::take(&mut self.global_numbers));
        let name = numbered(base, &mut numbers, |name| self.is_free(name) && !self.ever_local.contains(name));
        self.global_numbers = numbers;
        self.globals.insert(name.clone());
        name
    }

    pub fn of_type(&mut self, wanted: &str) -> String {
        let name = self.global(wanted);
        self.types.insert(name.clone());
        name
    }

    /// For the rest of the innermost scope.
    pub fn local(&mut self, wanted: &str) -> String {
        let (base, mut numbers) = (self.legal(wanted), std::mem::take(&mut self.local_numbers));
        let name = numbered(base, &mut numbers, |name| self.is_free(name) && !self.in_scope.contains(name));
        self.local_numbers = numbers;
        self.ever_local.insert(name.clone());
        self.in_scope.insert(name.clone());
        if let Some(scope) = self.scopes.last_mut() {
            scope.push(name.clone());
        }
        name
    }

    /// For a value that the module does not name.
    pub fn temporary(&mut self) -> String {
        let number = self.local_numbers.entry(String::new()).or_default();
        *number += 1;
        let wanted = format!("t{number}");
        self.local(&wanted)
    }

    /// The members of one struct, whose types have been named.
    pub fn members(&self, wanted: impl Iterator<Item = String>) -> Vec<String> {
        let (mut taken, mut numbers) = (FxHashSet::default(), FxHashMap::default());
        let choose = |wanted: String| {
            let is_free = |name: &str| !(self.is_keyword(name) || self.types.contains(name) || taken.contains(name));
            let name = numbered(self.legal(&wanted), &mut numbers, is_free);
            taken.insert(name.clone());
            name
        };
        wanted.map(choose).collect()
    }

    pub fn enter_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn leave_scope(&mut self) {
        for name in self.scopes.pop().unwrap_or_default() {
            self.in_scope.remove(&name);
        }
        if self.scopes.is_empty() {
            self.local_numbers.clear();
        }
    }
}

/// `base`, or `base` with the next number that makes it free.
fn numbered(base: String, numbers: &mut FxHashMap<String, u32>, is_free: impl Fn(&str) -> bool) -> String {
    if is_free(&base) {
        return base;
    }
    let number = numbers.entry(base.clone()).or_default();
    loop {
        *number += 1;
        let name = format!("{base}_{number}");
        if is_free(&name) {
            return name;
        }
    }
}
