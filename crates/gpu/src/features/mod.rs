//! What a device offers to shaders, all of which is turned on.

mod table;

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ops::RangeInclusive;
use std::ptr;

use spirkit_spirv::Capability;
use vulkanalia_sys as vk;

use crate::api::version;
use crate::instance::{Instance, Physical};
use table::{ALWAYS, FEATURE_STRUCTS, Feature, FeatureStruct, PLAIN_EXTENSIONS, SPIRV_EXTENSIONS, SUBGROUP_OPERATIONS};

/// Room for any structure: they are all a header and then booleans.
#[repr(C)]
struct Link {
    kind: vk::StructureType,
    next: *mut c_void,
    flags: [vk::Bool32; size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>()],
}

impl Link {
    /// The feature at this offset of the structure.
    fn has(&self, offset: usize) -> bool {
        self.flags[(offset - offset_of!(Link, flags)) / size_of::<vk::Bool32>()] != vk::FALSE
    }
}

/// A device's structures of features, linked. Passed back to it, they turn on all that it has.
pub struct Chain {
    structures: Vec<&'static FeatureStruct>,
    links: Vec<Link>,
}

/// Whether a [`Chain`] has a feature.
macro_rules! has {
    ($chain:expr, $ty:ident.$feature:ident) => {
        $chain
            .links
            .iter()
            .any(|link| link.kind == vk::$ty::default().s_type && link.has(offset_of!(vk::$ty, $feature)))
    };
}

impl Chain {
    pub fn query(instance: &Instance, device: &Physical) -> Self {
        let is_known = |structure: &&FeatureStruct| {
            device.version >= version(structure.since) || device.offers(structure.extension)
        };
        let structures: Vec<&FeatureStruct> = FEATURE_STRUCTS.iter().filter(is_known).collect();
        let link = |structure: &&FeatureStruct| Link { kind: (structure.kind)(), next: ptr::null_mut(), flags: [0; _] };
        let mut links: Vec<Link> = structures.iter().map(link).collect();
        let first = links.as_mut_ptr();
        // SAFETY: the links lie in `links`, the first is a `Features2`, and each has room for the structure of its kind.
        unsafe {
            (1..links.len()).for_each(|index| (*first.add(index - 1)).next = first.add(index).cast());
            (instance.api.features)(device.handle, first.cast());
        }
        Self { structures, links }
    }

    pub fn as_ptr(&self) -> *const c_void {
        self.links.as_ptr().cast()
    }

    fn present(&self) -> impl Iterator<Item = &'static Feature> {
        let pairs = self.structures.iter().zip(&self.links);
        pairs.flat_map(|(structure, link)| structure.features.iter().filter(|feature| link.has(feature.offset)))
    }
}

pub struct Features {
    pub extensions: Vec<&'static CStr>,
    pub capabilities: BTreeSet<Capability>,
    pub null_descriptors: bool,
    pub subgroups: Subgroups,
    pub float_controls: vk::PhysicalDeviceFloatControlsProperties,
    pub matrices: Vec<vk::CooperativeMatrixPropertiesKHR>,
    present: Vec<&'static Feature>,
}

impl Features {
    pub fn new(instance: &Instance, device: &Physical, chain: &Chain) -> Self {
        let plain = PLAIN_EXTENSIONS.iter().filter(|(extension, _)| device.offers(extension));
        let extended = chain.structures.iter().filter(|structure| device.version < version(structure.since));
        let extensions =
            extended.map(|structure| structure.extension).chain(plain.clone().map(|&(name, _)| name)).collect();

        let subgroups = Subgroups::new(instance, device, chain);
        let operations = SUBGROUP_OPERATIONS.iter().filter(|&&(flag, _)| subgroups.operations.contains(flag));
        let capabilities: BTreeSet<_> = (chain.present().flat_map(|feature| feature.allows).chain(&ALWAYS))
            .chain(plain.flat_map(|&(_, allows)| allows))
            .chain(operations.map(|(_, allows)| allows))
            .copied()
            .collect();

        let has_float_controls = device.version >= version(2) || device.offers(c"VK_KHR_shader_float_controls");
        let mut float_controls = Default::default();
        if has_float_controls {
            // SAFETY: the device knows the structure.
            float_controls = unsafe { instance.extended_properties(device.handle) };
        }
        let has_matrices = capabilities.contains(&Capability::CooperativeMatrixKHR);
        Self {
            extensions,
            capabilities,
            null_descriptors: has!(chain, PhysicalDeviceRobustness2FeaturesKHR.null_descriptor),
            subgroups,
            float_controls,
            matrices: if has_matrices { instance.matrices(device.handle).unwrap_or_default() } else { Vec::new() },
            present: chain.present().collect(),
        }
    }

    pub fn allows(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn allows_spirv_extension(&self, name: &str) -> bool {
        SPIRV_EXTENSIONS.iter().all(|(spirv, vulkan)| *spirv != name || self.extensions.contains(vulkan))
    }

    /// By the specification's name of a feature, a class of subgroup operations or an extension. `None` for one that
    /// is not asked about.
    pub fn offers(&self, device: &Physical, name: &str) -> Option<bool> {
        let is_named = |own: &str| own.trim_start_matches("features.").replace('_', "").eq_ignore_ascii_case(name);
        if FEATURE_STRUCTS.iter().flat_map(|structure| structure.features).any(|feature| is_named(feature.name)) {
            return Some(self.present.iter().any(|feature| is_named(feature.name)));
        }
        let mut classes = SUBGROUP_OPERATIONS.iter().map(|&(_, capability)| capability);
        if let Some(class) = classes.find(|it| is_named(it.to_string().trim_start_matches("GroupNonUniform"))) {
            return Some(self.allows(class));
        }
        let is_extension = |own: &CStr| !own.is_empty() && own.to_bytes() == name.as_bytes();
        let structure = FEATURE_STRUCTS.iter().find(|structure| is_extension(structure.extension));
        let is_core = structure.is_some_and(|structure| device.version >= version(structure.since));
        let is_known = structure.is_some() || PLAIN_EXTENSIONS.iter().any(|(own, _)| is_extension(own));
        if !is_known {
            return None;
        }
        Some(is_core || self.extensions.iter().any(|own| is_extension(own)))
    }
}

pub struct Subgroups {
    /// Those that a pipeline can be sure of.
    pub sizes: RangeInclusive<u32>,
    /// In a workgroup, where a size is required.
    pub max_count: u32,
    pub can_be_full: bool,
    operations: vk::SubgroupFeatureFlags,
}

impl Subgroups {
    fn new(instance: &Instance, device: &Physical, chain: &Chain) -> Self {
        // SAFETY: Vulkan 1.1 has the structure.
        let basic: vk::PhysicalDeviceSubgroupProperties = unsafe { instance.extended_properties(device.handle) };
        let mut control = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        if has!(chain, PhysicalDeviceSubgroupSizeControlFeatures.subgroup_size_control) {
            // SAFETY: a device with the feature knows the structure.
            control = unsafe { instance.extended_properties(device.handle) };
        }
        Self {
            sizes: if control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE) {
                control.min_subgroup_size..=control.max_subgroup_size
            } else {
                basic.subgroup_size..=basic.subgroup_size
            },
            max_count: control.max_compute_workgroup_subgroups,
            can_be_full: has!(chain, PhysicalDeviceSubgroupSizeControlFeatures.compute_full_subgroups),
            operations: basic.supported_operations,
        }
    }

    /// Whether a pipeline must require a size to get it.
    pub fn vary(&self) -> bool {
        self.sizes.start() < self.sizes.end()
    }
}
