//! Reading files and streams up to [`MAX_INPUT_BYTES`]. A longer one is refused as [`ErrorKind::FileTooLarge`].

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::limits::MAX_INPUT_BYTES;

const LIMIT: u64 = MAX_INPUT_BYTES as u64;

/// Refuses by the file's size where it has one, without reading.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > LIMIT {
        return Err(too_large());
    }
    read_stream(file, size as usize)
}

pub fn read_stream(stream: impl Read, expected_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected_bytes)?;
    if stream.take(LIMIT + 1).read_to_end(&mut bytes)? > MAX_INPUT_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

fn too_large() -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {} GiB", LIMIT >> 30))
}
