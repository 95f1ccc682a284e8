//! A compiler from shader IR to SIMD machine code.
