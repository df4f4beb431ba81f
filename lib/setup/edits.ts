/** Changes to the user's files, each made in one step and able to be taken back. */
import { Buffer } from "node:buffer";
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { ifExists, messageOf, newId, readBytes, readUtf8 } from "../core/runtime.ts";

/** A file's new content; null removes it. `mode` is for a new file, unless `forceMode` is set. */
export interface Edit {
  path: string;
  text: string | Uint8Array | null;
  mode?: number;
  forceMode?: boolean;
  /** What a dry run says of it, if more than that it is written. */
  note?: string;
}

/** The edit that writes one of our own JSON files. */
export function jsonFile(path: string, value: object): Edit {
  return { path, text: `${JSON.stringify(value, null, 2)}\n` };
}

/** A UTF-8 file with its BOM, so that writing it back gives the same bytes; undefined if it is missing. */
export function readExact(path: string): string | undefined {
  return readUtf8(path, { ignoreBOM: true });
}

/** Where a chain of links ends, even if nothing is there yet. */
function target(path: string): string {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return ifExists(() => fs.realpathSync(path)) ??
    target(resolve(fs.realpathSync(dirname(path)), fs.readlinkSync(path)));
}

/** Whether the edit would change anything. */
export function differs({ path, text, mode, forceMode }: Edit): boolean {
  const old = readBytes(path);
  if (text === null) return old !== undefined;
  if (!old) return true;
  if (!Buffer.from(text).equals(old)) return true;
  return Boolean(forceMode) && (fs.statSync(path).mode & 0o777) !== mode;
}

/** Writes a file in one step, through any link, keeping its mode. Gives the edit that takes it back. */
export function applyEdit({ path, text, mode = 0o600, forceMode }: Edit): Edit {
  const real = target(path);
  const oldMode = ifExists(() => fs.statSync(real).mode & 0o777);
  const undo = { path, text: readBytes(real) ?? null, mode: oldMode, forceMode: true };
  const draft = `${real}.${newId()}.tmp`;
  try {
    if (text === null) fs.rmSync(real, { force: true });
    else {
      fs.mkdirSync(dirname(real), { recursive: true });
      fs.writeFileSync(draft, text, { mode: 0o600, flag: "wx", flush: true });
      fs.chmodSync(draft, forceMode ? mode : oldMode ?? mode);
      fs.renameSync(draft, real);
    }
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw new Error(`Cannot write ${path} (${messageOf(error)}). Check its folder's permissions and free space.`);
  }
  return undo;
}

/** Removes a folder, if it is there and empty. */
export function removeEmptyDir(dir: string): void {
  try {
    fs.rmdirSync(dir);
  } catch { /* It is missing, or something is in it. */ }
}
