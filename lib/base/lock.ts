/** Taking turns with other processes. */
import { utimesSync } from "node:fs";
import process from "node:process";
import { codeOf, isDone, newId, readText, remove, stat, write } from "../core/runtime.ts";
import { isRunning } from "./processes.ts";

/** A lock that names nobody, because it is new or the disk is full, holds for this long after it was renewed. */
const NAMING_MS = 5000;

/** A lock that this process holds. It is a file that names its holder, so that one which has died holds nobody up. */
interface Lock {
  /** Shows that it is still in use. False if it was taken for stale, and is lost. */
  renew(): boolean;
  release(): void;
}

/** Whether a running process holds the lock, and has made or renewed it within `staleMs`. */
export function isLocked(path: string, staleMs: number): boolean {
  const age = Math.abs(Date.now() - (stat(path)?.mtime ?? 0));
  const holder = parseInt(readText(path) ?? "");
  return holder > 0 ? age < staleMs && isRunning(holder) : age < NAMING_MS;
}

/** Makes a file; false if it is there already. On a full disk it may stay empty. */
export function create(path: string, text: string): boolean {
  try {
    write(path, text);
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    if (!stat(path)) throw error;
    return true;
  }
}

/** Removes a stale lock. One process at a time does, or the second would remove the lock that the first has made. */
export function breakIfStale(path: string, staleMs: number): void {
  const breaking = `${path}.breaking`;
  if (!stat(path) || isLocked(path, staleMs)) return;
  if (!create(breaking, `${process.pid}`)) {
    if (!isLocked(breaking, NAMING_MS)) remove(breaking);
    return;
  }
  if (stat(path) && !isLocked(path, staleMs)) remove(path);
  remove(breaking);
}

/** Takes the lock; undefined if another process has it. With `unlessFull`, one that cannot be made holds nobody up. */
export function tryLock(path: string, staleMs: number, { unlessFull = false } = {}): Lock | undefined {
  try {
    breakIfStale(path, staleMs);
    if (!create(path, `${process.pid} ${newId()}`)) return;
  } catch (error) {
    if (!unlessFull || codeOf(error) === "ENOENT") throw error;
    return { renew: () => true, release() {} };
  }
  const name = readText(path);
  const isOurs = (): boolean => readText(path) === name;
  return {
    // Setting a file's time needs no free space.
    renew: () => isOurs() && isDone(() => utimesSync(path, new Date(), new Date())),
    release: () => isOurs() && remove(path),
  };
}
