//! Control flow: each function's graph, the dominance of definitions over uses, and the graph of calls.

mod calls;
mod stretches;
mod structured;

use spirkit_spirv::flow::{Block, Dominators, Graph};
use spirkit_spirv::{Capability, Decoration, Id, Inst, LinkageType, Op};

use crate::model::{Context, Function, is_non_semantic};
use crate::report::{Check, Report};
use crate::structure::sections::name;

/// Whether [`check`] finds nothing.
pub fn is_sound(cx: &Context<'_>) -> bool {
    let mut report = Report::new(cx.module, cx.options.env);
    check(cx, &mut report);
    report.finish().is_empty()
}

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    for (function, reach) in cx.functions.iter().zip(&cx.reach) {
        let header = cx.inst(function.range.start);
        report.add(header, linkage(cx, function, header));
        // A branch to something that is no block here has been reported, and leaves no graph to check.
        let graph = Graph::new(cx.module, function.blocks.clone());
        let Some(graph) = graph.filter(|graph| !graph.has_stray_label) else { continue };
        let dominators = Dominators::new(&graph.successors);
        report.add(header, block_order(&graph, &dominators));
        definitions(cx, &graph, &dominators, report);
        if cx.shader {
            structured::check(cx, &graph).into_iter().for_each(|fault| report.add(header, Err(fault)));
        }
        if reach.reconverges_maximally {
            report.add(header, maximal_reconvergence(&graph));
        }
    }
    calls::check(cx, report);
}

fn linkage(cx: &Context<'_>, function: &Function, header: Inst<'_>) -> Check {
    let linkage = cx.module.decoration(header.result().unwrap_or_default(), Decoration::LinkageAttributes);
    let is_import =
        linkage.and_then(|it| it.parameters().last()).is_some_and(|it| LinkageType(it.word()) == LinkageType::Import);
    ensure!(
        is_import || !function.blocks.is_empty(),
        "a function without a body must be imported with LinkageAttributes"
    );
    ensure!(!is_import || function.blocks.is_empty(), "an imported function cannot have a body");
    Ok(())
}

fn block_order(graph: &Graph<'_>, dominators: &Dominators) -> Check {
    if let Some(&from) = graph.predecessors.of(0).first() {
        fail!("nothing may branch to a function's first block";
            at(graph.terminator(from)), see(graph.label(0), "the first block"));
    }
    for block in graph.blocks() {
        if let Some(parent) = dominators.parent(block).filter(|&parent| parent > block) {
            fail!("a block must come after the blocks that dominate it";
                at(graph.label(block)), see(graph.label(parent), "this one dominates it"));
        }
    }
    Ok(())
}

/// Checks that definitions dominate their uses.
fn definitions(cx: &Context<'_>, graph: &Graph<'_>, dominators: &Dominators, report: &mut Report<'_>) {
    let mut seen_from = vec![u32::MAX; graph.blocks().len()];
    for block in graph.blocks() {
        let range = graph.range(block);
        for inst in cx.insts(range.clone()) {
            if inst.op() == Op::Phi {
                report.blame(inst, phi(cx, graph, dominators, block, inst, &mut seen_from));
                continue;
            }
            for def in inst.ids_from(0).filter_map(|id| cx.module.def(id)) {
                if range.contains(&def.index().0) || def.op() == Op::Label {
                    continue;
                }
                let Some(home) = graph.block_of(def) else { continue };
                if def.op() == Op::SampledImage && !cx.has(Capability::BindlessTextureNV) && !is_non_semantic(inst) {
                    let fault = fault!("the result of OpSampledImage can only be used in its own block";
                        see(def, "made here"));
                    report.blame(inst, Err(fault));
                } else if dominators.reaches(block) && !dominators.dominates(home, block) {
                    let fault = fault!("{} uses a value that is not defined on every path to it", name(inst);
                        see(def, "defined here"),
                        help("define it in a block that dominates this one, or join the paths with OpPhi"));
                    report.blame(inst, Err(fault));
                }
            }
        }
    }
}

fn phi(
    cx: &Context<'_>,
    graph: &Graph<'_>,
    dominators: &Dominators,
    block: Block,
    inst: Inst<'_>,
    seen_from: &mut [u32],
) -> Check {
    let (pairs, predecessors) = (inst.args().as_chunks().0, graph.predecessors.of(block));
    ensure!(
        pairs.len() == predecessors.len(),
        "OpPhi has values for {} blocks, but its block has {} predecessors",
        pairs.len(),
        predecessors.len()
    );
    for &[value, label] in pairs {
        let label = cx.module.def(Id(label));
        let Some(parent) = label.filter(|it| it.op() == Op::Label).and_then(|it| graph.block_of(it)) else {
            fail!("a parent of OpPhi is not a block of this function"; see(label, "defined here"));
        };
        ensure!(predecessors.binary_search(&parent).is_ok(), "a parent of OpPhi does not branch to its block";
            see(label, "this parent"));
        let phi = inst.index().0;
        ensure!(std::mem::replace(&mut seen_from[parent as usize], phi) != phi, "OpPhi names a parent twice";
            see(label, "this parent"));
        let def = cx.module.def(Id(value));
        if let Some(home) = def.and_then(|def| graph.block_of(def)) {
            ensure!(!dominators.reaches(block) || !dominators.reaches(parent) || dominators.dominates(home, parent),
                "a value of OpPhi is not defined on every path to its parent";
                see(def, "defined here"), see(label, "the parent"));
        }
    }
    Ok(())
}

/// Under `MaximallyReconvergesKHR`, paths meet only where a construct says that they do.
fn maximal_reconvergence(graph: &Graph<'_>) -> Check {
    let mut may_join = vec![false; graph.blocks().len()];
    for block in graph.blocks() {
        let terminator = graph.terminator(block);
        ensure!(terminator.op() != Op::BranchConditional || terminator.id(1) != terminator.id(2),
            "with MaximallyReconvergesKHR, the two targets of OpBranchConditional must differ"; at(terminator));
        let cases = if terminator.op() == Op::Switch { graph.successors.of(block) } else { &[] };
        let declared =
            graph.merge(block).into_iter().flat_map(|it| [Some(it.merge), it.continuing, it.continuing.map(|_| block)]);
        declared.flatten().chain(cases.iter().copied()).for_each(|target| may_join[target as usize] = true);
    }
    if let Some(block) =
        graph.blocks().find(|&block| graph.predecessors.of(block).len() > 1 && !may_join[block as usize])
    {
        fail!("with MaximallyReconvergesKHR, paths may meet only at a header, merge block, continue target or case";
            at(graph.label(block)));
    }
    Ok(())
}
