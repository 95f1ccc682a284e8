//! Draws a fragment shader over a whole picture.

use std::collections::BTreeSet;
use std::sync::Arc;

use spirkit_data::Error;
use spirkit_ir::{Scalar, ScalarKind, Shader, Space};
use spirkit_job::raster::{MAX_COLOR_ATTACHMENTS, MAX_SIZE};
use spirkit_job::{Attachment, ComputePass, DrawPass, ShaderStage};
use spirkit_spirv::{Diagnostic, ExecutionModel, TargetEnv, Version};
use spirkit_text::AssembleOptions;

use super::{Groups, Setup};
use crate::interface::{attachment_location, located};

/// In pixels. A check is slower, and runs several times.
const RUN_SIDE: u32 = 256;
const CHECK_SIDE: u32 = 32;

/// Those that have a location, with their components.
fn ports(shader: &Shader, space: Space) -> impl Iterator<Item = (u32, Scalar, u32)> {
    let all = shader.globals.iter().filter_map(move |(_, global)| located(shader, global, space));
    all.filter_map(|(location, components)| components.map(|(scalar, count)| (location, scalar, count)))
}

/// The size of the picture, if the shader draws one.
pub(super) fn size(shader: &Shader, wanted: Groups) -> Result<Option<[u32; 2]>, Error> {
    let fault = |why: &str| Err(Error::Argument(format!("`{}` is a {why}", shader.entry.name)));
    match (shader.entry.stage == ExecutionModel::Fragment, wanted) {
        (false, Groups::Pixels(_)) => fault("compute shader, which has workgroups and no size in pixels"),
        (false, _) => Ok(None),
        (true, Groups::Exactly(_)) => fault("fragment shader, which has a size in pixels and no workgroups"),
        (true, Groups::Covering) => Ok(Some([RUN_SIDE; 2])),
        (true, Groups::CoveringOrSeveral) => Ok(Some([CHECK_SIDE; 2])),
        (true, Groups::Pixels(size)) if size.iter().all(|side| (1..=MAX_SIZE).contains(side)) => Ok(Some(size)),
        (true, Groups::Pixels(_)) => {
            Err(Error::Argument(format!("a picture's sides have from 1 to {MAX_SIZE} pixels")))
        }
    }
}

impl Setup {
    pub(super) fn size_attachments(&mut self, shader: &Shader, size: [u32; 2]) -> Result<(), Error> {
        for (location, _, components) in ports(shader, Space::Output) {
            let mut roots = self.roots.iter().filter(|((slot, _), _)| attachment_location(*slot) == Some(location));
            if let Some(draft) = roots.next().and_then(|(_, id)| self.regions[id.index()].image.as_mut()) {
                draft.attach(size, components as usize);
            }
            if location as usize >= MAX_COLOR_ATTACHMENTS {
                return Err(Error::Unsupported(format!(
                    "a draw has at most {MAX_COLOR_ATTACHMENTS} colour attachments"
                )));
            }
        }
        Ok(())
    }

    /// `pass` has the fragment shader and what it binds.
    pub(super) fn draw(&self, shader: &Shader, mut pass: ComputePass, size: [u32; 2]) -> Result<DrawPass, Error> {
        let vertex = covering_triangle(shader).map_err(|why| Error::Unsupported(why.message))?;
        let mut colors = vec![None; MAX_COLOR_ATTACHMENTS];
        for (&(slot, _), &memory) in &self.roots {
            if let Some(color) = attachment_location(slot).and_then(|location| colors.get_mut(location as usize)) {
                *color = Some(Attachment { memory, level: 0, resolve: None });
            }
        }
        colors.truncate(colors.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        pass.bindings.retain(|&binding, _| attachment_location(Some(binding)).is_none());
        let ComputePass { stage, bindings, push_constants, .. } = pass;
        Ok(DrawPass { bindings, push_constants, colors, ..DrawPass::new(vertex, Some(stage), size) })
    }
}

/// A vertex shader that gives each float input of `fragment` the value (u, v, 0, 1), where u and v go from 0 to 1.
fn covering_triangle(fragment: &Shader) -> Result<ShaderStage, Diagnostic> {
    let floats =
        ports(fragment, Space::Input).filter(|(_, scalar, _)| scalar.kind == ScalarKind::Float && scalar.bits <= 32);
    let locations: BTreeSet<u32> = floats.map(|(location, ..)| location).collect();
    let each = |line: fn(u32) -> String| locations.iter().map(|&location| line(location)).collect::<String>();
    let text = format!(
        include_str!("covering_triangle.spvasm.in"),
        names = each(|at| format!(" %out{at}")),
        decorations = each(|at| format!("OpDecorate %out{at} Location {at}\n")),
        variables = each(|at| format!("%out{at} = OpVariable %output Output\n")),
        stores = each(|at| format!("OpStore %out{at} %uv\n")),
    );
    let mut options = AssembleOptions::default();
    options.target_env = TargetEnv::vulkan_for(Version::V1_0);
    let module = spirkit_text::assemble(&text, &options)?.into_module()?;
    Ok(ShaderStage::new(Arc::new(module)))
}
