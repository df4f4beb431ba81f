/** install.json: what the installer did on this node. */
import { existsSync } from "node:fs";
import { object, readUtf8, string } from "../core/runtime.ts";
import { checkVersion, parseEdited } from "../base/edited_json.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import type { Runtime } from "../base/processes.ts";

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

/** The record; undefined if nothing is installed. A damaged one throws, so that it is never overwritten. */
export function readRecord(dirs: Dirs): InstallRecord | undefined {
  const path = recordPath(dirs);
  if (!existsSync(path)) return;
  const record = parseEdited(readUtf8(path), path);
  checkVersion(record.version, path);
  const { name, path: program } = object(record.runtime);
  const isRight = {
    build: string(record.build) !== "",
    runtime: (name === "bun" || name === "deno") && string(program).startsWith("/"),
    claude: isBackupList(record.claude),
    keybindings: isBackupList(record.keybindings ?? {}),
  };
  const [bad] = Object.entries(isRight).find(([, isRight]) => !isRight) ?? [];
  if (bad) throw new Error(`${path}: "${bad}" is not as the installer wrote it. Delete the file, and install again.`);
  return record as unknown as InstallRecord;
}
