/**
 * The mod's one loop: it looks, takes one step and looks again. Claude Code refuses a command that comes from an event's
 * handler, so handlers only note what they hear, and wake this loop.
 */
import { messageOf, parseObject } from "../core/json.ts";
import { causeOf, RUN_DOCTOR } from "../base/remedy.ts";
import { onVerdict } from "../lane/clearing.ts";
import { type Command, obey } from "../lane/commands.ts";
import type { Verdict } from "../lane/gate.ts";
import { isWatched, WATCHER_STALE_MS } from "../lane/lane.ts";
import { ESCAPED, problemsOf } from "../lane/problems.ts";
import { followProblems, ripen, trouble } from "../lane/reports.ts";
import { onStep, settle } from "../lane/settle.ts";
import { nextStep, type Step } from "../lane/steps.ts";
import { act } from "./act.ts";
import { takeSnapshot } from "./ask.ts";
import { readCalls, warnIfFarPast } from "./calls.ts";
import { removeMarker } from "./clear.ts";
import { type Api, apply, list, logAndNotify, note, type Owner, publish, read, remove } from "./owner.ts";
import { WATCHER } from "./site.ts";

/** The inbox is looked at this often, and less often in a lane that has long been idle. Each time costs milliseconds. */
const INBOX_MS = 1000;
const IDLE_INBOX_MS = 4000;
const IDLE_AFTER_MS = 10_000;
/** Claude Code is asked at least this often. */
const LONGEST_REST_MS = 28_000;
/** The gate waits for us to take its verdict, so while it runs we look for that very often. */
const EAGER_MS = 8;
const EAGER_FOR_MS = 3000;
/** A rest that takes this much longer than it should means that the machine slept, or that its clock was set. */
const SLEPT_MS = 2000;

/** Takes the gate's verdict, and gives whether the gate still waits. It goes on once the verdict's file has gone. */
async function takeVerdict($: Api, owner: Owner): Promise<boolean> {
  const text = await read($, owner.paths.verdict);
  if (!text) return false;
  await readCalls($, owner);
  owner.repliedAt = owner.gateAt = undefined;
  owner.lane.view.hearsHooks ??= false;
  apply(owner, (change) => onVerdict(change, parseObject(text) as unknown as Verdict));
  // A clear, a job or a stop must be under way before the turn ends, or a round that is due would come first.
  const { clear, queue, stopAt, start } = owner.lane;
  if (clear || queue.length > 0 || stopAt || start) return true;
  await publish($, owner);
  await remove($, owner.paths.verdict);
  return false;
}

/** Carries out the commands in the inbox. We claim one by renaming it, and its sender takes it back by removing it. */
async function takeCommands($: Api, owner: Owner): Promise<void> {
  const { lane, paths: { inbox } } = owner;
  const names = (await list($, inbox)).map(({ name }) => name).sort();
  for (const name of names) {
    const [id] = name.split(".");
    const taken = `${inbox}/${id}.taken`;
    // A job's file stays as long as its receipt, since after a crash the lane on disk may still have the job queued.
    const isInUse = [...lane.queue, ...lane.receipts].some((job) => job.id === id);
    if (name === `${id}.taken` && !isInUse) await remove($, taken);
    if (name !== `${id}.json`) continue;
    if (!await $.fs.rename(`${inbox}/${name}`, taken).then(() => true, () => false)) continue;
    const command = parseObject(await $.fs.read(taken)) as Command;
    apply(owner, (change) => obey(change, command, owner.acting));
    if (command.verb === "uninstall") owner.isLeaving = true;
    if (command.verb === "pause" || command.verb === "uninstall") await removeMarker($, owner);
    await publish($, owner);
    if (command.verb !== "send") await remove($, taken);
    owner.wake();
  }
}

/** Starts the lane's watcher, unless it runs. It reads this process's variables from a pipe, for a relaunch. */
async function ensureWatcher($: Api, owner: Owner): Promise<void> {
  const { lane, paths } = owner;
  const renewedAt = await $.fs.stat(paths.watcher).then(({ mtimeMs }) => mtimeMs, () => 0);
  const isRecent = (at: number, ms: number): boolean => Math.abs(Date.now() - at) < ms;
  if (isRecent(renewedAt, WATCHER_STALE_MS) || isRecent(owner.startedWatcherAt ?? 0, INBOX_MS)) return;
  owner.startedWatcherAt = Date.now();
  const detached = 'export -p | nohup "$@" >/dev/null 2>&1 &';
  await $.process.run(["/bin/sh", "-c", detached, "sh", ...WATCHER, lane.key, "--detach"], { cwd: "/" });
}

function begin($: Api, owner: Owner, step: Step): void {
  const { lane } = owner;
  apply(owner, (change) => onStep(change, step));
  owner.acting = { jobId: step === "send" ? lane.queue[0]?.id : step === "finish" ? lane.job?.id : undefined };
  const whenRefused = async (error: unknown): Promise<void> => {
    lane.view.isEscaped ||= owner.wasEscaped;
    if (owner.wasEscaped) return;
    const text = `The step "${step}" failed: ${messageOf(error).slice(0, 200)}`;
    note(owner, { event: "unsent", reason: step, text });
    await $.clock.sleep(INBOX_MS);
  };
  act($, owner, step).catch(whenRefused).finally(() => {
    owner.acting = undefined;
    owner.changes++;
    owner.wake();
  });
}

/** One look. `awakeMs` is the time since the last. False if it was overtaken by an event, and must be taken again. */
async function look($: Api, owner: Owner, awakeMs: number): Promise<boolean> {
  const { lane, paths } = owner;
  await readCalls($, owner);
  const seen = await takeSnapshot($, owner);
  if (!seen) return false;
  if (lane.place.isParked) return true;
  const [toldBefore, now] = [lane.reports, Date.now()];
  apply(owner, (change) => settle(change, seen));
  const step = nextStep(lane, seen, owner.settings, now);
  if (!owner.isLeaving) {
    if (step) begin($, owner, step);
    const problems = problemsOf(lane, { ...seen, isActing: owner.acting !== undefined }, owner.settings, now);
    apply(owner, (change) => followProblems(change, ripen(lane, problems, owner.waits, awakeMs)));
  } else if (step === "goal" || step === "sync") begin($, owner, step);
  else if (!owner.acting && !(lane.turn && lane.start?.cause === "held")) {
    lane.end = { at: now, how: "exit", isTold: true };
  }

  for (const [code, { text, sign }] of Object.entries(lane.reports)) {
    const before = toldBefore[code as keyof typeof toldBefore];
    if (!before || before.sign !== sign) $.ui.log(text);
  }
  await warnIfFarPast($, owner);
  if (lane.view.isEscaped) $.ui.status(ESCAPED.text);
  const wasMissed = await remove($, paths.noMod);
  if (wasMissed) note(owner, { event: "recovered", reason: "driver", text: "The mod answers again." });
  return true;
}

/** Rests until there is something to look at, and gives how much of that time the machine was awake. */
async function rest($: Api, owner: Owner, woken: Promise<"woken">): Promise<number> {
  const { lane, paths, settings } = owner;
  const deadlines = [lane.start?.at, lane.stopAt, lane.pause?.until];
  const times = deadlines.map((at = 0) => at - Date.now()).filter((ms) => ms > 0);
  const isBusy = lane.turn || lane.queue.length > 0 || owner.entering.length > 0 || owner.acting;
  const restMs = Math.min(isBusy ? 2000 : LONGEST_REST_MS, Math.max(250, settings.stallAfter * 500), ...times);
  let awakeMs = 0;
  while (awakeMs < restMs) {
    const before = Date.now();
    const isEager = owner.gateAt !== undefined && Math.abs(before - owner.gateAt) < EAGER_FOR_MS;
    const isLongIdle = !isBusy && Math.abs(before - (owner.idleSince ?? before)) > IDLE_AFTER_MS;
    const idleMs = isLongIdle ? IDLE_INBOX_MS : INBOX_MS;
    const ms = Math.min(isEager ? EAGER_MS : lane.turn ? INBOX_MS / 2 : idleMs, restMs - awakeMs);
    const why = await Promise.race([woken, $.clock.sleep(ms)]);
    const took = Date.now() - before;
    awakeMs += took < 0 || took > ms + SLEPT_MS ? ms : took;
    if (why === "woken" || ((lane.turn || isEager) && await $.fs.exists(paths.verdict))) break;
    if (!isEager && (await list($, paths.inbox)).some(({ name }) => name.endsWith(".json"))) break;
  }
  return awakeMs;
}

/** Runs until Claude Code ends, loads the mod again, or next-cycle is uninstalled. */
export async function keepLooking($: Api, owner: Owner): Promise<void> {
  let awakeMs = 0;
  while (!owner.lane.end) {
    const woken = new Promise<"woken">((resolve) => owner.wake = () => resolve("woken"));
    try {
      const isGateWaiting = await takeVerdict($, owner);
      while (!await look($, owner, awakeMs));
      // The process that has the session now takes the lane, so this one must not write it again.
      if (owner.lane.place.isParked) {
        owner.lane.end = { at: Date.now(), how: "moved" };
        return;
      }
      await publish($, owner);
      if (isGateWaiting) await remove($, owner.paths.verdict);
      await takeCommands($, owner);
      const hasAlerts = await logAndNotify($, owner);
      if (!owner.isLeaving && (hasAlerts || isWatched(owner.lane))) await ensureWatcher($, owner);
    } catch (error) {
      owner.lane.noted.fault = trouble(`The mod had a fault: ${causeOf(error)}.`, RUN_DOCTOR);
      await remove($, owner.paths.verdict);
      await $.clock.sleep(INBOX_MS);
    }
    awakeMs = await rest($, owner, woken);
  }
}
