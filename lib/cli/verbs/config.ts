/** `config`: showing the settings of some nodes, and changing one. */
import { env, messageOf } from "../../core/runtime.ts";
import { type Dirs, withTilde } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { ours } from "../../base/remedy.ts";
import { nearest } from "../../base/text.ts";
import { loadSettings, readConfig } from "../../config/load.ts";
import { type Key, KEYS, parseSetting, SETTINGS, variableOf, variablesIn } from "../../config/settings.ts";
import { variablesInFiles } from "../../claude/settings_files.ts";
import { presentLanes } from "../../state/lanes.ts";
import { thresholdFindings } from "../../setup/checks/claude.ts";
import { alone, editConfig } from "../../setup/config_file.ts";
import type { Finding } from "../../setup/finding.ts";
import { set } from "../../setup/json_edit.ts";
import { lookAtMachine } from "../../setup/machine.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { printFailures, printFinding, printOfNode } from "../advice.ts";
import { type Fleet, lanesIn, runOn } from "../fleet.ts";
import { card, laneTitle, type Titled } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { print, printWrapped } from "../terminal.ts";
import { type Call, suggest, usage, UsageError } from "../verb.ts";

/** One setting on one node. */
interface Shown {
  /** As it was typed. */
  value: string;
  /** As it is understood, so that `600` and `10m` are seen to agree. Null if it is not valid. */
  parsed: unknown;
  source: "default" | "config.json" | "settings.json" | "variable";
  /** Live lanes that were started with a variable that says otherwise. */
  lanes: (Titled & { value: string })[];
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

type Result = NodeResult<Answer>;

function understood(key: Key, value: unknown, home: string): unknown {
  try {
    const parsed = parseSetting(key, value, key, home) ?? SETTINGS[key].usual;
    return typeof parsed === "string" ? withTilde(parsed, home) : parsed;
  } catch {
    return null;
  }
}

/** A setting's value as it was typed, from the first place that has one. */
function lookUp(dirs: Dirs, key: Key): [Shown["source"], unknown] {
  const name = SETTINGS[key].fileOnly ? "" : variableOf(key);
  const inSettings = variablesIn(variablesInFiles([`${dirs.claude}/settings.json`]))[name];
  if (inSettings) return ["settings.json", inSettings];
  if (variablesIn(env)[name]) return ["variable", env[name]];
  const stored = readConfig(dirs)[key];
  return stored === undefined ? ["default", SETTINGS[key].usual] : ["config.json", stored];
}

function readSettings(dirs: Dirs, keys: Key[]): Answer {
  const live = presentLanes(dirs).filter(({ end }) => !end);
  const settings: Answer["settings"] = {};
  for (const key of keys) {
    const [source, given] = lookUp(dirs, key);
    const lanes = live.flatMap(({ key: lane, place: { project, name, variables } }) => {
      const value = variables[variableOf(key)];
      return value === undefined || value === given ? [] : { lane, project, name, value };
    });
    settings[key] = { value: String(given), parsed: understood(key, given, dirs.home), source, lanes };
  }
  try {
    loadSettings(dirs, variablesIn({ ...env, ...variablesInFiles([`${dirs.claude}/settings.json`]) }));
    return { settings };
  } catch (error) {
    return { settings, problem: messageOf(error) };
  }
}

async function task(dirs: Dirs, { key, value }: { key?: Key; value?: string }): Promise<Answer> {
  if (!key || value === undefined) return readSettings(dirs, key ? [key] : KEYS);
  const before = readConfig(dirs)[key];
  await alone(dirs, () => editConfig(dirs, (text) => set(text, [key], value)));
  const answer = { ...readSettings(dirs, [key]), before: before === undefined ? null : String(before) };
  if (answer.problem || (key !== "threshold" && key !== "window")) return answer;
  const machine = lookAtMachine(dirs);
  return { ...answer, findings: thresholdFindings(machine, loadSettings(dirs, variablesIn(machine.variables))) };
}

function sourceText(key: Key, { source }: Shown): string {
  if (source === "variable") return variableOf(key);
  return source === "settings.json" ? `${variableOf(key)} in settings.json` : source;
}

/** Prints each value that a setting has, with where it comes from. Nodes are named only if they are not all alike. */
function printSetting(fleet: Fleet, results: Result[], key: Key): void {
  const found = results.flatMap(({ node, settings }) => settings?.[key] ? { node, ...settings[key] } : []);
  const groups = Map.groupBy(found, (shown) => `${shown.value} (${sourceText(key, shown)}`);
  const values = [...groups].map(([start, group]) =>
    groups.size > 1 ? `${start}, on ${group.map(({ node }) => node).join(", ")})` : `${start})`
  );
  for (const lane of lanesIn(found)) values.push(`${lane.value} (${variableOf(key)}, in ${laneTitle(lane, fleet)})`);
  if (values.length > 1) print(card(`${key}:`, values));
  if (values.length === 1) printWrapped(`${key}: ${values[0]}`);
}

function printChange(fleet: Fleet, key: Key, value: string, { node, before, settings, findings = [] }: Result): void {
  const shown = settings?.[key];
  if (!shown) return;
  const was = before ?? `${SETTINGS[key].usual}, the default`;
  const sentences = [
    before === value ? `${key} was ${value} already.` : `${key} is set to ${value}. It was ${was}.`,
    shown.source !== "config.json" && `But ${sourceText(key, shown)} wins, with ${shown.value}. Remove it.`,
    ...shown.lanes.map((lane) => `${laneTitle(lane)} keeps ${lane.value}, as it was started with ${variableOf(key)}.`),
  ];
  printOfNode(fleet, node, sentences.filter(Boolean).join(" "));
  for (const finding of findings) printFinding(fleet, [node], { ...finding, level: "warn" });
}

function optionsOf({ words: [word, typed] }: Call): { key?: Key; value?: string } {
  if (word === undefined) return {};
  if (word === "notify") throw new UsageError("Targets have a verb of their own.", ours("See", "notify", "--help"));
  const key = nearest(word, KEYS, 0);
  if (!key) throw new UsageError(`There is no setting "${word}".${suggest(word, KEYS)}`, ours("See", "config"));
  if (typed !== undefined) usage(() => parseSetting(key, typed, key, dirsOf().home));
  return { key, value: typed?.trim() };
}

export const config = nodeVerb({
  about: "Show the settings and where they come from, or set one",
  takes: "[KEY [VALUE]]",
  examples: ["config --nodes all", "config threshold 25%", "config mode observe --nodes gpu"],
  task,
  copy: "any",
  async ask(call, fleet) {
    const nodes = await runOn(fleet, task, optionsOf(call));
    const valuesOf = (key: Key) =>
      nodes.flatMap(({ settings }) => settings?.[key] ? JSON.stringify(settings[key].parsed) : []);
    const differences = KEYS.filter((key) => new Set(valuesOf(key)).size > 1);
    return { ok: nodes.every(({ problem }) => !problem), nodes, differences };
  },
  print({ nodes, differences }, fleet, call) {
    const { key, value } = optionsOf(call);
    if (key && value !== undefined) nodes.forEach((result) => printChange(fleet, key, value, result));
    else KEYS.forEach((key) => printSetting(fleet, nodes, key));
    if (differences.length > 0) printWrapped(`The nodes differ in ${differences.join(", ")}.`, "yellow");
    for (const { node, problem } of nodes) {
      if (problem) printOfNode(fleet, node, `Nothing is cleared until this is mended: ${problem}`, "red");
    }
    printFailures(fleet, nodes);
  },
});
