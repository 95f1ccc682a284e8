//! Loads: one scalar for a uniform address, whole vectors for a regular one, and gathers for the rest.
//!
//! A load may read inactive lanes' bytes and the slack after a span, but only in-bounds bytes reach a result.

use smallvec::SmallVec;
use spirkit_ir::scalar::Prim;

use super::addressing::Addressing;
use super::checks::{Checks, Extent};
use super::mask::row;
use super::shuffles::Sources;
use super::{LaneValue, Vectorizer};
use crate::analysis::Shapes;
use crate::context::ContextLayout;
use crate::kernel::{Access, Stability, Value};
use crate::lanes::{ANY, Address, BLOCK, Conversion, Load, LogicOp, MAX_LANES, NONE, Op, Reg, ScalarOp, Width};

const BLOCK_BYTES: i64 = 4 * BLOCK as i64;
const HALVES_IN_A_BLOCK: usize = 2 * BLOCK;
/// With more addresses than this, loading a word from each and merging them costs more than transposing blocks.
const MAX_MERGED: usize = 8;

impl Vectorizer<'_> {
    pub(super) fn load_uniform(&mut self, at: &Addressing, access: &Access) -> Vec<LaneValue> {
        let (start, constant) = (at.starts[0], at.constants[0]);
        let kind = |bytes: u32| if access.float { Load::Splat } else { Load::Scalar(bytes.min(4) as u8) };
        // Checking each element alone takes no branch, and so can move out of loops.
        let by_element = |this: &mut Self| {
            let mut words = vec![NONE; at.words()];
            for byte in (0..at.bytes).step_by(at.element.min(4) as usize) {
                let element = byte - byte % at.element;
                let address = this.checked(at, start, constant + i64::from(element), at.element, ContextLayout::ZEROS);
                let address = address.plus((byte - element) as i32);
                let piece = match access.stability {
                    Stability::Invariant => this.b.load_invariant(kind(at.element), address),
                    Stability::Plain | Stability::Volatile => this.b.load(kind(at.element), address),
                };
                let word = &mut words[byte as usize / 4];
                *word = if byte % 4 == 0 {
                    piece
                } else {
                    let raised = this.b.scalar_by(ScalarOp::Shl, Width::W32, piece, (byte % 4 * 8).into());
                    this.b.scalar(ScalarOp::Or, Width::W32, *word, raised)
                };
            }
            words
        };
        let whole = |this: &mut Self| {
            let address = this.offset_by(at.origin, start).plus(constant as i32);
            (0..at.words() as i32).map(|word| this.b.load(kind(at.bytes), address.plus(4 * word))).collect()
        };
        let words = match self.uniform_extent(at, access) {
            Some(extent) if self.passed.covers(extent) => whole(self),
            Some(_) if at.bytes > at.element => {
                let fits = self.fits(at, start, constant, at.bytes.into());
                self.guarded(&[fits], whole, by_element)
            }
            _ => by_element(self),
        };
        let value = |word| match access.float {
            true => LaneValue::Vector(self.in_every_part(word)),
            false => LaneValue::Affine(word, Shapes::FLAT),
        };
        words.into_iter().map(value).collect()
    }

    /// What a uniform load reads, if it is worth a branch to know that all of that is in bounds.
    fn uniform_extent(&self, at: &Addressing, access: &Access) -> Option<Extent> {
        let (start, low) = (at.starts[0], at.constants[0]);
        let can_move = access.stability == Stability::Invariant && self.b.is_invariant(start);
        let is_whole = at.bytes == at.element || at.bytes.is_multiple_of(4);
        (is_whole && !can_move && !at.is_proved).then_some(Extent {
            size: at.size,
            start,
            low,
            high: low + i64::from(at.bytes),
        })
    }

    /// What the fast path of a load with a uniform selector needs.
    pub(super) fn checks_of_load(&mut self, load: Value) -> Checks {
        let node = &self.kernel.nodes[load];
        let Some(access) = node.op.access().map(|access| self.kernel.access(access)) else { return Checks::default() };
        let (selector, indices, _) = access.split(&node.args);
        let selector = self.scalar(selector);
        let at = self.addressing(access, selector, indices);
        if !self.shapes.of_value(load).is_uniform() {
            return self.regular(&at).map(|(_, checks)| checks).unwrap_or_default();
        }
        let mut checks = Checks::default();
        self.uniform_extent(&at, access).into_iter().for_each(|extent| checks.add_extent(extent));
        checks
    }

    /// Gives the parts of the first word, then those of the next, and so on.
    pub(super) fn load(&mut self, at: &Addressing) -> Vec<Reg> {
        let gathered = |this: &mut Self| this.gather(at);
        if let Some(quads) = self.quads(at) {
            let blocks = |this: &mut Self, part: usize| vec![this.load_blocks(quads.addresses[part].iter().copied())];
            return self.guarded(&quads.tests, |this| this.by_part(at, blocks), gathered);
        }
        if let Some(words) = self.look_up(at) {
            return words;
        }
        if let Some((regular, checks)) = self.regular(at) {
            let tests = self.tests_for(&checks);
            let whole = |this: &mut Self| {
                this.prefetch_rows(&regular);
                this.prefetch_ahead(&regular);
                this.by_part(at, |this, part| this.load_regular(&regular, part))
            };
            return self.guarded(&tests, whole, gathered);
        }
        if at.bytes == at.element && at.bytes <= 4 {
            return gathered(self);
        }
        let offsets = self.offsets(at);
        let fit = self.lanes_that_fit(at, &offsets, 0, at.bytes);
        let strays = self.combine(LogicOp::AndNot, &fit, &self.mask.clone());
        let none_stray = self.none(&strays);
        let by_rows = |this: &mut Self| {
            // A lane that is off may have any offset.
            let (size, width) = (this.b.splat(at.size), this.width());
            let safe = this.each_part(|this, part| this.integer(Prim::UMin, offsets[part], size));
            // Parts with the same offsets read them from the same place, and so share their loads.
            let live = this.live_parts();
            let first_like =
                |part: usize| live.iter().copied().find(|&other| safe[other] == safe[part]).unwrap_or(part);
            live.iter()
                .filter(|&&part| first_like(part) == part)
                .for_each(|&part| this.write_part(0, part, safe[part]));
            this.by_part(at, |this, part| {
                let same = first_like(part);
                // Each offset is read just before its use, or they would take every register.
                let rows = std::array::from_fn(|first| {
                    let offset =
                        |lane: usize| this.b.load(Load::Scalar(4), row(0).plus(4 * (same * width + lane) as i32));
                    let offsets: Vec<Reg> = (first..width).step_by(BLOCK).map(offset).collect();
                    this.load_blocks(offsets.into_iter().map(|offset| at.origin.indexed(offset, 0)))
                });
                this.transpose(rows)[..at.words()].iter().map(|&word| this.trimmed(word, at.bytes)).collect()
            })
        };
        self.guarded(&[none_stray], by_rows, gathered)
    }

    pub(super) fn by_part(&mut self, at: &Addressing, mut load: impl FnMut(&mut Self, usize) -> Vec<Reg>) -> Vec<Reg> {
        let parts = self.mask.len();
        let mut words = vec![self.b.filled(0); at.words() * parts];
        for part in self.live_parts() {
            for (word, loaded) in self.in_part(part, |this| load(this, part)).into_iter().enumerate() {
                words[word * parts + part] = loaded;
            }
        }
        words
    }

    /// Clears what a word holds beyond the bytes asked for.
    fn trimmed(&mut self, word: Reg, bytes: u32) -> Reg {
        if bytes < 4 { self.integer_by(Prim::And, word, (1 << (8 * bytes)) - 1) } else { word }
    }

    fn load_regular(&mut self, at: &Addressing, part: usize) -> Vec<Reg> {
        let (origin, constants) = (self.offset_by(at.origin, at.starts[part]), at.constants_of(part));
        let (first, machine) = (origin.plus(constants[0] as i32), self.gang.machine);
        if at.bytes == 1 && at.step(part) == Some(1) {
            return vec![self.b.load(Load::WidenedBytes, first)];
        }
        if at.bytes == 2 && at.is_in_runs(part, HALVES_IN_A_BLOCK) {
            let halves = match at.step(part) {
                Some(2) => self.b.load(Load::Half, first),
                _ => self.load_blocks(constants.iter().step_by(HALVES_IN_A_BLOCK).map(|&run| origin.plus(run as i32))),
            };
            return vec![self.convert(Conversion::Widen, halves)];
        }
        // A vector that straddles two which were just stored would have to wait until both reach the cache.
        let straddles = at.is_owned && origin.index == NONE && constants[0] % i64::from(machine.vector_bytes()) != 0;
        if at.step(part) == Some(4) && at.bytes >= 4 && !(straddles && machine.has_cheap_shuffles) {
            return (0..at.words() as i32).map(|word| self.b.load(Load::Vector, first.plus(4 * word))).collect();
        }
        let shuffled = if at.step(part) == Some(0) {
            None
        } else if machine.has_cheap_shuffles {
            // Few rows are fewer loads than the windows around them.
            let is_few_rows =
                (0..constants.len()).filter(|&lane| !constants[..lane].contains(&constants[lane])).count() <= BLOCK;
            let most = if at.words() > 1 && !is_few_rows { 4 } else { 2 };
            (self.load_by_windows(at, origin, part, 2))
                .or_else(|| self.load_by_blocks(at, origin, constants))
                .or_else(|| self.load_by_windows(at, origin, part, most))
        } else {
            (self.load_by_blocks(at, origin, constants))
                .or_else(|| self.load_by_windows(at, origin, part, 1))
                .or_else(|| self.load_by_pairs(at, origin, constants))
                .or_else(|| self.load_by_windows(at, origin, part, 2))
        };
        shuffled.unwrap_or_else(|| {
            let addresses: Vec<_> = constants.iter().map(|&constant| origin.plus(constant as i32)).collect();
            self.load_apart(at, &addresses)
        })
    }

    fn load_by_windows(&mut self, at: &Addressing, origin: Address, part: usize, most: usize) -> Option<Vec<Reg>> {
        let words = self.load_windows(&self.windows(at, part, most)?, origin);
        Some(words.into_iter().map(|word| self.trimmed(word, at.bytes)).collect())
    }

    /// One load for each block, if its lanes read within a block's bytes.
    fn load_by_blocks(&mut self, at: &Addressing, origin: Address, constants: &[i64]) -> Option<Vec<Reg>> {
        const NO_BYTE: u8 = 0x80;
        let firsts: SmallVec<[i64; 4]> =
            constants.chunks(BLOCK).filter_map(|block| block.iter().copied().min()).collect();
        let within = |lane: usize| constants[lane] - firsts[lane / BLOCK];
        if (0..constants.len()).any(|lane| within(lane) + i64::from(at.bytes) > BLOCK_BYTES) {
            return None;
        }
        let blocks = self.load_blocks(firsts.iter().map(|&first| origin.plus(first as i32)));
        let is_in_words = at.bytes.is_multiple_of(4) && (0..constants.len()).all(|lane| within(lane) % 4 == 0);
        let repeats = (0..constants.len()).all(|lane| within(lane) == within(lane % BLOCK));
        let word = |first: u32| {
            if is_in_words && repeats {
                return self
                    .b
                    .shuffle(blocks, NONE, |lane| (lane - lane % BLOCK) as u32 + (within(lane) as u32 + first) / 4);
            }
            let source = |lane, byte: u32| if byte < at.bytes { within(lane) as u8 + byte as u8 } else { NO_BYTE };
            let sources = self.b.lanes(|lane| u32::from_le_bytes([0, 1, 2, 3].map(|byte| source(lane, first + byte))));
            self.b.pure(Op::PickBytes, &[blocks, sources])
        };
        Some((0..at.bytes).step_by(4).map(word).collect())
    }

    /// One load for each two lanes, if those read whole words within a block's bytes, and every block of lanes reads
    /// alike. Each word then takes one shuffle, which stays within the blocks.
    fn load_by_pairs(&mut self, at: &Addressing, origin: Address, constants: &[i64]) -> Option<Vec<Reg>> {
        let first = |lane: usize| constants[lane].min(constants[lane ^ 1]);
        let within = |lane: usize| constants[lane] - first(lane);
        let fits = |lane: usize| within(lane) % 4 == 0 && within(lane) + i64::from(at.bytes) <= BLOCK_BYTES;
        if !(0..constants.len()).all(|lane| fits(lane) && within(lane) == within(lane % BLOCK)) {
            return None;
        }
        let [low, high] = [0, 2].map(|pair| {
            self.load_blocks((pair..constants.len()).step_by(BLOCK).map(|lane| origin.plus(first(lane) as i32)))
        });
        let word = |word: usize| {
            let sources = std::array::from_fn(|lane| lane / 2 * BLOCK + within(lane) as usize / 4 + word);
            let picked = self.in_blocks(low, high, sources);
            self.trimmed(picked, at.bytes)
        };
        Some((0..at.words()).map(word).collect())
    }

    /// A vector with a block from each address.
    fn load_blocks(&mut self, addresses: impl Iterator<Item = Address>) -> Reg {
        addresses.zip(0..).fold(NONE, |vector, (address, block)| match block {
            0 => self.b.load(Load::FirstBlock, address),
            _ => self.b.read(Op::Load(Load::Block(block), address.offset()), &[address.base, address.index, vector]),
        })
    }

    /// One load for each lane's address.
    fn load_apart(&mut self, at: &Addressing, addresses: &[Address]) -> Vec<Reg> {
        // For each lane, the first that has its address.
        let leader = |address: &Address| addresses.iter().take_while(|&other| other != address).count();
        let leaders: SmallVec<[usize; MAX_LANES]> = addresses.iter().map(leader).collect();
        let distinct = || (0..addresses.len()).filter(|&lane| leaders[lane] == lane);
        let blocks = self.width() / BLOCK;
        let most_vectors = if self.gang.machine.has_cheap_shuffles { 2 } else { 1 };
        if at.words() > 1 && (2..=most_vectors * blocks).contains(&distinct().count()) {
            let rows: Vec<usize> = distinct().collect();
            let vectors: Vec<Reg> =
                rows.chunks(blocks).map(|rows| self.load_blocks(rows.iter().map(|&lane| addresses[lane]))).collect();
            let word = |word: usize| {
                let source = |leader: &usize| (rows.partition_point(|row| row < leader) * BLOCK + word) as u32;
                self.pick(&vectors, &leaders.iter().map(source).collect::<Sources>())
            };
            return (0..at.words()).map(word).collect();
        }
        if distinct().count() > if at.words() > 1 { 2 } else { MAX_MERGED } {
            let rows = std::array::from_fn(|lane| self.load_blocks(addresses[lane..].iter().copied().step_by(BLOCK)));
            let words = self.transpose(rows);
            return words[..at.words()].iter().map(|&word| self.trimmed(word, at.bytes)).collect();
        }
        let word = |word: i32| {
            let mut result = NONE;
            for leader in distinct() {
                let loaded = self.b.load(Load::Splat, addresses[leader].plus(4 * word));
                let source = |lane: usize| match leaders[lane].cmp(&leader) {
                    std::cmp::Ordering::Less => lane as u32,
                    std::cmp::Ordering::Equal => (addresses.len() + lane) as u32,
                    std::cmp::Ordering::Greater => ANY,
                };
                result = self.b.shuffle(result, loaded, source);
            }
            self.trimmed(result, at.bytes)
        };
        (0..at.words() as i32).map(word).collect()
    }

    /// Right for any offsets: each element of each lane is checked alone.
    pub(super) fn gather(&mut self, at: &Addressing) -> Vec<Reg> {
        let (offsets, parts) = (self.offsets(at), self.mask.len());
        let mut words = vec![self.b.filled(0); at.words() * parts];
        for byte in (0..at.bytes).step_by(at.element.min(4) as usize) {
            let fit = self.lanes_that_fit(at, &offsets, byte - byte % at.element, at.element);
            let origin = at.origin.plus(byte as i32);
            for part in self.live_parts() {
                let lanes = self.b.logic(LogicOp::And, fit[part], self.mask[part]);
                let loaded = self.b.read(Op::Gather(origin.displacement), &[origin.base, offsets[part], lanes]);
                let piece = self.trimmed(loaded, at.element);
                let placed = self.integer_by(Prim::Shl, piece, byte % 4 * 8);
                let word = &mut words[byte as usize / 4 * parts + part];
                *word = self.b.logic(LogicOp::Or, *word, placed);
            }
        }
        words
    }
}
