//! Texels that are named by integers: their bounds, and their races. Each sample of an image is one cell.

use spirkit_ir::{ImageOp, ImageOpKind, ImageOperand, ImageType, Inst, Op, Pure, Scalar, Space, Type, Value};
use spirkit_spirv::Dim;

use super::super::roots::Root;
use super::super::shadow::Tracking;
use super::super::survey::{self, Action};
use super::super::{Declined, Suspicion};
use super::tags::Differs;
use super::{Instrumenter, Taint};

const CUBE_FACES: u64 = 6;

#[derive(Clone, Copy)]
pub(super) struct Texel {
    tracking: Tracking,
    cell: Value,
    outside: Taint,
}

impl Instrumenter<'_, '_> {
    pub(super) fn image(&mut self, inst: &Inst, op: &ImageOp) -> Result<(), Declined> {
        self.must_be_defined(&inst.args);
        let action = survey::action(&inst.op);
        if action.is_some() {
            self.count_access();
        } else if op.kind != ImageOpKind::TexelPointer {
            return Ok(());
        }
        let Type::Image(image) = *self.editor.type_of(inst.args[0]) else { return Ok(()) };
        let root = self.root(inst.args[0])?;
        let texel = self.locate_texel(root, image, inst, op)?;
        if action == Some(Action::Read) {
            let stray = self.flag_stray_read(root, texel.outside);
            self.add_taint(inst.results[0], stray);
        } else {
            self.flag(Suspicion::Outside, texel.outside);
        }
        match action {
            Some(action) => self.track_texel(texel, action),
            None => _ = self.texels.insert(inst.results[0], texel),
        }
        Ok(())
    }

    pub(super) fn track_texel(&mut self, Texel { tracking, cell, outside }: Texel, action: Action) {
        if tracking != Tracking::Bounds {
            self.unless_outside(outside, |this| this.track(tracking, Space::Image, action, cell, Differs::default()));
        }
    }

    fn locate_texel(&mut self, root: Root, image: ImageType, inst: &Inst, op: &ImageOp) -> Result<Texel, Declined> {
        let (handle, mut outside) = (inst.args[0], None);
        let mut operand = |wanted| op.position(wanted).map(|at| self.editor.resize(inst.args[at], Scalar::U32, true));
        let [coordinate, offset, level, sample] =
            [ImageOperand::Coordinate, ImageOperand::Offset, ImageOperand::Lod, ImageOperand::Sample].map(&mut operand);
        let (Some(coordinate), false) = (coordinate, image.dim == Dim::SubpassData) else {
            return Err("it names texels in a way that the screen does not know");
        };
        let mut place = self.editor.parts(coordinate);
        for (at, step) in place.iter_mut().zip(offset.map(|offset| self.editor.parts(offset)).unwrap_or_default()) {
            *at = self.editor.apply(Pure::IAdd, &[*at, step]);
        }
        let size = self.query(handle, ImageOpKind::QuerySize, image.size_count().into(), level);
        let mut extents = self.editor.parts(size);
        if image.dim == Dim::Cube {
            let cubes = if image.arrayed { extents.pop() } else { None }.unwrap_or_else(|| self.editor.uint(1));
            extents.push(self.editor.apply_to(Pure::IMul, cubes, CUBE_FACES));
        }
        if let Some(sample) = sample
            && image.multisampled
        {
            place.insert(0, sample);
            extents.insert(0, self.query(handle, ImageOpKind::QuerySamples, 1, None));
        }

        let mut cell = self.editor.uint(0);
        for (&at, &extent) in place.iter().zip(&extents).rev() {
            outside = self.or_at_least(outside, at, extent);
            let before = self.editor.apply(Pure::IMul, &[cell, extent]);
            cell = self.editor.apply(Pure::IAdd, &[before, at]);
        }
        let (entry, tracking) = self.resource(root, handle);
        let [first_level, first_cell] = self.look_up(entry);
        if let Some(level) = level {
            let levels = self.query(handle, ImageOpKind::QueryLevels, 1, None);
            outside = self.or_at_least(outside, level, levels);
            let entry = self.editor.apply(Pure::IAdd, &[first_level, level]);
            let [_, skipped] = self.look_up(entry);
            cell = self.editor.apply(Pure::IAdd, &[skipped, cell]);
        }
        Ok(Texel { tracking, cell: self.editor.apply(Pure::IAdd, &[first_cell, cell]), outside })
    }

    fn query(&mut self, image: Value, kind: ImageOpKind, components: u32, level: Option<Value>) -> Value {
        let operands = level.iter().map(|_| ImageOperand::Lod).collect();
        let args: Vec<Value> = [image].into_iter().chain(level).collect();
        let ty = self.editor.shader.numeric(Scalar::U32, components);
        self.editor.emit(Op::Image(ImageOp { kind, operands, access: Default::default(), signed: None }), ty, &args)
    }

    fn or_at_least(&mut self, already: Taint, index: Value, limit: Value) -> Taint {
        let outside = self.editor.test(Pure::UGreaterThanEqual, &[index, limit]);
        self.or(already, Some(outside))
    }
}
