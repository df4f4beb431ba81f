// The docs, held to the code.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { flagOf, KEYS, parseSetting, SETTINGS, variableOf } from "../../lib/config/settings.ts";
import { NOTIFY_EVENTS } from "../../lib/config/targets.ts";
import { VERSION } from "../../lib/setup/copies.ts";
import { STEPS } from "../../lib/setup/live/steps.ts";
import { OLDEST_CLAUDE, OLDEST_RUNTIME, OLDEST_TMUX, OLDEST_WITH_MOD } from "../../lib/setup/machine.ts";
import { loadCommand, parseCall, VERBS } from "../../lib/cli/command.ts";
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
const spansOf = (text) => captured(text, /`([^`]+)`/g).map((span) => span.replace(/\s+/g, " "));

/** The text under a second-level heading. */
function sectionOf(page, heading) {
  return read(page).split(/^## /m).find((section) => section.startsWith(`${heading}\n`)) ?? "";
}

/** The cells of each table row in a text. */
function rowsOf(text) {
  return captured(text, /^\|(.*)\|$/gm).map((row) => row.split("|").map((cell) => cell.trim()));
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
async function checkCommand([verb, ...rest]) {
  if (["--help", "--version", "VERB"].includes(verb)) return;
  const command = await loadCommand(verb);
  assert.ok(command, "there is no such verb");
  const call = parseCall(verb, command, rest.filter((word) => word !== "--help" && !word.startsWith("[")));
  const [key, value] = call.words;
  if (verb === "config" && /^[a-z]/.test(key ?? "")) {
    assert.ok(KEYS.includes(key), "there is no such setting");
    if (value) await parseSetting(key, value, key, "/home");
  }
  for (const key of KEYS.filter((key) => call.value(flagOf(key)))) {
    await parseSetting(key, call.value(flagOf(key)), key, "/home");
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

test("every command in the docs is one that the product accepts", async () => {
  assert.ok(commandsOf("README.md").some((args) => args.join(" ") === "doctor --live"));
  const refused = [];
  for (const page of PAGES) {
    for (const args of commandsOf(page)) {
      await checkCommand(args).catch((error) => refused.push(`${page}: ${args.join(" ")}: ${error.message}`));
    }
  }
  assert.deepEqual(refused, []);
});

test("the reference has every setting, with its default, and how variables and flags are named", () => {
  const rows = rowsOf(sectionOf("docs/configuration.md", "Settings")).slice(2);
  const listed = rows.map(([key, usual]) => spansOf(key + usual).join(" "));
  const names = spansOf(proseOf("docs/configuration.md"));
  assert.ok(names.includes(variableOf("handoffMaxAge")) && names.includes(`--${flagOf("handoffMaxAge")}`));
  const real = KEYS.map((key) => [key, SETTINGS[key].usual].join(" "));
  assert.deepEqual(listed.sort(), [...real, "notify []"].sort());
});

test("the reference has every verb, with every flag", async () => {
  const page = "docs/commands.md";
  for (const verb of VERBS) {
    assert.ok(sectionOf(page, verb), verb);
    const { flags } = await loadCommand(verb);
    const texts = [sectionOf(page, verb), sectionOf(page, "Shared flags")];
    if (flags["lane KEY"]) texts.push(sectionOf(page, "Choosing a lane"));
    const listed = [...captured(texts.join("\n"), /`--([\w-]+)/g), ...verb === "install" ? KEYS.map(flagOf) : []];
    assert.deepEqual(Object.keys(flags).filter((flag) => !listed.includes(flag.split(" ")[0])), [], verb);
  }
});

test("the docs list every report, every notify event and every step of the live check", () => {
  const firstCells = (page, heading) => new Set(rowsOf(sectionOf(page, heading)).flatMap(([cell]) => spansOf(cell)));
  const codes = captured(/type ReportCode =[^;]*/.exec(read("lib/lane/lane.ts"))[0], /"(.*)"/g);
  const reports = firstCells("docs/troubleshooting.md", "What next-cycle does about it");
  assert.deepEqual(reports, new Set([...codes, "unwritable"]));
  assert.deepEqual(firstCells("docs/notifications.md", "Events"), new Set(NOTIFY_EVENTS));
  assert.deepEqual([...firstCells("docs/troubleshooting.md", "The live check fails")], Object.keys(STEPS));
});

test("the words that the table of reports quotes are the product's own", () => {
  const files = ["lib/lane/sentences.ts", "lib/cycle/run_hook.ts", "lib/cycle/dispatch.ts"];
  const source = files.map(read).join("\n").replace(/["`] \+\s+["`]/g, "");
  const rows = rowsOf(sectionOf("docs/troubleshooting.md", "What next-cycle does about it"));
  const quoted = rows.flatMap((row) => captured(row.at(-1), /"(.*?)"/g)).flatMap((quote) => quote.split("…"));
  assert.deepEqual(quoted.filter((words) => !source.includes(words.trim())), []);
});

test("the minimum versions are those of the code, and stand on one page", () => {
  const page = "docs/get-started.md";
  const rows = rowsOf(sectionOf(page, "What you need")).slice(2);
  assert.deepEqual(rows.map(([program, version]) => `${program} ${version}`), [
    `Claude Code ${OLDEST_CLAUDE}`,
    `Claude Code ${OLDEST_WITH_MOD}`,
    `Bun ${OLDEST_RUNTIME.bun}`,
    `Deno ${OLDEST_RUNTIME.deno}`,
    `tmux ${OLDEST_TMUX}`,
  ]);
  assert.deepEqual(PAGES.filter((other) => /\d\.\d+\w?\s+(or\s+(later|newer)|이상)/.test(read(other))), []);
});

test("the tarball that the docs name is this version's", () => {
  const named = PAGES.flatMap((page) => captured(read(page), /next-cycle-([\d.]+)\.tgz/g));
  assert.deepEqual(new Set(named), new Set([VERSION]));
});

test("one page has all that the model is ever told, and nothing else", () => {
  const squeezed = (text) => text.replace(/\s+/g, " ").trim();
  const wordCount = (text) => text.match(/\p{L}+/gu)?.length ?? 0;
  /** The pieces of text in a file's strings, between the values that are put in. The names of parts are values too. */
  const piecesOf = (path) => {
    const code = read(path).replace(/\/\*[^]*?\*\/|^ *\/\/.*|^import .*|name: "[^"]*"|\/\^.*\//gm, "")
      .replace(/\$\{(?:[^{}]|\{[^{}]*\})*\}|\\n/g, "\0");
    const strings = [...code.matchAll(/"([^"\n]*)"|`([^`]*)`/g)].map(([, plain, template]) => plain ?? template);
    return strings.flatMap((text) => text.split("\0")).map(squeezed).filter((piece) => piece.split(" ").length >= 3);
  };
  const files = [
    "cycle/briefing",
    "cycle/keepsakes",
    "lane/wording",
    "../hooks/permit",
    "claude/conversation",
  ];
  const notTold =
    /^(next-cycle: The permission hook did nothing:|The earlier prompts|The task list|Base directory for this skill:)$/;
  const pieces = files.flatMap((file) => piecesOf(`lib/${file}.ts`)).filter((piece) => !notTold.test(piece));
  const page = squeezed(
    [...read("docs/what-the-model-is-told.md").matchAll(FENCE)].map(([, , code]) => code).join(" "),
  );
  assert.ok(pieces.length > 60, "the sentences were found");
  assert.deepEqual(pieces.filter((piece) => !page.includes(piece)), []);

  const rest = pieces.toSorted((a, b) => b.length - a.length).reduce(
    (text, piece) => text.replaceAll(piece, "|"),
    page,
  );
  assert.deepEqual(rest.split(/\||\b[A-Z]{2,}\b/).filter((words) => wordCount(words) > 4), []);
});
