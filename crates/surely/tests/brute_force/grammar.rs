//! What programs are made of. To cover something new, add a line to one of these lists.
//!
//! In a template, `$e` is an expression, `$c` a condition, `$p` a place that can be assigned, `$t` a pointer
//! to some tables, `$b` a block of statements, `$f` a function, `$i` input, `$l` luck, `$k` a number below
//! 8, `$K` a number at some edge, `$r` a rare expression and `$s` a costly one.
//!
//! Every expression has the type `u32`, is defined for all operands, and changes nothing.

use std::ops::RangeInclusive;

/// A template, after its weight.
pub type Kinds = &'static [(u32, &'static str)];

/// A way to read luck, whose bits are independent of those of every other way.
pub struct Reading {
    /// As `surely` names it.
    pub source: &'static str,
    /// A C expression that has one value throughout a run.
    pub value: &'static str,
    /// Where a few bits can start that take all their values.
    pub lowest_bit: RangeInclusive<u32>,
}

pub const READINGS: &[Reading] = &[
    Reading { source: "random", value: "ONCE(random_byte())", lowest_bit: 0..=6 },
    Reading { source: "random", value: "ONCE(random_byte())", lowest_bit: 0..=0 },
    Reading { source: "pid", value: "getpid()", lowest_bit: 0..=8 },
    Reading { source: "time", value: "ONCE(time(0))", lowest_bit: 0..=8 },
    Reading { source: "uninit", value: "unwritten_stack[20]", lowest_bit: 0..=6 },
    Reading { source: "uninit", value: "unwritten_heap[20]", lowest_bit: 0..=6 },
    Reading { source: "stack", value: "(uintptr_t)unwritten_stack", lowest_bit: 4..=14 },
    Reading { source: "heap", value: "(uintptr_t)heap", lowest_bit: 4..=14 },
    Reading { source: "image", value: "(uintptr_t)&global", lowest_bit: 16..=18 },
];

/// A number in a variable of any length. It is a program's only luck, since it takes long to parse beside other luck.
pub const SETTING: Reading = Reading { source: "env", value: "ONCE(setting())", lowest_bit: 0..=2 };

pub const EDGES: &[u32] =
    &[0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x7fff_ffff, 0x8000_0000, 0x9e37_79b9, !1, !0];

pub const LEAVES: Kinds = &[(6, "$i"), (3, "$l"), (2, "$k"), (1, "$K"), (3, "a"), (3, "b")];

pub const EXPRESSIONS: Kinds = &[
    (14, "(u32)$p"),
    (2, "(u32)constants[$e & 15]"),
    (1, "peek($t->bytes + ($e & 7))"),
    (1, "(u32)(wide >> 29)"),
    (1, "(u32)($t->pointer == $t->words)"),
    (4, "($e + $e)"),
    (3, "($e - $e)"),
    (2, "($e * $e)"),
    (3, "($e ^ $e)"),
    (2, "($e & $e)"),
    (2, "($e | $e)"),
    (1, "(~$e)"),
    (1, "($e << ($e & 31))"),
    (1, "($e >> ($e & 7))"),
    (1, "(u32)((i32)$e >> ($e & 31))"),
    (1, "($e / ($k + 1))"),
    (1, "($e % ($k + 1))"),
    (1, "($e / ($e | 1))"),
    (1, "(u32)((i16)$e % ((i8)$e | 1))"),
    (1, "(u32)((i32)$e / -(i32)($k + 2))"),
    (1, "(u32)((u64)$e * $K >> 31)"),
    (1, "(u32)(((u64)$e << 30) / ($e & 7 | 1))"),
    (1, "(u32)(i8)$e"),
    (1, "(u32)(u16)$e"),
    (1, "__builtin_bswap32($e)"),
    (1, "(u32)__builtin_ctz($e | 256)"),
    (1, "(u32)__builtin_clz($e | 1)"),
    (1, "(u32)strlen(TEXT($e))"),
    (1, "sign(strcmp(TEXT($e), TEXT($e)))"),
    (1, "sign(memcmp($t->bytes, $t->bytes + ($e & 3), $e & 3))"),
    (1, "position(TEXT($e), $e)"),
    (1, "copied(TEXT($e))"),
    (1, "(u32)strtol(TEXT($e), 0, $k & 1 ? 0 : 10)"),
    (1, "moved($e, $e & 3)"),
    (2, "(u32)($c)"),
    (3, "($c ? $e : $e)"),
    (5, "$r"),
];

/// Expressions that take long to compile or to analyse. Floating point is exact here, so that all targets agree.
pub const RARITIES: Kinds = &[
    (1, "(u32)(i32)((double)(i16)$e * 0.75)"),
    (1, "(u32)((float)(u8)$e < (float)(i8)$e + 1.5f)"),
    (2, "(u32)(wide >> ($e & 63))"),
    (1, "(u32)(wide / (i64)($k + 2))"),
    (1, "(u32)__builtin_popcount($e)"),
    (1, "(u32)abs((i16)$e)"),
    (2, "rotated($e, $e)"),
    (2, "overflows($e, $K)"),
    (2, "through_fields($e, $e)"),
    (1, "nth($e & 1, (u64)wide, (u64)$e << 9)"),
    (1, "through_array($e & 1, $e)"),
    (1, "jumped($c)"),
    (1, "median($e)"),
    (1, "(u32)(toupper($e & 127) + !isdigit($e & 63))"),
    (1, "padded(TEXT($e), $e & 3)"),
    (1, "found_at($t->bytes, $e & 7, $e & 7)"),
    (1, "sign(strncmp(TEXT($e), TEXT($e), $e & 3))"),
    (1, "(u32)strspn(TEXT($e), \"01 \")"),
    (1, "scanned(TEXT($e))"),
    (1, "printed($e & 15)"),
];

/// Expressions of luck that the search first replaces by stand-ins.
pub const COSTLY: Kinds = &[
    (2, "(hashed($l, $k) & 7)"),
    (1, "(hashed($l, $i) % 3)"),
    (1, "(u32)(hashed($l, 1) == hashed($l, $k & 1))"),
    (2, "(u32)(i32)((double)($l + $k) * 1.25)"),
    (3, "elapsed($l, $k)"),
    (3, "dated($l, $k)"),
    (3, "logged($l, TEXT($k))"),
    (2, "named($l, $k)"),
];

/// Statements that make a goal turn on such an expression. One program in a few has one.
pub const COSTLY_TESTS: Kinds = &[
    (4, "if ($s > $k) bug();"),
    (2, "if ($s > $k) abort();"),
    (2, "if ($s < 2 + $i) bug();"),
    (1, "a += $s;"),
    (1, "premise($s > $k);"),
    (2, "logged($l, $c ? (char *)16 : \"\");"),
];

pub const CONDITIONS: Kinds = &[
    (3, "$i == $k"),
    (2, "$l & 1"),
    (4, "($e & 7) == $k"),
    (2, "$e == $e"),
    (1, "$e != $e"),
    (2, "$e < $e"),
    (1, "(i32)$e <= (i32)$e"),
    (1, "(i8)$e > (i16)$e"),
    (1, "wide > (i64)(i32)$e"),
    (1, "(($e & 1) && $e > $k)"),
    (1, "($e == $k || $e < $e)"),
];

pub const PLACES: Kinds = &[
    (3, "a"),
    (3, "b"),
    (1, "byte"),
    (1, "half"),
    (1, "wide"),
    (3, "$t->words[$e & 7]"),
    (2, "$t->halves[$e & 7]"),
    (2, "$t->bytes[$e & 15]"),
    (1, "$t->wide"),
    (1, "$t->pointer[$e & 3]"),
];

pub const TABLES: Kinds = &[(2, "(&stack)"), (2, "(&global)"), (2, "heap"), (3, "chosen")];

/// Statements that hold no others.
pub const ACTIONS: Kinds = &[
    (10, "$p = $e;"),
    (2, "a += $e;"),
    (2, "b ^= $e;"),
    (1, "wide = (u64)wide * $K + $e;"),
    (1, "poke($t->bytes + ($e & 7), $e);"),
    (1, "memmove($t->bytes + ($e & 7), $t->bytes + ($e & 3), $e & 7);"),
    (1, "memset($t->bytes + ($e & 7), $e, $e & 7);"),
    (1, "*chosen = *heap;"),
    (3, "chosen = $c ? $t : $t;"),
    (1, "stack.pointer = $t->words + ($e & 3);"),
    (1, "$t->pointer = ($c ? heap : &global)->words + ($e & 3);"),
    (1, "b = total($t, $e);"),
    (1, "a = recurse($e & 3, $e);"),
    (2, "if ($c) bug();"),
    (1, "if ($c) return $e;"),
    (1, "if ($c) leave($e);"),
];

pub const CRASHES: Kinds = &[
    (1, "if ($c) abort();"),
    (1, "if ($c) __builtin_trap();"),
    (2, "store($c ? 0 : $t->words, $e);"),
    (1, "store($c ? (u32 *)constants : $t->words, $e);"),
    (2, "b = divide($e, $e & 7);"),
];

pub const PREMISES: Kinds = &[
    (2, "premise($c);"),
    (2, "premise(!($c));"),
    (2, "premise($l < $i);"),
    (2, "premise($l == ($i & 1));"),
    (3, "if ($c) premise($l & 1);"),
];

pub const CALLS: Kinds = &[
    (3, "a = $f($e, $e, $t);"),
    (1, "b = functions[$e % 3]($e, $e, $t);"),
    (1, "a = ($c ? $f : $f)($e, $e, $t);"),
];

pub const COMPOUNDS: Kinds = &[
    (3, "if ($c) $b"),
    (3, "if ($c) $b else $b"),
    (2, "if ($l & 1) $b else $b"),
    (2, "for (u32 left = $e & 3; left; left--, a += left) $b"),
    (1, "for (u32 left = $l; left; left--) $b"),
    (1, "for (u32 left = 3; left && ($c); left--, b++) $b"),
    (
        1,
        "switch ($e & 7) { case 0: $b break; case 1: a++; case 2: $b break; case 3: b = $k; break; \
         case 4: a ^= b; break; case 6: b--; break; default: $b }",
    ),
];
