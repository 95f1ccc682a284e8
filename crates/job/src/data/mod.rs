//! Values as users give them, before the shader's types say what they mean.

mod csv;
mod npy;
mod number;
mod png;
mod table;

use std::path::Path;

pub use self::number::{Number, ScalarExt};
pub(crate) use self::table::{Cells, Source};
pub use self::table::{Element, Table};
use crate::Error;

/// What `--in TARGET=VALUE` gives.
#[derive(Clone, Debug)]
pub enum Value {
    /// Shaped like the type.
    Json(serde_json::Value),
    /// In the shader's layout.
    Bytes(Vec<u8>),
    /// The type's scalars in order, without padding.
    Table(Table),
    /// `extent` is empty, a count, or an image's width, height and depth.
    Fill { pattern: Pattern, extent: Vec<u64> },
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
        let (word, extent) = text.split_once(':').map_or((text, None), |(word, extent)| (word, Some(extent)));
        if let Some(&(_, pattern)) = PATTERNS.iter().find(|(name, _)| *name == word) {
            let extent = extent.into_iter().flat_map(|extent| extent.split('x')).map(str::parse);
            return match extent.collect::<Result<Vec<u64>, _>>() {
                Ok(extent) => Ok(Self::Fill { pattern, extent }),
                Err(_) => Err(Error::Argument(format!("`{text}` needs a count, as in `{word}:100` or `{word}:16x9`"))),
            };
        }
        match parse_json(text) {
            Ok(json) => Ok(Self::Json(json)),
            Err(error) if text.starts_with(['[', '{', '"']) => {
                Err(Error::Argument(format!("`{text}` is not valid JSON: {error}")))
            }
            Err(_) if FileFormat::of(Path::new(text)).is_ok() => {
                Err(Error::Argument(format!("to read the file `{text}`, write `@{text}`")))
            }
            // Such as a format's name.
            Err(_) => Ok(Self::Json(text.into())),
        }
    }

    /// Reads a data file in the format of its extension.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let format = FileFormat::of(path)?;
        let bytes = std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })?;
        Self::decode(format, bytes).map_err(|message| Error::Data { path: path.into(), message })
    }

    fn decode(format: FileFormat, bytes: Vec<u8>) -> Result<Self, String> {
        let text = || encoding_rs::UTF_8.decode(&bytes).0;
        Ok(match format {
            FileFormat::Bin => Self::Bytes(bytes),
            FileFormat::Json => Self::Json(parse_json(&text()).map_err(|why| format!("not JSON: {why}"))?),
            FileFormat::Csv | FileFormat::Tsv => Self::Table(csv::read(&text())?),
            FileFormat::Npy => Self::Table(npy::read(&bytes)?),
            FileFormat::Png => Self::Table(png::read(&bytes)?),
        })
    }
}

/// Also takes bare words for numbers, such as the `NaN` and `Infinity` that Python writes, as strings.
fn parse_json(text: &str) -> serde_json::Result<serde_json::Value> {
    serde_json::from_str(text).or_else(|error| {
        let is_punctuation = |c: char| c.is_whitespace() || "[]{},:".contains(c);
        let quote = |piece: &str| match piece.trim_end_matches(is_punctuation) {
            word if matches!(Number::parse(word), Some(Number::Hex(_)))
                || word.parse::<f64>().is_ok_and(|it| !it.is_finite()) =>
            {
                format!("\"{word}\"{}", &piece[word.len()..])
            }
            _ => piece.into(),
        };
        serde_json::from_str(&text.split_inclusive(is_punctuation).map(quote).collect::<String>()).map_err(|_| error)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Bin,
    Npy,
    Csv,
    Tsv,
    Json,
    Png,
}

impl FileFormat {
    /// By the extension.
    pub fn of(path: &Path) -> Result<Self, Error> {
        match path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase().as_str() {
            "bin" => Ok(Self::Bin),
            "npy" => Ok(Self::Npy),
            "csv" => Ok(Self::Csv),
            "tsv" | "txt" => Ok(Self::Tsv),
            "json" => Ok(Self::Json),
            "png" => Ok(Self::Png),
            _ => Err(Error::Argument(format!("{} must end in .bin, .npy, .csv, .json or .png", path.display()))),
        }
    }
}

pub(crate) use self::{
    csv::write as write_csv, npy::write as write_npy, png::without_transfer, png::write as write_png,
};
