//! Matches the columns of a sheet, or the fields of a structured array, to the members of a type.

use std::collections::HashMap;

use spirkit_ir::Scalar;

use crate::list;

/// The element of a shader's type that each row is for.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// What the array or the member is called.
    pub own_name: String,
    /// One for each of its numbers, such as `position.x` or `[2]`; an empty one for a scalar. None for an image.
    pub names: Vec<String>,
    /// The types of its numbers. They repeat along a row that holds several elements.
    pub scalars: Vec<Scalar>,
    /// Whether there is one such element, and no array of them.
    pub is_single: bool,
}

const COMPONENTS: [[&str; 3]; 4] = [["x", "r", "red"], ["y", "g", "green"], ["z", "b", "blue"], ["w", "a", "alpha"]];

impl Wanted {
    /// Every column, in order.
    pub fn any(scalar: Scalar) -> Self {
        Self { own_name: String::new(), names: Vec::new(), scalars: vec![scalar], is_single: false }
    }

    pub(crate) fn is_scalar(&self) -> bool {
        self.names == [""]
    }

    /// The column for each number. `data` are the columns that hold numbers, which serve in their order only where
    /// one side has no names to go by.
    pub(crate) fn choose(&self, headings: &[&str], data: &[usize]) -> Result<Vec<usize>, String> {
        if let Some(found) = self.find(headings)? {
            return Ok(found);
        }
        let headings: Vec<&str> = data.iter().map(|&column| headings[column]).collect();
        // pandas numbers its columns, and NumPy its fields.
        let is_numbered = |(at, heading): (usize, &&str)| heading.trim_start_matches('f').parse() == Ok(at);
        let has_no_names = self.names.iter().all(|name| name.starts_with('[') || name.starts_with("_m"));
        let is_list = self.is_scalar() && data.len() == 1;
        if !data.is_empty() && (is_list || has_no_names || headings.iter().enumerate().all(is_numbered)) {
            return Ok(data.to_vec());
        }
        Err(self.mismatch("columns", &headings))
    }

    pub(crate) fn mismatch(&self, what: &str, found: &[&str]) -> String {
        let names = if self.is_scalar() { list([&self.own_name]) } else { list(&self.names) };
        format!("expected the {what} {names}, found {}; rename them", list(found))
    }

    /// Where each name is among the headings, if they all are.
    pub(crate) fn find(&self, headings: &[&str]) -> Result<Option<Vec<usize>>, String> {
        let positions: Option<Vec<usize>> = self.positions(headings)?.into_iter().collect();
        Ok(positions.filter(|all| !all.is_empty()))
    }

    pub(crate) fn is_named_in(&self, headings: &[&str]) -> bool {
        self.positions(headings).map_or(true, |found| found.iter().any(Option::is_some))
    }

    /// A name is looked for as it is spelt, then [`loosely`], then after the array's own name. A vector's component
    /// may also end any heading.
    fn positions(&self, headings: &[&str]) -> Result<Vec<Option<usize>>, String> {
        let exact = index(headings, str::to_owned);
        let loose = index(headings, loosely);
        let is_vector = self.names.iter().zip(COMPONENTS).all(|(name, [letter, ..])| name == letter);
        let components = index(if is_vector { headings } else { &[] }, component);
        let position = |name: &String| {
            let found = exact.get(name).or_else(|| loose.get(&loosely(name)));
            let found = found.or_else(|| loose.get(&loosely(&format!("{} {name}", self.own_name))));
            match found.or_else(|| components.get(name)) {
                Some(None) if name.is_empty() => Err(format!("`{}` is named more than once", self.own_name)),
                Some(None) => Err(format!("`{name}` is named more than once")),
                found => Ok(found.copied().flatten()),
            }
        };
        self.names.iter().map(position).collect()
    }
}

/// The position of each heading by its key, or `None` where two share that.
fn index(headings: &[&str], key: fn(&str) -> String) -> HashMap<String, Option<usize>> {
    let mut positions = HashMap::new();
    for (at, key) in headings.iter().map(|heading| key(heading)).enumerate().filter(|(_, key)| !key.is_empty()) {
        positions.entry(key).and_modify(|position| *position = None).or_insert(Some(at));
    }
    positions
}

/// In lower case, without a unit in brackets.
fn words(name: &str) -> Vec<String> {
    let name = name.split_once('(').map_or(name, |(before_unit, _)| before_unit);
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The same for `position.x`, `Position X (m)`, `position_x` and `position[0]`.
fn loosely(name: &str) -> String {
    let mut words = words(name);
    if let [_, .., last] = &mut words[..]
        && let Some(axis) = COMPONENTS.iter().position(|[letter, ..]| letter == last)
    {
        *last = axis.to_string();
    }
    words.concat()
}

/// `x` for `pos_x` or `Red`; empty for a heading that ends in no component.
fn component(heading: &str) -> String {
    let last = words(heading).pop().unwrap_or_default();
    COMPONENTS.iter().find(|names| names.contains(&last.as_str())).map_or("", |names| names[0]).to_owned()
}
