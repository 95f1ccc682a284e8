//! The clock that shaders read.

use std::sync::LazyLock;
use std::time::Instant;

/// Nanoseconds since the first reading. All threads share it, so it serves every scope.
pub fn read_clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
