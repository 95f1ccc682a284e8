//! Joins loads, and stores, of adjacent elements into accesses of up to 16 bytes.
//!
//! A lane then moves a whole row at once, and the rows are transposed, where each element would need a gather or a
//! scatter. A joined load stands where its first member did and a joined store where its last did, so the members
//! have no conflicting access between them.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Num, Prim};

use crate::kernel::{Access, Args, Block, End, Kernel, Node, Op, Region, Stability, Stmt, Value};
use crate::resources::Slot;

pub const ROW_BYTES: i64 = 16;
/// Groups that may grow, and their stores, are searched one by one, so there are at most this many of each.
const MAX_OPEN: usize = 64;

pub fn coalesce(mut kernel: Kernel) -> Kernel {
    let mut body = std::mem::replace(&mut kernel.body, Block { stmts: Vec::new(), end: End::Open });
    coalesce_block(&mut kernel, &mut body);
    kernel.body = body;
    kernel
}

#[derive(Clone, Copy)]
struct Member {
    offset: i64,
    /// Among the block's statements.
    position: usize,
    value: Value,
}

/// Accesses that differ in their offsets alone share a key.
type Key = (Access, Args);

fn coalesce_block(kernel: &mut Kernel, block: &mut Block) {
    block.children_mut().for_each(|child| coalesce_block(kernel, child));
    let mut replacements = FxHashMap::default();
    let (load_groups, store_groups) = find_groups(kernel, block);
    for (key, mut members) in load_groups {
        members.sort_by_key(|member| member.offset);
        let element = i64::from(key.0.element);
        for row in rows(&members, |first, _, next| (next - first) % element == 0 && next + element - first <= ROW_BYTES)
        {
            join_loads(kernel, &key, row, &mut replacements);
        }
    }
    for (key, mut members) in store_groups {
        members.sort_by_key(|member| member.offset);
        let element = i64::from(key.0.element);
        for row in rows(&members, |first, last, next| next == last + element && next + element - first <= ROW_BYTES) {
            // Only whole words are stored together.
            let per_word = (4 / element).max(1) as usize;
            join_stores(kernel, &key, &row[..row.len() / per_word * per_word], &mut replacements);
        }
    }
    if !replacements.is_empty() {
        for (position, stmt) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            match replacements.remove(&position) {
                Some(values) => block.stmts.extend(Vec::into_iter(values).map(Stmt::Inst)),
                None => block.stmts.push(stmt),
            }
        }
    }
}

type Groups = Vec<(Key, Vec<Member>)>;

fn find_groups(kernel: &Kernel, block: &Block) -> (Groups, Groups) {
    let mut finder = Finder {
        kernel,
        loads: Groups::new(),
        stores: Groups::new(),
        invariant: FxHashMap::default(),
        open: Vec::new(),
        is_storing: false,
    };
    for (position, stmt) in block.stmts.iter().enumerate() {
        match stmt {
            Stmt::Inst(value) => finder.inst(position, *value),
            // A bare exit writes nothing, and a load that it would have skipped does no harm.
            Stmt::When(_, inner) | Stmt::Scope(_, inner) if inner.stmts.is_empty() && inner.as_loop().is_none() => {
                finder.is_storing = false;
            }
            Stmt::When(..) | Stmt::Scope(..) => finder.close_all(),
        }
    }
    (finder.loads, finder.stores)
}

struct Finder<'a> {
    kernel: &'a Kernel,
    loads: Groups,
    stores: Groups,
    /// The groups of loads from memory that nothing writes, which any later load may join.
    invariant: FxHashMap<Key, usize>,
    /// The other groups of loads that may still grow, each with the offsets that have been written through its key.
    open: Vec<(usize, Vec<i64>)>,
    /// Whether the last group of stores may still grow.
    is_storing: bool,
}

impl Finder<'_> {
    fn close_all(&mut self) {
        self.open.clear();
        self.is_storing = false;
    }

    fn inst(&mut self, position: usize, value: Value) {
        let (kernel, node) = (self.kernel, &self.kernel.nodes[value]);
        let access = node.op.access().map(|access| kernel.access(access));
        if matches!(node.op, Op::Declare(_)) || access.is_some_and(|access| matches!(access.region, Region::Private(_)))
        {
            return;
        }
        let joinable = access.filter(|access| {
            access.stability != Stability::Volatile
                && !access.strides.is_empty()
                && access.offset.unsigned_abs() < 1 << 31
        });
        let keyed = joinable.map(|access| {
            let key = (Access { offset: 0, float: false, ..access.clone() }, node.args[..=access.strides.len()].into());
            (key, Member { offset: access.offset, position, value })
        });
        match (node.op, keyed) {
            (Op::Load(_), Some((key, member))) => self.load(key, member),
            (Op::Store(_), Some((key, member))) => self.store(key, member),
            (op, _) if op.has_effect() => self.close_all(),
            (op @ Op::Load(_), _) => self.is_storing &= kernel.is_pure(op),
            _ => {}
        }
    }

    fn load(&mut self, key: Key, member: Member) {
        let (kernel, fresh) = (self.kernel, self.loads.len());
        let group = if key.0.stability == Stability::Invariant {
            *self.invariant.entry(key.clone()).or_insert(fresh)
        } else {
            let misses = |written: i64| are_apart(kernel, &key, member.offset, written);
            self.is_storing &= self.stores.last().is_some_and(|(stored, members)| match *stored == key {
                true => members.iter().all(|stored| misses(stored.offset)),
                false => are_in_different_memory(kernel, stored, &key),
            });
            self.open.retain(|(group, written)| self.loads[*group].0 != key || written.iter().copied().all(misses));
            let known = self.open.iter().map(|open| open.0).find(|&group| self.loads[group].0 == key);
            if known.is_none() {
                self.open.drain(..self.open.len().saturating_sub(MAX_OPEN));
                // Stores that may still sink below this load are as good as after it.
                let sinking = self.stores.last().filter(|(stored, _)| self.is_storing && *stored == key);
                let written = sinking.into_iter().flat_map(|(_, members)| members).map(|member| member.offset);
                self.open.push((fresh, written.collect()));
            }
            known.unwrap_or(fresh)
        };
        if group == fresh {
            self.loads.push((key, Vec::new()));
        }
        self.loads[group].1.push(member);
    }

    fn store(&mut self, key: Key, member: Member) {
        self.open.retain_mut(|(group, written)| {
            let loaded = &self.loads[*group].0;
            if *loaded != key {
                return are_in_different_memory(self.kernel, loaded, &key);
            }
            written.push(member.offset);
            written.len() <= MAX_OPEN
        });
        // Rising offsets cannot overlap, so the order among them does not matter.
        let follows = |last: &Member| last.offset + i64::from(key.0.element) <= member.offset;
        match self.stores.last_mut() {
            Some((open, members))
                if self.is_storing
                    && *open == key
                    && members.len() < MAX_OPEN
                    && members.last().is_some_and(follows) =>
            {
                members.push(member);
            }
            _ => self.stores.push((key, vec![member])),
        }
        self.is_storing = true;
    }
}

/// Whether the elements at two offsets from a key differ, whichever two lanes reach them. They do if they lie in
/// different places of the period by which the lanes' addresses differ, as two fields of a structure do.
fn are_apart(kernel: &Kernel, (access, args): &Key, a: i64, b: i64) -> bool {
    let period = |(&index, &stride): (&Value, &u32)| u64::from(stride) << known_zeros(kernel, index, 4).min(16);
    let period = args[1..].iter().zip(&access.strides).map(period).fold(0, greatest_common_divisor).max(1) as i64;
    let (distance, bytes) = ((a - b).rem_euclid(period), i64::from(access.element));
    bytes <= distance && distance + bytes <= period
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// How many low bits of a value are sure to be zero.
fn known_zeros(kernel: &Kernel, value: Value, depth: u32) -> u32 {
    let node = &kernel.nodes[value];
    let of = |operand: usize| known_zeros(kernel, node.args[operand], depth - 1);
    match node.op {
        Op::Const(bits) => bits.trailing_zeros(),
        _ if depth == 0 => 0,
        Op::Prim(Prim::Shl, Num::I32) => of(0) + kernel.constant(node.args[1]).map_or(0, |count| count & 31),
        Op::Prim(Prim::Mul, Num::I32) => of(0) + of(1),
        Op::Prim(Prim::Add | Prim::Sub, Num::I32) => of(0).min(of(1)),
        _ => 0,
    }
}

/// Bindings may overlap each other, but not the workgroup's memory.
fn are_in_different_memory(kernel: &Kernel, a: &Key, b: &Key) -> bool {
    let is_workgroup = |(access, args): &Key| match access.region {
        Region::Slots => {
            let slot = kernel.tables.slots.get(kernel.constant(args[0])?)?;
            Some(matches!(slot, Slot::Workgroup { .. }))
        }
        Region::Allocations | Region::Private(_) => Some(false),
    };
    matches!((is_workgroup(a), is_workgroup(b)), (Some(a), Some(b)) if a != b)
}

/// Cuts sorted members into rows. `extends` takes the offsets of a row's first and last members and of the next.
fn rows(mut members: &[Member], extends: impl Fn(i64, i64, i64) -> bool) -> impl Iterator<Item = &[Member]> {
    std::iter::from_fn(move || {
        let first = members.first()?.offset;
        let length = 1 + members.windows(2).take_while(|pair| extends(first, pair[0].offset, pair[1].offset)).count();
        members.split_off(..length)
    })
}

fn define(kernel: &mut Kernel, op: Op, args: Args, bound: u32) -> Value {
    kernel.bounds.push(bound);
    kernel.nodes.push(Node { op, args })
}

/// Appends `value` combined with a constant.
fn with_constant(kernel: &mut Kernel, list: &mut Vec<Value>, prim: Prim, value: Value, constant: u32) -> Value {
    let constant = define(kernel, Op::Const(constant), Args::new(), constant);
    list.push(define(kernel, Op::Prim(prim, Num::I32), smallvec![value, constant], u32::MAX));
    list[list.len() - 1]
}

fn row_access(kernel: &mut Kernel, key: &Key, row: &[Member]) -> crate::kernel::AccessId {
    let (first, last) = (row[0], row[row.len() - 1]);
    let count = ((last.offset - first.offset) / i64::from(key.0.element) + 1) as u8;
    let float = kernel.nodes[first.value].op.access().is_some_and(|access| kernel.access(access).float);
    kernel.tables.accesses.intern(Access { offset: first.offset, count, float, ..key.0.clone() })
}

fn join_loads(kernel: &mut Kernel, key: &Key, row: &[Member], replacements: &mut FxHashMap<usize, Vec<Value>>) {
    // The second word of a 64-bit load is found through the load itself, which therefore stays.
    if row.len() < 2 || key.0.element > 4 {
        return;
    }
    let access = row_access(kernel, key, row);
    let load = define(kernel, Op::Load(access), key.1.clone(), u32::MAX);
    let earliest = row.iter().map(|member| member.position).min();
    for member in row {
        let mut list = if Some(member.position) == earliest { vec![load] } else { Vec::new() };
        let byte = (member.offset - row[0].offset) as u32;
        list.push(define(kernel, Op::Word((byte / 4) as u8), smallvec![load], u32::MAX));
        let (mut part, bits, shift) = (list[list.len() - 1], 8 * u32::from(key.0.element), byte % 4 * 8);
        if shift != 0 {
            part = with_constant(kernel, &mut list, Prim::UShr, part, shift);
        }
        if shift + bits < 32 {
            part = with_constant(kernel, &mut list, Prim::And, part, (1 << bits) - 1);
        }
        // The last step takes over the old load's identity, and so its users.
        kernel.nodes[member.value] = kernel.nodes[part].clone();
        list.pop();
        list.push(member.value);
        replacements.insert(member.position, list);
    }
}

fn join_stores(kernel: &mut Kernel, key: &Key, row: &[Member], replacements: &mut FxHashMap<usize, Vec<Value>>) {
    let [.., _, last] = row else { return };
    let (mut list, mut args) = (Vec::new(), key.1.clone());
    for member in row {
        let data: SmallVec<[Value; 2]> = kernel.nodes[member.value].args[key.1.len()..].into();
        match (member.offset - row[0].offset) as u32 % 4 * 8 {
            0 => args.extend(data),
            shift => {
                let (raised, word) = (with_constant(kernel, &mut list, Prim::Shl, data[0], shift), args.len() - 1);
                args[word] = define(kernel, Op::Prim(Prim::Or, Num::I32), smallvec![args[word], raised], u32::MAX);
                list.push(args[word]);
            }
        }
        replacements.insert(member.position, Vec::new());
    }
    let access = row_access(kernel, key, row);
    list.push(define(kernel, Op::Store(access), args, u32::MAX));
    replacements.insert(last.position, list);
}
