//! WGSL, GLSL, HLSL and DXBC to SPIR-V, through their own compilers.
