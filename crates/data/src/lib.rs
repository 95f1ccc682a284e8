//! Values as users give them, before the shader's types say what they mean.
//!
//! Internal to `spirkit`, with no stable interface.

mod conversion;
mod doubts;
mod element;
mod error;
mod format;
mod json;
pub mod npy;
mod number;
pub mod png;
mod records;
mod save;
mod sheet;
mod table;
mod wanted;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use doubts::Doubts;
pub use element::Element;
pub use error::Error;
pub use format::FileFormat;
pub use json::JsonList;
pub use number::{Number, ScalarExt};
pub use png::read_rgba8;
pub use records::{Column, Records, choose_columns};
pub use sheet::{Sheet, SheetWriter};
use spirkit_spirv::input::read_file;
pub use table::{Cells, Table, TableBuilder};
pub use wanted::Wanted;

/// What `--in TARGET=VALUE` gives.
#[derive(Clone, Debug)]
pub enum Value {
    /// Shaped like the type.
    Json(serde_json::Value),
    /// The same, for a file that holds a list.
    List(JsonList),
    /// The same, for a file that holds an object.
    Members(Vec<(String, Value)>),
    /// In the shader's layout.
    Bytes(Vec<u8>),
    /// The type's scalars in order, without padding.
    Table(Table),
    /// Columns, of which the type says which count.
    Sheet(Sheet),
    /// Fields, of which the type says which count.
    Records(Records),
    /// `extent` is empty, a count, or an image's width, height and depth.
    Fill { pattern: Pattern, extent: Vec<u64> },
    /// One of the others, with the file that messages about it name.
    File { path: PathBuf, content: Box<Value> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Zeros,
    Iota,
    Random,
}

const PATTERNS: [(&str, Pattern); 3] =
    [("zeros", Pattern::Zeros), ("iota", Pattern::Iota), ("random", Pattern::Random)];

impl Value {
    /// Reads JSON, `@FILE`, or a pattern such as `iota:100`.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if let Some(path) = text.strip_prefix('@') {
            return Self::read(Path::new(path));
        }
        if let Some(fill) = Self::parse_pattern(text) {
            return fill.map_err(Error::Argument);
        }
        if !text.starts_with(['[', '{', '"']) && FileFormat::of(Path::new(text)).is_ok() {
            return Err(Error::Argument(format!("to read the file `{text}`, write `@{text}`")));
        }
        json::parse_argument(text).map(Self::Json).map_err(Error::Argument)
    }

    /// As one tree, if it is any of the three kinds of JSON.
    pub fn to_json(&self) -> Result<serde_json::Value, String> {
        match self {
            Self::Json(json) => Ok(json.clone()),
            Self::List(list) => list.to_json(),
            Self::Members(members) => {
                members.iter().map(|(name, value)| Ok((name.clone(), value.to_json()?))).collect()
            }
            _ => Err("expected JSON".into()),
        }
    }

    /// `None` if the text does not start with a pattern's name.
    pub fn parse_pattern(text: &str) -> Option<Result<Self, String>> {
        let (word, extent) = text.split_once(':').map_or((text, None), |(word, extent)| (word, Some(extent)));
        let &(_, pattern) = PATTERNS.iter().find(|(name, _)| *name == word)?;
        let extent = extent.into_iter().flat_map(|extent| extent.split('x')).map(str::parse);
        Some(match extent.collect() {
            Ok(extent) => Ok(Self::Fill { pattern, extent }),
            Err(_) => Err(format!("`{text}` needs a count, as in `{word}:100` or `{word}:16x9`")),
        })
    }

    /// Reads a data file in the format of its extension.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let format = FileFormat::of(path)?;
        let bytes = read_file(path).map_err(|source| match source.kind() {
            ErrorKind::FileTooLarge => Error::Content { path: path.into(), message: source.to_string() },
            _ => Error::Io { path: path.into(), source },
        })?;
        match Self::decode(format, bytes) {
            Ok(content) => Ok(Self::File { path: path.into(), content: Box::new(content) }),
            Err(message) => Err(Error::Content { path: path.into(), message }),
        }
    }

    /// Reads the contents of a data file.
    pub fn decode(format: FileFormat, bytes: Vec<u8>) -> Result<Self, String> {
        format.check_signature(&bytes)?;
        let text = || match encoding_rs::UTF_8.decode(&bytes).0 {
            text if text.contains('\0') => Err("this is not text in UTF-8, or in UTF-16 with a byte order mark"),
            text if text.trim().is_empty() => Err("the file is empty"),
            text => Ok(text),
        };
        match format {
            FileFormat::Bin => Ok(Self::Bytes(bytes)),
            FileFormat::Json => json::parse_file(&text()?),
            FileFormat::Csv | FileFormat::Tsv => Ok(Self::Sheet(Sheet::new(&text()?))),
            FileFormat::Npy => npy::read(bytes),
            FileFormat::Png => png::read(&bytes).map(Self::Table),
        }
    }
}

/// For a message: the names in backquotes, or the first of many.
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 24;
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}
