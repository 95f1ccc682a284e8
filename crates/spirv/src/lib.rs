//! The SPIR-V grammar, modules and their binary form.
