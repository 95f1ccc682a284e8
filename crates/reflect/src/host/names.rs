//! Identifiers that Rust, C and C++ all take, so that the two outputs have the same names.

use std::collections::{HashMap, HashSet};

/// Keywords, and names that the output or its headers use.
const RESERVED: &str = "_ Padded Self NULL abstract alignas alignof and and_eq as asm assert async auto await become bitand \
    bitor bool box break case catch char class compl concept const consteval constexpr constinit continue core crate decltype \
    default delete do double dyn else enum explicit export extern f32 f64 false final float fn for friend gen goto i16 i32 i64 \
    i8 if impl in inline int let linux long loop macro match mod move mut mutable namespace new noexcept not not_eq nullptr \
    offsetof operator or or_eq override priv private protected pub public ref register requires restrict return self short \
    signed sizeof static static_assert struct super switch template this thread_local throw trait true try type typedef typeid \
    typename typeof u16 u32 u64 u8 union unix unsafe unsigned unsized use using usize virtual void volatile where while xor \
    xor_eq yield";

#[derive(Debug, Default)]
pub struct Scope {
    taken: HashSet<String>,
    /// How often each identifier has been asked for.
    requests: HashMap<String, usize>,
}

impl Scope {
    /// `name` as an identifier that the scope does not have yet.
    pub fn unique(&mut self, name: &str) -> String {
        let mut base = identifier(name);
        if RESERVED.split(' ').any(|word| word == base) || base.ends_with("_t") {
            base += "_";
        }
        let requests = self.requests.entry(base.clone()).or_default();
        loop {
            *requests += 1;
            let name = if *requests == 1 { base.clone() } else { format!("{base}_{requests}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

fn identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if plain.starts_with(|c: char| !c.is_ascii_digit()) { plain } else { format!("_{plain}") }
}

/// `light_list` as `LightList`.
pub fn capitalised(name: &str) -> String {
    let word = |word: &str| word.get(..1).unwrap_or_default().to_ascii_uppercase() + word.get(1..).unwrap_or_default();
    identifier(name).split('_').map(word).collect()
}

/// `lightList` as `LIGHT_LIST`.
pub fn shouted(name: &str) -> String {
    let (mut shouted, mut previous) = (String::new(), '_');
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            shouted.push('_');
        }
        shouted.push(letter.to_ascii_uppercase());
        previous = letter;
    }
    shouted
}

/// A shader's type, with nothing in it that could end a comment or go on to the next line.
pub fn in_comment(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !" []*=%".contains(c), "_")
}
