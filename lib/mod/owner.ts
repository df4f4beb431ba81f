/** The mod is its lane's one writer. This is what it holds in memory, and how that reaches the disk. */
import type { EngineInterface } from "claude-code";
import { newId } from "../core/json.ts";
import { journalPath, lanePaths, outboxDir } from "../base/paths.ts";
import { DEFAULTS, type Settings } from "../config/settings.ts";
import { type Entry, entryOf, isAlert, linesOf, nextAlertName, type Note } from "../lane/entry.ts";
import type { Change, Cron, Lane } from "../lane/lane.ts";
import type { Waits } from "../lane/reports.ts";
import type { Prompt } from "../lane/turn.ts";
import { DIRS } from "./site.ts";

/** Claude Code's interface for mods. */
export type Api = EngineInterface;

/** A lane that has not changed is written this often, to show that its mod lives. */
const SIGN_OF_LIFE_MS = 15_000;
/** While the disk is full, so many entries wait in memory. */
const MOST_UNWRITTEN = 500;

/** All of it but the lane is lost when Claude Code loads the mod again, and is then asked for or heard again. */
export interface Owner {
  lane: Lane;
  paths: ReturnType<typeof lanePaths>;
  settings: Settings;
  /** Claude Code's schedule, until something may have changed it, and its goal. */
  schedule?: Cron[];
  goal?: string;
  /** What is to be read from the transcript, once the newest row has reached it: the goal, and these API errors. */
  isGoalUnread?: boolean;
  unreadErrors: string[];
  newestRow?: string;
  errorRow?: string;
  /** Prompts that have been submitted, and that the model has not had yet. */
  entering: Prompt[];
  /** The tool calls under way. One that opened a dialog may come back with words of the user's. */
  calls: Map<unknown, Lane["view"]["calls"][number] & { at: number; namesHandoff: boolean; hadDialog?: boolean }>;
  /** The last row that was read for such calls, and when that was. */
  readTo: { row?: string; at: number; done: Promise<void> };
  /** When the gate began to run, until it has left its verdict. */
  gateAt?: number;
  /** When the model gave what may be its turn's last reply, until the gate has decided that Stop. */
  repliedAt?: number;
  /** The last tool call was refused in a dialog, which ends a turn with no Stop. */
  wasRefused?: boolean;
  idleSince?: number;
  /** Someone has pressed Escape, and nobody has typed since. */
  wasEscaped?: boolean;
  /** The step that is being taken, with the id of its job. */
  acting?: { jobId?: string };
  /** Our clear that is on its way. */
  clearing?: "compact" | "clear" | "clear-anyway";
  /** The `/clear` that is being run is not ours. */
  isOthersClear?: boolean;
  /** What Claude Code has counted as the session's cost, at the last look. */
  counted?: number;
  waits: Waits;
  startedWatcherAt?: number;
  isLeaving?: boolean;
  /** The number of changes so far. A look that one has overtaken is taken again. */
  changes: number;
  unwritten: { journal: Entry[]; alerts: Entry[]; done: Promise<boolean> };
  published: { text: string; at: number; done: Promise<void> };
  /** Ends the loop's rest. */
  wake(): void;
}

/** The owner of a lane. */
export function ownerOf(lane: Lane): Owner {
  return {
    lane,
    paths: lanePaths(DIRS, lane.key),
    settings: DEFAULTS,
    unreadErrors: [],
    entering: [],
    calls: new Map(),
    readTo: { at: 0, done: Promise.resolve() },
    waits: new Map(),
    changes: 0,
    unwritten: { journal: [], alerts: [], done: Promise.resolve(false) },
    published: { text: "", at: 0, done: Promise.resolve() },
    wake() {},
  };
}

let started: Owner | undefined;

/** Makes an owner the one that the handlers work for. */
export function setCurrent(owner: Owner): Owner {
  return started = owner;
}

/** That owner. There is none under `claude -p`, before the session has started, and after an uninstall. */
export function current(): Owner | undefined {
  return started?.lane.end ? undefined : started;
}

/** Applies a rule to the lane. Rules never wait, so handlers that overlap cannot see half a change. */
export function apply<Result>(owner: Owner, rule: (change: Change) => Result): Result {
  const { lane, settings, unwritten } = owner;
  const change: Change = { lane, settings, now: Date.now(), notes: [] };
  const result = rule(change);
  const entries = change.notes.map((note) => entryOf(note, lane));
  unwritten.journal = [...unwritten.journal, ...entries].slice(-MOST_UNWRITTEN);
  // Settings that have never been readable may still name targets. The sender drops what nobody wants.
  if (settings === DEFAULTS || settings.notify.length > 0) {
    unwritten.alerts = [...unwritten.alerts, ...entries.filter(isAlert)].slice(-MOST_UNWRITTEN);
  }
  return result;
}

/** Notes something for the journal. */
export function note(owner: Owner, what: Note): void {
  apply(owner, ({ notes }) => notes.push(what));
}

/** Applies a rule for something that a handler has heard, which the loop must look at. */
export function hear(owner: Owner, rule: (change: Change) => void): void {
  apply(owner, rule);
  owner.changes++;
  owner.wake();
}

/** The gate is about to run, and will wait until we have taken its verdict. */
export function expectVerdict(owner: Owner): void {
  owner.gateAt = Date.now();
  owner.wake();
}

/** A file's text; undefined if it cannot be read. */
export function read($: Api, path: string): Promise<string | undefined> {
  return $.fs.read(path).catch(() => undefined);
}

/** The entries of a folder; none if it is missing. */
export function list($: Api, dir: string) {
  return $.fs.list(dir).catch(() => []);
}

/** Removes a file; false if it was not there. */
export async function remove($: Api, path: string): Promise<boolean> {
  return await $.fs.exists(path) && await $.fs.remove(path).then(() => true, () => false);
}

/** Replaces a file in one step, as other processes may read it at any time. */
export async function replaceFile($: Api, path: string, text: string): Promise<void> {
  const draft = `${path}.${newId()}.tmp`;
  try {
    await $.fs.write(draft, text);
    await $.fs.rename(draft, path);
  } catch (error) {
    await remove($, draft);
    throw error;
  }
}

async function writeLane($: Api, { lane, paths, published }: Owner): Promise<void> {
  const text = JSON.stringify({ ...lane, view: { ...lane.view, at: 0 } });
  const now = Date.now();
  if (text === published.text && Math.abs(now - published.at) < SIGN_OF_LIFE_MS) return;
  lane.view.at = now;
  await replaceFile($, paths.lane, JSON.stringify(lane));
  published.text = text;
  published.at = now;
}

/** Writes the lane, if it has changed. Writes take turns. One that fails, as on a full disk, is made good by the next. */
export function publish($: Api, owner: Owner): Promise<void> {
  const { published } = owner;
  return published.done = published.done.then(() => writeLane($, owner)).catch(() => {});
}

async function writeEntries($: Api, { unwritten }: Owner): Promise<boolean> {
  const hasAlerts = unwritten.alerts.length > 0;
  for (const alert of [...unwritten.alerts]) {
    const names = (await list($, outboxDir(DIRS))).map(({ name }) => name);
    await replaceFile($, `${outboxDir(DIRS)}/${nextAlertName(names)}`, JSON.stringify(alert));
    unwritten.alerts.shift();
  }
  const entries = unwritten.journal.splice(0);
  if (entries.length === 0) return hasAlerts;
  // A mod cannot append to a file, but a shell can.
  const append = ["/bin/sh", "-c", 'umask 077; exec /bin/cat >> "$1"', "sh", journalPath(DIRS)];
  const { exitCode } = await $.process.run(append, { cwd: "/", stdin: linesOf(entries) });
  if (exitCode !== 0) unwritten.journal.unshift(...entries);
  return hasAlerts;
}

/**
 * Writes what has happened to the outbox and the journal, and gives whether there is a new alert to send. Writes take
 * turns, so that Claude Code does not end while the loop is still writing the entry about that.
 */
export function logAndNotify($: Api, owner: Owner): Promise<boolean> {
  const { unwritten } = owner;
  return unwritten.done = unwritten.done.catch(() => false).then(() => writeEntries($, owner));
}

/** Gives the model some lines with its next request, as a note of ours. */
export async function tellModel($: Api, lines: string[]): Promise<void> {
  const text = lines.filter(Boolean).join("\n\n");
  if (text) await $.session.append({ message: { type: "user", content: [{ type: "text", text }] } });
}
