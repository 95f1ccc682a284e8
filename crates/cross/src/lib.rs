//! Shader IR to GLSL, HLSL, MSL and WGSL.
