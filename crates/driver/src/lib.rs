//! A Vulkan driver for compute, over spirkit's engines.
