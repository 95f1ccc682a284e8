//! Inputs and outputs of a shader by name and type, and the devices that run it.
