//! What a target's printer supplies. The defaults are the syntax of C.

use spirkit_ir::{ConstantId, Decorations, FunctionId, GlobalId, Inst, LocalId, Scalar, Shader, Type, TypeId, Value};

use super::Writer;
use super::code::{Code, joined};
use super::names::Vocabulary;
use crate::SetBy;
use crate::spelling::Operations;
use crate::tree::{Stmt, Syntax};

pub trait Dialect: Operations {
    fn vocabulary(&self) -> &'static Vocabulary;

    fn syntax(&self) -> Syntax {
        Syntax::default()
    }

    // Types.

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String;

    /// Any type but a number, a vector or a struct.
    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String;

    /// A name with its type.
    fn declarator(&self, out: &mut Writer, ty: TypeId, name: &str) -> String {
        let (element, brackets) = out.dimensions(ty);
        joined([&out.type_name(element), " ", name, &brackets])
    }

    /// What stands before the type of a variable or a parameter with these decorations.
    fn precision(&self, _shader: &Shader, _decorations: &Decorations, _ty: TypeId) -> &'static str {
        ""
    }

    /// The declarator of a member, which is at a position in a struct.
    fn member_declarator(&self, out: &mut Writer, _place: (TypeId, usize), ty: TypeId, name: &str) -> String {
        out.declarator(ty, name)
    }

    fn struct_definition(&self, name: &str, members: &[String]) -> String {
        let members: String = members.iter().map(|member| format!("    {member};\n")).collect();
        format!("struct {name} {{\n{members}}};")
    }

    // Constants.

    /// A scalar that is not a bool.
    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code;

    /// A vector of one repeated scalar has that as its only part.
    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        Code::call(out.type_name(ty), &parts)
    }

    /// A composite of zeros or a null address, where the target has a short way to write it.
    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code>;

    /// How a specialisation constant's default may be overridden.
    fn set_by(&self, sizes_an_array: bool) -> SetBy;

    /// The declaration of a specialisation constant that the pipeline sets.
    fn pipeline_constant(&self, out: &mut Writer, _id: u32, _ty: TypeId, _name: &str, _default: &str) -> String {
        out.refuse("a constant that the pipeline sets")
    }

    /// A specialisation constant that has the id of an earlier one, where the target can tell the two apart.
    fn second_constant(&self, _out: &mut Writer, _constant: ConstantId) -> Option<Code> {
        None
    }

    /// Whether a constant of this type can be declared if it depends on one that the pipeline sets.
    fn names_pipeline_constants(&self, _ty: &Type) -> bool {
        true
    }

    /// What stands before the `=` of a constant's declaration.
    fn constant_head(&self, out: &mut Writer, ty: TypeId, name: &str, is_from_pipeline: bool) -> String;

    // Expressions.

    /// An instruction that this target writes in a way of its own.
    fn expression(&self, _out: &mut Writer, _inst: &Inst) -> Option<Code> {
        None
    }

    /// What a device address points to.
    fn dereference(&self, address: Code) -> Code {
        address
    }

    fn member(&self, whole: &Code, name: &str) -> Code {
        whole.member(name)
    }

    /// The declarator of a pointer parameter, and the text for what it points to.
    fn reference_parameter(&self, out: &mut Writer, param: Value, name: &str) -> (String, Code) {
        (format!("inout {}", out.value_declarator(param, name)), name.into())
    }

    /// What is passed for such a parameter.
    fn reference_argument(&self, place: Code) -> Code {
        place
    }

    /// What a function is passed beyond its own parameters.
    fn extra_arguments(&self, _out: &mut Writer, _callee: FunctionId) -> Vec<Code> {
        Vec::new()
    }

    // Statements. None of these has its semicolon.

    fn variable(
        &self,
        out: &mut Writer,
        local: Option<LocalId>,
        ty: TypeId,
        name: &str,
        value: Option<Code>,
    ) -> String {
        let decorations = local.map(|local| &out.frame.function.locals[local].decorations);
        let precision = decorations.map_or("", |it| self.precision(out.shader, it, ty));
        match value {
            Some(value) => joined([precision, &out.declarator(ty, name), " = ", &value.text]),
            None => joined([precision, &out.declarator(ty, name)]),
        }
    }

    /// Gives an instruction's result a name, which `name` chooses once the type has its own.
    fn named_result(&self, out: &mut Writer, inst: &Inst, value: Code) -> String {
        let declaration = out.typed_result(inst, value);
        if inst.precise && self.syntax().has_precise { joined(["precise ", &declaration]) } else { declaration }
    }

    /// An instruction that is done only for its effect.
    fn unused_result(&self, _inst: &Inst, value: Code) -> String {
        value.text
    }

    /// What starts an `if`, a `while` or a `switch`.
    fn head(&self, keyword: &str, code: &Code) -> String {
        joined([keyword, " (", &code.text, ")"])
    }

    /// Whether what a `for` declares ends with the loop.
    fn has_loop_scopes(&self) -> bool {
        true
    }

    /// Writes a statement in a way of its own, if it has one, and gives whether it did.
    fn statement(&self, _out: &mut Writer, _stmt: &Stmt) -> bool {
        false
    }

    // The whole.

    /// The name that it wants for the entry point.
    fn entry_name<'n>(&self, name: &'n str) -> &'n str {
        name
    }

    /// The text for a global that takes no name of its own.
    fn unnamed_global(&self, _out: &mut Writer, _global: GlobalId) -> Option<String> {
        None
    }

    /// For a global whose elements are members of those of a built-in array, the name of that array.
    fn enclosing_array(&self, _shader: &Shader, _global: GlobalId) -> Option<&'static str> {
        None
    }

    /// Comes before any global is declared.
    fn begin(&self, _out: &mut Writer) {}

    fn declare_global(&self, out: &mut Writer, global: GlobalId);

    /// Writes what comes before a function's body, up to and including its brace.
    fn open_function(&self, out: &mut Writer, name: &str, params: Vec<String>);

    /// What comes first, once all else has been written.
    fn preamble(&self, out: &mut Writer) -> String {
        out.feature_lines()
    }
}
