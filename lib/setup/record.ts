/** install.json: what the installer did on this node. */
import { type Json, object, string } from "../core/runtime.ts";
import { parseTree } from "../base/parse_tree.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import type { Runtime } from "../base/processes.ts";
import { readExact } from "./edits.ts";

type Backups = Record<string, string | null>;

/** Format 1 of install.json. */
export interface InstallRecord {
  version: 1;
  build: string;
  runtime: Runtime;
  /** The SSH alias that it was installed under. */
  node?: string;
  /** For each Claude config folder, the backup of settings.json from before the install; null if there was none. */
  claude: Backups;
  /** The same for keybindings.json, to which only release 0.3.0 added keys. */
  keybindings?: Backups;
}

function isRuntime({ name, path }: Json): boolean {
  return (name === "bun" || name === "deno") && string(path).startsWith("/");
}

function isBackupList(value: unknown): boolean {
  return object(value) === value && Object.values(object(value)).every((path) => path === null || string(path));
}

const FIELDS: { key: keyof InstallRecord; wanted: string; isValid(value: unknown): boolean }[] = [
  { key: "version", wanted: "1", isValid: (value) => value === 1 },
  { key: "build", wanted: "a version", isValid: (value) => string(value) !== "" },
  { key: "runtime", wanted: "the name and path of Bun or Deno", isValid: (value) => isRuntime(object(value)) },
  { key: "claude", wanted: "an object of paths", isValid: isBackupList },
  { key: "keybindings", wanted: "an object of paths", isValid: (value) => isBackupList(value ?? {}) },
];

/** The record; undefined if nothing is installed. A damaged one throws, with its file, line and cause. */
export function readRecord(dirs: Dirs): InstallRecord | undefined {
  const path = recordPath(dirs);
  const text = readExact(path);
  if (text === undefined) return;
  const tree = parseTree(text, path);
  const record = object(JSON.parse(text.slice(tree.start)));
  if (Number(record.version) > 1) throw new Error(`${path} is from a newer next-cycle. Use that one.`);

  const bad = FIELDS.find(({ key, isValid }) => !isValid(record[key]));
  if (!bad) return record as unknown as InstallRecord;
  const member = tree.children.find(({ key }) => key === bad.key);
  const line = text.slice(0, member?.start ?? tree.start).split("\n").length;
  const cause = member ? `must be ${bad.wanted}` : "is missing";
  throw new Error(`${path}, line ${line}: "${bad.key}" ${cause}. Mend the file, or delete it and install again.`);
}
