//! The supported encodings of the Thumb instruction set.

use surely_ir::BinaryOp::{Add, Subtract};
use surely_ir::Fault;
use surely_ir::Transfer::{Call, Jump};

use super::form::{Form, form};
use super::registers::{PC, SP};

#[rustfmt::skip]
pub static SHORT: &[Form] = &[
    // movs between registers, and then the rest of the arithmetic on the low registers.
    form("0000 0000 00.. ....", |it| it.specified_if(|it| !it.state.is_in_it_block())),
    form("00.. .... .... ....", |it| it.specified()),
    form("0100 00.. .... ....", |it| it.specified()),
    // add, cmp and mov of any registers.
    form("0100 0100 DMMM MDDD", |it| it.add_any()),
    form("0100 0101 NMMM MNNN", |it| it.compare_any()),
    form("0100 0110 DMMM MDDD", |it| it.move_any()),
    // adr; sums with sp; the extensions; rev; rev16; revsh
    form("1010 0ddd iiii iiii", |it| it.address_of(4)),
    form("1010 1... .... ....", |it| it.specified()),
    form("1011 0000 .... ....", |it| it.specified()),
    form("1011 0010 .... ....", |it| it.specified()),
    form("1011 1010 00mm mddd", |it| it.reverse(8)),
    form("1011 1010 .1.. ....", |it| it.specified()),
    // Loads and stores.
    form("0100 1ttt iiii iiii", |it| it.with('n', PC).with('z', 2).single(4)),
    form("1001 lttt iiii iiii", |it| it.with('n', SP).with('z', 2).single(4)),
    form("0101 l00m mmnn nttt", |it| it.with('z', 2).single(1)),
    form("0101 l01m mmnn nttt", |it| it.with('z', 1).single(1)),
    form("0101 l10m mmnn nttt", |it| it.with('z', 0).single(1)),
    form("0101 z11m mmnn nttt", |it| it.with('s', 1).single(1)),
    form("0110 liii iinn nttt", |it| it.with('z', 2).single(4)),
    form("1000 liii iinn nttt", |it| it.with('z', 1).single(2)),
    form("0111 liii iinn nttt", |it| it.with('z', 0).single(1)),
    form("1011 l10x rrrr rrrr", |it| it.push_or_pop()),
    form("1100 lnnn rrrr rrrr", |it| it.short_multiple()),
    // nop, yield, wfe, wfi; sev; it
    form("1011 1111 00.. 0000", |it| it.nothing()),
    form("1011 1111 0100 0000", |it| it.nothing()),
    form("1011 1111 cccc kkkk", |it| it.if_then()),
    // Traps and branches. Linux takes one `udf` of each length for a breakpoint.
    form("1011 1110 .... ....", |it| it.fault(Fault::Breakpoint)),
    form("1101 1110 0000 0001", |it| it.fault(Fault::Breakpoint)),
    form("1101 1110 .... ....", |it| it.fault(Fault::Illegal)),
    form("1101 1111 .... ....", |it| it.system_call()),
    form("1101 cccc iiii iiii", |it| it.branch_if(it.displacement(8, 2))),
    form("1110 0iii iiii iiii", |it| it.branch(Jump, it.displacement(11, 2))),
    form("1011 o0i1 iiii innn", |it| it.compare_and_branch()),
    form("0100 0111 0MMM M000", |it| it.branch_to_register()),
    form("0100 0111 1MMM M000", |it| it.call_register()),
];

#[rustfmt::skip]
pub static LONG: &[Form] = &[
    // nop, yield, wfe, wfi; sev; dsb, dmb; isb
    form("1111 0011 1010 1111 1000 0000 0000 00..", |it| it.nothing()),
    form("1111 0011 1010 1111 1000 0000 0000 0100", |it| it.nothing()),
    form("1111 0011 1011 1111 1000 1111 010. kkkk", |it| it.barrier(it.field('k'))),
    form("1111 0011 1011 1111 1000 1111 0110 ....", |it| it.nothing()),
    // mrs; msr
    form("1111 0011 1110 1111 1000 dddd 0000 0000", |it| it.read_status()),
    form("1111 0011 1000 nnnn 1000 kk00 0000 0000", |it| it.write_status()),
    // Exclusive accesses.
    form("1111 0011 1011 1111 1000 1111 0010 1111", |it| it.clear_exclusive()),
    form("1110 1000 0101 NNNN tttt 1111 iiii iiii", |it| it.load_exclusive(4)),
    form("1110 1000 1101 NNNN tttt 1111 010z 1111", |it| it.load_exclusive(1 << it.field('z'))),
    form("1110 1000 1101 NNNN tttt eeee 0111 1111", |it| it.load_exclusive(8)),
    form("1110 1000 0100 NNNN tttt dddd iiii iiii", |it| it.store_exclusive(4)),
    form("1110 1000 1100 NNNN tttt 1111 010z dddd", |it| it.store_exclusive(1 << it.field('z'))),
    form("1110 1000 1100 NNNN tttt eeee 0111 dddd", |it| it.store_exclusive(8)),
    // Traps and branches.
    form("1111 0111 1111 0000 1010 0000 0000 0000", |it| it.fault(Fault::Breakpoint)),
    form("1111 0111 1111 .... 1010 .... .... ....", |it| it.fault(Fault::Illegal)),
    form("1111 0scc ccii iiii 10j0 kiii iiii iiii", |it| it.branch_if(it.conditional_displacement())),
    form("1111 0sii iiii iiii 10j1 jiii iiii iiii", |it| it.branch(Jump, it.long_displacement())),
    form("1111 0sii iiii iiii 11j1 jiii iiii iiii", |it| it.branch(Call, it.long_displacement())),
    form("1111 0sii iiii iiii 11j0 jiii iiii iiii", |it| it.call_other_set(it.long_displacement())),
    form("1110 1000 1101 NNNN 1111 0000 000z mmmm", |it| it.branch_by_table()),
    // With a constant: tst, teq; cmn; cmp; mov, mvn
    form("1111 0i00 .001 nnnn 0iii 1111 iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 0001 bbbb 0iii 1111 iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 1011 bbbb 0iii 1111 iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i00 01.s 1111 0iii dddd iiii iiii", |it| it.logic_with_constant()),
    // and, bic, orr, orn; eor; adc, sbc; rsb
    form("1111 0i00 0..s nnnn 0iii dddd iiii iiii", |it| it.logic_with_constant()),
    form("1111 0i00 100. nnnn 0iii dddd iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 01.. nnnn 0iii dddd iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 110. nnnn 0iii dddd iiii iiii", |it| it.with_modified_constant()),
    // add; sub
    form("1111 0i01 000. 1101 0iii bbbb iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 000. nnnn 0iii dddd iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 101. 1101 0iii bbbb iiii iiii", |it| it.with_modified_constant()),
    form("1111 0i01 101. nnnn 0iii dddd iiii iiii", |it| it.with_modified_constant()),
    // addw; subw; movw, movt
    form("1111 0i10 0000 1111 0iii dddd iiii iiii", |it| it.address_of(1)),
    form("1111 0.10 0000 1101 0... bbbb .... ....", |it| it.specified()),
    form("1111 0.10 0000 nnnn 0... dddd .... ....", |it| it.specified()),
    form("1111 0i10 1010 1111 0iii dddd iiii iiii", |it| it.address_of(-1)),
    form("1111 0.10 1010 1101 0... bbbb .... ....", |it| it.specified()),
    form("1111 0.10 1010 nnnn 0... dddd .... ....", |it| it.specified()),
    form("1111 0.10 .100 .... 0... dddd .... ....", |it| it.specified()),
    // With a shifted register: tst, teq; cmn; cmp
    form("1110 1010 .001 nnnn 0... 1111 .... mmmm", |it| it.specified()),
    form("1110 1011 0001 bbbb 0... 1111 .... mmmm", |it| it.specified()),
    form("1110 1011 1011 bbbb 0... 1111 .... mmmm", |it| it.specified()),
    // mov from sp and to it; lsr #32; mov, the shifts, mvn
    form("1110 1010 0100 1111 0000 dddd 0000 1101", |it| it.specified()),
    form("1110 1010 0100 1111 0000 1101 0000 mmmm", |it| it.specified()),
    form("1110 1010 010s 1111 0000 dddd 0001 mmmm", |it| it.shift_all_out()),
    form("1110 1010 01.s 1111 0kkk dddd kkyy mmmm", |it| it.logic_with_shift()),
    // and, bic, orr, orn; eor; pkh; adc, sbc; rsb
    form("1110 1010 0..s nnnn 0kkk dddd kkyy mmmm", |it| it.logic_with_shift()),
    form("1110 1010 100. nnnn 0... dddd .... mmmm", |it| it.specified()),
    form("1110 1010 1100 nnnn 0... dddd ...0 mmmm", |it| it.specified()),
    form("1110 1011 01.. nnnn 0... dddd .... mmmm", |it| it.specified()),
    form("1110 1011 110. nnnn 0... dddd .... mmmm", |it| it.specified()),
    // add; sub
    form("1110 1011 000. 1101 0000 1101 ..00 mmmm", |it| it.specified()),
    form("1110 1011 000. bbbb 0... dddd .... mmmm", |it| it.specified()),
    form("1110 1011 101. 1101 0000 1101 ..00 mmmm", |it| it.specified()),
    form("1110 1011 101. bbbb 0... dddd .... mmmm", |it| it.specified()),
    // Shifts by a register, and the extensions, with or without a sum.
    form("1111 1010 0... nnnn 1111 dddd 0000 mmmm", |it| it.specified()),
    form("1111 1010 00.. NNNN 1111 dddd 10.. mmmm", |it| it.specified_if(|it| it.field('n') != SP)),
    form("1111 1010 010. NNNN 1111 dddd 10.. mmmm", |it| it.specified_if(|it| it.field('n') != SP)),
    // clz; rev16, revsh; rev; rbit
    form("1111 1010 1011 nnnn 1111 dddd 1000 mmmm", |it| it.specified_if(|it| it.repeats_operand())),
    form("1111 1010 1001 nnnn 1111 dddd 10.1 mmmm", |it| it.specified_if(|it| it.repeats_operand())),
    form("1111 1010 1001 nnnn 1111 dddd 1000 mmmm", |it| it.reverse(8)),
    form("1111 1010 1001 nnnn 1111 dddd 1010 mmmm", |it| it.reverse(1)),
    // Bit fields, saturation and parallel sums.
    form("1111 0011 u100 nnnn 0kkk dddd kk0i iiii", |it| it.extract_field()),
    form("1111 0011 0110 1111 0kkk dddd kk0i iiii", |it| it.insert_field()),
    form("1111 0011 0110 nnnn 0kkk dddd kk0i iiii", |it| it.insert_field()),
    form("1111 0011 u010 nnnn 0000 dddd 0000 iiii", |it| it.saturate_halves()),
    form("1111 0011 u0y0 nnnn 0kkk dddd kk0i iiii", |it| it.saturate()),
    form("1111 1010 100z nnnn 1111 dddd 0uqq mmmm", |it| it.parallel(Add, 8 << it.field('z'), 0)),
    form("1111 1010 110z nnnn 1111 dddd 0uqq mmmm", |it| it.parallel(Subtract, 8 << it.field('z'), 0)),
    form("1111 1010 1010 nnnn 1111 dddd 1000 mmmm", |it| it.select_bytes()),
    form("1111 1010 1010 nnnn 1111 dddd 0uqq mmmm", |it| it.with('x', 1).parallel(Subtract, 16, 0)),
    form("1111 1010 1110 nnnn 1111 dddd 0uqq mmmm", |it| it.with('x', 1).parallel(Add, 16, 0)),
    form("1111 1010 1000 nnnn 1111 dddd 10ox mmmm", |it| it.saturating_sum()),
    form("1111 1011 0111 nnnn 1111 dddd 0000 mmmm", |it| it.sum_distances()),
    form("1111 1011 0111 nnnn aaaa dddd 0000 mmmm", |it| it.sum_distances()),
    // mul; mla, mls; umaal; the long multiplications
    form("1111 1011 0000 nnnn 1111 dddd 0000 mmmm", |it| it.specified()),
    form("1111 1011 0000 nnnn aaaa dddd 000. mmmm", |it| it.specified()),
    form("1111 1011 1110 nnnn tttt dddd 0110 mmmm", |it| it.multiply_long()),
    form("1111 1011 1..0 nnnn tttt dddd 0000 mmmm", |it| it.multiply_long()),
    // The other multiplications, and division.
    form("1111 1011 0001 nnnn 1111 dddd 00xy mmmm", |it| it.multiply_halves()),
    form("1111 1011 0001 nnnn aaaa dddd 00xy mmmm", |it| it.multiply_halves()),
    form("1111 1011 1100 nnnn tttt dddd 10xy mmmm", |it| it.multiply_halves()),
    form("1111 1011 0011 nnnn 1111 dddd 000y mmmm", |it| it.multiply_word_by_half()),
    form("1111 1011 0011 nnnn aaaa dddd 000y mmmm", |it| it.multiply_word_by_half()),
    form("1111 1011 0010 nnnn 1111 dddd 000x mmmm", |it| it.multiply_dual()),
    form("1111 1011 0010 nnnn aaaa dddd 000x mmmm", |it| it.multiply_dual()),
    form("1111 1011 0100 nnnn 1111 dddd 000x mmmm", |it| it.with('o', 1).multiply_dual()),
    form("1111 1011 0100 nnnn aaaa dddd 000x mmmm", |it| it.with('o', 1).multiply_dual()),
    form("1111 1011 110o nnnn tttt dddd 110x mmmm", |it| it.multiply_dual()),
    form("1111 1011 0101 nnnn 1111 dddd 000r mmmm", |it| it.multiply_top()),
    form("1111 1011 0101 nnnn aaaa dddd 000r mmmm", |it| it.multiply_top()),
    form("1111 1011 0110 nnnn aaaa dddd 000r mmmm", |it| it.with('o', 1).multiply_top()),
    form("1111 1011 10u1 nnnn 1111 dddd 1111 mmmm", |it| it.divide()),
    // pld, pli; pldw
    form("1111 100. .001 1111 1111 .... .... ....", |it| it.nothing()),
    form("1111 100. 1001 bbbb 1111 .... .... ....", |it| it.nothing()),
    form("1111 100. 0001 bbbb 1111 1100 .... ....", |it| it.nothing()),
    form("1111 100. 0001 bbbb 1111 0000 00.. mmmm", |it| it.nothing()),
    form("1111 1000 1011 bbbb 1111 .... .... ....", |it| it.nothing()),
    form("1111 1000 0011 bbbb 1111 1100 .... ....", |it| it.nothing()),
    form("1111 1000 0011 bbbb 1111 0000 00.. mmmm", |it| it.nothing()),
    // The other loads and stores.
    form("1111 100s uzz1 1111 TTTT iiii iiii iiii", |it| it.with('n', PC).single(1)),
    form("1111 100s 1zzl NNNN TTTT iiii iiii iiii", |it| it.single(1)),
    form("1111 100s 0zzl NNNN tttt 1110 iiii iiii", |it| it.single(1)),
    form("1111 100s 0zzl NNNN TTTT 1100 iiii iiii", |it| it.with('u', 0).single(1)),
    form("1111 100s 0zzl NNNN TTTT 1pu1 iiii iiii", |it| it.with('w', 1).single(1)),
    form("1111 100s 0zzl NNNN TTTT 0000 00kk mmmm", |it| it.single(1)),
    form("1110 1001 u1wl NNNN tttt eeee iiii iiii", |it| it.pair(4)),
    form("1110 1000 u11l NNNN tttt eeee iiii iiii", |it| it.with('p', 0).pair(4)),
    form("1110 100p u0wl NNNN rrrr rrrr rrrr rrrr", |it| it.long_multiple()),
];
