//! Structured control flow.
//!
//! The rules are stated on the structural graph, in which a header also leads to its merge block and continue target.
//! One walk down that graph's dominator tree gives each block its innermost construct. Each branch is then judged
//! alone: it stays in that construct, or takes one of the exits that the construct allows.

use rustc_hash::FxHashMap;
use spirkit_spirv::Op;
use spirkit_spirv::flow::{Block, Dominators, Edges, Graph, Merge};

use super::stretches::Stretches;
use crate::model::Context;
use crate::report::{Check, Fault};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Function,
    Selection,
    Switch,
    /// A case that begins at this block.
    Case(Block),
    Loop,
    Continue,
}

#[derive(Clone, Copy)]
struct Construct {
    kind: Kind,
    /// The block whose merge instruction declares it.
    header: Block,
    /// The header of the loop that a branch from here may break or continue.
    in_loop: Option<Block>,
    /// The header of the switch that a branch from here may break.
    in_switch: Option<Block>,
    /// The header of the loop whose continue construct holds it.
    in_continue: Option<Block>,
    depth: u32,
}

/// What headers say of a block.
#[derive(Clone, Copy, Default)]
struct Roles {
    merge_of: Option<Block>,
    continue_of: Option<Block>,
    case_of: Option<Block>,
}

struct Structure<'a> {
    graph: &'a Graph<'a>,
    dominators: Dominators,
    roles: Vec<Roles>,
    constructs: Vec<Construct>,
    /// For each block, the innermost construct around it, without and with the one that it heads.
    outside: Vec<usize>,
    inside: Vec<usize>,
    /// By loop header.
    back_edges: FxHashMap<Block, Block>,
    /// From a case to the case that it falls into.
    fall_throughs: FxHashMap<Block, Block>,
}

/// The first fault in each of the function's [`Stretches`].
pub fn check(cx: &Context<'_>, graph: &Graph<'_>) -> Vec<Fault> {
    let count = graph.blocks().len();
    if count == 1 {
        return Vec::new();
    }
    let mut edges = Edges::with_room_for(count);
    for block in graph.blocks() {
        let declared = graph.merge(block).into_iter().flat_map(|it| [Some(it.merge), it.continuing]).flatten();
        edges.push(graph.successors.of(block).iter().copied().chain(declared));
    }
    let function =
        Construct { kind: Kind::Function, header: 0, in_loop: None, in_switch: None, in_continue: None, depth: 0 };
    let mut structure = Structure {
        graph,
        dominators: Dominators::new(&edges),
        roles: vec![Roles::default(); count],
        constructs: vec![function],
        outside: vec![0; count],
        inside: vec![0; count],
        back_edges: FxHashMap::default(),
        fall_throughs: FxHashMap::default(),
    };
    let mut stretches = Stretches::new(&edges);
    graph.blocks().for_each(|block| stretches.add(block, structure.declare(block)));
    let order = structure.dominators.order.clone();
    for &block in &order {
        // A construct that is wrongly declared would never end.
        let parent = if stretches.restarts_at(block) { None } else { structure.dominators.parent(block) };
        stretches.add(block, structure.place(block, parent, cx.options.limits.control_flow_nesting_depth));
    }
    for &block in &order {
        stretches.add(block, structure.branches(block).map_err(|fault| fault.at(graph.terminator(block))));
    }
    order.iter().for_each(|&block| stretches.add(block, structure.header(block)));
    if !stretches.has_faults() {
        stretches.add(0, structure.has_no_other_cycle());
    }
    stretches.into_faults()
}

impl Structure<'_> {
    /// Notes the roles that `header` gives other blocks, each of which it must dominate.
    fn declare(&mut self, header: Block) -> Check {
        let graph = self.graph;
        let Some(Merge { merge, continuing }) = graph.merge(header) else { return Ok(()) };
        let inst = graph.merge_inst(header);
        if let Some(other) = self.roles[merge as usize].merge_of.replace(header) {
            fail!("two constructs cannot share a merge block";
                at(inst), see(graph.merge_inst(other), "the other construct"));
        }
        if !self.dominators.reaches(header) {
            return Ok(());
        }
        let dominated = |block: Block, role: &str| {
            ensure!(self.dominators.parent(block) == Some(header),
                "this construct's {role} can be reached without passing through its header";
                at(inst), see(graph.label(block), format_args!("the {role}")));
            Ok(())
        };
        ensure!(merge != header, "a header cannot be its own merge block"; at(inst));
        dominated(merge, "merge block")?;
        if let Some(target) = continuing.filter(|&target| target != header) {
            dominated(target, "continue target")?;
            self.roles[target as usize].continue_of = Some(header);
        }
        if graph.terminator(header).op() == Op::Switch {
            for &case in graph.successors.of(header).iter().filter(|&&case| case != merge) {
                dominated(case, "case")?;
                self.roles[case as usize].case_of = Some(header);
            }
        }
        Ok(())
    }

    fn nest(&mut self, parent: usize, kind: Kind, header: Block) -> usize {
        let (outer, here) = (self.constructs[parent], Some(header));
        let mut inner =
            Construct { kind, header, depth: outer.depth + u32::from(!matches!(kind, Kind::Case(_))), ..outer };
        match kind {
            Kind::Loop => (inner.in_loop, inner.in_switch) = (here, None),
            Kind::Continue => (inner.in_loop, inner.in_switch, inner.in_continue) = (None, None, here),
            Kind::Switch => inner.in_switch = here,
            _ => {}
        }
        self.constructs.push(inner);
        self.constructs.len() - 1
    }

    /// Finds the constructs around a block from those around `parent`, or takes it to be in none.
    fn place(&mut self, block: Block, parent: Option<Block>, depth_limit: u32) -> Check {
        let roles = self.roles[block as usize];
        let outside = match parent {
            None => 0,
            Some(header) if roles.merge_of == parent => self.outside[header as usize],
            Some(header) if roles.continue_of == parent => {
                self.nest(self.outside[header as usize], Kind::Continue, header)
            }
            Some(header) if roles.case_of == parent => {
                self.nest(self.inside[header as usize], Kind::Case(block), header)
            }
            Some(parent) => self.inside[parent as usize],
        };
        self.outside[block as usize] = outside;
        self.inside[block as usize] = match self.graph.merge(block) {
            None => outside,
            Some(Merge { continuing: Some(_), .. }) => self.nest(outside, Kind::Loop, block),
            Some(_) if self.graph.terminator(block).op() == Op::Switch => self.nest(outside, Kind::Switch, block),
            Some(_) => self.nest(outside, Kind::Selection, block),
        };
        ensure!(self.constructs[outside].depth <= depth_limit, "control flow is nested more than {depth_limit} deep";
            at(self.graph.label(block)));
        Ok(())
    }

    fn branches(&mut self, block: Block) -> Check {
        let graph = self.graph;
        let (targets, op) = (graph.successors.of(block), graph.terminator(block).op());
        if let Some(header) = self.constructs[self.inside[block as usize]].in_continue {
            ensure!(!targets.is_empty(), "every path through a continue construct must reach the back edge";
                see(graph.merge_inst(header), "the loop"));
        }
        if graph.merge_inst(block).op() != Op::SelectionMerge {
            let is_exit = |&target: &Block| {
                let roles = self.roles[target as usize];
                roles.merge_of.is_some()
                    || roles.continue_of.is_some()
                    || roles.case_of.is_some()
                    || self.dominators.dominates(target, block)
            };
            ensure!(op != Op::Switch && (targets.len() < 2 || targets.iter().any(is_exit)),
                "this {op} begins a selection, but has no OpSelectionMerge";
                help("put `OpSelectionMerge %merge None` before it, naming the block where its paths meet"));
        }
        targets.iter().try_for_each(|&target| {
            if self.dominators.dominates(target, block) {
                self.back_edge(block, target)
            } else {
                self.forward_edge(block, target)
            }
        })
    }

    fn back_edge(&mut self, from: Block, header: Block) -> Check {
        let graph = self.graph;
        let Some(Merge { merge, continuing: Some(continuing) }) = graph.merge(header) else {
            fail!("a branch back must go to a loop header"; see(graph.label(header), "this block has no OpLoopMerge"));
        };
        let (construct, declared) = (self.constructs[self.inside[from as usize]], graph.merge_inst(header));
        if let Some(other) = self.back_edges.insert(header, from) {
            fail!("a loop can have only one back edge";
                see(graph.terminator(other), "the other"), see(declared, "the loop"));
        }
        let ends_continue = if continuing == header {
            from == header
        } else {
            construct.kind == Kind::Continue && construct.header == header
        };
        ensure!(ends_continue, "a loop's back edge must be at the end of its continue construct";
            see(declared, "the loop"));
        ensure!(graph.successors.of(from).iter().all(|&target| target == header || target == merge),
            "a block with a back edge can only branch to its loop's header and merge block"; see(declared, "the loop"));
        Ok(())
    }

    fn forward_edge(&mut self, from: Block, to: Block) -> Check {
        let (graph, roles) = (self.graph, self.roles[to as usize]);
        let construct = self.constructs[self.inside[from as usize]];
        let own = Some(construct.header);
        let is_break_or_continue =
            construct.in_loop.is_some() && [roles.merge_of, roles.continue_of].contains(&construct.in_loop);
        let is_allowed = self.outside[to as usize] == self.inside[from as usize]
            || match construct.kind {
                Kind::Function => false,
                Kind::Loop => is_break_or_continue,
                Kind::Continue => roles.merge_of == own && graph.successors.of(from).contains(&construct.header),
                Kind::Selection => {
                    is_break_or_continue
                        || roles.merge_of == own
                        || (roles.merge_of.is_some() && roles.merge_of == construct.in_switch)
                }
                Kind::Switch => roles.merge_of == own || roles.case_of == own,
                Kind::Case(case) if roles.case_of == own => {
                    ensure!(self.fall_throughs.insert(case, to).is_none_or(|other| other == to),
                        "a case can fall through to only one other case";
                        see(graph.label(case), "the case"));
                    true
                }
                Kind::Case(_) => is_break_or_continue || roles.merge_of == own,
            };
        let (title, exits) = match construct.kind {
            _ if is_allowed => return Ok(()),
            Kind::Function => {
                fail!("this branch enters a construct other than through its header";
                    see(graph.label(to), "the target"))
            }
            Kind::Selection => ("selection", "its merge block, or a break or continue of the innermost loop or switch"),
            Kind::Switch | Kind::Case(_) => {
                ("case", "the next case, the switch's merge block, or a break or continue of the innermost loop")
            }
            Kind::Loop => ("loop", "its merge block or its continue target"),
            Kind::Continue => ("continue construct", "the block with the back edge"),
        };
        fail!("this branch is not a structured way out of its {title}"; see(graph.label(to), "the target"),
            see(graph.merge_inst(construct.header), "the construct"),
            help(format_args!("a {title} is left through {exits}")))
    }

    fn header(&self, block: Block) -> Check {
        let graph = self.graph;
        match self.constructs[self.inside[block as usize]] {
            Construct { kind: Kind::Loop, header, .. } if header == block => {
                ensure!(self.back_edges.contains_key(&block), "this loop has no back edge"; at(graph.merge_inst(block)),
                    help("end its continue construct with a branch to the header"));
                Ok(())
            }
            Construct { kind: Kind::Switch, header, .. } if header == block => {
                self.case_order(block).map_err(|fault| fault.at(graph.terminator(block)))
            }
            _ => Ok(()),
        }
    }

    fn case_order(&self, header: Block) -> Check {
        let graph = self.graph;
        let falls_to = |case: &Block| {
            self.fall_throughs.get(case).copied().filter(|&next| self.roles[next as usize].case_of == Some(header))
        };
        let mut entered: Vec<Block> = graph.successors.of(header).iter().filter_map(falls_to).collect();
        entered.sort_unstable();
        if let Some(pair) = entered.windows(2).find(|pair| pair[0] == pair[1]) {
            fail!("two cases fall through to the same case"; see(graph.label(pair[0]), "this one"));
        }
        let mut targets = graph.terminator(header).branch_targets().filter_map(|label| graph.labelled(label));
        let (default, mut cases) = (targets.next(), targets.collect::<Vec<_>>());
        cases.dedup();
        // A default that is not also a case has no position, so a fall through it counts as one to what follows.
        let unlisted_default = default.filter(|default| !cases.contains(default));
        for (position, case) in cases.iter().enumerate() {
            let next = falls_to(case)
                .and_then(|next| if Some(next) == unlisted_default { falls_to(&next) } else { Some(next) });
            if let Some(next) = next {
                ensure!(cases.get(position + 1) == Some(&next),
                    "a case that falls through must be listed just before the case that it falls to";
                    see(graph.label(*case), "this case"), see(graph.label(next), "falls to this one"));
            }
        }
        Ok(())
    }

    /// A cycle with two ways in has no back edge by dominance. Without the back edges, the rest must be acyclic.
    fn has_no_other_cycle(&self) -> Check {
        let graph = self.graph;
        let forward = |from: Block| {
            graph.successors.of(from).iter().copied().filter(move |&to| !self.dominators.dominates(to, from))
        };
        let mut waiting = vec![0_u32; graph.blocks().len()];
        self.dominators.order.iter().flat_map(|&from| forward(from)).for_each(|to| waiting[to as usize] += 1);
        let mut ready: Vec<Block> =
            self.dominators.order.iter().copied().filter(|&block| waiting[block as usize] == 0).collect();
        while let Some(from) = ready.pop() {
            for to in forward(from) {
                waiting[to as usize] -= 1;
                if waiting[to as usize] == 0 {
                    ready.push(to);
                }
            }
        }
        match graph.blocks().find(|&block| waiting[block as usize] > 0) {
            Some(block) => fail!("this block is in or after a cycle that has no loop header"; at(graph.label(block))),
            None => Ok(()),
        }
    }
}
