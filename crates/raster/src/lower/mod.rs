//! Makes compute kernels of a vertex shader and a fragment shader.
//!
//! A shader's inputs and outputs become private variables (`interface`). A new entry point then fills the inputs, calls
//! the old one, and takes the outputs away: `vertex` and `fragment` write those. The fixed-function steps are ordinary
//! IR, so every engine computes the same bits, and the JIT compiles a pipeline's state in.

mod blend;
mod code;
mod depth_stencil;
mod fragment;
mod fragment_ops;
mod interface;
mod interpolate;
mod plan;
mod ports;
mod survey;
mod vertex;

use spirkit_ir::{Arena, Function, Shader, Terminator, UNSUPPORTED};
use spirkit_runtime::KernelOptions;
use spirkit_spirv::{BuiltIn, Diagnostic, ExecutionModel};

pub use fragment::FragmentKey;
pub use fragment_ops::HELPER_VARIABLE;
pub use plan::{Plan, Tester};
pub use ports::{NamedPort, PortId, fragment_ports, lone_vertex_kernel};
pub use vertex::VertexKey;

use crate::exchange::{ROW_WORDS, VertexLayout};
use crate::program::Stage;
use crate::state::FragmentOps;
use fragment_ops::FragmentShader;
use interface::{Interface, Slot};

/// The two stages, as far as they can be prepared before a draw's state is known.
pub struct Linked {
    vertex: Shader,
    vertex_interface: Interface,
    fragment: FragmentShader,
    /// What a shaded vertex holds after its position, a word each.
    varyings: Vec<Slot>,
    options: KernelOptions,
}

impl Linked {
    pub fn new(
        mut vertex: Shader,
        fragment: Option<Shader>,
        options: KernelOptions,
    ) -> Result<Self, (Stage, Box<Diagnostic>)> {
        let mut fragment = fragment.unwrap_or_else(|| idle_fragment_shader(&vertex));
        let vertex_interface = Interface::make_private(&mut vertex, ExecutionModel::Vertex, vertex::provides);
        let vertex_interface = vertex_interface.map_err(|why| (Stage::Vertex, why.into()))?;
        let interface = Interface::make_private(&mut fragment, ExecutionModel::Fragment, fragment::provides);
        let interface = interface.map_err(|why| (Stage::Fragment, why.into()))?;

        let read = interface.inputs.iter().filter(|input| input.is_varying());
        let clips = vertex_interface.outputs.iter().filter(|output| output.is(BuiltIn::ClipDistance));
        let clip_distances: Vec<Slot> = clips.map(|output| output.slot).collect();
        let mut varyings: Vec<Slot> = read.flat_map(|input| input.slots()).chain(clip_distances.clone()).collect();
        varyings.sort();
        varyings.dedup();

        let fragment = FragmentShader::new(fragment, interface, &varyings, clip_distances);
        Ok(Self { vertex, vertex_interface, fragment, varyings, options })
    }

    pub fn has_side_effects(&self) -> bool {
        self.vertex_interface.survey.has_side_effects || self.fragment.interface.survey.has_side_effects
    }

    pub fn vertex_layout(&self, key: &VertexKey) -> VertexLayout {
        let culls = self.vertex_interface.outputs.iter().any(|output| output.is(BuiltIn::CullDistance));
        let varying_rows = (self.varyings.len() as u32).div_ceil(ROW_WORDS);
        let first = self.varyings.partition_point(|&slot| slot < Slot::BuiltIn(BuiltIn::ClipDistance, 0));
        let clip_distances = [first, first + self.fragment.clip_distances.len()];
        VertexLayout { varying_rows, clip_distances, has_extras: key.draws_points || culls }
    }

    /// Whether the fragment shader runs for each sample, rather than for each pixel.
    fn shades_samples(&self, ops: &FragmentOps, samples: u32) -> bool {
        samples > 1 && (ops.sample_shading || self.fragment.needs_samples)
    }

    pub fn vertex_kernel(&self, key: &VertexKey) -> Result<(Shader, KernelOptions), Diagnostic> {
        prepared(vertex::kernel(self, key), self.options)
    }

    pub fn fragment_kernel(&self, key: &FragmentKey) -> Result<(Shader, KernelOptions), Diagnostic> {
        // Where the shader cannot tell, all lanes are one subgroup, and are skipped or stored together.
        let subgroup_size = if self.fragment.sees_subgroups { self.options.subgroup_size } else { key.lanes };
        prepared(fragment::kernel(self, key), KernelOptions { subgroup_size })
    }
}

fn prepared(mut kernel: Shader, options: KernelOptions) -> Result<(Shader, KernelOptions), Diagnostic> {
    spirkit_ir::prepare(&mut kernel, options.subgroup_size)?;
    Ok((kernel, options))
}

/// What stands in where a pipeline has none.
fn idle_fragment_shader(vertex: &Shader) -> Shader {
    let mut shader = Shader { functions: Arena::default(), globals: Arena::default(), ..vertex.clone() };
    let mut main = Function::new(None, None);
    main.blocks[main.body].terminator = Terminator::Return(None);
    shader.entry.function = shader.functions.push(main);
    shader.entry.stage = ExecutionModel::Fragment;
    shader
}

fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("{what} is not supported")).with_code(UNSUPPORTED)
}
