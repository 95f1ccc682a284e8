//! The reference interpreter for shaders, and the checker built on it.
