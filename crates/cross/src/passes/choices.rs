//! Removes the pointers that are chosen at run time, which no target can hold.
//!
//! Such a pointer has one of a few *routes*: a variable and the members on the way. It is replaced by integers, namely
//! which route it has and the array indices of each, and an access through it becomes a branch for each route.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    Edit, Editor, Inst, InstId, LayoutShape, Op, Pure, Scalar, Target, Terminator, Type, Value, ValueDef,
};

use crate::refusal::{Result, refuse};

/// The most routes of one pointer.
const MOST_ROUTES: usize = 16;

#[derive(Clone)]
struct Route {
    root: Value,
    /// A member of a struct, or else an element.
    steps: Vec<Option<u32>>,
    /// The stride of the last step, if it is to an element and the module gives one.
    stride: Option<u32>,
}

impl Route {
    fn is(&self, editor: &Editor, other: &Route) -> bool {
        editor.function.is_same(self.root, other.root) && self.steps == other.steps
    }

    fn index_count(&self) -> usize {
        self.steps.iter().filter(|step| step.is_none()).count()
    }
}

/// A pointer as integers: the position of its route among `routes`, if there are several, and each one's indices.
#[derive(Clone, Default)]
struct Encoded {
    which: Option<Value>,
    routes: Vec<(Route, Vec<Value>)>,
}

struct Pass {
    routes: FxHashMap<Value, Vec<Route>>,
    choices: FxHashMap<Value, Encoded>,
}

pub fn run(editor: &mut Editor) -> Result {
    let candidates = candidates(editor);
    if candidates.is_empty() {
        return Ok(());
    }
    let routes = candidates.iter().map(|(pointer, _)| (*pointer, Vec::new())).collect();
    let mut pass = Pass { routes, choices: FxHashMap::default() };
    while pass.widen_routes(editor, &candidates)? {}

    let (jumps, blocks) = (editor.function.jumps(), editor.function.live_blocks());
    let receivers: FxHashMap<_, _> = jumps.keys().map(|&to| (to, editor.function.receivers(to).to_vec())).collect();
    editor.try_rewrite(|editor, id, inst| pass.instruction(editor, id, inst))?;
    for block in blocks {
        let terminator = editor.function.blocks[block].terminator.clone();
        if let Terminator::Jump { target, values } = terminator {
            let values = editor.append(block, |editor| pass.pass_on(editor, &values, &receivers[&target]))?;
            editor.function.blocks[block].terminator = Terminator::jump(target, &values);
        } else if terminator.values().iter().any(|&value| pass.is_chosen(editor, value)) {
            return refuse("a pointer that is returned", editor.function.blocks[block].origin);
        }
    }
    Ok(())
}

/// Each pointer that is chosen at run time, with those that it is chosen from.
fn candidates(editor: &Editor) -> Vec<(Value, Vec<Value>)> {
    let function = &*editor.function;
    let is_pointer =
        |value| matches!(editor.type_of(value), Type::Pointer { .. }) && editor.shader.is_reference(editor.ty(value));
    let may_choose = |inst: &Inst| {
        let params = || inst.op.blocks().flat_map(|block| &function.blocks[block].params);
        (inst.op.is_construct() || matches!(inst.op, Op::Select))
            && inst.results.iter().chain(params()).any(|&value| is_pointer(value))
    };
    if !function.may_have(may_choose) {
        return Vec::new();
    }
    let selects = function.live_insts().map(|inst| &function.insts[inst]).filter(|inst| inst.op == Op::Select);
    let all = selects.map(|inst| (inst.results[0], inst.args[1..].to_vec())).chain(function.carried_values());
    let mut candidates: Vec<_> = all.filter(|&(value, _)| is_pointer(value)).collect();
    candidates.sort();
    candidates
}

/// The pointer that another is derived from, and the instructions that derive it, in order.
fn derivation(editor: &Editor, mut pointer: Value) -> (Value, Vec<Inst>) {
    let mut insts = Vec::new();
    while let Some(inst) = editor.function.source(pointer).filter(|it| matches!(it.op, Op::Access | Op::Offset { .. }))
    {
        insts.push(inst.clone());
        pointer = inst.args[0];
    }
    insts.reverse();
    (pointer, insts)
}

/// Takes a route one instruction further, and gives the indices of the elements that it steps to.
fn extend(editor: &Editor, route: &mut Route, inst: &Inst) -> Result<Vec<Value>> {
    if let Op::Offset { stride } = inst.op {
        let is_along_array = route.steps.last() == Some(&None) && route.stride.is_none_or(|own| own == stride);
        return if is_along_array {
            Ok(Vec::new())
        } else {
            refuse("this arithmetic on a chosen pointer", inst.origin)
        };
    }
    let (shader, mut indices) = (&editor.shader, Vec::new());
    let mut layout = shader.pointee(editor.ty(inst.args[0])).map(|(_, layout)| layout);
    for &index in &inst.args[1..] {
        match layout.map(|layout| &shader.layouts[layout]).map(|it| (&it.shape, it.explicit)) {
            Some((LayoutShape::Struct { members, .. }, _)) => {
                let member = editor.bits(index).unwrap_or(0) as u32;
                route.steps.push(Some(member));
                layout = members.get(member as usize).map(|member| member.layout);
            }
            Some((&LayoutShape::Repeated { element, stride, .. }, explicit)) => {
                route.steps.push(None);
                indices.push(index);
                (layout, route.stride) = (Some(element), if explicit { Some(stride) } else { None });
            }
            _ => return refuse("this part of a chosen pointer", inst.origin),
        }
    }
    Ok(indices)
}

impl Pass {
    fn is_chosen(&self, editor: &Editor, pointer: Value) -> bool {
        self.routes.contains_key(&editor.function.root(pointer))
    }

    /// The routes of a pointer that is not derived from another.
    fn routes_of(&self, editor: &Editor, base: Value) -> Result<Vec<Route>> {
        match (self.routes.get(&base), editor.function.values[base].def) {
            (Some(routes), _) => Ok(routes.clone()),
            // Nothing may be reached through a null or undefined pointer.
            (_, ValueDef::Constant(_)) => Ok(Vec::new()),
            (_, ValueDef::Result(inst)) => refuse("a choice between such pointers", editor.function.insts[inst].origin),
            _ => Ok(vec![Route { root: base, steps: Vec::new(), stride: None }]),
        }
    }

    /// Gives each chosen pointer the routes of its candidates, and tells whether any was new.
    fn widen_routes(&mut self, editor: &Editor, candidates: &[(Value, Vec<Value>)]) -> Result<bool> {
        let mut has_grown = false;
        for (chosen, candidate) in candidates.iter().flat_map(|(chosen, all)| all.iter().map(move |it| (*chosen, *it)))
        {
            let (base, insts) = derivation(editor, candidate);
            for mut route in self.routes_of(editor, base)? {
                insts.iter().try_for_each(|inst| extend(editor, &mut route, inst).map(drop))?;
                let known = self.routes.entry(chosen).or_default();
                if known.len() > MOST_ROUTES {
                    return refuse("a choice between this many pointers", editor.origin);
                } else if !known.iter().any(|other| other.is(editor, &route)) {
                    known.push(route);
                    has_grown = true;
                }
            }
        }
        Ok(has_grown)
    }

    fn resolve(&self, editor: &mut Editor, pointer: Value) -> Result<Encoded> {
        let (base, insts) = derivation(editor, pointer);
        let mut choice = match self.choices.get(&base) {
            Some(choice) => choice.clone(),
            None => Encoded {
                which: None,
                routes: self.routes_of(editor, base)?.into_iter().map(|it| (it, Vec::new())).collect(),
            },
        };
        for (route, indices) in &mut choice.routes {
            for inst in &insts {
                for index in extend(editor, route, inst)? {
                    indices.push(editor.resize(editor.substitute(index), Scalar::U32, true));
                }
                if let (Op::Offset { .. }, Some(last)) = (&inst.op, indices.last_mut()) {
                    let distance = editor.resize(editor.substitute(inst.args[1]), Scalar::U32, true);
                    *last = editor.apply(Pure::IAdd, &[*last, distance]);
                }
            }
        }
        Ok(choice)
    }

    /// The integers that `chosen` gets from a candidate.
    fn encode(&self, editor: &mut Editor, candidate: Value, chosen: Value) -> Result<Vec<Value>> {
        let (given, routes) = (self.resolve(editor, candidate)?, &self.routes[&chosen]);
        let (mut which, mut integers) = (None, Vec::new());
        for (route, at) in routes.iter().zip(0..) {
            let Some(from) = given.routes.iter().position(|(other, _)| other.is(editor, route)) else {
                integers.extend((0..route.index_count()).map(|_| editor.uint(0)));
                continue;
            };
            integers.extend(&given.routes[from].1);
            let position = editor.uint(at);
            which = Some(which.zip(given.which).map_or(position, |(others, given)| {
                let is_taken = editor.test_against(Pure::IEqual, given, from as u64);
                editor.select(is_taken, position, others)
            }));
        }
        if routes.len() > 1 {
            integers.push(which.unwrap_or_else(|| editor.uint(0)));
        }
        Ok(integers)
    }

    /// Makes the integers that stand for a chosen pointer, in the order of [`encode`](Self::encode).
    fn define(
        &mut self,
        editor: &mut Editor,
        chosen: Value,
        mut make: impl FnMut(&mut Editor, usize) -> Value,
    ) -> Vec<Value> {
        let routes = &self.routes[&chosen];
        let count = routes.iter().map(Route::index_count).sum::<usize>() + usize::from(routes.len() > 1);
        let integers: Vec<_> = (0..count).map(|at| make(editor, at)).collect();
        let mut rest = integers.iter().copied();
        let routes = routes.iter().map(|it| (it.clone(), rest.by_ref().take(it.index_count()).collect())).collect();
        self.choices.insert(chosen, Encoded { routes, which: rest.next() });
        integers
    }

    /// A construct's results or a block's parameters, with integers in place of the pointers.
    fn receive(&mut self, editor: &mut Editor, receivers: &[Value]) -> Vec<Value> {
        let (word, mut all) = (editor.shader.numeric(Scalar::U32, 1), Vec::new());
        for &value in receivers {
            let def = editor.function.values[value].def;
            if self.routes.contains_key(&value) {
                all.extend(self.define(editor, value, |editor, _| editor.function.add_value(word, def)));
            } else {
                all.push(value);
            }
        }
        all
    }

    /// What is carried to the receivers, with integers in place of the pointers.
    fn pass_on(&self, editor: &mut Editor, values: &[Value], receivers: &[Value]) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for (&value, &receiver) in values.iter().zip(receivers) {
            all.extend(if self.routes.contains_key(&receiver) {
                self.encode(editor, value, receiver)?
            } else {
                vec![value]
            });
        }
        Ok(all)
    }

    fn construct(&mut self, editor: &mut Editor, id: InstId, inst: &Inst) -> Result {
        if let Op::Loop { body, .. } = inst.op {
            let params = editor.function.blocks[body].params.clone();
            editor.function.insts[id].args = self.pass_on(editor, &inst.args, &params)?.into();
        }
        for block in inst.op.blocks() {
            let params = editor.function.blocks[block].params.clone();
            editor.function.blocks[block].params = self.receive(editor, &params);
        }
        editor.function.insts[id].results = self.receive(editor, &inst.results).into();
        Ok(())
    }

    fn instruction(&mut self, editor: &mut Editor, id: InstId, inst: &Inst) -> Result<Edit> {
        if editor.function.is_construct(id) {
            return self.construct(editor, id, inst).map(|()| Edit::Keep);
        }
        if let (Op::Select, Some(&chosen)) = (&inst.op, inst.results.first().filter(|it| self.routes.contains_key(it)))
        {
            let (then, otherwise) =
                (self.encode(editor, inst.args[1], chosen)?, self.encode(editor, inst.args[2], chosen)?);
            self.define(editor, chosen, |editor, at| editor.select(inst.args[0], then[at], otherwise[at]));
            return Ok(Edit::Remove);
        }
        match (inst.args.iter().rposition(|&arg| self.is_chosen(editor, arg)), &inst.op) {
            (None, _) => Ok(Edit::Keep),
            (_, Op::Access | Op::Offset { .. }) => Ok(Edit::Remove),
            (Some(0), Op::Load(_) | Op::Store(_) | Op::Atomic { .. } | Op::ArrayLength) => {
                let choice = self.resolve(editor, inst.args[0])?;
                Ok(Edit::done(access(editor, inst, &choice, 0)))
            }
            _ => refuse("this use of a pointer that is chosen at run time", inst.origin),
        }
    }
}

/// Does `inst` through whichever of the routes from `first` on is taken.
fn access(editor: &mut Editor, inst: &Inst, choice: &Encoded, first: usize) -> Option<Value> {
    let ty = inst.results.first().map(|&result| editor.ty(result));
    let Some((route, indices)) = choice.routes.get(first) else { return ty.map(|ty| editor.zero(ty)) };
    let through_route = |editor: &mut Editor| {
        let (mut path, mut indices, mut args) = (vec![route.root], indices.iter(), inst.args.clone());
        path.extend(
            route.steps.iter().filter_map(|step| step.map(|it| editor.uint(it)).or_else(|| indices.next().copied())),
        );
        args[0] = editor.access(route.root, &path[1..]);
        editor.perform(inst.op.clone(), ty, &args)
    };
    let (Some(which), true) = (choice.which, first + 1 < choice.routes.len()) else { return through_route(editor) };
    let is_taken = editor.test_against(Pure::IEqual, which, first as u64);
    let (branch, then, otherwise) = editor.branch(is_taken);
    let values =
        [editor.append(then, through_route), editor.append(otherwise, |it| access(it, inst, choice, first + 1))];
    for (arm, value) in [then, otherwise].into_iter().zip(values) {
        editor.function.blocks[arm].terminator = Terminator::jump(Target::Exit(branch), value.as_slice());
    }
    ty.map(|ty| editor.function.add_result(branch, ty))
}
