//! The IR as text: `Display` for [`Shader`](crate::Shader) writes it, and [`parse`] reads it back.
//!
//! ```text
//! ir 1
//! global @count: ptr<Workgroup, u32>
//!
//! function @main() {
//!   %last: u32 = Loop ^0(0:u32) (%i: u32) {
//!     %done: bool = UGreaterThan(%i, 7:u32)
//!     If ^1(%done) {
//!       exit ^0(%i)
//!     } else {
//!       continue ^0()
//!     }
//!     unreachable
//!   } continuing {
//!     %next: u32 = IAdd(%i, 1:u32)
//!     repeat ^0(%next)
//!   }
//!   Store[volatile](@count, %last)
//!   return()
//! }
//!
//! entry @main "main" [size=64.1.1]
//! ```
//!
//! A label's first character says what it names: `%` a value, `^` a construct, `@` a global or a function, `#` a
//! constant, `$` a struct, `&` a layout. The rest is a name, a number, or both around a dot. Attributes stand in
//! brackets, and are left out at their defaults. A packed layout with no struct in it is written as its type. Source
//! lines are comments, which start with `;`, so they and origins are not read back, nor are functions' roles.

mod attributes;
mod lexer;
mod names;
mod parse;
mod print;

pub use parse::parse;

const VERSION: u32 = 1;
