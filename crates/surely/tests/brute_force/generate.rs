//! From a seed to a C program.

use fastrand::Rng;

use crate::grammar::{self, Kinds, Reading};

pub const INPUT_BYTES: usize = 2;
/// How many low bits of each byte of input the program looks at.
pub const INPUT_BITS: usize = 3;
const FUNCTIONS: usize = 3;
const COSTLY_PERCENT: u32 = 20;
const SETTING_PERCENT: u32 = 2;

const LOCALS: &str = "i8 byte = 1; u16 half = 2; i64 wide = -3; struct tables stack; fill(&stack, 5);";

/// A few bits of luck that a program reads.
pub struct Draw {
    pub reading: &'static Reading,
    /// Its bits among those of all the program's luck.
    pub mask: usize,
    lowest_bit: u32,
    /// Whether it is read at the start, and not at each use.
    is_early: bool,
}

/// A program, without the parts in which its two builds differ.
pub struct Generated {
    pub draws: Vec<Draw>,
    functions: String,
}

impl Generated {
    pub fn new(rng: &mut Rng) -> Self {
        let (has_setting, count) = (rng.u32(..100) < SETTING_PERCENT, rng.usize(1..=3));
        let readings =
            if has_setting { vec![&grammar::SETTING] } else { rng.choose_multiple(grammar::READINGS, count) };
        let (mut draws, mut used_bits) = (Vec::new(), 0);
        for reading in readings {
            let bits = rng.usize(1..=2);
            let (mask, lowest_bit) = (((1 << bits) - 1) << used_bits, rng.u32(reading.lowest_bit.clone()));
            draws.push(Draw { reading, mask, lowest_bit, is_early: rng.u32(..3) > 0 });
            used_bits += bits;
        }
        let mut writer =
            Writer { rng, draws: draws.len(), has_setting, text: String::new(), indent: 0, may_call: false };
        writer.functions();
        Self { draws, functions: writer.text }
    }

    pub fn luck_bits(&self) -> u32 {
        self.draws.iter().map(|draw| draw.mask.count_ones()).sum()
    }

    /// Whether other luck can change the order in which two draws take their random bytes.
    pub fn may_swap_draws(&self) -> bool {
        self.draws.iter().filter(|draw| draw.reading.source == "random" && !draw.is_early).count() > 1
    }

    /// The source of the build that is analysed.
    pub fn subject(&self) -> String {
        self.source(include_str!("subject.h"), |draw| {
            format!("{} >> {}", draw.reading.value, draw.lowest_bit)
        })
    }

    /// The source of the build that tries every input with every luck.
    pub fn oracle(&self) -> String {
        self.source(include_str!("oracle.h"), |draw| format!("luck >> {}", draw.mask.trailing_zeros()))
    }

    fn source(&self, harness: &str, read: impl Fn(&Draw) -> String) -> String {
        let (mut accessors, mut early) = (String::new(), String::new());
        for (index, draw) in self.draws.iter().enumerate() {
            let value = format!("{} & {}", read(draw), draw.mask >> draw.mask.trailing_zeros());
            if draw.is_early {
                accessors += &format!("static u32 early{index};\n");
                accessors += &format!("static u32 luck{index}(void) {{ return early{index}; }}\n");
                early += &format!(" early{index} = {value};");
            } else {
                accessors += &format!("static u32 luck{index}(void) {{ return {value}; }}\n");
            }
        }
        format!(
            "enum {{ INPUT_BYTES = {INPUT_BYTES}, INPUT_BITS = {INPUT_BITS}, LUCK_BITS = {} }};\n\
             {}\n{harness}\n{accessors}static void draw_early(void) {{{early} }}\n\n{}",
            self.luck_bits(),
            include_str!("common.h"),
            self.functions
        )
    }
}

struct Writer<'a> {
    rng: &'a mut Rng,
    draws: usize,
    has_setting: bool,
    text: String,
    indent: usize,
    /// False within the functions that can be called, so that every run ends.
    may_call: bool,
}

impl Writer<'_> {
    fn functions(&mut self) {
        for index in 0..FUNCTIONS {
            let attribute = if self.rng.bool() { "OPAQUE " } else { "" };
            self.text += &format!("{attribute}static u32 f{index}(u32 a, u32 b, struct tables *chosen) {{");
            self.indent = 1;
            self.line(LOCALS);
            self.statements(1..3, 1);
            self.line("return $e;\n}\n\n");
        }
        self.may_call = true;
        self.text += "static u32 (*functions[])(u32, u32, struct tables *) = {f0, f1, f2};\n\n";
        self.text += "static u32 program(void) {";
        self.line("draw_early(); fill(&global, 0); fill(heap, 2);");
        self.line(LOCALS);
        self.line("u32 a = $i, b = $k; struct tables *chosen = &stack;");
        // In a short program, no other statement hides what a stand-in does to the verdict.
        if self.has_setting || self.rng.u32(..100) < COSTLY_PERCENT {
            self.statements(0..2, 1);
            let test = if self.has_setting {
                "if ($l + $i > $k + 2) bug();"
            } else {
                self.pick(grammar::COSTLY_TESTS)
            };
            self.line(test);
            self.line("return a & 255;\n}\n");
            return;
        }
        self.statements(3..8, 2);
        let premise = self.pick(grammar::PREMISES);
        self.line(premise);
        self.line("if ($c) if ($c) bug();");
        let crash = self.pick(grammar::CRASHES);
        self.line(&format!("if ($c) {{ {crash} }}"));
        // Whatever was computed wrongly is likely to show in the exit status.
        self.line("u32 sum = a + 3 * b + 5 * (u32)$p + 7 * (u32)$p;");
        self.line("return (sum ^ sum >> 8 ^ sum >> 16 ^ sum >> 24) & 255;\n}\n");
    }

    fn statements(&mut self, count: std::ops::Range<usize>, nesting: u32) {
        for _ in 0..self.rng.usize(count) {
            let kinds = match self.rng.u32(..20) {
                0..7 if nesting > 0 => grammar::COMPOUNDS,
                7..10 if self.may_call => grammar::CALLS,
                10 => grammar::CRASHES,
                11 if self.rng.bool() => grammar::PREMISES,
                _ => grammar::ACTIONS,
            };
            let template = self.pick(kinds);
            self.new_line();
            self.expand(template, 2, nesting);
        }
    }

    fn line(&mut self, template: &str) {
        self.new_line();
        self.expand(template, 2, 0);
    }

    fn new_line(&mut self) {
        self.text += &format!("\n{}", "    ".repeat(self.indent));
    }

    fn pick(&mut self, kinds: Kinds) -> &'static str {
        let mut tickets = kinds.iter().flat_map(|&(weight, kind)| (0..weight).map(move |_| kind));
        tickets.nth(self.rng.usize(..tickets.clone().count())).unwrap()
    }

    /// Writes a template, whose expressions nest up to `height` deep and whose blocks up to `nesting`.
    fn expand(&mut self, template: &str, height: u32, nesting: u32) {
        let mut pieces = template.split('$');
        self.text += pieces.next().unwrap();
        for (hole, rest) in pieces.map(|piece| piece.split_at(1)) {
            match hole {
                "e" if height == 0 || self.rng.u32(..5) < 2 => self.one_of(grammar::LEAVES, 0),
                "e" => self.one_of(grammar::EXPRESSIONS, height - 1),
                "c" => self.one_of(grammar::CONDITIONS, height.saturating_sub(1)),
                "p" => self.one_of(grammar::PLACES, height.saturating_sub(1)),
                "t" => self.one_of(grammar::TABLES, 0),
                "b" => self.block(nesting - 1),
                "f" => self.text += &format!("f{}", self.rng.usize(..FUNCTIONS)),
                "i" => {
                    let (index, mask) = (self.rng.usize(..INPUT_BYTES), (1 << INPUT_BITS) - 1);
                    self.text += &format!("(input[{index}] & {mask}u)");
                }
                "l" => self.text += &format!("luck{}()", self.rng.usize(..self.draws)),
                "r" => self.one_of(grammar::RARITIES, height),
                "s" => self.one_of(grammar::COSTLY, 0),
                "k" => self.text += &format!("{}u", self.rng.u32(..8)),
                "K" => self.text += &format!("{:#x}u", self.rng.choice(grammar::EDGES).unwrap()),
                _ => panic!("`${hole}` means nothing in `{template}`"),
            }
            self.text += rest;
        }
    }

    fn one_of(&mut self, kinds: Kinds, height: u32) {
        let template = self.pick(kinds);
        self.expand(template, height, 0);
    }

    fn block(&mut self, nesting: u32) {
        self.text += "{ STEP();";
        self.indent += 1;
        self.statements(1..3, nesting);
        self.indent -= 1;
        self.line("}");
    }
}
