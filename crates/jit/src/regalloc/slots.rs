//! Spill slots, which are leased for as long as a value lives.
//!
//! A value that is on its way to a parameter had best be spilled where that will be, so that the edge moves nothing.
//! That matters most for the sums of a loop that has more of them than registers. So the slot of a loop's parameter is
//! leased for the whole loop, and *sublet* to the values that will repeat it, one after another.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::lanes::Class;

pub struct Slots {
    /// For each class: slots with the position after which they are free.
    leases: [BinaryHeap<Reverse<(u32, u32)>>; 3],
    /// For each slot, the last use of the value that is in it.
    occupied_until: FxHashMap<u32, u32>,
    vector_bytes: u32,
    pub frame_bytes: u32,
}

impl Slots {
    pub fn new(frame_bytes: u32, vector_bytes: u32) -> Self {
        Self { leases: Default::default(), occupied_until: FxHashMap::default(), vector_bytes, frame_bytes }
    }

    /// For a value that is last used at `last_use`. The lease lasts `until` then or longer.
    pub fn lease(&mut self, class: Class, now: u32, last_use: u32, until: u32) -> u32 {
        let leases = &mut self.leases[class as usize];
        let slot = match leases.peek() {
            Some(&Reverse((expiry, slot))) if expiry < now => {
                leases.pop();
                slot
            }
            _ => {
                let bytes = if class == Class::Vector { self.vector_bytes } else { 8 };
                self.frame_bytes = self.frame_bytes.next_multiple_of(bytes) + bytes;
                self.frame_bytes - bytes
            }
        };
        leases.push(Reverse((until, slot)));
        self.occupied_until.insert(slot, last_use);
        slot
    }

    /// Gives a loop's slot to a value that is last used at `last_use`, if nothing in it is used from `now` on.
    pub fn sublet(&mut self, slot: u32, now: u32, last_use: u32) -> bool {
        let tenant = self.occupied_until.get_mut(&slot).filter(|until| **until < now);
        tenant.map(|until| *until = last_use).is_some()
    }
}
