//! Undoes what compilers do to give values an address.
//!
//! A pointer parameter that is never written through is marked [`by_value`](Program::by_value), and callers pass
//! what it points to. A compiler's temporary that is then only stored and loaded once disappears. A local array that
//! only ever holds one constant becomes that constant.

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, ConstantId, Inst, LocalId, Op, Type, Value, ValueDef};

use crate::edit::{Edit, Editor, each_function};
use crate::effects::{Region, Summaries};
use crate::program::{Program, Result, Sources};

/// The names that glslang gives its temporaries.
const TEMPORARIES: [&str; 3] = ["param", "arg", "indexable"];

pub fn run(program: &mut Program) -> Result<()> {
    let summaries = Summaries::new(program);
    let mut by_value: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for id in program.call_order() {
        let function = &program.shader.functions[id];
        for (at, &param) in function.blocks[function.body].params.iter().enumerate() {
            if program.is_reference(function.values[param].ty) && !summaries[id].written_params.contains(&at) {
                program.by_value.insert((id, param));
                by_value.entry(id).or_default().push(at);
            }
        }
    }
    each_function(program, |editor| {
        editor.rewrite(|editor, id, inst| {
            if let Op::Call(callee) = inst.op {
                for &at in by_value.get(&callee).into_iter().flatten() {
                    editor.function.insts[id].args[at] = editor.load(inst.args[at]);
                }
            }
            Ok(Edit::Keep)
        })?;
        forward_temporaries(editor)?;
        forward_tables(editor, &summaries)
    })
}

fn local(editor: &Editor, value: Value) -> Option<LocalId> {
    match editor.function.values[value].def {
        ValueDef::Local(local) => Some(local),
        _ => None,
    }
}

fn forward_temporaries(editor: &mut Editor) -> Result<()> {
    let function = &editor.function;
    let mut mentions: FxHashMap<LocalId, Vec<(BlockId, &Inst)>> = FxHashMap::default();
    for block in function.live_blocks() {
        for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
            for local in inst.args.iter().filter_map(|&arg| local(editor, arg)) {
                mentions.entry(local).or_default().push((block, inst));
            }
        }
    }
    let forwarded = mentions.into_iter().filter_map(|(local, mentions)| match mentions[..] {
        [(first, Inst { op: Op::Store(_), args, .. }), (second, Inst { op: Op::Load(_), .. })] if first == second => {
            let name = function.locals[local].name.as_deref();
            name.is_none_or(|name| TEMPORARIES.contains(&name)).then(|| (local, args[1]))
        }
        _ => None,
    });
    let forwarded: FxHashMap<_, _> = forwarded.collect();
    editor.rewrite(|editor, _, inst| {
        Ok(match inst.args.first().and_then(|&pointer| forwarded.get(&local(editor, pointer)?)) {
            Some(&value) if !inst.results.is_empty() => Edit::Replace(editor.substitute(value)),
            Some(_) => Edit::Remove,
            None => Edit::Keep,
        })
    })
}

/// Before the store a table is undefined, so it may as well hold the constant then too.
fn forward_tables(editor: &mut Editor, summaries: &Summaries) -> Result<()> {
    let function = &editor.function;
    let initial = function.locals.iter().filter_map(|(id, local)| Some((id, Some(local.initializer?))));
    let mut tables: FxHashMap<LocalId, Option<ConstantId>> = initial.collect();
    for inst in function.live_insts().map(|inst| &function.insts[inst]) {
        let is_whole_store = matches!(inst.op, Op::Store(_)) && local(editor, inst.args[0]).is_some();
        let stored = if is_whole_store { function.as_constant(inst.args[1]) } else { None };
        for region in summaries.of(editor.program, function, inst).writes {
            if let Region::Local(local) = region {
                tables.entry(local).and_modify(|held| *held = held.filter(|_| *held == stored)).or_insert(stored);
            }
        }
        let is_plain = matches!(inst.op, Op::Store(_) | Op::Load(_) | Op::Access);
        for &arg in inst.args.iter().filter(|_| !is_plain) {
            tables.extend(local(editor, function.root(arg)).map(|local| (local, None)));
        }
    }
    let shader = &editor.program.shader;
    tables.retain(|&local, constant| {
        let is_array = |constant| matches!(shader.types[shader.constants[constant].ty], Type::Array { .. });
        function.locals[local].name.as_deref() == Some("indexable")
            && constant.is_some_and(|constant| is_array(constant) && editor.program.bits(constant).is_none())
    });
    editor.rewrite(|editor, _, inst| {
        let (Op::Load(_) | Op::Store(_)) = inst.op else { return Ok(Edit::Keep) };
        let root = local(editor, editor.function.root(inst.args[0]));
        let Some(&Some(table)) = root.and_then(|local| tables.get(&local)) else { return Ok(Edit::Keep) };
        if inst.results.is_empty() {
            return Ok(Edit::Remove);
        }
        let (mut chains, mut pointer) = (Vec::new(), inst.args[0]);
        while let Some(access) = editor.function.source(pointer) {
            chains.push(access.args[1..].to_vec());
            pointer = access.args[0];
        }
        let table = editor.constant(table);
        Ok(Edit::Replace(
            chains.into_iter().rev().flatten().fold(table, |value, index| editor.extract_at(value, index)),
        ))
    })
}
