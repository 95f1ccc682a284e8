//! Sets of execution models.

use std::fmt;

use spirkit_spirv::ExecutionModel as Model;

use crate::report::either;

/// A set of execution models.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stages(u32);

macro_rules! stages {
    ($($name:ident = $model:ident),+) => {
        const MODELS: &[Model] = &[$(Model::$model),+];

        impl Stages {
            $(pub const $name: Self = Self::of(Model::$model);)+
        }
    };
}

stages! {
    VERTEX = Vertex, CONTROL = TessellationControl, EVALUATION = TessellationEvaluation, GEOMETRY = Geometry,
    FRAGMENT = Fragment, COMPUTE = GLCompute, KERNEL = Kernel, TASK_NV = TaskNV, MESH_NV = MeshNV,
    TASK_EXT = TaskEXT, MESH_EXT = MeshEXT, RAY_GENERATION = RayGenerationKHR, INTERSECTION = IntersectionKHR,
    ANY_HIT = AnyHitKHR, CLOSEST_HIT = ClosestHitKHR, MISS = MissKHR, CALLABLE = CallableKHR
}

impl Stages {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << MODELS.len()) - 1);
    pub const TESSELLATION: Self = Self::CONTROL.or(Self::EVALUATION);
    pub const TASK: Self = Self::TASK_NV.or(Self::TASK_EXT);
    pub const MESH: Self = Self::MESH_NV.or(Self::MESH_EXT);
    /// The shader stages that run in workgroups.
    pub const WORKGROUPS: Self = Self::COMPUTE.or(Self::TASK).or(Self::MESH);
    pub const HITS: Self = Self::ANY_HIT.or(Self::CLOSEST_HIT);
    /// The stages that may trace a ray.
    pub const TRACERS: Self = Self::RAY_GENERATION.or(Self::CLOSEST_HIT).or(Self::MISS);
    pub const RAY_TRACING: Self = Self::TRACERS.or(Self::ANY_HIT).or(Self::INTERSECTION).or(Self::CALLABLE);

    pub const fn of(model: Model) -> Self {
        let mut bit = 0;
        while bit < MODELS.len() && MODELS[bit].0 != model.0 {
            bit += 1;
        }
        Self(1 << bit)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&either(MODELS.iter().filter(|&&model| self.meets(Self::of(model)))))
    }
}
