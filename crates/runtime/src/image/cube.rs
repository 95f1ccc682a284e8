//! The faces of a cube, and the seams between them.

use spirkit_ir::scalar::Alu;

use super::math::Math;

/// One of the six, as bools.
#[derive(Clone, Copy)]
pub(super) struct Face<V> {
    on_z: V,
    /// Counts only where `on_z` is false.
    on_y: V,
    negative: V,
}

impl<A: Alu> Math<'_, A> {
    /// The face that a direction points at. Ties go to z, then to y.
    pub(super) fn face_of(&self, direction: [A::Value; 3]) -> Face<A::Value> {
        let [x, y, z] = direction.map(|component| self.abs(component));
        let mut face = Face { on_z: self.fat_most(self.fmax(x, y), z), on_y: self.fat_most(x, y), negative: x };
        face.negative = self.fless(self.by_axis(face, direction), self.float(0.0));
        face
    }

    pub(super) fn face_layer(&self, face: Face<A::Value>) -> A::Value {
        let first = self.by_axis(face, [0, 2, 4].map(|layer| self.int(layer)));
        self.add(first, self.select(face.negative, self.int(1), self.int(0)))
    }

    fn by_axis(&self, face: Face<A::Value>, [x, y, z]: [A::Value; 3]) -> A::Value {
        self.select(face.on_z, z, self.select(face.on_y, y, x))
    }

    fn with_sign(&self, face: Face<A::Value>, value: A::Value) -> A::Value {
        self.fselect(face.negative, self.negate(value), value)
    }

    /// A vector in the face's own axes: rightward, downward and outward.
    pub(super) fn onto_face(&self, face: Face<A::Value>, [x, y, z]: [A::Value; 3]) -> [A::Value; 3] {
        let (signed_z, down) = (self.with_sign(face, z), self.negate(y));
        [
            self.by_axis(face, [self.negate(signed_z), x, self.with_sign(face, x)]),
            self.by_axis(face, [down, signed_z, down]),
            self.with_sign(face, self.by_axis(face, [x, y, z])),
        ]
    }

    fn off_face(&self, face: Face<A::Value>, [right, down, out]: [A::Value; 3]) -> [A::Value; 3] {
        let signed_right = self.with_sign(face, right);
        let out = self.with_sign(face, out);
        let up = self.negate(down);
        [
            self.by_axis(face, [out, right, signed_right]),
            self.by_axis(face, [up, out, up]),
            self.by_axis(face, [self.negate(signed_right), self.with_sign(face, down), out]),
        ]
    }

    /// Takes a texel that may lie one past its face's edge to the face that it is on. Coordinates are whole floats.
    /// The bool is true past a corner, where there is no texel.
    pub(super) fn cross_seam(
        &self,
        face: Face<A::Value>,
        texel: [A::Value; 2],
        size: A::Value,
    ) -> (Face<A::Value>, [A::Value; 2], A::Value) {
        // In half texels from the cube's centre, the faces are `size` away and their last texels `last` to the side.
        let last = self.fsub(size, self.float(1.0));
        let [right, down] = texel.map(|at| self.fsub(self.fadd(at, at), last));
        let [past_side, past_end] = [right, down].map(|at| self.fless(last, self.abs(at)));
        let out = self.fselect(self.either(past_side, past_end), last, size);
        let centre = self.off_face(face, [right, down, out]);
        let face = self.face_of(centre);
        let [right, down, _] = self.onto_face(face, centre);
        let texel = [right, down].map(|at| self.fmul(self.fadd(at, last), self.float(0.5)));
        (face, texel.map(|at| self.clamp(at, self.float(0.0), last)), self.both(past_side, past_end))
    }
}
