//! Files and lines, as the client names and counts them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use spirkit_debug::{File, Location, Sources};

use super::adapter::Reply;

/// A file that the client speaks of.
#[derive(Clone, Debug, PartialEq)]
pub enum FileName {
    /// With its links resolved, if it exists.
    Path(PathBuf),
    /// From 1, among the sources.
    Reference(usize),
}

#[derive(Default)]
pub struct Files {
    /// `None` until a program is launched.
    pub sources: Option<Arc<Sources>>,
    lines_start_at_zero: bool,
    columns_start_at_zero: bool,
    has_uris: bool,
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl Files {
    /// From the arguments of `initialize`.
    pub fn take_conventions(&mut self, arguments: &Value) {
        self.lines_start_at_zero = arguments["linesStartAt1"] == false;
        self.columns_start_at_zero = arguments["columnsStartAt1"] == false;
        self.has_uris = arguments["pathFormat"] == "uri";
    }

    pub fn line_from_client(&self, line: u32) -> u32 {
        line.saturating_add(self.lines_start_at_zero.into())
    }

    pub fn line_for_client(&self, line: u32) -> u32 {
        line.saturating_sub(self.lines_start_at_zero.into())
    }

    pub fn loaded(&self) -> Vec<Arc<File>> {
        self.sources.as_ref().map(|sources| sources.files()).unwrap_or_default()
    }

    pub fn name(&self, source: &dapts::Source) -> Result<FileName, String> {
        match (source.source_reference, &source.path) {
            (Some(reference @ 1..), _) => Ok(FileName::Reference(reference as usize)),
            (_, Some(path)) => Ok(FileName::Path(real_path(&path_from_client(path)))),
            _ => Err("a source needs a `path` or a `sourceReference`".into()),
        }
    }

    /// The `source`, `line` and `column` of a frame or of an output.
    pub fn locate(&self, Location { file, line, column }: Location<'_>) -> Value {
        let column = column.max(1) - u32::from(self.columns_start_at_zero);
        json!({ "source": self.source(file), "line": self.line_for_client(line), "column": column })
    }

    pub fn source(&self, file: &str) -> Value {
        let name = Path::new(file).file_name().map_or(file.into(), |name| name.to_string_lossy());
        if let Some(at) = self.loaded().iter().position(|known| known.name == file && known.text.is_some()) {
            return json!({ "name": name, "sourceReference": at + 1 });
        }
        let path = std::path::absolute(file).unwrap_or_else(|_| file.into()).to_string_lossy().into_owned();
        json!({ "name": name, "path": if self.has_uris { uri(&path) } else { path } })
    }

    pub fn all(&self) -> Value {
        json!({ "sources": self.loaded().iter().map(|file| self.source(&file.name)).collect::<Value>() })
    }

    /// The reference may stand alone, or only in the source.
    pub fn content(&self, arguments: &Value) -> Reply {
        let references = [&arguments["source"]["sourceReference"], &arguments["sourceReference"]];
        let name =
            match (references.iter().find_map(|it| it.as_u64().filter(|&it| it > 0)), &arguments["source"]["path"]) {
                (Some(reference), _) => FileName::Reference(reference as usize),
                (None, Value::String(path)) => FileName::Path(real_path(&path_from_client(path))),
                (None, _) => return Err("`source` needs a `sourceReference`".into()),
            };
        let file = find(&self.loaded(), &name).ok_or("the program has no such source")?;
        let content = match &file.text {
            Some(text) => text.to_string(),
            None => {
                spirkit_source::decode(&crate::compiler::read_file(file.name.as_ref()).map_err(|why| why.to_string())?)
            }
        };
        Ok(json!({ "content": content }))
    }
}

pub fn find(files: &[Arc<File>], name: &FileName) -> Option<Arc<File>> {
    match name {
        FileName::Reference(reference) => files.get(reference - 1).cloned(),
        FileName::Path(path) => files.iter().find(|file| real_path(file.name.as_ref()) == *path).cloned(),
    }
}

/// A path, or a `file:` URI.
pub fn path_from_client(text: &str) -> PathBuf {
    match text.strip_prefix("file://") {
        Some(path) => percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into(),
        None => text.into(),
    }
}

fn uri(path: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    format!("file://{}", percent_encoding::utf8_percent_encode(path, ESCAPED))
}
