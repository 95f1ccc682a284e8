//! Runs spirkit jobs on any installed Vulkan driver.
