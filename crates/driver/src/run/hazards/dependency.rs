//! What a barrier orders, in the few stages that are told apart.

use spirkit_runtime::BufferRange;
use vulkanalia_sys::{AccessFlags2 as Access, PipelineStageFlags2 as Stages};

/// Where a command touches memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The reading of an indirect dispatch's counts.
    Indirect,
    Compute,
    /// What the shaders of a draw touch, and its vertices.
    Graphics,
    /// Copies, clears, blits and resolves, which are not told apart.
    Transfer,
}

impl Stage {
    pub const ALL: [Stage; 4] = [Stage::Indirect, Stage::Compute, Stage::Graphics, Stage::Transfer];

    /// Its name in Vulkan, and its flags.
    fn row(self) -> (&'static str, Stages) {
        match self {
            Stage::Indirect => ("DRAW_INDIRECT", Stages::DRAW_INDIRECT),
            Stage::Compute => ("COMPUTE_SHADER", Stages::COMPUTE_SHADER),
            Stage::Graphics => ("ALL_GRAPHICS", Stages::ALL_GRAPHICS),
            Stage::Transfer => {
                ("TRANSFER", Stages::ALL_TRANSFER | Stages::COPY | Stages::RESOLVE | Stages::BLIT | Stages::CLEAR)
            }
        }
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn is_in(self, stages: Stages) -> bool {
        stages.intersects(self.row().1)
    }
}

/// One memory barrier, with its stages widened to all that they imply.
pub struct Dependency {
    pub after: Stages,
    pub before: Stages,
    /// The source's. That of the destination is taken to be right.
    access: Access,
    /// All memory when `None`.
    pub range: Option<BufferRange>,
}

/// All the stages of a draw count as one.
fn grouped(stages: Stages) -> Stages {
    let own = Stage::ALL.into_iter().filter(|stage| stage.is_in(stages)).map(|stage| stage.row().1).collect();
    let others = stages - own - (Stages::TOP_OF_PIPE | Stages::BOTTOM_OF_PIPE | Stages::HOST);
    if others.is_empty() { own } else { own | Stages::ALL_GRAPHICS }
}

impl Dependency {
    /// A source stands for the stages before it too, and a destination for those after it.
    pub fn new(source: Stages, destination: Stages, access: Access, range: Option<BufferRange>) -> Self {
        let (mut after, mut before) = (grouped(source), grouped(destination) | Stages::BOTTOM_OF_PIPE);
        if source.intersects(Stages::ALL_COMMANDS | Stages::BOTTOM_OF_PIPE) {
            after = Stages::all();
        } else if after.intersects(Stages::COMPUTE_SHADER | Stages::ALL_GRAPHICS) {
            after |= Stages::DRAW_INDIRECT;
        }
        if destination.intersects(Stages::ALL_COMMANDS | Stages::TOP_OF_PIPE) {
            before = Stages::all();
        } else if destination.intersects(Stages::DRAW_INDIRECT | Stages::ALL_GRAPHICS) {
            before |= Stages::DRAW_INDIRECT | Stages::COMPUTE_SHADER | Stages::ALL_GRAPHICS;
        }
        Self { after, before, access, range }
    }

    /// Whether it makes a stage's writes available, in the memory that it covers.
    pub fn flushes(&self, stage: Stage) -> bool {
        let writes = match stage {
            Stage::Transfer => Access::TRANSFER_WRITE,
            Stage::Indirect | Stage::Compute | Stage::Graphics => Access::SHADER_WRITE | Access::SHADER_STORAGE_WRITE,
        };
        stage.is_in(self.after) && self.access.intersects(writes | Access::MEMORY_WRITE)
    }
}
