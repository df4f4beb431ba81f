// The docs, held to the code.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { flagOf, KEYS, parseSetting, SETTINGS, variableOf } from "../../lib/config/settings.ts";
import { NOTIFY_EVENTS } from "../../lib/config/targets.ts";
import { VERSION } from "../../lib/setup/copies.ts";
import { STEPS } from "../../lib/setup/live/steps.ts";
import { OLDEST_CLAUDE, OLDEST_RUNTIME } from "../../lib/setup/machine.ts";
import { parseCall } from "../../lib/cli/verb.ts";
import { VERBS } from "../../lib/cli/verbs/mod.ts";
import * as library from "../../lib/core/mod.ts";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...fs.readdirSync(`${REPO}/docs`).map((name) => `docs/${name}`),
]
  .filter((path) => path.endsWith(".md"));
const FENCE = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;

const read = (path) => fs.readFileSync(`${REPO}/${path}`, "utf8");
const exists = (path) => fs.existsSync(`${REPO}/${path}`);
const captured = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const proseOf = (page) => read(page).replace(FENCE, "");
const squeezed = (text) => text.replace(/\s+/g, " ").trim();
const spansOf = (text) => captured(text, /`([^`]+)`/g).map(squeezed);

/** The text under a second-level heading. */
function sectionOf(page, heading) {
  return read(page).split(/^## /m).find((section) => section.startsWith(`${heading}\n`)) ?? "";
}

/** The items of the lists in a text, each on one line. */
function itemsOf(text) {
  return captured(text, /^- (.*(?:\n {2}.*)*)/gm).map(squeezed);
}

/** The pieces of text in a file's strings, between the values that are put in. */
function piecesOf(path) {
  const code = read(path).replace(/^ *(\/\*[^]*?\*\/|\/\/.*|import .*)/gm, "");
  const tokens = /"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(?<=[(=!&|] ?|return )\/(?:[^/\\\n]|\\.)+\/|[`{}]/g;
  const template = /((?:[^`$\\]|\\.|\$(?!\{))*)(`|\$\{)/y;
  const [pieces, open] = [[], []];
  for (let token; (token = tokens.exec(code));) {
    pieces.push(token[1] ?? token[2] ?? "");
    if (token[0] === "{") open.push("{");
    if (token[0] !== "`" && !(token[0] === "}" && open.pop() === "${")) continue;
    template.lastIndex = tokens.lastIndex;
    const [, text, end] = template.exec(code);
    pieces.push(text);
    if (end === "${") open.push(end);
    tokens.lastIndex = template.lastIndex;
  }
  return pieces.flatMap((piece) => piece.split("\\n")).map(squeezed).filter(Boolean);
}

/** The same for all the files of some folders. */
function piecesIn(...folders) {
  return folders.flatMap((folder) =>
    fs.readdirSync(`${REPO}/${folder}`).flatMap((name) => piecesOf(`${folder}/${name}`))
  );
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return captured(proseOf(page), /^#+ (.*)$/gm)
    .map((heading) => heading.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-"));
}

/** The arguments of each command line of ours that a page gives, in a code block or in backticks. */
function commandsOf(page) {
  const blocks = [...read(page).matchAll(FENCE)];
  const lines = blocks.flatMap(([, kind, code]) => kind === "sh" ? code.split("\n") : captured(code, /^\$ (.*)$/gm));
  const ours = /(?:^|\| |# or: )(?:(?:\S*\/)?next-cycle(?= )|(?:bun|deno run -A) (cli|install)\.ts)([^#<|]*)/g;
  return [...lines, ...spansOf(proseOf(page))].flatMap((line) => [...line.trim().matchAll(ours)])
    .map(([, script, rest]) => [...script === "install" ? ["install"] : [], ...rest.match(/'[^']*'|\S+/g) ?? []])
    .filter((args) => args.length > 0);
}

/** Throws if the product would refuse these arguments. A word in capitals or brackets stands for a value. */
function checkCommand([verb, ...rest]) {
  if (["--help", "--version", "VERB"].includes(verb)) return;
  const command = VERBS.get(verb);
  assert.ok(command, "there is no such verb");
  const call = parseCall(verb, command, rest.filter((word) => word !== "--help" && !word.startsWith("[")));
  const [key, value] = call.words;
  if (verb === "config" && /^[a-z]/.test(key ?? "")) {
    assert.ok(KEYS.includes(key), "there is no such setting");
    if (value) parseSetting(key, value, key, "/home");
  }
  for (const key of KEYS.filter((key) => call.value(flagOf(key)))) {
    parseSetting(key, call.value(flagOf(key)), key, "/home");
  }
}

test("every relative link in the docs leads to a file, and to a heading if it names one", () => {
  const broken = PAGES.flatMap((page) =>
    captured(proseOf(page), /\]\((?!\w+:)([^)]+)\)/g).filter((link) => {
      const [file, anchor] = link.split("#");
      const target = file ? join(dirname(page), file) : page;
      return !exists(target) || (anchor && !anchorsOf(target).includes(anchor));
    }).map((link) => `${page}: ${link}`)
  );
  assert.deepEqual(broken, []);
});

test("the README links to every page", () => {
  const links = captured(read("README.md"), /\]\(([^)#]+)/g);
  assert.deepEqual(PAGES.filter((page) => page !== "README.md" && !links.includes(page)), []);
});

test("every path of the repository that the docs name exists", () => {
  const missing = PAGES.flatMap((page) =>
    spansOf(proseOf(page)).flatMap((span) => span.split(" "))
      .filter((word) => /^(bin|docs|hooks|lib|test|\.ci)\/[\w./-]*$/.test(word) && !exists(word))
      .map((path) => `${page}: ${path}`)
  );
  assert.deepEqual(missing, []);
});

test("every command in the docs is one that the product accepts", () => {
  assert.ok(commandsOf("README.md").some((args) => args.join(" ") === "doctor --live"));
  const refused = [];
  for (const page of PAGES) {
    for (const args of commandsOf(page)) {
      try {
        checkCommand(args);
      } catch (error) {
        refused.push(`${page}: ${args.join(" ")}: ${error.message}`);
      }
    }
  }
  assert.deepEqual(refused, []);
});

test("the docs but the changelog have at most 10,000 words", () => {
  const words = PAGES.filter((page) => page !== "CHANGELOG.md").flatMap((page) => read(page).match(/\S+/g));
  assert.ok(words.length <= 10_000, `They have ${words.length}.`);
});

test("no table is too wide for a phone", () => {
  assert.deepEqual(PAGES.flatMap((page) => captured(proseOf(page), /^(\|.{45,})$/gm)), []);
});

test("the reference has every setting, with its default, and how variables and flags are named", () => {
  const page = "docs/configuration.md";
  const listed = itemsOf(sectionOf(page, "Settings")).map((item) => spansOf(item).slice(0, 2).join(" "));
  const names = spansOf(proseOf(page));
  assert.ok(names.includes(variableOf("handoffMaxAge")) && names.includes(`--${flagOf("handoffMaxAge")}`));
  const real = KEYS.map((key) => [key, SETTINGS[key].usual].join(" "));
  assert.deepEqual(listed.sort(), [...real, "notify []"].sort());
});

test("every variable that the docs name is a setting's", () => {
  const named = PAGES.flatMap((page) => captured(read(page), /(NEXT_CYCLE_\w+)/g));
  assert.deepEqual(named.filter((name) => !KEYS.map(variableOf).includes(name)), []);
});

test("the reference has every verb, with every flag and no other", () => {
  const page = "docs/commands.md";
  const flagsIn = (heading) => captured(sectionOf(page, heading), /`--([\w-]+)/g);
  for (const [verb, { flags }] of VERBS) {
    assert.ok(sectionOf(page, verb), verb);
    const real = Object.keys(flags ?? {}).map((flag) => flag.split(" ")[0]);
    const shared = [
      ...flagsIn("Shared flags"),
      ...flagsIn("Choosing a lane"),
      ...verb === "install" ? KEYS.map(flagOf) : [],
    ];
    assert.deepEqual(real.filter((flag) => ![...flagsIn(verb), ...shared].includes(flag)), [], verb);
    assert.deepEqual(flagsIn(verb).filter((flag) => !real.includes(flag)), [], verb);
  }
});

/** Each trouble in the manual: the words that it quotes from the alert, and its codes. */
function troubles() {
  return itemsOf(read("docs/troubleshooting.md")).filter((item) => item.startsWith('"')).map((item) => ({
    quotes: captured(item, /"(.*?)"/g),
    codes: captured(item, /" \((.*?)\)/g).flatMap(spansOf),
  }));
}

test("the docs list every report, every notify event, every step of the live check and every export", () => {
  const firstSpans = (page, heading) =>
    new Set(itemsOf(sectionOf(page, heading)).map((item) => spansOf(item)[0].split("(")[0]));
  const codes = captured(/const KINDS = [^;]*/.exec(read("lib/lane/reports.ts"))[0], /^ +"([\w-]+)":/gm);
  assert.deepEqual(new Set(troubles().flatMap(({ codes }) => codes)), new Set([...codes, "unwritable"]));
  assert.deepEqual(firstSpans("docs/notifications.md", "Events"), new Set(NOTIFY_EVENTS));
  assert.deepEqual(firstSpans("docs/one-hook.md", "The library"), new Set(Object.keys(library)));
  const [, steps] = /that failed:([^.]*)/.exec(squeezed(sectionOf("docs/troubleshooting.md", "The live check fails")));
  assert.deepEqual(spansOf(steps), Object.keys(STEPS));
});

test("the words by which a trouble is looked up are the product's own", () => {
  const source = piecesIn("lib/lane", "lib/mod", "lib/gate", "lib/watch", "lib/state").join("\n");
  const quoted = troubles().flatMap(({ quotes }) => quotes).flatMap((quote) => quote.split("…"));
  assert.deepEqual(quoted.filter((words) => !source.includes(words.trim())), []);
});

test("the minimum versions are those of the code, and stand on one page of the manual", () => {
  const minimums = (page) =>
    captured(squeezed(read(page)), /((?:Claude Code|\w+) \d[\d.]+) (?:or later|or newer|이상)/g);
  assert.deepEqual(PAGES.filter((page) => page !== "CHANGELOG.md").flatMap(minimums), [
    `Claude Code ${OLDEST_CLAUDE}`,
    `Bun ${OLDEST_RUNTIME.bun}`,
    `Deno ${OLDEST_RUNTIME.deno}`,
  ]);
});

test("the changelog has this version", () => {
  assert.ok(captured(read("CHANGELOG.md"), /^## ([\d.]+)/gm).includes(VERSION));
});

test("one page has what the model is told, and nothing else", () => {
  const isSentence = (piece) => piece.split(" ").length >= 3;
  const page = squeezed(
    [...read("docs/what-the-model-is-told.md").matchAll(FENCE)].map(([, , code]) => code).join(" "),
  );
  const others = piecesIn("lib/lane", "lib/mod").filter(isSentence);
  const told = [
    ...["lane/briefing", "lane/wording", "lane/words", "mod/tools"].flatMap((file) => piecesOf(`lib/${file}.ts`)),
    // What is put in the user's mouth.
    ...others.filter((piece) => piece.startsWith("I ")),
  ].filter(isSentence);
  assert.ok(told.length > 50, "the sentences were found");
  assert.deepEqual(told.filter((piece) => !page.includes(piece)), []);

  const rest = others.toSorted((a, b) => b.length - a.length).reduce(
    (text, piece) => text.replaceAll(piece, "|"),
    page,
  );
  assert.deepEqual(rest.split(/\||\b[A-Z]{2,}\b/).filter((words) => words.match(/\p{L}+/gu)?.length > 2), []);
});
