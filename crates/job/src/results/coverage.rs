//! Notices a dispatch that was too small for the data.

use super::{Resource, Results};
use crate::interface::{Kind, Style};

impl Results<'_> {
    /// An output that changed up to where the invocations end and no further, with the workgroups that would give each
    /// of its elements an invocation. A guess, since a shader can map one to the other as it likes.
    pub fn half_done(&self) -> Option<(&str, [u64; 3])> {
        let mut changed = self.outputs().filter(|&(_, changed)| changed && self.plan.has_given_size);
        let (output, size) = changed.find_map(|(output, _)| Some((output, self.size_if_half_done(output)?)))?;
        let workgroup = self.plan.interface.workgroup_size;
        Some((&output.name, [0, 1, 2].map(|axis| size[axis].div_ceil(workgroup[axis].max(1).into()))))
    }

    /// Its elements along each axis.
    fn size_if_half_done(&self, output: &Resource) -> Option<[u64; 3]> {
        let (forms, dispatch) = (self.plan.forms(), self.plan.global_size());
        let (size, start, stride) = match (output.image, &forms[forms.payload(output.node).form].kind) {
            (Some(image), _) if image.samples == 1 => (image.extent.map(u64::from), 0, image.format.size().into()),
            (None, &Kind::Array(array)) if array.count.is_none() && array.style == Style::Array => {
                let (node, bytes) = (forms.payload(output.node), self.contents[output.memory].len());
                ([forms.count(node, array, bytes), 1, 1], node.offset, array.stride)
            }
            _ => return None,
        };
        let (before, after) = (self.initial(output.memory), &self.contents[output.memory]);
        let last_byte = before.iter().zip(after).rposition(|(before, after)| before != after)? as u64;
        let last = last_byte.checked_sub(start)?.checked_div(stride)?;
        let [width, height, _] = size.map(|side| side.max(1));
        let reached = [last % width + 1, last / width % height + 1, last / width / height + 1];
        let stops_with_dispatch = |axis: usize| reached[axis] <= dispatch[axis] && 2 * reached[axis] > dispatch[axis];
        let is_short = |axis: usize| dispatch[axis] < size[axis] && stops_with_dispatch(axis);
        let has_same_axes = (1..3).all(|axis| size[axis] > 1 || dispatch[axis] == 1);
        (has_same_axes && (0..3).any(is_short)).then_some(size)
    }
}
