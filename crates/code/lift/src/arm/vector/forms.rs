//! The supported encodings of the coprocessors and the vector unit, which both instruction sets share.

use surely_ir::BinaryOp::{Add, And, Multiply, Or, Subtract, Xor};
use surely_ir::UnaryOp;
use surely_ir::float::{Function, Order};

use super::lanes::Arithmetic::*;
use crate::arm::form::{Form, form};
use crate::arm::registers::THREAD_POINTER;

#[rustfmt::skip]
pub static COPROCESSORS: &[Form] = &[
    // vldr, vstr; vmov of two general registers; vldm, vstm, vpop, vpush
    form("1110 1101 uh0l NNNN vvvv 101. iiii iiii", |it| it.transfer_float()),
    form("1110 1100 010l eeee tttt 101. 00h1 vvvv", |it| it.move_words()),
    form("1110 110p uhwl NNNN vvvv 101. iiii iiii", |it| it.transfer_floats()),
    // mrc of the thread pointer; ARMv6's dmb; vmrs; vmsr
    form("1110 1110 0001 1101 dddd 1111 0111 0000", |it| it.read_special(THREAD_POINTER)),
    form("1110 1110 0000 0111 tttt 1111 1011 1010", |it| it.barrier(0b1111)),
    form("1110 1110 1111 0001 1111 1010 0001 0000", |it| it.copy_flags()),
    form("1110 1110 1111 0001 dddd 1010 0001 0000", |it| it.read_float_status()),
    form("1110 1110 1110 0001 tttt 1010 0001 0000", |it| it.write_float_status()),
    // vmov of a general register; vdup
    form("1110 1110 000l vvvv tttt 1010 h001 0000", |it| it.move_words()),
    form("1110 1110 0xx0 vvvv tttt 1011 hxx1 0000", |it| it.move_to_element()),
    form("1110 1110 uxx1 vvvv dddd 1011 hxx1 0000", |it| it.move_from_element()),
    form("1110 1110 1zq0 vvvv tttt 1011 h0z1 0000", |it| it.repeat_register()),
    // vmla, vmls; vnmls, vnmla; vmul, vnmul; vadd; vsub; vdiv; vfnms, vfnma; vfma, vfms
    form("1110 1110 0h0x jjjj vvvv 101. kog0 ffff", |it| it.float_multiply_add()),
    form("1110 1110 0h10 jjjj vvvv 101. kog0 ffff", |it| it.float_binary(Function::Multiply)),
    form("1110 1110 0h11 jjjj vvvv 101. k0g0 ffff", |it| it.float_binary(Function::Add)),
    form("1110 1110 0h11 jjjj vvvv 101. k1g0 ffff", |it| it.float_binary(Function::Subtract)),
    form("1110 1110 1h00 jjjj vvvv 101. k0g0 ffff", |it| it.float_binary(Function::Divide)),
    form("1110 1110 1h01 jjjj vvvv 101. kog0 ffff", |it| it.with('x', 1).float_fused()),
    form("1110 1110 1h10 jjjj vvvv 101. kog0 ffff", |it| it.float_fused()),
    // vmov of a constant; vmov; vabs; vneg; vsqrt; vcmp, vcmpe
    form("1110 1110 1h11 iiii vvvv 101. 0000 iiii", |it| it.move_float_constant()),
    form("1110 1110 1h11 0000 vvvv 101. 01g0 ffff", |it| it.move_float(Or, 0)),
    form("1110 1110 1h11 0000 vvvv 101. 11g0 ffff", |it| it.move_float(And, !it.sign())),
    form("1110 1110 1h11 0001 vvvv 101. 01g0 ffff", |it| it.move_float(Xor, it.sign())),
    form("1110 1110 1h11 0001 vvvv 101. 11g0 ffff", |it| it.square_root()),
    form("1110 1110 1h11 0100 vvvv 101. s1g0 ffff", |it| it.compare_floats()),
    form("1110 1110 1h11 0101 vvvv 101. s100 0000", |it| it.compare_floats()),
    // vcvtb, vcvtt; vcvt between formats, from an integer, to one, and of fixed point
    form("1110 1110 1h11 001o vvvv 1010 x1g0 ffff", |it| it.convert_half()),
    form("1110 1110 1h11 0111 vvvv 101. 11g0 ffff", |it| it.convert_format()),
    form("1110 1110 1h11 1000 vvvv 101. s1g0 ffff", |it| it.convert_from_integer()),
    form("1110 1110 1h11 110s vvvv 101. z1g0 ffff", |it| it.convert_to_integer()),
    form("1110 1110 1h11 1o1u vvvv 101. x1y0 iiii", |it| it.convert_fixed()),
];

#[rustfmt::skip]
pub static VECTORS: &[Form] = &[
    // vld1 to vld4 and vst1 to vst4: of whole registers; into all elements; of one element
    form("1111 0100 0hl0 bbbb vvvv cccc zzxx MMMM", |it| it.transfer_structures()),
    form("1111 0100 1h10 bbbb vvvv 11cc zzsx MMMM", |it| it.load_repeated()),
    form("1111 0100 1hl0 bbbb vvvv zzcc xxxx MMMM", |it| it.transfer_structure()),
    // vand, vbic; vorr, vorn; veor; vbsl, vbit, vbif
    form("1111 0010 0h0o jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(And)),
    form("1111 0010 0h1o jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(Or)),
    form("1111 0011 0h00 jjjj vvvv 0001 kqg1 ffff", |it| it.bitwise(Xor)),
    form("1111 0011 0hoo jjjj vvvv 0001 kqg1 ffff", |it| it.select_bits()),
    // vhadd; vrhadd; vhsub; vqadd; vqsub; vcgt; vcge; vshl; vmax, vmin; vabd; vaba
    form("1111 001u 0hzz jjjj vvvv 0000 kqg0 ffff", |it| it.same(Halved(Add, 0))),
    form("1111 001u 0hzz jjjj vvvv 0001 kqg0 ffff", |it| it.same(Halved(Add, 1))),
    form("1111 001u 0hzz jjjj vvvv 0010 kqg0 ffff", |it| it.same(Halved(Subtract, 0))),
    form("1111 001u 0hzz jjjj vvvv 0000 kqg1 ffff", |it| it.saturating(Add)),
    form("1111 001u 0hzz jjjj vvvv 0010 kqg1 ffff", |it| it.saturating(Subtract)),
    form("1111 001u 0hzz jjjj vvvv 0011 kqg0 ffff", |it| it.same(Greater)),
    form("1111 001u 0hzz jjjj vvvv 0011 kqg1 ffff", |it| it.same(AtLeast)),
    form("1111 001u 0hzz jjjj vvvv 0100 kqg0 ffff", |it| it.same(ShiftedBy)),
    form("1111 001u 0hzz jjjj vvvv 0110 kqg0 ffff", |it| it.same(Maximum)),
    form("1111 001u 0hzz jjjj vvvv 0110 kqg1 ffff", |it| it.same(Minimum)),
    form("1111 001u 0hzz jjjj vvvv 0111 kqg0 ffff", |it| it.same(Distance)),
    form("1111 001u 0hzz jjjj vvvv 0111 kqg1 ffff", |it| it.with('w', 0).same(Distance)),
    // vadd; vsub; vtst; vceq; vmla, vmls; vmul; vpmax; vpmin; vpadd
    form("1111 0010 0hzz jjjj vvvv 1000 kqg0 ffff", |it| it.same(Plain(Add))),
    form("1111 0011 0hzz jjjj vvvv 1000 kqg0 ffff", |it| it.same(Plain(Subtract))),
    form("1111 0010 0hzz jjjj vvvv 1000 kqg1 ffff", |it| it.same(Overlaps)),
    form("1111 0011 0hzz jjjj vvvv 1000 kqg1 ffff", |it| it.same(Same)),
    form("1111 001w 0hzz jjjj vvvv 1001 kqg0 ffff", |it| it.same(Plain(Multiply))),
    form("1111 0010 0hzz jjjj vvvv 1001 kqg1 ffff", |it| it.same(Plain(Multiply))),
    form("1111 001u 0hzz jjjj vvvv 1010 k0g0 ffff", |it| it.with('p', 1).same(Maximum)),
    form("1111 001u 0hzz jjjj vvvv 1010 k0g1 ffff", |it| it.with('p', 1).same(Minimum)),
    form("1111 0010 0hzz jjjj vvvv 1011 k0g1 ffff", |it| it.with('p', 1).same(Plain(Add))),
    // Of singles: vfma, vfms; vadd; vsub; vpadd; vabd; vmla, vmls; vmul
    form("1111 0010 0ho0 jjjj vvvv 1100 kqg1 ffff", |it| it.fused_singles()),
    form("1111 0010 0h00 jjjj vvvv 1101 kqg0 ffff", |it| it.singles(Function::Add)),
    form("1111 0010 0h10 jjjj vvvv 1101 kqg0 ffff", |it| it.singles(Function::Subtract)),
    form("1111 0011 0h00 jjjj vvvv 1101 k0g0 ffff", |it| it.with('p', 1).singles(Function::Add)),
    form("1111 0011 0h10 jjjj vvvv 1101 kqg0 ffff", |it| it.with('x', 1).singles(Function::Subtract)),
    form("1111 0010 0hw0 jjjj vvvv 1101 kqg1 ffff", |it| it.singles(Function::Multiply)),
    form("1111 0011 0h00 jjjj vvvv 1101 kqg1 ffff", |it| it.singles(Function::Multiply)),
    // vceq; vcge, vacge; vcgt, vacgt; vmax, vmin; vpmax, vpmin
    form("1111 0010 0h00 jjjj vvvv 1110 kqg0 ffff", |it| it.compare_singles(&[Order::Equal])),
    form("1111 0011 0h00 jjjj vvvv 1110 kqgx ffff", |it| it.compare_singles(&[Order::Greater, Order::Equal])),
    form("1111 0011 0h10 jjjj vvvv 1110 kqgx ffff", |it| it.compare_singles(&[Order::Greater])),
    form("1111 0010 0ho0 jjjj vvvv 1111 kqg0 ffff", |it| it.extreme_singles()),
    form("1111 0011 0ho0 jjjj vvvv 1111 k0g0 ffff", |it| it.with('p', 1).extreme_singles()),
    // vmov, vmvn, vorr and vbic with a constant
    form("1111 001i 1h00 0iii vvvv cccc 0qo1 iiii", |it| it.with_vector_constant()),
    // vshr, vrshr; vsra, vrsra; vsri; vshl; vsli
    form("1111 001u 1hii iiii vvvv 00r0 lqg1 ffff", |it| it.shift_right()),
    form("1111 001u 1hii iiii vvvv 00r1 lqg1 ffff", |it| it.with('w', 0).shift_right()),
    form("1111 0011 1hii iiii vvvv 0100 lqg1 ffff", |it| it.shift_right_and_insert()),
    form("1111 001x 1hii iiii vvvv 0101 lqg1 ffff", |it| it.shift_left()),
    // vshrn, vrshrn; vqshrun, vqrshrun; vqshrn, vqrshrn; vshll, vmovl; vcvt of fixed point
    form("1111 0010 1hii iiii vvvv 1000 0rg1 ffff", |it| it.shift_and_narrow()),
    form("1111 0011 1hii iiii vvvv 1000 0rg1 ffff", |it| it.with('s', 0).shift_and_narrow()),
    form("1111 001u 1hii iiii vvvv 1001 0rg1 ffff", |it| it.keeping_sign().shift_and_narrow()),
    form("1111 001u 1hii iiii vvvv 1010 00g1 ffff", |it| it.shift_and_widen()),
    form("1111 001u 1h1i iiii vvvv 111o 0qg1 ffff", |it| it.convert_singles(32 - it.field('i') as u8)),
    // vext; vtbl, vtbx; vdup
    form("1111 0010 1h11 jjjj vvvv iiii kqg0 ffff", |it| it.extract_bytes()),
    form("1111 0011 1h11 jjjj vvvv 10cc kxg0 ffff", |it| it.look_up_bytes()),
    form("1111 0011 1h11 iiii vvvv 1100 0qg0 ffff", |it| it.repeat_element()),
    // vrev64, vrev32, vrev16; vclz; vcnt; vmvn; vpaddl; vpadal
    form("1111 0011 1h11 zz00 vvvv 0000 oqg0 ffff", |it| it.reverse_elements(64 >> it.field('o'))),
    form("1111 0011 1h11 zz00 vvvv 0001 0qg0 ffff", |it| it.reverse_elements(16)),
    form("1111 0011 1h11 zz00 vvvv 0100 1qg0 ffff", |it| it.each(UnaryOp::LeadingZeros)),
    form("1111 0011 1h11 0000 vvvv 0101 0qg0 ffff", |it| it.each(UnaryOp::CountOnes)),
    form("1111 0011 1h11 0000 vvvv 0101 1qg0 ffff", |it| it.invert()),
    form("1111 0011 1h11 zz00 vvvv 0010 uqg0 ffff", |it| it.add_pairs_long()),
    form("1111 0011 1h11 zz00 vvvv 0110 uqg0 ffff", |it| it.with('w', 0).add_pairs_long()),
    // With zero: vcgt; vcge; vceq; vcle; vclt; vabs. Then vneg.
    form("1111 0011 1h11 zz01 vvvv 0000 0qg0 ffff", |it| it.same(Greater)),
    form("1111 0011 1h11 zz01 vvvv 0000 1qg0 ffff", |it| it.same(AtLeast)),
    form("1111 0011 1h11 zz01 vvvv 0001 0qg0 ffff", |it| it.same(Same)),
    form("1111 0011 1h11 zz01 vvvv 0001 1qg0 ffff", |it| it.with('y', 1).same(AtLeast)),
    form("1111 0011 1h11 zz01 vvvv 0010 0qg0 ffff", |it| it.with('y', 1).same(Greater)),
    form("1111 0011 1h11 zz01 vvvv 0011 0qg0 ffff", |it| it.same(Distance)),
    form("1111 0011 1h11 zz01 vvvv 0011 1qg0 ffff", |it| it.each(UnaryOp::Negate)),
    // The same of singles, and vcvt.
    form("1111 0011 1h11 1001 vvvv 0100 0qg0 ffff", |it| it.compare_singles(&[Order::Greater])),
    form("1111 0011 1h11 1001 vvvv 0100 1qg0 ffff", |it| it.compare_singles(&[Order::Greater, Order::Equal])),
    form("1111 0011 1h11 1001 vvvv 0101 0qg0 ffff", |it| it.compare_singles(&[Order::Equal])),
    form("1111 0011 1h11 1001 vvvv 0101 1qg0 ffff", |it| it.compare_singles(&[Order::Less, Order::Equal])),
    form("1111 0011 1h11 1001 vvvv 0110 0qg0 ffff", |it| it.compare_singles(&[Order::Less])),
    form("1111 0011 1h11 1001 vvvv 0111 0qg0 ffff", |it| it.change_bits(And, 0x7fff_ffff_7fff_ffff)),
    form("1111 0011 1h11 1001 vvvv 0111 1qg0 ffff", |it| it.change_bits(Xor, 0x8000_0000_8000_0000)),
    form("1111 0011 1h11 1011 vvvv 011o uqg0 ffff", |it| it.convert_singles(0)),
    // vswp; vtrn; vuzp; vzip; vmovn; vqmovun; vqmovn; vshll by a whole element
    form("1111 0011 1h11 0010 vvvv 0000 0qg0 ffff", |it| it.rearrange(|index, count| (index + count) % (2 * count))),
    form("1111 0011 1h11 zz10 vvvv 0000 1qg0 ffff", |it| it.transpose()),
    form("1111 0011 1h11 zz10 vvvv 0001 oqg0 ffff", |it| it.zip()),
    form("1111 0011 1h11 zz10 vvvv 0010 00g0 ffff", |it| it.move_narrow()),
    form("1111 0011 1h11 zz10 vvvv 0010 01g0 ffff", |it| it.with('s', 0).move_narrow()),
    form("1111 0011 1h11 zz10 vvvv 0010 1ug0 ffff", |it| it.keeping_sign().move_narrow()),
    form("1111 0011 1h11 zz10 vvvv 0011 00g0 ffff", |it| it.widen_by_element()),
    // vaddl, vaddw; vsubl, vsubw; vaddhn, vraddhn; vsubhn, vrsubhn; vabal; vabdl; vmlal, vmlsl; vmull
    form("1111 001u 1hzz jjjj vvvv 000x k0g0 ffff", |it| it.long(Plain(Add))),
    form("1111 001u 1hzz jjjj vvvv 001x k0g0 ffff", |it| it.long(Plain(Subtract))),
    form("1111 001r 1hzz jjjj vvvv 0100 k0g0 ffff", |it| it.high_halves(Add)),
    form("1111 001r 1hzz jjjj vvvv 0110 k0g0 ffff", |it| it.high_halves(Subtract)),
    form("1111 001u 1hzz jjjj vvvv 0101 k0g0 ffff", |it| it.with('w', 0).long(Distance)),
    form("1111 001u 1hzz jjjj vvvv 0111 k0g0 ffff", |it| it.long(Distance)),
    form("1111 001u 1hzz jjjj vvvv 10w0 k0g0 ffff", |it| it.long(Plain(Multiply))),
    form("1111 001u 1hzz jjjj vvvv 1100 k0g0 ffff", |it| it.long(Plain(Multiply))),
    // By one element: vmla, vmls; vmul; both of singles; vmlal, vmlsl; vmull
    form("1111 001q 1hzz jjjj vvvv 0w00 k1g0 ffff", |it| it.with('s', 1).same(Plain(Multiply))),
    form("1111 001q 1hzz jjjj vvvv 1000 k1g0 ffff", |it| it.with('s', 1).same(Plain(Multiply))),
    form("1111 001q 1h10 jjjj vvvv 0w01 k1g0 ffff", |it| it.with('s', 1).singles(Function::Multiply)),
    form("1111 001q 1h10 jjjj vvvv 1001 k1g0 ffff", |it| it.with('s', 1).singles(Function::Multiply)),
    form("1111 001u 1hzz jjjj vvvv 0w10 k1g0 ffff", |it| it.with('s', 1).long(Plain(Multiply))),
    form("1111 001u 1hzz jjjj vvvv 1010 k1g0 ffff", |it| it.with('s', 1).long(Plain(Multiply))),
];
