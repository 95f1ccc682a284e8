//! Memory, images, bindings and threads for running shaders on the CPU.
