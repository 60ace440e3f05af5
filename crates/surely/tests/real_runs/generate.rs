//! Programs that read the world.
//!
//! A program tests one or two probes, each a function that tells some fact of the world, and then goes to its goal
//! or does not. A probe lists under `luck` the sources that may change what it tells: none if it tells the same
//! in every run on one machine, or `any` if no source is the obvious one. It calls itself as `THIS_PROBE`.

use fastrand::Rng;

use crate::template::Template;

pub struct Family {
    pub name: &'static str,
    probes: &'static str,
    /// The percentage of its programs that may stay undecided.
    pub ceiling: u64,
}

macro_rules! family {
    ($name:literal, $ceiling:literal) => {
        Family { name: $name, probes: include_str!(concat!("probes/", $name, ".c")), ceiling: $ceiling }
    };
}

const PLACES: Family = family!("places", 55);
/// It takes two probes from the other families, which come before it.
const COMBINED: Family = Family { name: "combined", probes: "", ceiling: 40 };
pub const FAMILIES: &[Family] = &[
    family!("stack", 20),
    family!("environment", 35),
    family!("files", 25),
    family!("clocks", 20),
    family!("processor", 10),
    family!("machine", 30),
    family!("addresses", 30),
    family!("streams", 20),
    family!("library", 30),
    family!("sampling", 20),
    PLACES,
    COMBINED,
];

/// Tests of the input's first two bytes, which only the bytes `FIRST` and `SECOND` pass.
const GATES: &[&str] = &[
    "in[0] == FIRST && in[1] == SECOND",
    "(in[0] ^ in[1]) == (FIRST ^ SECOND) && in[1] * 3 == SECOND * 3",
    "(uint16_t)((in[0] << 8 | in[1]) * 77) == (uint16_t)((FIRST << 8 | SECOND) * 77)",
];
pub const GATE_SIZE: usize = 2;

const MAIN: &str = "int main(int argc, char **argv, char **envp) {
    argument_count = argc, arguments = argv, variables = envp;";

pub struct Generated {
    pub family: &'static Family,
    /// The C text, without `common.h`.
    pub source: String,
    pub goal: String,
    /// Whether the goal is a place that the compiler may have moved, merged or dropped.
    pub has_elusive_goal: bool,
    /// An input that gets to the probes.
    pub input: Vec<u8>,
    /// Whether only inputs that start as `input` does get to the probes.
    pub is_gated: bool,
    pub luck: Vec<&'static str>,
}

impl Family {
    pub fn of(seed: u64) -> &'static Self {
        &FAMILIES[seed as usize % FAMILIES.len()]
    }

    pub fn probes(&self) -> Vec<Template> {
        if self.probes.is_empty() { Vec::new() } else { Template::all_in(self.probes) }
    }

    fn pick(&self, rng: &mut Rng) -> Vec<Template> {
        if self.name != COMBINED.name {
            return vec![Template::any_in(self.probes, rng)];
        }
        let others = &FAMILIES[..FAMILIES.len() - 1];
        (0..2).map(|_| Template::any_in(rng.choice(others).unwrap().probes, rng)).collect()
    }
}

impl Generated {
    pub fn new(family: &'static Family, rng: &mut Rng) -> Self {
        let probes = family.pick(rng);
        let has_elusive_goal =
            family.name == PLACES.name || family.name == COMBINED.name && rng.u32(..8) == 0;
        let goals = if has_elusive_goal { include_str!("places.c") } else { include_str!("goals.c") };
        let goal = Template::any_in(goals, rng);
        let input: Vec<u8> = (0..rng.usize(GATE_SIZE..12)).map(|_| rng.alphanumeric() as u8).collect();
        let is_gated = rng.u32(..3) == 0;

        let mut parts = vec![format!("#define SALT {:#x}u\n#include \"common.h\"", rng.u64(..) | 1)];
        let mut calls = Vec::new();
        for (index, probe) in probes.iter().enumerate() {
            parts.push(define(*probe, index, rng));
            calls.push(format!("{}probe{index}()", if rng.bool() { "!" } else { "" }));
        }
        parts.push(goal.expand(rng));
        let gate = if is_gated { gate(&input, rng) } else { String::new() };
        let condition = calls.join(rng.choice([" && ", " || ", " != "]).unwrap());
        parts.push(format!("{MAIN}\n{gate}    conclude({condition});\n}}\n"));

        let source = parts.join("\n\n");
        let line = source.lines().position(|line| line.ends_with("// LINE")).map_or(0, |index| index + 1);
        let goal = goal.get("goal").unwrap().replace("LINE", &line.to_string());
        let luck =
            probes.iter().filter_map(|probe| probe.get("luck")).flat_map(str::split_whitespace).collect();
        Self { family, source, goal, has_elusive_goal, input, is_gated, luck }
    }
}

/// The probe as the function `probeINDEX`.
pub fn define(probe: Template, index: usize, rng: &mut Rng) -> String {
    probe
        .expand(rng)
        .replace("PROBE {", "static NOINLINE int THIS_PROBE(void) {")
        .replace("THIS_PROBE", &format!("probe{index}"))
}

fn gate(input: &[u8], rng: &mut Rng) -> String {
    let test = rng.choice(GATES).unwrap();
    let test = test.replace("FIRST", &input[0].to_string()).replace("SECOND", &input[1].to_string());
    let read = rng.choice(["read(0, in, 2)", "read(0, in, 2)", "fread(in, 1, 2, stdin)"]).unwrap();
    format!("    unsigned char in[2];\n    if ({read} != 2 || !({test})) conclude(0);\n")
}
