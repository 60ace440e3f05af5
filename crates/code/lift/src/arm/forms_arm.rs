//! The supported encodings of the ARM instruction set. `1110` in front stands for any condition.

use surely_ir::BinaryOp::{Add, Subtract};
use surely_ir::Fault;
use surely_ir::Transfer::{Call, Jump};

use super::form::{Form, form};

#[rustfmt::skip]
pub static FORMS: &[Form] = &[
    // Branches and traps. Linux takes one `udf` for a breakpoint.
    form("1110 1010 iiii iiii iiii iiii iiii iiii", |it| it.branch(Jump, it.displacement(24, 4))),
    form("1110 1011 iiii iiii iiii iiii iiii iiii", |it| it.branch(Call, it.displacement(24, 4))),
    form("1111 1010 iiii iiii iiii iiii iiii iiii", |it| it.call_other_set(it.displacement(24, 4))),
    form("1111 1011 iiii iiii iiii iiii iiii iiii", |it| it.call_other_set(it.displacement(24, 4) + 2)),
    form("1110 0001 0010 1111 1111 1111 0001 MMMM", |it| it.branch_to_register()),
    form("1110 0001 1010 0000 1111 0000 0000 MMMM", |it| it.branch_to_register()),
    form("1110 0001 0010 1111 1111 1111 0011 MMMM", |it| it.call_register()),
    form("1110 1111 .... .... .... .... .... ....", |it| it.system_call()),
    form("1110 0001 0010 .... .... .... 0111 ....", |it| it.fault(Fault::Breakpoint)),
    form("1110 0111 1111 0000 0000 0001 1111 0000", |it| it.fault(Fault::Breakpoint)),
    form("1110 0111 1111 .... .... .... 1111 ....", |it| it.fault(Fault::Illegal)),
    // tst, teq, cmp, cmn
    form("1110 0011 0..1 NNNN 0000 .... .... ....", |it| it.specified()),
    form("1110 0001 0..1 NNNN 0000 .... ...0 MMMM", |it| it.specified()),
    form("1110 0001 0..1 nnnn 0000 aaaa 0..1 mmmm", |it| it.specified()),
    // and, eor, sub, rsb, add, adc, sbc, rsc
    form("1110 0010 ...s NNNN DDDD .... .... ....", |it| it.calculate()),
    form("1110 0000 ...s NNNN DDDD .... ...0 MMMM", |it| it.calculate()),
    form("1110 0000 .... nnnn dddd aaaa 0..1 mmmm", |it| it.specified()),
    // orr, bic
    form("1110 0011 1.0s NNNN DDDD .... .... ....", |it| it.calculate()),
    form("1110 0001 1.0s NNNN DDDD .... ...0 MMMM", |it| it.calculate()),
    form("1110 0001 1.0. nnnn dddd aaaa 0..1 mmmm", |it| it.specified()),
    // mov, mvn, the shifts, movw, movt
    form("1110 0011 1.1s 0000 DDDD .... .... ....", |it| it.calculate()),
    form("1110 0001 1.1s 0000 DDDD .... ...0 MMMM", |it| it.calculate()),
    form("1110 0001 1.1. 0000 dddd aaaa 0..1 mmmm", |it| it.specified()),
    form("1110 0011 0.00 .... dddd .... .... ....", |it| it.specified()),
    // mul, mla, mls, umaal, and the long multiplications
    form("1110 0000 000. dddd 0000 mmmm 1001 nnnn", |it| it.specified()),
    form("1110 0000 001. dddd aaaa mmmm 1001 nnnn", |it| it.specified()),
    form("1110 0000 0110 dddd aaaa mmmm 1001 nnnn", |it| it.specified()),
    form("1110 0000 0100 dddd tttt mmmm 1001 nnnn", |it| it.multiply_long()),
    form("1110 0000 1... dddd tttt mmmm 1001 nnnn", |it| it.multiply_long()),
    // The other multiplications, and division.
    form("1110 0001 0110 dddd 0000 mmmm 1yx0 nnnn", |it| it.multiply_halves()),
    form("1110 0001 0000 dddd aaaa mmmm 1yx0 nnnn", |it| it.multiply_halves()),
    form("1110 0001 0100 dddd tttt mmmm 1yx0 nnnn", |it| it.multiply_halves()),
    form("1110 0001 0010 dddd 0000 mmmm 1y10 nnnn", |it| it.multiply_word_by_half()),
    form("1110 0001 0010 dddd aaaa mmmm 1y00 nnnn", |it| it.multiply_word_by_half()),
    form("1110 0111 0000 dddd 1111 mmmm 0ox1 nnnn", |it| it.multiply_dual()),
    form("1110 0111 0000 dddd aaaa mmmm 0ox1 nnnn", |it| it.multiply_dual()),
    form("1110 0111 0100 dddd tttt mmmm 0ox1 nnnn", |it| it.multiply_dual()),
    form("1110 0111 0101 dddd 1111 mmmm 00r1 nnnn", |it| it.multiply_top()),
    form("1110 0111 0101 dddd aaaa mmmm 00r1 nnnn", |it| it.multiply_top()),
    form("1110 0111 0101 dddd aaaa mmmm 11r1 nnnn", |it| it.with('o', 1).multiply_top()),
    form("1110 0111 00u1 dddd 1111 mmmm 0001 nnnn", |it| it.divide()),
    // The extensions, with or without a sum, and pkh.
    form("1110 0110 1.1. NNNN dddd ..00 0111 mmmm", |it| it.specified()),
    form("1110 0110 1.00 NNNN dddd ..00 0111 mmmm", |it| it.specified()),
    form("1110 0110 1000 nnnn dddd .... ..01 mmmm", |it| it.specified()),
    // clz, rev16, revsh, rev, rbit
    form("1110 0001 0110 1111 dddd 1111 0001 mmmm", |it| it.specified()),
    form("1110 0110 1.11 1111 dddd 1111 1011 mmmm", |it| it.specified()),
    form("1110 0110 1011 1111 dddd 1111 0011 mmmm", |it| it.reverse(8)),
    form("1110 0110 1111 1111 dddd 1111 0011 mmmm", |it| it.reverse(1)),
    // Bit fields, saturation and parallel sums.
    form("1110 0111 1u1i iiii dddd kkkk k101 nnnn", |it| it.extract_field()),
    form("1110 0111 110i iiii dddd kkkk k001 1111", |it| it.insert_field()),
    form("1110 0111 110i iiii dddd kkkk k001 nnnn", |it| it.insert_field()),
    form("1110 0110 1u1i iiii dddd kkkk ky01 nnnn", |it| it.saturate()),
    form("1110 0110 0uqq nnnn dddd 1111 0001 mmmm", |it| it.parallel(Add, 16, 1)),
    form("1110 0110 0uqq nnnn dddd 1111 0111 mmmm", |it| it.parallel(Subtract, 16, 1)),
    form("1110 0110 0uqq nnnn dddd 1111 1001 mmmm", |it| it.parallel(Add, 8, 1)),
    form("1110 0110 0uqq nnnn dddd 1111 1111 mmmm", |it| it.parallel(Subtract, 8, 1)),
    form("1110 0110 0uqq nnnn dddd 1111 0011 mmmm", |it| it.with('x', 1).parallel(Subtract, 16, 1)),
    form("1110 0110 0uqq nnnn dddd 1111 0101 mmmm", |it| it.with('x', 1).parallel(Add, 16, 1)),
    form("1110 0110 1000 nnnn dddd 1111 1011 mmmm", |it| it.select_bytes()),
    form("1110 0110 1u10 iiii dddd 1111 0011 nnnn", |it| it.saturate_halves()),
    form("1110 0001 0xo0 nnnn dddd 0000 0101 mmmm", |it| it.saturating_sum()),
    form("1110 0111 1000 dddd 1111 mmmm 0001 nnnn", |it| it.sum_distances()),
    form("1110 0111 1000 dddd aaaa mmmm 0001 nnnn", |it| it.sum_distances()),
    // mrs; msr
    form("1110 0001 0000 1111 dddd 0000 0000 0000", |it| it.read_status()),
    form("1110 0001 0010 kk00 1111 0000 0000 nnnn", |it| it.write_status()),
    // Exclusive accesses.
    form("1110 0001 1001 nnnn tttt 1111 1001 1111", |it| it.load_exclusive(4)),
    form("1110 0001 1011 nnnn tttt 1111 1001 1111", |it| it.with_next_register()?.load_exclusive(8)),
    form("1110 0001 11z1 nnnn tttt 1111 1001 1111", |it| it.load_exclusive(1 << it.field('z'))),
    form("1110 0001 1000 nnnn dddd 1111 1001 tttt", |it| it.store_exclusive(4)),
    form("1110 0001 1010 nnnn dddd 1111 1001 tttt", |it| it.with_next_register()?.store_exclusive(8)),
    form("1110 0001 11z0 nnnn dddd 1111 1001 tttt", |it| it.store_exclusive(1 << it.field('z'))),
    form("1111 0101 0111 1111 1111 0000 0001 1111", |it| it.clear_exclusive()),
    // The other loads and stores.
    form("1110 010p uowl NNNN TTTT iiii iiii iiii", |it| it.word_or_byte()),
    form("1110 011p uowl NNNN TTTT kkkk kyy0 mmmm", |it| it.word_or_byte()),
    form("1110 000p u1wl NNNN tttt iiii 1oo1 iiii", |it| it.extra()),
    form("1110 000p u0wl NNNN tttt 0000 1oo1 mmmm", |it| it.extra()),
    form("1110 100p u0wl nnnn rrrr rrrr rrrr rrrr", |it| it.multiple()),
    // nop, yield, wfe, wfi; sev; dsb, dmb; isb
    form("1110 0011 0010 0000 1111 0000 0000 00..", |it| it.nothing()),
    form("1110 0011 0010 0000 1111 0000 0000 0100", |it| it.nothing()),
    form("1111 0101 0111 1111 1111 0000 010. kkkk", |it| it.barrier(it.field('k'))),
    form("1111 0101 0111 1111 1111 0000 0110 ....", |it| it.nothing()),
    // msr of a constant
    form("1110 0011 0010 kk00 1111 rrrr iiii iiii", |it| it.write_status()),
    // pli, pld; pldw
    form("1111 010. .101 NNNN 1111 .... .... ....", |it| it.nothing()),
    form("1111 011. .101 NNNN 1111 .... ...0 mmmm", |it| it.nothing()),
    form("1111 0101 .001 nnnn 1111 .... .... ....", |it| it.nothing()),
    form("1111 0111 .001 nnnn 1111 .... ...0 mmmm", |it| it.nothing()),
];
