//! Rectangles of pixels or of tiles.

/// The right and bottom edges are outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub fn new([left, top]: [i32; 2], [width, height]: [u32; 2]) -> Self {
        Self { left, top, right: left.saturating_add_unsigned(width), bottom: top.saturating_add_unsigned(height) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.left >= self.right || self.top >= self.bottom
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// The smallest that holds both. Neither is empty.
    #[inline]
    pub(crate) fn hull(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }

    #[inline]
    pub(crate) fn contains(self, [x, y]: [i32; 2]) -> bool {
        (self.left..self.right).contains(&x) && (self.top..self.bottom).contains(&y)
    }

    #[inline]
    pub(crate) fn width(self) -> usize {
        (self.right - self.left).max(0) as usize
    }

    #[inline]
    pub(crate) fn area(self) -> usize {
        self.width() * (self.bottom - self.top).max(0) as usize
    }

    /// The squares of a grid that it touches. `side` is a power of two.
    #[inline]
    pub(crate) fn in_squares(self, side: i32) -> Self {
        let shift = side.trailing_zeros();
        Self {
            left: self.left >> shift,
            top: self.top >> shift,
            right: (self.right + side - 1) >> shift,
            bottom: (self.bottom + side - 1) >> shift,
        }
    }

    /// The number of a point inside, counting along rows.
    #[inline]
    pub(crate) fn index_of(self, [x, y]: [i32; 2]) -> usize {
        (y - self.top) as usize * self.width() + (x - self.left) as usize
    }

    pub(crate) fn point_at(self, index: usize) -> [i32; 2] {
        [self.left + (index % self.width()) as i32, self.top + (index / self.width()) as i32]
    }
}
