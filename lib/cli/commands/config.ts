import { env, type Json, messageOf, object, peekJson } from "../../core/runtime.ts";
import { nearest } from "../../base/format.ts";
import { configPath, type Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { ours } from "../../base/remedy.ts";
import { loadSettings, readConfig } from "../../config/load.ts";
import {
  type Key,
  KEYS,
  parseSetting,
  SETTINGS,
  settingsFrom,
  variableOf,
  variablesIn,
} from "../../config/settings.ts";
import { presentLanes } from "../../state/lanes.ts";
import { thresholdFindings } from "../../setup/checks/claude.ts";
import { alone, editConfig } from "../../setup/config_file.ts";
import type { Finding } from "../../setup/finding.ts";
import { set } from "../../setup/json_edit.ts";
import { lookAtMachine } from "../../setup/machine.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { type Call, type NodeTask, suggest, usage, UsageError } from "../command.ts";
import { findingText } from "../findings.ts";
import { type Fleet, printFailures, printOfNode, runOn } from "../fleet.ts";
import { card, laneTitle } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { hanging, print, printLines } from "../terminal.ts";

/** One setting on one node. */
interface Shown {
  /** As it was typed. */
  value: string;
  /** As it is understood, so that `600` and `10m` are seen to agree. Null if it is not valid. */
  parsed: unknown;
  source: "default" | "config.json" | "settings.json" | "variable";
  /** Live lanes that were started with a variable that says otherwise. */
  lanes: { lane: string; project: string; name?: string; value: string }[];
}

interface Answer {
  settings: Partial<Record<Key, Shown>>;
  /** Why the settings cannot be used as they are. */
  problem?: string;
  /** What config.json held for the key that was set; null if nothing. */
  before?: string | null;
  /** What doctor would say of a threshold that was set, if it cannot be reached. */
  findings?: Finding[];
}

type Options = { key?: Key; value?: string };
type Result = NodeResult<Answer>;

function understood(key: Key, value: unknown, home: string): unknown {
  try {
    const parsed = parseSetting(key, value, key, home) ?? SETTINGS[key].usual;
    return typeof parsed === "string" && parsed.startsWith(`${home}/`) ? `~${parsed.slice(home.length)}` : parsed;
  } catch {
    return null;
  }
}

function typedText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The variables of a session: those of Claude Code's settings.json win over the shell's. */
function variablesOf(dirs: Dirs) {
  const entries = Object.entries(object(peekJson(`${dirs.claude}/settings.json`).env));
  const claude = variablesIn(Object.fromEntries(entries.map(([name, value]) => [name, String(value)])));
  return { claude, shell: variablesIn(env) };
}

function show(dirs: Dirs, config: Json, keys: Key[]): Answer {
  const { claude, shell } = variablesOf(dirs);
  const live = presentLanes(dirs).filter(({ end }) => !end);
  const settings: Answer["settings"] = {};
  for (const key of keys) {
    const variable = SETTINGS[key].fileOnly ? "" : variableOf(key);
    const layers: [Shown["source"], unknown][] = [
      ["settings.json", claude[variable]],
      ["variable", shell[variable]],
      ["config.json", config[key]],
    ];
    const [source, given] = layers.find(([, value]) => value !== undefined) ?? ["default", SETTINGS[key].usual];
    const value = typedText(given);
    const lanes = live.flatMap(({ key: lane, place: { project, name, variables } }) => {
      const own = variables[variable];
      return own === undefined || own === value ? [] : { lane, project, name, value: own };
    });
    settings[key] = { value, parsed: understood(key, given, dirs.home), source, lanes };
  }
  try {
    settingsFrom(config, configPath(dirs), { ...shell, ...claude }, dirs.home);
    return { settings };
  } catch (error) {
    return { settings, problem: messageOf(error) };
  }
}

function runOnNode(dirs: Dirs, { key, value }: Options): Answer {
  const config = readConfig(dirs);
  if (!key || value === undefined) return show(dirs, config, key ? [key] : KEYS);
  parseSetting(key, value, key, dirs.home);
  if (config[key] !== value) editConfig(dirs, (text) => set(text, [key], value));
  const before = config[key] === undefined ? null : typedText(config[key]);
  const answer = { ...show(dirs, { ...config, [key]: value }, [key]), before };
  if (answer.problem || (key !== "threshold" && key !== "window")) return answer;
  const machine = lookAtMachine(dirs);
  return { ...answer, findings: thresholdFindings(machine, loadSettings(dirs, variablesIn(machine.variables))) };
}

const task: NodeTask<Options, Answer> = {
  verb: "config",
  copy: "installed",
  isOfAnyCopy: true,
  run: (dirs, options) =>
    options.value === undefined ? runOnNode(dirs, options) : alone(dirs, () => runOnNode(dirs, options)),
};

function sourceText(key: Key, { source }: Shown): string {
  if (source === "variable") return variableOf(key);
  return source === "settings.json" ? `${variableOf(key)} in settings.json` : source;
}

function differs(results: Result[], key: Key): boolean {
  const values = results.flatMap(({ settings }) => settings?.[key] ? JSON.stringify(settings[key].parsed) : []);
  return new Set(values).size > 1;
}

/** Each value that a setting has, with where it comes from. Nodes are named only if they are not all alike. */
function valuesOf(fleet: Fleet | undefined, results: Result[], key: Key): string[] {
  const found = results.flatMap(({ node, settings }) => settings?.[key] ? { node, ...settings[key] } : []);
  const groups = Map.groupBy(found, ({ value, source }) => `${source} ${value}`);
  const ofNodes = [...groups.values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    const nodes = groups.size > 1 ? `, on ${[first, ...rest].map(({ node }) => node).join(", ")}` : "";
    return `${first.value} (${sourceText(key, first)}${nodes})`;
  });
  const ofLanes = found.flatMap(({ node, lanes }) =>
    lanes.map((lane) => `${lane.value} (${variableOf(key)}, in ${laneTitle(fleet && node, lane)})`)
  );
  return [...ofNodes, ...ofLanes];
}

function printSettings(fleet: Fleet | undefined, results: Result[], keys: Key[]): void {
  const odd = keys.filter((key) => differs(results, key));
  for (const key of keys) {
    const values = valuesOf(fleet, results, key);
    const style = odd.includes(key) ? "yellow" : undefined;
    if (values.length > 1) print(card(`${key}:`, values.map((text) => [text, style])));
    if (values.length === 1) print(hanging("", `${key}: ${values[0]}`, { indent: 2 }));
  }
  if (odd.length > 0) print(`\n${hanging("", `The nodes differ in ${odd.join(", ")}.`, { style: "yellow" })}`);
}

function changeText(key: Key, value: string, { before, settings }: Result): string {
  const shown = settings?.[key];
  const was = before ?? `${SETTINGS[key].usual}, the default`;
  const sentences = [before === value ? `${key} was ${value} already.` : `${key} is set to ${value}. It was ${was}.`];
  if (shown && shown.source !== "config.json") {
    sentences.push(`But ${sourceText(key, shown)} wins, with ${shown.value}. Remove it.`);
  }
  for (const lane of shown?.lanes ?? []) {
    sentences.push(`${laneTitle(undefined, lane)} keeps ${lane.value}, as it was started with ${variableOf(key)}.`);
  }
  return sentences.join(" ");
}

function parseKey(word: string): Key {
  if (word === "notify") throw new UsageError("Targets have a verb of their own.", ours("See", "notify", "--help"));
  const name = nearest(word, KEYS, 0);
  const key = KEYS.find((key) => key === name);
  if (key) return key;
  throw new UsageError(`There is no setting "${word}".${suggest(word, KEYS)}`, ours("See", "config"));
}

function optionsOf({ words: [word, typed] }: Call): Options {
  const key = word === undefined ? undefined : parseKey(word);
  const value = typed?.trim();
  if (key && value !== undefined) usage(() => parseSetting(key, value, key, dirsOf(env).home));
  return { key, value };
}

/** `next-cycle config`. */
export const command = nodeVerb({
  about: "Show the settings and where they come from, or set one",
  takes: "[KEY [VALUE]]",
  flags: {},
  examples: ["config --nodes all", "config threshold 25%", "config mode observe --nodes gpu"],
  task,
  async ask(call, fleet) {
    const nodes = await runOn(fleet, task, optionsOf(call));
    return {
      ok: nodes.every(({ problem }) => !problem),
      nodes,
      differences: KEYS.filter((key) => differs(nodes, key)),
    };
  },
  print({ nodes }, fleet, call) {
    const { key, value } = optionsOf(call);
    if (key && value !== undefined) {
      for (const result of nodes.filter(({ error }) => !error)) {
        const { node, findings = [] } = result;
        printOfNode(fleet, node, changeText(key, value, result));
        printLines(findings.map((finding) => findingText(fleet, [node], { ...finding, level: "warn" })));
      }
    } else printSettings(fleet, nodes, key ? [key] : KEYS);
    for (const { node, problem } of nodes) {
      if (problem) printOfNode(fleet, node, `Nothing is cleared until this is mended: ${problem}`, "red");
    }
    printFailures(fleet, nodes);
  },
});
