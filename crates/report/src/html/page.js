"use strict";

const GROUPS_AT_ONCE = 100;
const INPUTS_AT_ONCE = 50;
const BYTES_PER_ROW = 16;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const findingOf = (crash) => data.findings[crash.finding];
const rankNames = new Map(data.ranks.map((rank) => [rank.id, rank.name]));
const total = data.ranks.reduce((sum, rank) => sum + rank.inputs, 0);
const chosenRanks = new Set();

// Every element is made here. A string becomes a text node, so nothing is ever parsed as markup.
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children.flat().filter(Boolean));
  return element;
}

function button(selector, onClick, ...children) {
  const element = make(`button${selector}`, ...children);
  element.addEventListener("click", () => onClick(element));
  return element;
}

const titled = (element, title) => Object.assign(element, { title });
const thousands = (number) => number.toLocaleString("en");
const count = (number, noun) => `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;
const section = (heading, ...children) => make("section", make("h2", heading), ...children);
const bullets = (items) => make("ul", items.map((item) => make("li", item)));
const badge = (tone, text) => make(`span.badge.${tone}`, text);

// Draws a long list a piece at a time.
function appendSome(parent, items, atOnce, draw, start = 0) {
  const end = start + atOnce;
  parent.append(...items.slice(start, end).map(draw));
  if (end < items.length) {
    const next = (more) => {
      more.remove();
      appendSome(parent, items, atOnce, draw, end);
    };
    parent.append(button(".more", next, `Show more (${thousands(items.length - end)} left)`));
  }
}

// ---- One finding ----

function oddsBar({ rank, bounds, odds }) {
  const [low, high] = bounds || [0, 1];
  const part = (name, share) => {
    const element = make(`span.${name}`);
    element.style.width = share > 0 ? `max(2px, ${100 * share}%)` : "0";
    return element;
  };
  const label = make("span", odds === "?" ? "no odds" : odds);
  return make(`span.odds.${rank}`, make("span.bar", part("low", low), part("high", high - low)), label);
}

const definitions = (facts) =>
  make("dl", facts.flatMap(([name, value]) => [make("dt", name), make("dd", make("code", value))]));

function luckNote(luck) {
  const values = (side) => luck.examples.map((example) => `${example[0]} = ${example[side]}`).join(", ");
  const facts = [
    ["needs", luck.condition],
    ["variable", luck.variable],
    ["allocated at", luck.allocation],
    ["enters at", luck.place],
    ["decides at", luck.decision !== luck.place && luck.decision],
    ["hits with", values(1)],
    ["misses with", values(2)],
  ].filter(([, value]) => value);
  const title = luck.examples.length > 0 ? luck.source : `perhaps ${luck.source}`;
  return make("div.note.luck", make("b", title), definitions(facts));
}

function excerpt(file, marks) {
  const isNear = (number) => marks.some((mark) => Math.abs(mark.line - number) <= data.context);
  const numbers = Object.keys(file.lines).map(Number).filter(isNear);
  if (numbers.length === 0) {
    return make("p.quiet", `${file.path} is not quoted. If it is outside the project, allow it with --sources DIR.`);
  }
  const lines = numbers.map((number, index) => {
    const here = marks.filter((mark) => mark.line === number);
    const labels = here.map((mark) => badge(mark.role, `\u25c2 ${mark.label}`));
    const line = make("div.line", make("code", String(number)), make("code", file.lines[number]), labels);
    line.classList.toggle("after-gap", index > 0 && numbers[index - 1] !== number - 1);
    if (here.length > 0) line.classList.add("marked", here[here.length - 1].role);
    return line;
  });
  return make("figure.box", make("figcaption", file.path), lines);
}

function excerpts(marks) {
  const files = [...new Set(marks.map((mark) => mark.file))];
  return files.map((file) => excerpt(data.files[file], marks.filter((mark) => mark.file === file)));
}

function stack(numbers, depth = numbers.length) {
  const frames = numbers.map((number) => {
    const { name, spot, file, line } = data.frames[number];
    const row = make("span.name", name && make("span", name), make("span.quiet", spot));
    const source = file === null ? [] : [data.files[file].path, data.files[file].lines[line]];
    return make("li", titled(row, [name, ...source].filter(Boolean).join("\n")));
  });
  const hidden = depth - frames.length;
  return [make("ol.box.stack", frames), hidden > 0 && make("p.quiet", `and ${count(hidden, "more frame")}`)];
}

function explanation(crash) {
  const finding = findingOf(crash);
  const story = make("p", finding.meaning, " ", make("b", finding.verdict), " ", finding.basis);
  return [
    crash.disagreement && make("p.note.disagreement", make("b", "Real runs disagree: "), crash.disagreement),
    story,
    finding.facts.length > 0 && make("div.note.origin", definitions(finding.facts)),
    finding.luck.length > 0 && section("Luck", finding.luck.map(luckNote)),
    finding.marks.length > 0 && section("Source", excerpts(finding.marks)),
    finding.reasons.length > 0 && section("Left unexplored", bullets(finding.reasons)),
  ];
}

// ---- One input ----

// The bytes that decide a fault are marked, and those that differ from the bytes of `original`.
function hexDump({ hex, size, deciding = [] }, original = hex) {
  const pairs = hex.match(/../g) || [];
  const dump = make("pre.box.dump", size === 0 && make("span.quiet", "empty"));
  for (let start = 0; start < pairs.length; start += BYTES_PER_ROW) {
    const row = pairs.slice(start, start + BYTES_PER_ROW);
    const styled = (text, at) => {
      const offset = 2 * (start + at);
      if (row[at] !== original.slice(offset, offset + 2)) return make("mark", text);
      if (deciding.includes(start + at)) return make("mark.deciding", text);
      return row[at] === "00" ? make("span.quiet", text) : text;
    };
    const digits = row.flatMap((pair, at) => [at === BYTES_PER_ROW / 2 ? "  " : " ", styled(pair, at)]);
    const padding = " ".repeat(3 * (BYTES_PER_ROW - row.length) + (row.length > BYTES_PER_ROW / 2 ? 2 : 3));
    const letters = row.map((pair) => String.fromCharCode(parseInt(pair, 16)).replace(/[^ -~]/, "."));
    const offset = make("span.quiet", `${start.toString(16).padStart(4, "0")} `);
    dump.append(offset, ...digits, padding, ...letters.map(styled), "\n");
  }
  dump.normalize();
  return [dump, size > pairs.length && make("p.quiet", `and ${count(size - pairs.length, "more byte")} in the file`)];
}

function evidence(crash) {
  const { better, minimised, replay } = crash;
  const finding = findingOf(crash);
  const path = make("p", make("code", crash.name), replay && make("span.quiet", ` \u00b7 ${replay}`));
  const legend = crash.deciding.length > 0 && make("p.quiet", "The marked bytes decide the fault.");
  const saved = (heading, input, original) =>
    section(heading, hexDump(input, original), make("p", make("code", input.name)));
  const assumptions = finding.assumptions.map((number) => data.assumptions[number]);
  const restsOn = make("summary", `Rests on ${count(assumptions.length, "assumption")}`);
  return [
    section(`Input, ${count(crash.size, "byte")}`, hexDump(crash), legend, path),
    minimised && saved(`Minimised, ${count(minimised.size, "byte")}`, minimised),
    better && saved("Nearby input that crashes every time", better, crash.hex),
    finding.depth > 0 && section("Call stack", stack(finding.stack, finding.depth)),
    ...finding.origins.map(([heading, frames]) => make("details.quiet", make("summary", heading), stack(frames))),
    assumptions.length > 0 && make("details.quiet", restsOn, bullets(assumptions)),
  ];
}

// ---- One group ----

function groupBody(crashes) {
  const [left, right, list] = [make("div.column"), make("div.stacked"), make("div.box.inputs")];
  const show = (crash, chosen) => {
    list.querySelectorAll(".input").forEach((row) => row.setAttribute("aria-pressed", row === chosen));
    left.replaceChildren(...explanation(crash).filter(Boolean));
    right.replaceChildren(...evidence(crash).filter(Boolean));
  };
  appendSome(list, crashes, INPUTS_AT_ONCE, (crash) => {
    const { rank, odds, bounds } = findingOf(crash);
    const name = titled(make("code.name", crash.name), crash.name);
    const verdict = badge(rank, rank === "fragile" && bounds ? odds : rankNames.get(rank));
    const tags = make("span", crash.disagreement && badge("disagreement", "disagrees"), " ", verdict);
    const size = make("span.quiet", `${thousands(crash.size)} B`);
    return button(`.input.${rank}`, (row) => show(crash, row), name, tags, size);
  });
  show(crashes[0], list.firstChild);
  const inputs = crashes.length > 1 && section(count(crashes.length, "input"), list);
  return make("div.body", left, make("div.column", inputs, right));
}

function headline(crashes, status) {
  const finding = findingOf(crashes[0]);
  const place = data.frames[finding.place];
  return make(
    "span.headline",
    status === "new" && badge("crash", status),
    make("b", finding.kind),
    crashes.some((crash) => crash.disagreement) && badge("disagreement", "real runs disagree"),
    place && [place.name && make("code", place.name), make("code.quiet", place.spot)],
    [...new Set(finding.luck.map((luck) => luck.source))].map((source) => badge("luck", source)),
    crashes.some((crash) => crash.better) && badge("better", "made reliable"),
  );
}

const FATES = { always: "fatal", sometimes: "may be fatal", never: "survived" };

// What is at stake, and what real runs did.
function stakes(crash) {
  const { fatal, reach } = findingOf(crash);
  const words = [FATES[fatal], reach && `reach ${reach}`, crash.runs && `${crash.runs.join("/")} runs`];
  return make("span.stakes.quiet", words.filter(Boolean).join(" \u00b7 "));
}

function groupRow({ id, number, status, crashes }) {
  const finding = findingOf(crashes[0]);
  const summary = make(
    "summary.row",
    titled(make("span.number", String(number)), `group ${id}`),
    badge(finding.rank, rankNames.get(finding.rank)),
    headline(crashes, status),
    stakes(crashes[0]),
    oddsBar(finding),
    make("span", thousands(crashes.length)),
  );
  const group = make("details.group", summary);
  // A body is drawn when it is first opened, which keeps a large campaign quick.
  summary.addEventListener("click", () => group.append(groupBody(crashes)), { once: true });
  return group;
}

// ---- Filtering and sorting ----

const searchable = data.findings.map((finding) => {
  const frames = finding.stack.flatMap((number) => [data.frames[number].name, data.frames[number].spot]);
  const luck = finding.luck.flatMap(({ source, condition, place }) => [source, condition, place]);
  const texts = [...finding.facts.map(([, fact]) => fact), ...finding.reasons];
  return [rankNames.get(finding.rank), finding.kind, ...frames, ...luck, ...texts].join(" ").toLowerCase();
});

// Each gives the text that a group sorts by, or the number. Ties keep their rank.
const sortKeys = {
  rank: (group) => group.number,
  inputs: (group) => -group.crashes.length,
  size: (group) => group.crashes[0].size,
  kind: (group) => findingOf(group.crashes[0]).kind,
  place: (group) => (data.frames[findingOf(group.crashes[0]).place] || { spot: "\uffff" }).spot,
};
const collator = new Intl.Collator("en", { numeric: true });

function visibleGroups() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const order = byId("sort").value;
  const groups = data.groups.map(({ id, status, crashes }, index) => {
    const matches = (crash) => {
      const warning = crash.disagreement ? "real runs disagree" : "";
      const texts = [searchable[crash.finding], crash.name.toLowerCase(), warning];
      const isChosen = chosenRanks.size === 0 || chosenRanks.has(findingOf(crash).rank);
      return isChosen && words.every((word) => word === id || texts.some((text) => text.includes(word)));
    };
    const matching = crashes.filter(matches);
    if (order === "size") matching.sort((one, other) => one.size - other.size);
    return { id, status, number: index + 1, crashes: matching };
  });
  const compare = (one, other) => (typeof one === "number" ? one - other : collator.compare(one, other));
  const key = sortKeys[order];
  return groups.filter((group) => group.crashes.length > 0).sort((one, other) => compare(key(one), key(other)));
}

function drawGroups() {
  const groups = visibleGroups();
  const inputs = groups.reduce((sum, group) => sum + group.crashes.length, 0);
  byId("groups").replaceChildren();
  appendSome(byId("groups"), groups, GROUPS_AT_ONCE, groupRow);
  byId("status").textContent = `${thousands(inputs)} of ${count(total, "input")}, in ${count(groups.length, "group")}`;
  if (groups.length === 1) byId("groups").querySelector("summary").click();
}

// ---- The page ----

function drawRanks() {
  for (const { id, name, inputs } of data.ranks) {
    const share = make(`span.${id}`);
    share.style.flexGrow = inputs;
    byId("spectrum").append(share);
    const toggle = (chip) => {
      if (!chosenRanks.delete(id)) chosenRanks.add(id);
      chip.setAttribute("aria-pressed", chosenRanks.has(id));
      drawGroups();
    };
    const chip = button(`.${id}`, toggle, make("b", thousands(inputs)), ` ${name}`);
    chip.setAttribute("aria-pressed", false);
    byId("ranks").append(chip);
  }
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  byId("theme").textContent = isDark ? "Light" : "Dark";
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
byId("theme").addEventListener("click", () => setTheme(!document.documentElement.classList.contains("dark")));
byId("filter").addEventListener("input", drawGroups);
byId("sort").addEventListener("change", drawGroups);

document.title = `${data.command} \u00b7 surely triage`;
byId("title").textContent = `${count(total, "input")} in ${count(data.groups.length, "group")}`;
byId("subject").append(make("code", data.command), " on the inputs in ", make("code", data.folder));
byId("version").textContent = `surely ${data.version}`;
drawRanks();
drawGroups();
if (data.gone.length > 0) {
  const gone = data.gone.map(([status, words]) => make("span", badge(status, status), " ", words));
  byId("groups").after(make("div.gone", section("Groups of the baseline that are gone", bullets(gone))));
}
byId("plain").remove();
byId("report").hidden = false;
