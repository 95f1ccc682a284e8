//! The commands of the docs and the examples, those that need compilers or a Vulkan driver included.

#[path = "../library/shown.rs"]
mod shown;

#[test]
fn pages_and_examples() {
    shown::check_pages(&[]);
    shown::check_examples(&[]);
}
