//! The one `SHADER_OPTIMIZATION` that changes results: `--graphics-robust-access`, which keeps indices in range.

use std::collections::HashMap;

use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Id, Inst, Module, NumberType, Op, StorageClass};

/// The words of `module`, with each index of each access chain clamped, as a signed number, to what it indexes.
///
/// An error is a chain that cannot be clamped.
pub fn clamp_indices(module: &Module) -> Result<Vec<u32>, Inst<'_>> {
    let types = module.globals().filter(|inst| matches!(inst.op(), Op::TypeBool | Op::TypeInt | Op::TypePointer));
    let types = types.filter_map(|inst| Some(((inst.op(), inst.args().to_vec()), inst.result()?))).collect();
    let mut clamper = Clamper { module, editor: Editor::new(module), types, lengths: HashMap::new() };
    for inst in module.instructions() {
        match inst.op() {
            Op::AccessChain | Op::InBoundsAccessChain => clamper.chain(inst).ok_or(inst)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain | Op::ImageTexelPointer => return Err(inst),
            _ => {}
        }
    }
    Ok(clamper.editor.finish())
}

struct Clamper<'m> {
    module: &'m Module,
    editor: Editor<'m>,
    /// By opcode and operands, since a module may not declare a scalar type twice.
    types: HashMap<(Op, Vec<u32>), Id>,
    /// The length and its type, for each chain that ends at a runtime array.
    lengths: HashMap<Id, (Id, Id)>,
}

impl<'m> Clamper<'m> {
    fn chain(&mut self, chain: Inst<'m>) -> Option<()> {
        let module = self.module;
        let pointer = module.def(module.type_of(chain.id(0))?)?;
        let mut ty = module.def(pointer.id(1))?;
        let mut operands = chain.args().to_vec();
        let mut runtime_length = self.lengths.get(&chain.id(0)).copied();
        for position in 1..operands.len() {
            let index = Id(operands[position]);
            if ty.op() == Op::TypeStruct {
                let member = u32::try_from(module.constant_bits(index)?).ok()?;
                let block = (ty.result()?, member);
                ty = module.def(ty.id(member as usize))?;
                if ty.op() == Op::TypeRuntimeArray {
                    runtime_length = Some(self.array_length(chain, &operands[..position], pointer.value(0), block));
                }
                continue;
            }
            let length = match (ty.op(), runtime_length.take()) {
                (Op::TypeArray, _) => Some((ty.id(1), module.type_of(ty.id(1))?)),
                (Op::TypeVector | Op::TypeMatrix, _) => {
                    let uint = self.ty(Op::TypeInt, &[32, 0]);
                    Some((self.constant(uint, ty.literal(1))?, uint))
                }
                (Op::TypeRuntimeArray, Some(length)) => Some(length),
                // Nothing in the shader tells how many descriptors there are.
                (Op::TypeRuntimeArray, None) if module.def(chain.id(0))?.op() == Op::Variable => None,
                _ => return None,
            };
            if let Some(length) = length {
                let clamped = self.clamp(chain, index, length)?;
                self.editor.replace_argument(chain, position, clamped);
                operands[position] = clamped.0;
            }
            ty = module.def(ty.id(0))?;
        }
        if let Some(length) = runtime_length {
            self.lengths.insert(chain.result()?, length);
        }
        Some(())
    }

    /// The length, and its type, of the array that ends the block which `path` leads to.
    fn array_length(
        &mut self,
        at: Inst<'m>,
        path: &[u32],
        class: StorageClass,
        (block, member): (Id, u32),
    ) -> (Id, Id) {
        let mut base = Id(path[0]);
        if path.len() > 1 {
            let pointer = self.ty(Op::TypePointer, &[class.0, block.0]);
            base = self.editor.before(at, Op::AccessChain, pointer, path);
        }
        let uint = self.ty(Op::TypeInt, &[32, 0]);
        (self.editor.before(at, Op::ArrayLength, uint, &[base.0, member]), uint)
    }

    fn clamp(&mut self, at: Inst<'m>, index: Id, (length, length_type): (Id, Id)) -> Option<Id> {
        let ty = self.module.type_of(index)?;
        let conversion = if self.width(ty)? == self.width(length_type)? { Op::Bitcast } else { Op::SConvert };
        let (zero, one, bool) = (self.constant(ty, 0)?, self.constant(ty, 1)?, self.ty(Op::TypeBool, &[]));
        let length = if ty == length_type { length } else { self.editor.before(at, conversion, ty, &[length.0]) };
        let last = self.editor.before(at, Op::ISub, ty, &[length.0, one.0]);
        let mut limit = |value: Id, beyond, bound: Id| {
            let is_beyond = self.editor.before(at, beyond, bool, &[value.0, bound.0]);
            self.editor.before(at, Op::Select, ty, &[is_beyond.0, bound.0, value.0])
        };
        let below_end = limit(index, Op::SGreaterThan, last);
        Some(limit(below_end, Op::SLessThan, zero))
    }

    /// The only integer type that the module may lack is the 32-bit one added here.
    fn width(&self, ty: Id) -> Option<u32> {
        self.module.def(ty).map_or(Some(32), |ty| ty.number_type().map(NumberType::width))
    }

    fn constant(&mut self, ty: Id, value: u32) -> Option<Id> {
        let words = if self.width(ty)? > 32 { 2 } else { 1 };
        Some(self.editor.global(Op::Constant, Some(ty), &[value, 0][..words]))
    }

    fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        *self.types.entry((op, operands.to_vec())).or_insert_with(|| self.editor.global(op, None, operands))
    }
}
