//! Decides how many vertices a vertex shader runs on, and gives its attributes and outputs that length.

use spirkit_data::Error;
use spirkit_ir::Shader;
use spirkit_job::MemoryId;
use spirkit_job::raster::PortId;

use super::{Groups, Setup};
use crate::interface::{Array, Node, port_at};

/// Of a shader whose attributes are all generated.
const GENERATED_VERTICES: u32 = 16;
/// Of one with no attributes, which most often takes a triangle's corners from a table.
const LISTED_VERTICES: u32 = 3;

struct PortArray {
    memory: MemoryId,
    is_attribute: bool,
    node: Node,
    array: Array,
}

impl Setup {
    /// The workgroups of its kernel: the vertices, the instances and 1.
    pub(super) fn settle_vertices(&mut self, shader: &Shader, wanted: Groups) -> Result<[u32; 3], Error> {
        let ports = self.port_arrays();
        let [vertices, instances] = match wanted {
            Groups::Exactly([vertices, instances, 1]) => [vertices, instances],
            Groups::Exactly(_) | Groups::Pixels(_) => {
                let name = &shader.entry.name;
                return Err(Error::Argument(format!(
                    "`{name}` is a vertex shader, which has only a count of vertices and one of instances"
                )));
            }
            Groups::Covering | Groups::CoveringOrSeveral => {
                let [indexed, instances, _] = self.cover(shader, Groups::Covering)?.groups;
                let vertices = match self.given_vertices(&ports)? {
                    Some(given) => given,
                    None if indexed > 1 => indexed,
                    None if ports.iter().any(|port| port.is_attribute) => GENERATED_VERTICES,
                    None => LISTED_VERTICES,
                };
                [vertices, instances]
            }
        };
        for port in ports {
            let length = u64::from(vertices) * u64::from(if port.is_attribute { 1 } else { instances });
            let label = self.regions[port.memory.index()].label.clone();
            self.size_port(&port, length).map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?;
        }
        Ok([vertices, instances, 1])
    }

    fn port_arrays(&self) -> Vec<PortArray> {
        let describe = |(&(slot, _), &memory): (_, &MemoryId)| {
            let is_attribute = matches!(port_at(slot)?, PortId::Input(_));
            let (node, array) = self.regions[memory.index()].open_tail(&self.interface.types)?;
            Some(PortArray { memory, is_attribute, node, array })
        };
        self.roots.iter().filter_map(describe).collect()
    }

    /// The one length of all the attributes that were given.
    fn given_vertices(&self, ports: &[PortArray]) -> Result<Option<u32>, Error> {
        let mut given = Vec::new();
        for port in ports.iter().filter(|port| port.is_attribute) {
            let region = &self.regions[port.memory.index()];
            if region.is_sized {
                given.push((&region.label, self.interface.types.count(port.node, port.array, region.len())));
            }
        }
        let Some(&(first, count)) = given.first() else { return Ok(None) };
        match given.iter().find(|(_, other)| *other != count) {
            Some((second, other)) => Err(Error::Argument(format!(
                "`{first}` was given {count} vertices and `{second}` {other}; give each attribute as many"
            ))),
            None => Ok(Some(count as u32)),
        }
    }

    fn size_port(&mut self, port: &PortArray, length: u64) -> Result<(), String> {
        if std::mem::replace(&mut self.regions[port.memory.index()].is_sized, true) {
            return Ok(());
        }
        self.grow(port.memory, self.interface.types.end(port.node, port.array, length))?;
        self.extend_pattern(port.memory, port.node, length);
        if !port.is_attribute {
            // An output starts as zeros, so nothing is generated for it.
            let region = &mut self.regions[port.memory.index()];
            region.mark(0, region.len());
        }
        Ok(())
    }
}
