//! Invocations that wait for others, which the JIT must notice however the shader words it.
//!
//! Each workgroup waits for the one before, or each subgroup for the one after. A JIT that runs the two side by side
//! in one gang, or the waiting one to its end first, never finishes.

use super::dice::Dice;
use super::plan::{Plan, Ty, U32};
use super::writer::{Id, Writer};

/// How a waiting invocation reads the flag.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Atomic,
    Volatile,
    Coherent,
    Address,
    Image,
    SharedAtomic,
    /// Plain loads between memory barriers.
    SharedFenced,
}

impl Channel {
    pub fn new(dice: &mut Dice) -> Self {
        use Channel::*;
        dice.pick(&[Atomic, Volatile, Coherent, Address, Image, SharedAtomic, SharedFenced])
    }

    fn is_shared(self) -> bool {
        matches!(self, Channel::SharedAtomic | Channel::SharedFenced)
    }

    pub fn declarations(self) -> &'static str {
        match self {
            Channel::Atomic | Channel::Volatile => "buffer %flags %u32 4\n",
            Channel::Coherent => "buffer %flags %u32 4\nOpDecorate %flags Coherent\n",
            Channel::Address => "",
            Channel::Image => {
                "%Flags = OpTypeImage %u32 2D 0 0 0 2 R32ui
                 %flags = OpVariable %UniformConstant_Flags UniformConstant
                 OpName %flags \"flags\"
                 OpDecorate %flags Coherent
                 OpDecorate %flags DescriptorSet 2
                 OpDecorate %flags Binding 0\n"
            }
            Channel::SharedAtomic | Channel::SharedFenced => {
                "%flags = OpVariable %Workgroup_array64_u32 Workgroup %null_array64_u32\n"
            }
        }
    }

    pub fn input(self, plan: &Plan) -> Option<(&'static str, String)> {
        let groups: u32 = plan.groups.iter().product();
        match self {
            Channel::Atomic | Channel::Volatile | Channel::Coherent => Some(("flags", format!("zeros:{groups}"))),
            Channel::Image => Some(("flags", format!("zeros:{groups}x1"))),
            Channel::Address | Channel::SharedAtomic | Channel::SharedFenced => None,
        }
    }
}

/// The member of `params` that is the address of the flags.
const FLAGS: u32 = 4;

impl Writer<'_> {
    /// A pointer, or an image and a coordinate.
    fn flag(&mut self, channel: Channel, index: &str) -> String {
        match channel {
            Channel::Atomic | Channel::Volatile | Channel::Coherent => format!("%flags[{index}]"),
            Channel::Address => self.addressed_word(FLAGS, index),
            Channel::Image => {
                let texel = self.op("CompositeConstruct", "v2u32", format_args!("{index} %u32_0"));
                format!("{} {texel}", self.op("Load", "Flags", "%flags"))
            }
            Channel::SharedAtomic | Channel::SharedFenced => {
                self.op("AccessChain", "Workgroup_u32", format_args!("%flags {index}"))
            }
        }
    }

    fn read_flag(&mut self, channel: Channel, index: &str) -> Id {
        let flag = self.flag(channel, index);
        match channel {
            Channel::Atomic | Channel::Address | Channel::SharedAtomic => {
                self.op("AtomicOr", U32, format_args!("{flag} %u32_1 %u32_0 %u32_0"))
            }
            Channel::Volatile => self.op("Load", U32, format_args!("{flag} Volatile")),
            Channel::Coherent => self.op("Load", U32, flag),
            Channel::Image => {
                let texel = self.op("ImageRead", "v4u32", flag);
                self.op("CompositeExtract", U32, format_args!("{texel} 0"))
            }
            Channel::SharedFenced => {
                self.line("OpMemoryBarrier %u32_2 %u32_264");
                self.op("Load", U32, flag)
            }
        }
    }

    /// The same word, after a trip through memory or control flow.
    fn relayed(&mut self, dice: &mut Dice, word: Id) -> Id {
        let pointer = match dice.below(4) {
            0 => return word,
            1 => {
                let index = self.with("UMod", &self.invocation.clone(), super::memory::ARRAY_LENGTH);
                self.op("AccessChain", "Private_u32", format_args!("%private {index}"))
            }
            2 => format!("%digests[{}]", self.invocation),
            _ => "%sink".into(),
        };
        self.line(format_args!("OpStore {pointer} {word}"));
        self.op("Load", U32, pointer)
    }

    /// Waits for the flag of the one ahead, sets its own to one more, and gives what it saw.
    pub fn wait_in_line(&mut self, dice: &mut Dice, channel: Channel) -> Id {
        let (own, ahead, first) = if channel.is_shared() {
            let own = self.op("Load", U32, "%LocalInvocationIndex");
            let own = self.with("UDiv", &own, self.plan.subgroup_size);
            let last = (self.plan.workgroup_invocations() - 1) / self.plan.subgroup_size;
            (own.clone(), self.with("IAdd", &own, 1), last)
        } else {
            let mut own = self.built_in("WorkgroupId", 2);
            for axis in [1, 0] {
                let (scaled, id) =
                    (self.with("IMul", &own, self.plan.groups[axis]), self.built_in("WorkgroupId", axis as u32));
                own = self.op("IAdd", U32, format_args!("{scaled} {id}"));
            }
            (own.clone(), self.with("ISub", &own, 1), 0)
        };
        let waits = self.op("INotEqual", Ty::Bool, format_args!("{own} %u32_{first}"));
        let [header, body, merge] = [(); 3].map(|()| self.target());
        self.enter_header(header);
        self.line(format!("OpLoopMerge {} {} None", self.label(merge), self.label(body)));
        self.branch(body);
        self.enter(body);
        let seen = self.read_flag(channel, &ahead);
        let seen = self.relayed(dice, seen);
        let is_unset = self.op("IEqual", Ty::Bool, format_args!("{seen} %u32_0"));
        let again = self.op("LogicalAnd", Ty::Bool, format_args!("{is_unset} {waits}"));
        self.branch_if(&again, [header, merge]);
        self.enter_merge(merge);

        let (flag, next) = (self.flag(channel, &own), self.with("IAdd", &seen, 1));
        if channel == Channel::Image {
            let texel = self.op("CompositeConstruct", "v4u32", format_args!("{next} {next} {next} {next}"));
            self.line(format_args!("OpImageWrite {flag} {texel}"));
        } else {
            self.line(format_args!("OpAtomicStore {flag} %u32_1 %u32_0 {next}"));
        }
        seen
    }
}
