//! Metal's instructions on textures, as their methods.

use spirkit_ir::{
    AtomicOp, Edit, Editor, Effect, ImageOp, ImageOpKind, ImageOperand as Operand, Inst, Op, Pure, Scalar, ScalarKind,
    Value,
};
use spirkit_spirv::{Dim, ExecutionModel};

use super::capabilities::{Msl, Need};
use crate::emit::{Emit, method};
use crate::passes::atomics;
use crate::passes::images::{ImageUse, gather_separately, nearest};
use crate::passes::memory::Access;
use crate::passes::residency::Sparse;
use crate::refusal::{Result, refuse};

/// Starts the names of the methods whose answer says whether it is `resident()`.
pub const SPARSE: &str = "sparse_";

pub fn lower(msl: &Msl, editor: &mut Editor, inst: &Inst, op: &ImageOp, residency: Option<Value>) -> Result<Edit> {
    if let Some(texels) = gather_separately(editor, inst, op) {
        return Ok(Edit::Replace(texels));
    }
    let it = ImageUse::new(editor, inst, op, ScalarKind::Unsigned)?.with_residency(residency);
    if op.kind == ImageOpKind::Gather {
        it.refuse_rare_levels(editor)?;
    }
    if op.has_implicit_level() && msl.stage != ExecutionModel::Fragment {
        return refuse("an implicit level of detail in this stage", inst.origin);
    }
    // Metal's 1D textures have one level.
    let level = if it.ty.dim == Dim::Dim1D { None } else { it.get(Operand::Lod) };
    let word = editor.shader.numeric(Scalar::U32, 1);
    let query = |editor: &mut Editor, name, level: Option<Value>| {
        editor.emit(method(name, Effect::None), word, &[&[it.image], level.as_slice()].concat())
    };
    let answer = match op.kind {
        ImageOpKind::TexelPointer => return Ok(Edit::Keep),
        ImageOpKind::QueryLevels => query(editor, "get_num_mip_levels", None),
        ImageOpKind::QuerySamples => query(editor, "get_num_samples", None),
        ImageOpKind::QuerySize => {
            let axes = ["get_width", "get_height", "get_depth"]
                .into_iter()
                .take((it.ty.size_count() - u8::from(it.ty.arrayed)).into());
            let mut sizes: Vec<_> = axes.map(|axis| query(editor, axis, level)).collect();
            if it.ty.arrayed {
                sizes.push(query(editor, "get_array_size", None));
            }
            editor.join(&sizes)
        }
        ImageOpKind::QueryLod if it.ty.dim == Dim::Dim1D => {
            return refuse("the level of detail of a 1D texture", inst.origin);
        }
        ImageOpKind::QueryLod => {
            let (args, float) = (it.sampling_arguments(editor), editor.shader.numeric(Scalar::F32, 1));
            let levels = ["calculate_clamped_lod", "calculate_unclamped_lod"]
                .map(|name| editor.emit(method(name, Effect::Convergent), float, &args));
            editor.join(&levels)
        }
        ImageOpKind::Write => {
            let args = [
                vec![it.image],
                it.texel(editor, 4).into_iter().collect(),
                texel_place(editor, &it),
                level.into_iter().collect(),
            ];
            editor.effect(method("write", Effect::Writes), &args.concat());
            return Ok(Edit::Remove);
        }
        ImageOpKind::Read | ImageOpKind::Fetch => {
            if it.ty.storage && Access::of(&editor.shader.globals[it.global].decorations).writes {
                // Without it, a thread may not see its own writes.
                editor.effect(method("fence", Effect::Writes), &[it.image]);
            }
            let args =
                [vec![it.image], texel_place(editor, &it), it.get(Operand::Sample).or(level).into_iter().collect()];
            read(editor, &it, "read", if it.ty.depth && !it.ty.storage { 1 } else { 4 }, &args.concat())
        }
        ImageOpKind::Gather | ImageOpKind::Sample { .. } => sample(editor, &it)?,
    };
    Ok(Edit::Replace(it.result(editor, answer)))
}

impl Sparse for Msl {
    const CODE: Scalar = Scalar::U32;

    fn read(&self, editor: &mut Editor, inst: &Inst, op: &ImageOp, code: Value) -> Result<Edit> {
        self.require(editor, Need::SparseImages)?;
        lower(self, editor, inst, op, Some(code))
    }

    fn is_resident(&self, editor: &mut Editor, code: Value) -> Result<Value> {
        Ok(editor.test_against(Pure::INotEqual, code, 0))
    }
}

/// Calls a method that gives a texel. Whether that is resident is asked apart.
fn read(editor: &mut Editor, it: &ImageUse, name: &'static str, lanes: u32, args: &[Value]) -> Value {
    if let Some(code) = it.residency {
        let (word, bool) = (editor.pointee(code), editor.shader.numeric(Scalar::BOOL, 1));
        let is_resident = editor.emit(method(format!("{SPARSE}{name}"), it.effect()), bool, args);
        let number = editor.one_if(is_resident, word);
        editor.store(code, number);
    }
    it.read(editor, method(name, it.effect()), lanes, args)
}

/// A 1D texture takes no offset, and has only one level.
fn moved_along_line(editor: &mut Editor, image: Value, position: Value, texels: Value) -> Value {
    let word = editor.shader.numeric(Scalar::U32, 1);
    let width = editor.emit(method("get_width", Effect::None), word, &[image]);
    let [texels, width] = [texels, width].map(|number| editor.convert(number, editor.scalar(position)));
    let distance = editor.apply(Pure::FDiv, &[texels, width]);
    editor.apply(Pure::FAdd, &[position, distance])
}

/// A texture's atomics take and give four components, of which the first counts.
pub fn atomic(msl: &Msl, editor: &mut Editor, inst: &Inst, op: AtomicOp) -> Result<Edit> {
    msl.require(editor, Need::ImageAtomics)?;
    let Some(pointer @ Inst { op: Op::Image(image_op), .. }) = &editor.function.source(inst.args[0]).cloned() else {
        return refuse("a texel that is chosen at run time", inst.origin);
    };
    let it = ImageUse::new(editor, pointer, image_op, ScalarKind::Unsigned)?;
    if !matches!(it.ty.scalar, Scalar::I32 | Scalar::U32) || it.ty.dim == Dim::Cube {
        return refuse("an atomic operation on a cube, or on an image of other than 32-bit integers", inst.origin);
    }
    let four = editor.shader.numeric(it.ty.scalar, 4);
    let place = [vec![it.image], texel_place(editor, &it)].concat();
    let operands: Vec<_> = inst.args[1..].iter().map(|&arg| editor.construct(four, &[arg; 4])).collect();
    let name = match op {
        AtomicOp::CompareExchange => {
            return Ok(Edit::Replace(atomics::retry_weak_swap(editor, inst.args[2], |editor, found| {
                let (texel, bool) =
                    (editor.variable(four, Some("texel".into())), editor.shader.numeric(Scalar::BOOL, 1));
                editor.store(texel, operands[1]);
                let args = [&place[..], &[editor.address(texel, four), operands[0]]].concat();
                let has_swapped =
                    editor.emit(method("atomic_compare_exchange_weak", Effect::Synchronizes), bool, &args);
                editor.function.values[has_swapped].name = Some("exchanged".into());
                let texel = editor.load(texel);
                let first = editor.extract(texel, 0);
                editor.store(found, first);
                has_swapped
            })));
        }
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => format!("atomic_{}", atomics::name(op)),
        _ => format!("atomic_fetch_{}", atomics::name(op)),
    };
    let op = method(name.to_lowercase(), Effect::Synchronizes);
    let old = editor.perform(op, inst.results.first().map(|_| four), &[place, operands].concat());
    Ok(Edit::done(old.map(|old| editor.extract(old, 0))))
}

/// The position, and then the face and the layer.
fn texel_place(editor: &mut Editor, it: &ImageUse) -> Vec<Value> {
    let position = it.offset_position(editor);
    if it.ty.dim != Dim::Cube {
        return [position].into_iter().chain(it.layer(editor)).collect();
    }
    let (position, face) = (editor.first(position, 2), editor.extract(position, 2));
    match it.ty.arrayed {
        true => vec![position, editor.apply_to(Pure::UMod, face, 6), editor.apply_to(Pure::UDiv, face, 6)],
        false => vec![position, face],
    }
}

fn sample(editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    let (mut position, mut offset) = (it.position(editor), it.get(Operand::Offset));
    if let Some(texels) = offset.take_if(|_| it.ty.dim == Dim::Dim1D) {
        position = moved_along_line(editor, it.image, position, texels);
    }
    let mut args = [vec![it.image], it.sampler.into_iter().collect(), vec![position]].concat();
    args.extend(it.layer(editor).map(|layer| nearest(editor, layer, Scalar::U32)));
    args.extend(it.reference(editor));
    let compares = it.has(Operand::DepthReference);
    if it.op.kind == ImageOpKind::Gather {
        args.extend(offset);
        if !it.ty.depth {
            if offset.is_none() && it.ty.dim != Dim::Cube {
                let pair = editor.shader.numeric(Scalar::I32, 2);
                args.push(editor.splat(pair, 0));
            }
            let component = ["component::x", "component::y", "component::z", "component::w"][it.component(editor)?];
            args.push(editor.word(component, &[]));
        }
        return Ok(read(editor, it, if compares { "gather_compare" } else { "gather" }, 4, &args));
    }
    let gradient = match it.ty.dim {
        Dim::Dim1D => None,
        Dim::Dim3D => Some("gradient3d"),
        Dim::Cube => Some("gradientcube"),
        _ => Some("gradient2d"),
    };
    if let Some(gradient) = gradient {
        let options: [(_, &[_]); 4] = [
            ("level", &[Operand::Lod]),
            ("bias", &[Operand::Bias]),
            (gradient, &[Operand::GradX, Operand::GradY]),
            ("min_lod_clamp", &[Operand::MinLod]),
        ];
        for (name, operands) in options.into_iter().filter(|option| it.has(option.1[0])) {
            args.push(editor.word(name, &it.all(operands)));
        }
    }
    args.extend(offset);
    Ok(read(editor, it, if compares { "sample_compare" } else { "sample" }, if it.ty.depth { 1 } else { 4 }, &args))
}
