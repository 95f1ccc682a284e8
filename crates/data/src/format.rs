//! The formats of data files, and those that are mistaken for them.

use std::path::Path;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Bin,
    Npy,
    Csv,
    Tsv,
    Json,
    Png,
}

const EXTENSIONS: [(&str, FileFormat); 8] = [
    ("bin", FileFormat::Bin),
    ("npy", FileFormat::Npy),
    ("csv", FileFormat::Csv),
    ("tsv", FileFormat::Tsv),
    ("txt", FileFormat::Tsv),
    ("json", FileFormat::Json),
    ("jsonl", FileFormat::Json),
    ("png", FileFormat::Png),
];

/// Extensions that people try, and what to use instead.
const ALTERNATIVES: [(&[&str], &str); 5] = [
    (&["npz"], "use one .npy for each array, as `numpy.save` writes it"),
    (&["xlsx", "xls", "ods", "parquet"], "use .csv for a table"),
    (&["jpg", "jpeg", "bmp", "gif", "webp", "tif", "tiff"], "use .png for a picture"),
    (&["gz", "zip", "bz2", "xz", "zst"], "compressed files must be unpacked first"),
    (&["raw", "dat"], "use .bin for bytes in the shader's layout"),
];

/// How files start, what they then are, and the format that reads them.
const SIGNATURES: [(&[u8], &str, Option<FileFormat>); 5] = [
    (b"\x93NUMPY", "a NumPy array; end its name in .npy", Some(FileFormat::Npy)),
    (b"\x89PNG\r\n\x1a\n", "a PNG picture; end its name in .png", Some(FileFormat::Png)),
    (b"PK\x03\x04", "an archive, as .npz and .xlsx are; save one array as .npy, or one sheet as .csv", None),
    (b"\x1f\x8b", "compressed with gzip; unpack it", None),
    (b"\xff\xd8\xff", "a JPEG picture; convert it to PNG", None),
];

impl FileFormat {
    /// By the extension, in either case.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        if let Some(&(_, format)) = EXTENSIONS.iter().find(|(name, _)| *name == extension) {
            return Ok(format);
        }
        let alternative = ALTERNATIVES.iter().find(|(names, _)| names.contains(&extension.as_str()));
        let advice = alternative.map(|(_, advice)| format!("; {advice}")).unwrap_or_default();
        Err(Error::Argument(format!("{} must end in .bin, .npy, .csv, .json or .png{advice}", path.display())))
    }

    /// Refuses a file that is plainly of another format.
    pub(crate) fn check_signature(self, bytes: &[u8]) -> Result<(), String> {
        match SIGNATURES.iter().find(|(start, ..)| bytes.starts_with(start)) {
            Some(&(_, _, format)) if format == Some(self) => Ok(()),
            // Raw bytes can start like anything by chance, and a shader may be meant to parse a picture.
            Some(&(_, _, format)) if self == Self::Bin && format != Some(Self::Npy) => Ok(()),
            Some((_, what, _)) => Err(format!("this is {what}")),
            None => Ok(()),
        }
    }
}
