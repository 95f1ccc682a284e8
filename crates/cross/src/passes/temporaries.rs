//! Removes the variables that a compiler made, to give a value an address or to carry it out of a branch.
//!
//! One that is stored and then loaded once becomes the value. One that each arm of an `If` sets becomes its result.
//! One that stands in for a variable during a call becomes that variable. A table becomes its constant.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::mentions::{Mention, Mentions, Use};
use spirkit_ir::{ConstantId, Edit, Editor, Function, InstId, LocalId, Op, Target, Terminator, Type, Value};

use crate::emit::Emit;

/// What glslang calls the copy of a value that it indexes.
const TABLE: &str = "indexable";
/// The names that glslang gives its temporaries.
const NAMES: [&str; 3] = ["param", "arg", TABLE];

pub fn run(editor: &mut Editor) {
    let mut mentions = of_temporaries(editor.function);
    for step in [forward, join_arms, pass_directly] {
        let removed = step(editor, &mentions);
        if !removed.is_empty() {
            editor.function.remove_insts(&removed);
            editor.substitute_everywhere();
            mentions = of_temporaries(editor.function);
        }
    }
    forward_tables(editor, &mentions);
}

/// The instructions that a step has made needless.
type Removed = FxHashSet<InstId>;

fn is_temporary(function: &Function, local: LocalId) -> bool {
    function.locals[local].name.as_deref().is_none_or(|name| NAMES.contains(&name))
}

fn of_temporaries(function: &Function) -> Mentions {
    Mentions::of_locals(function, |local| is_temporary(function, local))
}

/// The mentions of each temporary that is only used as a whole.
fn whole<'m>(function: &Function, mentions: &'m Mentions) -> Vec<&'m [Mention]> {
    let all =
        mentions.iter().filter(|&(local, uses)| is_temporary(function, local) && uses.iter().all(|it| it.is_whole));
    all.map(|(_, uses)| uses).collect()
}

fn stored(function: &Function, store: &Mention) -> Value {
    function.insts[store.inst].args[1]
}

fn loaded(function: &Function, load: &Mention) -> Value {
    function.insts[load.inst].results[0]
}

fn forward(editor: &mut Editor, mentions: &Mentions) -> Removed {
    let mut removed = Removed::default();
    for uses in whole(editor.function, mentions) {
        if let [store, load] = uses
            && (store.kind, load.kind) == (Use::Store, Use::Load)
            && store.block == load.block
        {
            editor.replace(loaded(editor.function, load), stored(editor.function, store));
            removed.extend([store.inst, load.inst]);
        }
    }
    removed
}

fn join_arms(editor: &mut Editor, mentions: &Mentions) -> Removed {
    let mut variables = whole(editor.function, mentions);
    variables.retain(|uses| uses.len().is_multiple_of(3) && uses[1].kind == Use::Store);
    if variables.is_empty() {
        return Removed::default();
    }
    let (function, jumps) = (&*editor.function, editor.function.jumps());
    // The `If`s that are left only at the ends of both arms, by their blocks.
    let mut branches = FxHashMap::default();
    for block in function.live_blocks() {
        for &inst in &function.blocks[block].insts {
            if let Op::If { then, otherwise } = function.insts[inst].op
                && jumps.get(&Target::Exit(inst)).is_some_and(|exits| exits[..] == [then, otherwise])
            {
                branches.insert([then, otherwise, block], inst);
            }
        }
    }
    let mut removed = Removed::default();
    let branch_of = |uses: &[Mention]| match uses {
        [first, second, load] if [first.kind, second.kind, load.kind] == [Use::Store, Use::Store, Use::Load] => {
            branches.get(&[first.block, second.block, load.block]).copied()
        }
        _ => None,
    };
    // Slang uses one variable for many branches in turn.
    variables.retain(|uses| uses.chunks(3).all(|turn| branch_of(turn).is_some()));
    for turn in variables.into_iter().flat_map(|uses| uses.chunks(3)) {
        let (Some(branch), [first, second, load]) = (branch_of(turn), turn) else { continue };
        for store in [first, second] {
            let value = stored(editor.function, store);
            if let Terminator::Jump { values, .. } = &mut editor.function.blocks[store.block].terminator {
                values.push(value);
            }
        }
        let old = loaded(editor.function, load);
        let result = editor.function.add_result(branch, editor.ty(old));
        editor.replace(old, result);
        removed.extend([first.inst, second.inst, load.inst]);
    }
    removed
}

/// A call that is given a temporary, which is then copied to a variable.
struct CopyOut<'m> {
    /// The load of the variable and the store that fill the temporary first.
    copy_in: Option<(&'m Mention, &'m Mention)>,
    call: &'m Mention,
    load: &'m Mention,
    store: &'m Mention,
}

impl CopyOut<'_> {
    /// Whether nothing could tell if the callee worked on the variable itself, which has these `uses`.
    fn is_unobserved(&self, mentions: &Mentions, uses: &[Mention]) -> bool {
        let start = self.copy_in.map_or(self.call.time, |(load, _)| load.time + 1);
        let next = &uses[uses.partition_point(|it| it.time < start)];
        // In a loop, a temporary that is not filled first still has the value of the last call.
        let is_only_write = || uses.iter().all(|it| it.kind == Use::Load || it.inst == self.store.inst);
        next.inst == self.store.inst
            && !mentions.are_apart(self.call, self.store)
            && (self.copy_in.is_some() || !self.call.is_in_loop || is_only_write())
    }
}

fn copies_out<'m>(function: &Function, mentions: &'m Mentions) -> Vec<CopyOut<'m>> {
    let counts = function.use_counts();
    let (mut loads, mut stores) = (FxHashMap::default(), FxHashMap::default());
    for (local, uses) in mentions.iter() {
        loads.extend(uses.iter().filter(|it| it.covers(Use::Load)).map(|it| (loaded(function, it), (local, it))));
        stores.extend(uses.iter().filter(|it| it.covers(Use::Store)).map(|it| (stored(function, it), (local, it))));
    }
    let find = |uses: &'m [Mention]| {
        let (fill, call, load) = match uses {
            [fill, call, load] => (Some(fill), call, load),
            [call, load] => (None, call, load),
            _ => return None,
        };
        if (call.kind, load.kind) != (Use::Call, Use::Load) || counts[loaded(function, load).index()] != 1 {
            return None;
        }
        let &(variable, store) = stores.get(&loaded(function, load))?;
        let pointer_type = |it: &Mention| function.values[function.insts[it.inst].args[0]].ty;
        let copy_in = match fill {
            Some(fill @ &Mention { kind: Use::Store, .. }) => {
                let is_source = |it: &&(LocalId, &Mention)| it.0 == variable && it.1.block == call.block;
                Some((loads.get(&stored(function, fill)).filter(is_source)?.1, fill))
            }
            Some(_) => return None,
            None => None,
        };
        let copy = CopyOut { copy_in, call, load, store };
        let is_named = !is_temporary(function, variable);
        let is_filled_here = fill.is_none_or(|fill| fill.block == call.block);
        let is_sound =
            pointer_type(load) == pointer_type(store) && copy.is_unobserved(mentions, mentions.of(variable)?);
        if is_named && is_filled_here && is_sound { Some(copy) } else { None }
    };
    whole(function, mentions).into_iter().filter_map(find).collect()
}

fn pass_directly(editor: &mut Editor, mentions: &Mentions) -> Removed {
    let mut removed = Removed::default();
    let is_read_back = |uses: &[Mention]| matches!(uses, [.., Mention { kind: Use::Call, .. }, _]);
    if !mentions.iter().any(|(_, uses)| is_read_back(uses)) {
        return removed;
    }
    for CopyOut { copy_in, call, load, store } in copies_out(editor.function, &Mentions::new(editor.function)) {
        let function = &mut *editor.function;
        let [temporary, variable] = [load, store].map(|it| function.insts[it.inst].args[0]);
        let replace = |&arg: &Value| if function.is_same(arg, temporary) { variable } else { arg };
        function.insts[call.inst].args = function.insts[call.inst].args.iter().map(replace).collect();
        removed.extend([load, store].into_iter().chain(copy_in.map(|(_, fill)| fill)).map(|it| it.inst));
    }
    removed
}

/// The one constant that a table is ever given. Before the store it is undefined, so it may as well hold it then too.
fn table_constant(editor: &Editor, local: LocalId, uses: &[Mention]) -> Option<ConstantId> {
    let (function, shader) = (&*editor.function, &*editor.shader);
    let writes = uses.iter().filter(|it| it.kind != Use::Load);
    let constants =
        writes.map(|it| if it.covers(Use::Store) { function.as_constant(stored(function, it)) } else { None });
    let mut constants = constants.chain(function.locals[local].initializer.map(Some));
    let constant = constants.next()??;
    let is_table = function.locals[local].name.as_deref().is_none_or(|name| name == TABLE)
        && matches!(shader.types[shader.constants[constant].ty], Type::Array { .. })
        && editor.shader.fixed_bits(constant).is_none();
    if is_table && constants.all(|other| other == Some(constant)) { Some(constant) } else { None }
}

fn forward_tables(editor: &mut Editor, mentions: &Mentions) {
    let tables = mentions.iter().filter_map(|(local, uses)| Some((local, table_constant(editor, local, uses)?)));
    let tables: FxHashMap<_, _> = tables.collect();
    if tables.is_empty() {
        return;
    }
    editor.rewrite(|editor, _, inst| {
        let (Op::Load(_) | Op::Store(_)) = inst.op else { return Edit::Keep };
        let root = editor.function.as_local(editor.function.root(inst.args[0]));
        let Some(&table) = root.and_then(|local| tables.get(&local)) else { return Edit::Keep };
        if inst.results.is_empty() {
            return Edit::Remove;
        }
        let (table, (_, indices)) = (editor.constant(table), editor.function.path(inst.args[0]));
        Edit::Replace(indices.into_iter().fold(table, |value, index| editor.extract_at(value, index)))
    });
}

/// Removes the variables with no name that are only written.
pub fn remove_unread(editor: &mut Editor) {
    let unnamed = Mentions::of_locals(editor.function, |local| editor.function.locals[local].name.is_none());
    let unread = unnamed.iter().filter(|(_, uses)| uses.iter().all(|it| it.kind == Use::Store));
    let stores = unread.flat_map(|(_, uses)| uses).map(|it| it.inst).collect();
    editor.function.remove_insts(&stores);
}
