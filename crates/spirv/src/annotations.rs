//! Names and decorations by id and member, indexed on first use.

use std::collections::HashSet;

use crate::{Decoration, Enumeration, Id, IdMap, Inst, InstIndex, Module, Op, Operand};

/// One decoration of an id or a member.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'m> {
    /// Which decoration.
    pub decoration: Decoration,
    /// The instruction that states it. Its target is a group, if it was applied through one.
    pub inst: Inst<'m>,
}

impl<'m> Decorated<'m> {
    /// The decoration's own operands.
    pub fn parameters(self) -> impl Iterator<Item = Operand<'m>> + Clone {
        self.inst.operands().skip(decoration_operand(self.inst.op()) + 1)
    }

    /// The first parameter as a number, or 0.
    pub fn literal(self) -> u32 {
        self.inst.literal(decoration_operand(self.inst.op()) + 1)
    }

    /// The first parameter as an enumerant, such as a [`crate::BuiltIn`].
    pub fn value<E: Enumeration>(self) -> E {
        E::from_word(self.literal())
    }
}

fn decoration_operand(op: Op) -> usize {
    if matches!(op, Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT) { 2 } else { 1 }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    target: Id,
    member: Option<u32>,
    inst: InstIndex,
}

impl Entry {
    fn decorated(self, module: &Module) -> Decorated<'_> {
        let inst = module.inst(self.inst);
        Decorated { decoration: inst.value(decoration_operand(inst.op())), inst }
    }
}

/// Entries sorted by target and member, and in the module's order within those.
#[derive(Clone, Debug)]
struct Table {
    entries: Vec<Entry>,
    ranges: IdMap<(u32, u32)>,
}

impl Table {
    fn new(module: &Module, mut entries: Vec<Entry>) -> Self {
        entries.sort_by_key(|entry| (entry.target, entry.member));
        let (mut ranges, mut start) = (module.id_map(), 0);
        for run in entries.chunk_by(|a, b| a.target == b.target) {
            ranges.insert(run[0].target, (start, start + run.len() as u32));
            start += run.len() as u32;
        }
        Self { entries, ranges }
    }

    fn is_crowded(&self) -> bool {
        const CROWD: usize = 64;
        self.entries.chunk_by(|a, b| (a.target, a.member) == (b.target, b.member)).any(|run| run.len() > CROWD)
    }

    #[inline]
    fn of_target(&self, target: Id) -> &[Entry] {
        self.ranges.get(target).map_or(&[], |&(start, end)| &self.entries[start as usize..end as usize])
    }

    #[inline]
    fn find(&self, target: Id, member: Option<u32>) -> &[Entry] {
        let entries = self.of_target(target);
        if entries.is_empty() {
            return entries;
        }
        &entries[entries.partition_point(|it| it.member < member)..entries.partition_point(|it| it.member <= member)]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Annotations {
    names: Table,
    decorations: Table,
    /// If some target has a crowd of them: only the first decoration of each kind, so that a search stays short.
    first_decorations: Option<Table>,
    /// The instructions that apply groups. They are followed on look-up, as expanding them could be quadratic.
    groups: Table,
}

impl Annotations {
    fn new(module: &Module) -> Self {
        let (mut names, mut decorations, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for inst in module.instructions().filter(|inst| !inst.is_unknown()) {
            let entry = |target, member| Entry { target, member, inst: inst.index() };
            match inst.op() {
                Op::Name => names.push(entry(inst.id(0), None)),
                Op::MemberName => names.push(entry(inst.id(0), Some(inst.literal(1)))),
                Op::Decorate | Op::DecorateId | Op::DecorateString => decorations.push(entry(inst.id(0), None)),
                op if decoration_operand(op) == 2 => decorations.push(entry(inst.id(0), Some(inst.literal(1)))),
                Op::GroupDecorate => groups.extend(inst.ids_from(1).map(|target| entry(target, None))),
                Op::GroupMemberDecorate => {
                    let pairs = inst.args()[1..].as_chunks().0;
                    groups.extend(pairs.iter().map(|&[target, member]| entry(Id(target), Some(member))));
                }
                _ => {}
            }
        }
        let [names, decorations, groups] = [names, decorations, groups].map(|entries| Table::new(module, entries));
        let first_decorations = decorations.is_crowded().then(|| {
            let mut seen = HashSet::new();
            let is_first =
                |entry: &Entry| seen.insert((entry.target, entry.member, entry.decorated(module).decoration));
            Table::new(module, decorations.entries.iter().copied().filter(is_first).collect())
        });
        Self { names, decorations, first_decorations, groups }
    }
}

impl Module {
    #[inline]
    fn annotations(&self) -> &Annotations {
        self.annotations.get_or_init(|| Annotations::new(self))
    }

    /// The first name that `OpName` gives `id`. It may be empty.
    pub fn name(&self, id: Id) -> Option<String> {
        self.annotations().names.find(id, None).first().map(|entry| self.inst(entry.inst).string(1))
    }

    /// The first name that `OpMemberName` gives a member of the structure type `id`.
    pub fn member_name(&self, id: Id, member: u32) -> Option<String> {
        self.annotations().names.find(id, Some(member)).first().map(|entry| self.inst(entry.inst).string(2))
    }

    /// The decorations of `id` itself, those from groups included.
    pub fn decorations(&self, id: Id) -> impl Iterator<Item = Decorated<'_>> + Clone {
        self.decorations_in(&self.annotations().decorations, id, None)
    }

    /// The decorations of a member of the structure type `id`, those from groups included.
    pub fn member_decorations(&self, id: Id, member: u32) -> impl Iterator<Item = Decorated<'_>> + Clone {
        self.decorations_in(&self.annotations().decorations, id, Some(member))
    }

    /// The first such decoration of `id`.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<Decorated<'_>> {
        self.first_decoration(id, None, decoration)
    }

    /// The first such decoration of a member of `id`.
    pub fn member_decoration(&self, id: Id, member: u32, decoration: Decoration) -> Option<Decorated<'_>> {
        self.first_decoration(id, Some(member), decoration)
    }

    fn first_decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<Decorated<'_>> {
        let Annotations { decorations, first_decorations, groups, .. } = self.annotations();
        if decorations.of_target(id).is_empty() && groups.of_target(id).is_empty() {
            return None;
        }
        let table = first_decorations.as_ref().unwrap_or(decorations);
        self.decorations_in(table, id, member).find(|it| it.decoration == decoration)
    }

    fn decorations_in<'m>(
        &'m self,
        table: &'m Table,
        id: Id,
        member: Option<u32>,
    ) -> impl Iterator<Item = Decorated<'m>> + Clone {
        let of_group = move |applied: &Entry| table.find(self.inst(applied.inst).id(0), None);
        let through_groups = self.annotations().groups.find(id, member).iter().flat_map(of_group);
        table.find(id, member).iter().chain(through_groups).map(|entry| entry.decorated(self))
    }
}
