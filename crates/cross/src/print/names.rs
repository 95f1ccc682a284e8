//! The one place where names are chosen: the module's own, made legal and unique, hiding nothing.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::code::joined;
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

/// The names of loops' counters, from the outermost in.
pub const COUNTERS: [&str; 3] = ["i", "j", "k"];
/// Longer names are cut.
const LONGEST: usize = 200;
/// A vocabulary and the names of a middling shader.
const EXPECTED_WORDS: usize = 800;

/// What a word is used for.
#[derive(Clone, Copy, Default)]
struct Claims {
    /// It is a keyword or a function of the target, or one of our globals.
    is_taken: bool,
    /// It is a keyword or one of our types.
    hides_from_members: bool,
    is_in_scope: bool,
    /// A later global avoids every local name so far, since it is declared ahead of the functions.
    was_local: bool,
    /// The last number that was put after it, among globals and in the current function.
    global_number: u32,
    local_number: u32,
}

impl Claims {
    fn is_free_for_local(&self) -> bool {
        !self.is_taken && !self.is_in_scope
    }
}

#[derive(Default)]
pub struct Names {
    caseless: Vec<&'static str>,
    stems: FxHashSet<&'static str>,
    /// In alphabetical order.
    prefixes: Vec<&'static str>,
    /// The position in `claims` of each word that has any.
    words: FxHashMap<Name, usize>,
    claims: Vec<Claims>,
    /// The local names in scope, and how many there were when each scope began.
    in_scope: Vec<usize>,
    scopes: Vec<usize>,
    /// The words that have been numbered in the current function.
    numbered: Vec<usize>,
    temporaries: u32,
}

impl Names {
    /// `called` are further functions of the target, which no name may hide.
    pub fn new(vocabulary: &'static Vocabulary, called: Vec<Name>) -> Self {
        let mut names = Self {
            caseless: vocabulary.caseless.split_ascii_whitespace().collect(),
            stems: vocabulary.stems.split_ascii_whitespace().collect(),
            prefixes: vocabulary.prefixes.split_ascii_whitespace().collect(),
            words: FxHashMap::with_capacity_and_hasher(EXPECTED_WORDS, FxBuildHasher),
            ..Self::default()
        };
        names.prefixes.sort_unstable();
        for keyword in vocabulary.keywords.split_ascii_whitespace() {
            let word = names.word(keyword.into());
            (names.claims[word].is_taken, names.claims[word].hides_from_members) = (true, true);
        }
        for function in vocabulary.functions.split_ascii_whitespace().chain(["main"]).map(Name::from).chain(called) {
            let word = names.word(function);
            names.claims[word].is_taken = true;
        }
        names
    }

    fn word(&mut self, text: Name) -> usize {
        *self.words.entry(text).or_insert_with(|| {
            self.claims.push(Claims::default());
            self.claims.len() - 1
        })
    }

    /// Whether it is one of the keywords that come in families, such as `float4x4` and `vec3f`.
    fn is_keyword_by_form(&self, name: &str) -> bool {
        let is_size = |rest: &[u8]| {
            matches!(
                rest,
                [] | [b'1'..=b'4']
                    | [b'1'..=b'4', b'x', b'1'..=b'4']
                    | [b'2'..=b'4', b'f' | b'h' | b'i' | b'u']
                    | [b'2'..=b'4', b'x', b'2'..=b'4', b'f' | b'h']
            )
        };
        let mut ends = name.len().saturating_sub("4x4f".len())..=name.len();
        ends.any(|end| is_size(&name.as_bytes()[end..]) && self.stems.contains(&name[..end]))
            || self.caseless.iter().any(|word| word.eq_ignore_ascii_case(name))
    }

    fn has_reserved_prefix(&self, name: &str) -> bool {
        let initial = |text: &str| text.bytes().next();
        let first = self.prefixes.partition_point(|prefix| initial(prefix) < initial(name));
        let mut similar = self.prefixes[first..].iter().take_while(|prefix| initial(prefix) == initial(name));
        similar.any(|prefix| name.starts_with(prefix) || prefix.strip_suffix('_') == Some(name))
    }

    /// ASCII letters, digits and single underscores, with glslang's mangled parameters dropped.
    fn legal(&self, wanted: &str) -> String {
        let (mut name, mut is_after_gap) = (String::with_capacity(wanted.len()), false);
        for letter in wanted.bytes().take_while(|&letter| letter != b'(') {
            if letter.is_ascii_alphanumeric() {
                if is_after_gap && !name.is_empty() {
                    name.push('_');
                }
                name.push(letter.into());
            }
            is_after_gap = !letter.is_ascii_alphanumeric();
        }
        name.truncate(LONGEST);
        match name.bytes().next() {
            None => "unnamed".into(),
            Some(first) if first.is_ascii_digit() => format!("v{name}"),
            _ if self.has_reserved_prefix(&name) => format!("my_{name}"),
            _ => {
                name.truncate(name.trim_end_matches('_').len());
                name
            }
        }
    }

    /// `base`, or `base` with the next of its numbers that makes it free; and the word that it then is.
    fn choose(
        &mut self,
        base: String,
        last_number: fn(&mut Claims) -> &mut u32,
        is_free: fn(&Claims) -> bool,
    ) -> (String, usize) {
        let word = self.words.get(base.as_str()).copied().unwrap_or_else(|| self.word(base.clone().into()));
        if is_free(&self.claims[word]) && !self.is_keyword_by_form(&base) {
            return (base, word);
        }
        self.numbered.push(word);
        loop {
            let number = last_number(&mut self.claims[word]);
            *number += 1;
            let name = joined([&base, "_", &number.to_string()]);
            let word = self.word(name.clone().into());
            if is_free(&self.claims[word]) {
                return (name, word);
            }
        }
    }

    fn global_word(&mut self, wanted: &str) -> (String, usize) {
        let (name, word) =
            self.choose(self.legal(wanted), |it| &mut it.global_number, |it| !it.is_taken && !it.was_local);
        self.claims[word].is_taken = true;
        (name, word)
    }

    pub fn global(&mut self, wanted: &str) -> String {
        self.global_word(wanted).0
    }

    pub fn of_type(&mut self, wanted: &str) -> String {
        let (name, word) = self.global_word(wanted);
        self.claims[word].hides_from_members = true;
        name
    }

    /// For the rest of the innermost scope.
    pub fn local(&mut self, wanted: &str) -> String {
        let (name, word) = self.choose(self.legal(wanted), |it| &mut it.local_number, Claims::is_free_for_local);
        (self.claims[word].is_in_scope, self.claims[word].was_local) = (true, true);
        self.in_scope.push(word);
        name
    }

    /// For a value that the module does not name.
    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        self.local(&joined(["t", &self.temporaries.to_string()]))
    }

    /// For the variable of a `for` that the module does not name.
    pub fn counter(&mut self) -> String {
        let is_free = |name: &&str| self.words.get(*name).is_none_or(|&word| self.claims[word].is_free_for_local());
        self.local(COUNTERS.into_iter().find(is_free).unwrap_or(COUNTERS[0]))
    }

    /// The members of one struct, whose types have been named.
    pub fn members(&self, wanted: impl Iterator<Item = String>) -> Vec<String> {
        let is_hidden = |name: &str| self.words.get(name).is_some_and(|&word| self.claims[word].hides_from_members);
        // The last number of each name that is in use.
        let mut numbers = FxHashMap::<String, u32>::default();
        let mut taken = FxHashSet::default();
        let choose = |wanted: String| {
            let base = self.legal(&wanted);
            let mut name = base.clone();
            while is_hidden(&name) || self.is_keyword_by_form(&name) || !taken.insert(name.clone()) {
                let number = numbers.entry(base.clone()).or_default();
                *number += 1;
                name = format!("{base}_{number}");
            }
            name
        };
        wanted.map(choose).collect()
    }

    pub fn enter_scope(&mut self) {
        self.scopes.push(self.in_scope.len());
    }

    pub fn leave_scope(&mut self) {
        let start = self.scopes.pop().unwrap_or(self.in_scope.len());
        self.in_scope.drain(start..).for_each(|word| self.claims[word].is_in_scope = false);
        if self.scopes.is_empty() {
            self.numbered.drain(..).for_each(|word| self.claims[word].local_number = 0);
            self.temporaries = 0;
        }
    }
}
