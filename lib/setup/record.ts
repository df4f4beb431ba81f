import { hostname } from "node:os";
import type { Dirs } from "../base/paths.ts";
import { peekJson, string } from "../base/files.ts";
import type { Runtime } from "./runtime.ts";

/** What the installer did on this node. */
export interface InstallRecord {
  version: 1;
  build: string;
  runtime: Runtime;
  /** The SSH alias that it was installed under. */
  node?: string;
  /** For each Claude config folder, the backup of settings.json from before the install; null if there was none. */
  claude: Record<string, string | null>;
}

export function recordPath(dirs: Dirs): string {
  return `${dirs.data}/install.json`;
}

export function readRecord(dirs: Dirs): InstallRecord | undefined {
  const record = peekJson(recordPath(dirs));
  if (Number(record.version) > 1) throw new Error(`${recordPath(dirs)} is from a newer next-cycle. Use that one.`);
  return record.version === 1 ? record as unknown as InstallRecord : undefined;
}

/** This node's name in tables and notifications. */
export function nodeName(dirs: Dirs): string {
  return string(peekJson(recordPath(dirs)).node) || hostname().replace(/\..*/, "");
}
