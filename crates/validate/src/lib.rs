//! A validator for SPIR-V and its Vulkan environments.
