//! Puts back together the operations on whole matrices that SPIR-V has only for their columns.
//!
//! `mat2(a[0] + b[0], a[1] + b[1])` is `a + b`, and `mat2(m[0].xy, m[1].xy)` is `mat2(m)`.

use spirkit_ir::{Edit, Editor, Effect, Inst, Notation, Op, Pure, Type, TypeId, Value};

use super::idioms::unnamed_source;
use crate::emit::{intrinsic, notation};
use crate::spelling::operator;

/// The most sums that are looked through.
const DEEPEST: u32 = 8;

/// Where the columns of a matrix come from.
enum Matrix {
    Whole(Value),
    /// The top left corner of a larger one.
    Corner(Value),
    Sum(Pure, Box<[Matrix; 2]>),
}

/// A target that `has_corners` converts a matrix to a smaller one.
pub fn recover(editor: &mut Editor, has_corners: bool) {
    let makes_matrix = |editor: &Editor, inst: &Inst| {
        matches!(inst.op, Op::Construct) && matches!(editor.type_of(inst.results[0]), Type::Matrix { .. })
    };
    editor.rewrite_where(makes_matrix, |editor, _, inst| {
        let ty = editor.ty(inst.results[0]);
        match (Finder { editor, ty, has_corners }).find(&inst.args, DEEPEST) {
            Some(matrix) => Edit::Replace(build(editor, &matrix, ty)),
            None => Edit::Keep,
        }
    });
}

struct Finder<'a> {
    editor: &'a Editor<'a>,
    ty: TypeId,
    has_corners: bool,
}

impl Finder<'_> {
    fn find(&self, columns: &[Value], depth: u32) -> Option<Matrix> {
        let editor = self.editor;
        let sources: Vec<_> = columns.iter().map(|&column| unnamed_source(editor, column)).collect::<Option<_>>()?;
        let operands = |at: usize| sources.iter().map(|inst| inst.args[at]).collect::<Vec<_>>();
        let are_alike = sources.iter().all(|inst| inst.op == sources[0].op && !inst.precise);
        match sources[0].op {
            Op::Pure(op @ (Pure::FAdd | Pure::FSub)) if are_alike && depth > 0 => {
                let terms = [self.find(&operands(0), depth - 1)?, self.find(&operands(1), depth - 1)?];
                Some(Matrix::Sum(op, Box::new(terms)))
            }
            Op::Shuffle(ref picks) if are_alike && picks.iter().zip(0..).all(|(&pick, at)| pick == Some(at)) => {
                self.corner(self.owner(&operands(0))?)
            }
            _ => match self.owner(columns)? {
                whole if editor.ty(whole) == self.ty => Some(Matrix::Whole(whole)),
                larger => self.corner(larger),
            },
        }
    }

    fn corner(&self, matrix: Value) -> Option<Matrix> {
        self.has_corners.then_some(Matrix::Corner(matrix))
    }

    /// The matrix whose first columns these are.
    fn owner(&self, columns: &[Value]) -> Option<Value> {
        let owner = |(&column, at): (&Value, u32)| match unnamed_source(self.editor, column)? {
            Inst { op: Op::Extract(path), args, .. } if path[..] == [at] => Some(args[0]),
            _ => None,
        };
        let mut owners = columns.iter().zip(0..).map(owner);
        let first = owners.next()?.filter(|&it| matches!(self.editor.type_of(it), Type::Matrix { .. }))?;
        owners.all(|other| other == Some(first)).then_some(first)
    }
}

fn build(editor: &mut Editor, matrix: &Matrix, ty: TypeId) -> Value {
    match matrix {
        &Matrix::Whole(value) => value,
        &Matrix::Corner(value) => editor.emit(notation(Notation::Conversion), ty, &[value]),
        Matrix::Sum(op, terms) => {
            let terms = terms.each_ref().map(|term| build(editor, term, ty));
            let symbol = operator(*op).map_or("", |operator| operator.symbol());
            editor.emit(intrinsic(Notation::Sum, symbol, Effect::None), ty, &terms)
        }
    }
}
