//! Texels that are named by integers: their bounds, and their races. Each texel of a storage image is one cell.

use spirkit_ir::{ImageOp, ImageOpKind, ImageOperand, Inst, Op, Pure, Scalar, Type, Value};
use spirkit_spirv::Dim;

use super::super::Declined;
use super::super::survey;
use super::Instrumenter;

impl Instrumenter<'_, '_> {
    pub(super) fn image(&mut self, inst: &Inst, op: &ImageOp) -> Result<(), Declined> {
        self.must_be_defined(&inst.args);
        let Some(action) = survey::action(&inst.op) else { return Ok(()) };
        self.count_access();
        let (handle, Type::Image(image)) = (inst.args[0], self.editor.type_of(inst.args[0]).clone()) else {
            return Ok(());
        };
        let operand = |wanted| op.position(wanted).map(|at| inst.args[at]);
        let level = operand(ImageOperand::Lod);
        let is_plain = !image.multisampled && image.dim != Dim::Cube && operand(ImageOperand::Offset).is_none();
        let (Some(coordinate), true, false) =
            (operand(ImageOperand::Coordinate), is_plain, image.storage && level.is_some())
        else {
            return Err("it names texels with samples, faces, offsets or levels");
        };
        if let Some(level) = level {
            let levels = self.query(handle, ImageOpKind::QueryLevels, 1, None);
            self.must_be_below(level, levels);
        }
        let size = self.query(handle, ImageOpKind::QuerySize, image.size_count().into(), level);
        let mut texel = self.editor.uint(0);
        for axis in (0..image.size_count().into()).rev() {
            let [at, extent] = [coordinate, size].map(|vector| self.editor.extract(vector, axis));
            self.must_be_below(at, extent);
            let before = self.editor.apply(Pure::IMul, &[texel, extent]);
            texel = self.editor.apply(Pure::IAdd, &[before, at]);
        }
        let (entry, tracking) = self.resource(survey::root(self.source, self.function, handle)?);
        let [_, first_cell] = self.look_up(entry);
        let cell = self.editor.apply(Pure::IAdd, &[first_cell, texel]);
        self.track(tracking, action, cell);
        Ok(())
    }

    fn query(&mut self, image: Value, kind: ImageOpKind, components: u32, level: Option<Value>) -> Value {
        let operands = level.iter().map(|_| ImageOperand::Lod).collect();
        let args: Vec<Value> = [image].into_iter().chain(level).collect();
        let ty = self.editor.shader.numeric(Scalar::U32, components);
        self.editor.emit(Op::Image(ImageOp { kind, operands, access: Default::default(), signed: None }), ty, &args)
    }

    fn must_be_below(&mut self, index: Value, limit: Value) {
        let outside = self.editor.test(Pure::UGreaterThanEqual, &[index, limit]);
        self.flag(Some(outside));
    }
}
