/** Asking Claude Code for its state. */
import { type Json, messageOf, object, parseObject, string } from "../core/json.ts";
import { parseEdited } from "../base/edited_json.ts";
import { configPath } from "../base/paths.ts";
import { settingsFrom, variablesIn } from "../config/settings.ts";
import { type Cron, nextRoundAt, type Place, type Snapshot } from "../lane/lane.ts";
import { onErrorRow } from "../lane/outage.ts";
import { onGoalEnded } from "../lane/turn.ts";
import { type Api, apply, type Owner, read } from "./owner.ts";
import { DIRS } from "./site.ts";

/** A row reaches the transcript about a tenth of a second after we have heard of it. */
const ROW_MS = 2000;
const TAIL_BYTES = 1 << 20;
/** Between two prompts that are queued, Claude Code is idle for a moment. */
const REST_MS = 1500;

/** Claude Code lets a mod read only the variables that its source names. */
async function askVariables($: Api): Promise<Record<string, string>> {
  const asked = {
    NEXT_CYCLE_THRESHOLD: $.env.get("NEXT_CYCLE_THRESHOLD"),
    NEXT_CYCLE_HANDOFF_MAX_AGE: $.env.get("NEXT_CYCLE_HANDOFF_MAX_AGE"),
    NEXT_CYCLE_HANDOFF_WHEN: $.env.get("NEXT_CYCLE_HANDOFF_WHEN"),
    NEXT_CYCLE_WINDOW: $.env.get("NEXT_CYCLE_WINDOW"),
    NEXT_CYCLE_DRIVER: $.env.get("NEXT_CYCLE_DRIVER"),
    NEXT_CYCLE_MARKER: $.env.get("NEXT_CYCLE_MARKER"),
    NEXT_CYCLE_SCOPE: $.env.get("NEXT_CYCLE_SCOPE"),
    NEXT_CYCLE_MODE: $.env.get("NEXT_CYCLE_MODE"),
    NEXT_CYCLE_MAX_CLEARS_PER_HOUR: $.env.get("NEXT_CYCLE_MAX_CLEARS_PER_HOUR"),
    NEXT_CYCLE_MIN_GROWTH: $.env.get("NEXT_CYCLE_MIN_GROWTH"),
    NEXT_CYCLE_STALL_AFTER: $.env.get("NEXT_CYCLE_STALL_AFTER"),
    NEXT_CYCLE_REVIVE: $.env.get("NEXT_CYCLE_REVIVE"),
  };
  const entries = await Promise.all(Object.entries(asked).map(async ([name, value]) => [name, await value]));
  return variablesIn(Object.fromEntries(entries));
}

/** Claude Code's own file on a process. Only that has its start time, and the names of its session. */
export async function askSessionFile($: Api, pid: number): Promise<Json> {
  return parseObject(await read($, `${DIRS.claude}/sessions/${pid}.json`) ?? "");
}

/** Where this process runs. */
export async function askPlace($: Api, known?: Place): Promise<Place> {
  const hookEnv = known ? {} : await $.process.hookEnv();
  const pid = known?.pid ?? Number(hookEnv.CLAUDE_PID);
  const [file, session, info, cwd, model, variables, tmux, paneId] = await Promise.all([
    askSessionFile($, pid),
    $.session.id(),
    $.session.info(),
    $.session.cwd(),
    $.session.model(),
    askVariables($),
    $.env.get("TMUX"),
    $.env.get("TMUX_PANE"),
  ]);
  const [, socket, server] = /^(\/.*),(\d+),-?\d+$/.exec(tmux ?? "") ?? [];
  const tmuxSession = /^(.+):@\d+\.%\d+$/.exec(string(file.tmux))?.[1];
  return {
    pid,
    started: Number(file.startedAt) || known?.started,
    session,
    transcript: info.transcriptPath,
    project: known?.project ?? hookEnv.CLAUDE_PROJECT_DIR ?? cwd,
    claudeDir: DIRS.claude,
    cwd,
    variables,
    isParked: file.parkedJobId ? true : undefined,
    name: file.nameSource === "user" ? string(file.name).slice(0, 200) : undefined,
    model,
    permissionMode: known?.permissionMode,
    pane: socket && paneId && file.kind !== "bg" ? { socket, server, id: paneId, session: tmuxSession } : undefined,
  };
}

/** Reads the settings again. If they cannot be used it gives the reason, and the last good ones stay. */
export async function askSettings($: Api, owner: Owner): Promise<string | undefined> {
  const path = configPath(DIRS);
  try {
    const text = await $.fs.exists(path) ? await $.fs.read(path) : undefined;
    const config = parseEdited(text, path);
    owner.settings = settingsFrom(config, path, owner.lane.place.variables, DIRS.home);
  } catch (error) {
    return messageOf(error);
  }
}

/** The end of the transcript, once it has the row with that id. */
export async function readTail($: Api, path: string, row = ""): Promise<string[]> {
  for (const start = Date.now();; await $.clock.sleep(25)) {
    const size = await $.fs.stat(path).then(({ size }) => size, () => 0);
    const text = size > 0
      ? await $.fs.read(path, { offset: Math.max(0, size - TAIL_BYTES), length: 2 * TAIL_BYTES })
      : "";
    const lines = text.split("\n").slice(0, -1);
    if (!row || lines.some((line) => line.includes(`"uuid":"${row}"`)) || Math.abs(Date.now() - start) > ROW_MS) {
      return lines;
    }
  }
}

/** The transcript's row with that id; an empty one if it does not come. */
export async function readRow($: Api, { lane }: Owner, id: string): Promise<Json> {
  const lines = await readTail($, lane.place.transcript, id);
  return parseObject(lines.find((line) => line.includes(`"uuid":"${id}"`)) ?? "");
}

/** The newest row about a goal among some lines of the transcript. */
export function goalRowIn(lines: string[]): Json | undefined {
  const rows = lines.filter((line) => line.includes('"goal_status"')).map(parseObject);
  return rows.map(({ attachment }) => object(attachment)).findLast(({ type }) => type === "goal_status");
}

/** The kind of an API error cannot be asked for. Only the transcript has it. */
async function readErrors($: Api, owner: Owner): Promise<void> {
  for (const id of owner.unreadErrors.splice(0)) {
    const row = await readRow($, owner, id);
    const { status: quota, resetsAt } = object(row.quotaLimits);
    const found = {
      error: /^\w{1,40}$/.exec(string(row.error))?.[0] ?? "unknown",
      status: Number(row.apiErrorStatus) || undefined,
      resetAt: quota !== "allowed" && typeof resetsAt === "number" ? resetsAt * 1000 : undefined,
      isGarbled: row.apiError === "unexpected_response",
    };
    apply(owner, (change) => onErrorRow(change, found));
  }
}

/** Only the transcript tells whether a goal has ended, too. */
export async function readGoal($: Api, owner: Owner): Promise<void> {
  const { context: { promptAt }, place } = owner.lane;
  owner.isGoalUnread = false;
  const row = goalRowIn(await readTail($, place.transcript, owner.newestRow));
  // A prompt that came meanwhile may have set another goal, whose row is not on disk yet.
  if (promptAt !== owner.lane.context.promptAt) owner.isGoalUnread = true;
  else if (row && place.session === owner.lane.place.session) {
    const end = row.failed ? "given-up" : !row.met ? undefined : row.sentinel ? "removed" : "met";
    if (end && owner.goal !== undefined) apply(owner, (change) => onGoalEnded(change, end));
    owner.goal = end ? undefined : string(row.condition);
  }
}

/** Claude Code's wake-up and crons. The user's own hooks run for this call too, so it is made only after a change. */
async function askSchedule($: Api): Promise<Cron[] | undefined> {
  const { result, isError } = await $.tool.call({ tool: "CronList" });
  if (!result || isError) return;
  // The list marks only the crons that are not durable.
  return result.jobs.map(({ humanSchedule: _, durable = true, ...cron }) => ({ ...cron, durable }));
}

/** Counts what the session has cost since the last look. `/clear` sets Claude Code's own count back. */
export async function askUsage($: Api, owner: Owner): Promise<void> {
  const { lane, settings } = owner;
  const { context: { tokens = null, window }, cost } = await $.session.usage();
  const [before, counted] = [owner.counted ?? cost?.usd ?? 0, cost?.usd ?? 0];
  lane.cost += counted >= before ? counted - before : counted;
  owner.counted = counted;
  if (tokens && !lane.context.briefing) lane.context.firstTokens ??= tokens;
  lane.view.reading = {
    // Just after a clear, Claude Code may still give the size of the old context.
    tokens: lane.context.briefing ? null : tokens,
    window: settings.window ?? window,
    windowSource: settings.window ? "setting" : "event",
  };
}

/** Asks for all that a look goes by. Nothing is given if something was heard meanwhile, as the answers may be stale. */
export async function takeSnapshot($: Api, owner: Owner): Promise<Snapshot | undefined> {
  const { lane, changes } = owner;
  const isActing = owner.acting !== undefined;
  const place = await askPlace($, lane.place);
  if (changes !== owner.changes) return;
  lane.place = place;
  const [fault, hooks, { state }] = await Promise.all([
    askSettings($, owner),
    $.settings.read({ key: "hooks" }),
    $.session.info(),
    askUsage($, owner),
    readErrors($, owner),
    owner.isGoalUnread && readGoal($, owner),
  ]);
  const isRoundLate = !lane.turn && Date.now() > (nextRoundAt(lane) ?? Infinity);
  const isLateForGood = lane.round ? lane.round.lapse : lane.reports["wake-late"];
  const known = isRoundLate && !isLateForGood ? undefined : owner.schedule;
  // Where crons are turned off or denied, what the lane has heard of is all that can be known.
  const wakeUp = lane.round?.at ? [{ id: "", cron: "", prompt: lane.round.prompt, nextFireAt: lane.round.at }] : [];
  const schedule = known ?? await askSchedule($).catch(() => undefined) ?? [...lane.crons, ...wakeUp];
  if (changes !== owner.changes) return;
  owner.schedule = schedule;

  const now = Date.now();
  owner.idleSince = state?.status === "idle" ? owner.idleSince ?? now : undefined;
  const isAtRest = owner.idleSince !== undefined && Math.abs(now - owner.idleSince) > REST_MS;
  // A prompt that never reached the model was taken back from the queue.
  if (isAtRest && !isActing) owner.entering = [];
  lane.view.dialog = state?.waitingFor;
  lane.view.calls = [...owner.calls.values()].map(({ name, input, limitMs }) => ({ name, input, limitMs }));
  const hasGate = /next-cycle.*\/hooks\/stop\.ts/.test(JSON.stringify(hooks ?? {}));
  const hasQueuedPrompt = owner.entering.some(({ by, jobId }) => by === "user" && !jobId);
  const activity = { isAtRest, isActing, isSubmitting: isActing && !owner.clearing, hasQueuedPrompt };
  return { ...lane.view, ...activity, schedule, goal: owner.goal, hasGate, fault };
}
