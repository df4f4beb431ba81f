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

function isBackupList(value: unknown): boolean {
  return object(value) === value && Object.values(object(value)).every((path) => path === null || string(path));
}

/** The first field that is not as the installer writes it. */
function badField({ version, build, runtime, claude, keybindings = {} }: Json): string | undefined {
  const { name, path } = object(runtime);
  if (version !== 1) return "version";
  if (!string(build)) return "build";
  if ((name !== "bun" && name !== "deno") || !string(path).startsWith("/")) return "runtime";
  if (!isBackupList(claude)) return "claude";
  if (!isBackupList(keybindings)) return "keybindings";
}

/** The record; undefined if nothing is installed. A damaged one throws, with its file, line and cause. */
export function readRecord(dirs: Dirs): InstallRecord | undefined {
  const path = recordPath(dirs);
  const text = readExact(path);
  if (text === undefined) return;
  const tree = parseTree(text, path);
  const record = object(JSON.parse(text.slice(tree.start)));
  if (Number(record.version) > 1) throw new Error(`${path} is from a newer next-cycle. Use that one.`);

  const bad = badField(record);
  if (!bad) return record as unknown as InstallRecord;
  const member = tree.children.find(({ key }) => key === bad);
  const line = text.slice(0, member?.start ?? tree.start).split("\n").length;
  const cause = member ? "is not as the installer wrote it" : "is missing";
  throw new Error(`${path}, line ${line}: "${bad}" ${cause}. Mend the file, or delete it and install again.`);
}
