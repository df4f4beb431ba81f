/** The one migration of lanes, from formats 1 and 2, which the installer runs. No other code knows those formats. */
import { array, type Json, list, object, peekJson, readText, stat, string } from "../core/runtime.ts";
import { rowsBackward } from "../core/transcript.ts";
import type { Reading } from "../core/values.ts";
import { type Dirs, lanePaths } from "../base/paths.ts";
import { isRunning } from "../base/processes.ts";
import { beginningOf } from "../lane/commands.ts";
import { type Cron, type Lane, newLane, type Place, type Work } from "../lane/lane.ts";
import type { Report } from "../lane/reports.ts";
import { parseWords, wordsFile } from "../lane/words.ts";
import { isGone, laneKeys } from "./lanes.ts";

const STATE_FILE = /^(lane-)?(\d+)\.json$/;
/** What the new format has too. All else in a lane's folder goes: states, drafts, orders and the old mod's signs. */
const KEPT = ["lane.json", "next-cycle.md", "next-cycle-said.md", "no-mod", "watcher.lock", "verdict.json"];

type Paths = ReturnType<typeof lanePaths>;

const numberOf = (value: unknown): number | undefined => typeof value === "number" ? value : undefined;

/** The newest state that is whole. A folder has both formats only for a moment, and then format 2 is the newer. */
export function oldState(dirs: Dirs, key: string): Json | undefined {
  const { dir } = lanePaths(dirs, key);
  const rank = (name: string): number => Number(STATE_FILE.exec(name)?.[2]) + (name.startsWith("lane-") ? 1e9 : 0);
  const names = list(dir).filter((name) => STATE_FILE.test(name)).sort((a, b) => rank(b) - rank(a));
  return names.map((name) => peekJson(`${dir}/${name}`)).find(({ v, session }) =>
    (v === 1 || v === 2) && string(session)
  );
}

/** Release 0.1.0 stored no prompts. The mod takes such a loop from Claude Code's own list. */
function workOf(crons: unknown, round: unknown, goal: unknown): Work {
  const known = array(crons).map(object).filter(({ prompt }) => prompt !== undefined);
  const wakeUp = known.find(({ wakeUp }) => wakeUp);
  const prompt = string(wakeUp?.prompt ?? round);
  return {
    round: prompt ? { prompt, at: numberOf(wakeUp?.at) } : undefined,
    crons: known.filter((cron) => cron !== wakeUp)
      .map(({ id = "", schedule, prompt, recurring, durable, at }) =>
        ({ id, cron: schedule, prompt, recurring, durable, nextFireAt: at }) as Cron
      ),
    goal: string(goal) || undefined,
  };
}

/** Whether the model has had a queued job, though the old worker has not noted that yet. */
function wasGiven({ seek, text }: Json): boolean {
  const { path, from } = object(seek);
  const start = JSON.stringify(string(text).replace(/^\/\w+ /, "").slice(0, 40)).slice(1, -1);
  const rows = path
    ? [...rowsBackward(string(path), { test: (row) => row.includes(start) }, { from: Number(from) })]
    : [];
  return rows.some(({ type }) => type === "user");
}

function laneFrom(key: string, old: Json, handoff: { text: string; at: number } | undefined): Lane {
  const { pid, started, session, transcript, project, claudeDir, variables, name, pane, permissionMode } = old;
  const place = { pid, started, session, transcript, project, claudeDir, variables, name, pane, permissionMode };
  const [outage, halt, request, end] = [object(old.outage), object(old.halt), object(old.request), object(old.end)];
  const owesRound = old.loop === "running" && (old.inRound || outage.stopped === "round");
  const work = workOf([...array(old.crons), ...array(old.lostCrons)], owesRound && old.roundPrompt, old.goal);
  const lane: Lane = { ...newLane(key, { ...place, cwd: old.cwd || project } as Place), ...work };
  const now = Date.now();

  if (lane.round) lane.round.began = string(old.loopPrompt) || undefined;
  if (old.loop === "ended") lane.loop = { endedAt: numberOf(object(old.loopEnd).at) ?? now };
  if (array(old.lostCrons).length > 0) lane.isSyncOwed = true;
  if (outage.job) lane.job = { at: now, text: "(It is the last job that you were given.)", isCutOff: true };
  if (old.goalState || outage.nextAt) {
    lane.start = { at: numberOf(outage.nextAt) ?? now, cause: old.goalState ? "held" : "error" };
  }
  if (Number(old.pausedUntil) > now) {
    lane.pause = { since: numberOf(old.pausedAt) ?? now, until: Number(old.pausedUntil) };
  }
  if (halt.phase === "done") {
    lane.stopped = { work: workOf(halt.crons, halt.round, halt.goal), holds: { missed: 0 } };
  } else lane.stopAt = numberOf(halt.at);
  if (request.id || (old.busy && Number(old.asks) > 0)) {
    lane.clear = { waitsFor: request.marker ? "script" : "ask", delays: 0, isForced: old.forced === true };
  }

  const last = object(old.lastHandoff ?? old.used);
  const reports = object(old.reports);
  const needsYou = reports["needs-you"] ? /needs you\W*[:：]\W*(.+)/i.exec(handoff?.text ?? "")?.[1] : undefined;
  if (handoff) lane.handoff = { at: handoff.at, needsYou };
  else if (last.archived) lane.handoff = { at: Number(last.at), archived: string(last.archived) };
  for (const [code, told] of Object.entries(reports)) {
    const report = (typeof told === "string" ? { text: told } : told) as Report;
    Object.assign(lane.reports, { [code]: { ...report, sign: code === "needs-you" ? needsYou : undefined } });
  }
  lane.clears = array(old.clears).map((at) => ({ at: Number(at) }));
  lane.history = array(old.history).map(Number);
  lane.relaunches = array(old.relaunches).map(Number);
  lane.view.reading = old.reading as Reading | undefined;
  lane.context.promptAt = Number(old.promptAt) || 0;
  lane.context.isAfterClear = Boolean(old.startedByClear ?? old.born);
  lane.context.tasks = array(old.tasks).map(string);
  lane.context.firstTokens = numberOf(old.firstTokens);
  // Release 0.1.0 had no worker to find a crash with, and no hook to tell an exit by.
  const endedUnseen = old.v === 1 && !old.workerProcess && !isRunning(Number(pid));
  if (old.end || endedUnseen) {
    lane.end = { at: Number(end.at ?? old.stopAt), how: end.crashed ? "crash" : "exit", isTold: true };
  }
  return lane;
}

/** A file's new text; null removes it. */
interface FileChange {
  path: string;
  text: string | null;
}

/** The user's words. Release 0.3.0 also kept what other agents had said, and those are not the user's. */
function wordsOf(paths: Paths): string {
  const prompts = array(peekJson(`${paths.dir}/prompts.json`).prompts).map(object)
    .map(({ at, text }) => ({ at: Number(at) || 0, text: string(text) }));
  const words = stat(paths.words) ? parseWords(readText(paths.words) ?? "") : prompts;
  return wordsFile(words.filter((word) => object(word).note !== "relayed"));
}

function newFiles(key: string, paths: Paths, old: Json): FileChange[] {
  const requested = object(object(old.request).handoff);
  const text = readText(paths.handoff) ?? string(requested.text);
  const written = stat(paths.handoff);
  const words = wordsOf(paths);
  const files = [
    ...text && !written ? [{ path: paths.handoff, text }] : [],
    { path: paths.words, text: words || null },
  ];
  // A lane that another has taken over, or that belongs to no process, has nothing left but these.
  if (!old.pid || object(old.end).resumed) return files;

  const lane = laneFrom(key, old, text ? { text, at: written?.mtime ?? Number(requested.at) } : undefined);
  for (const job of array(old.queue).map(object).filter((job) => !wasGiven(job))) {
    const [id, at, text] = [string(job.id), Number(job.at), string(job.text)];
    files.push({ path: `${paths.inbox}/${id}.taken`, text: JSON.stringify({ verb: "send", id, at, text }) });
    lane.queue.push({ id, at, beginning: beginningOf(text) });
  }
  // Claude Code loads the new mod when the turn under way ends, so no alert is due before that.
  const { status } = peekJson(`${old.claudeDir}/sessions/${old.pid}.json`);
  const willLoad = (status === "busy" || status === "waiting") && !isGone(lane) && readText(`${paths.dir}/mod`);
  if (willLoad) files.push({ path: paths.noMod, text: "" });
  // A goal's turn does not end by itself. The gate ends one that is marked as held, and the mod sets it going again.
  if (willLoad && lane.goal !== undefined) lane.start ??= { at: Date.now(), cause: "held" };
  return [...files, { path: paths.lane, text: JSON.stringify(lane) }];
}

/** The changes, in order, that bring every lane to the present format. An old worker then finds no lane, and leaves. */
export function migration(dirs: Dirs): FileChange[] {
  return laneKeys(dirs).flatMap((key) => {
    const [old, paths] = [oldState(dirs, key), lanePaths(dirs, key)];
    if (!old) return [];
    // The newest state goes last, so that an old worker never takes an earlier one for it.
    const gone = list(paths.dir).filter((name) => !KEPT.includes(name) && stat(`${paths.dir}/${name}`))
      .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
      .map((name) => ({ path: `${paths.dir}/${name}`, text: null }));
    return [...stat(paths.lane) ? [] : newFiles(key, paths, old), ...gone];
  });
}
