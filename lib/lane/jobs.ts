/** What a driver is to submit next, and what follows once that has landed. */
import type { Settings } from "../config/settings.ts";
import { onGiven, onLoopEndLanded } from "./commands.ts";
import type { Change } from "./events.ts";
import { hasHaltBegun, hasStopCome, isLimited, type Job, type Lane, whyNotAct } from "./lane.ts";
import { cronsPrompt, OWN_PROMPTS } from "./wording.ts";
import { closeAt } from "./reports.ts";
import { setCrons } from "./schedule.ts";

/** A kind of job. */
interface JobKind {
  /** It carries work on by itself, and so is not done once a `stop` has come. */
  revives?: boolean;
  /** Its id and text, if it is due. */
  due(lane: Lane, settings: Settings, now: number): Omit<Job, "kind"> | false | undefined;
  /** What follows once Claude Code has taken it: as a prompt, or `byMod` with no turn. */
  land(change: Change, job: Job, byMod: boolean): void;
}

/** Every kind of job. Of those that are due, the first goes first. */
const JOBS: Record<Job["kind"], JobKind> = {
  "clear": {
    due: ({ request }) => request?.phase === "requested" && { id: request.id, text: "/clear" },
    // SessionStart confirms it.
    land() {},
  },
  "end-goal": {
    due: (lane) => hasHaltBegun(lane) && lane.goal !== undefined && { id: "goal", text: "/goal clear" },
    // The transcript confirms it.
    land() {},
  },
  "end-loop": {
    due: ({ halt }, _, now) => now >= (halt?.tryAt ?? Infinity) && { id: `${halt?.tryAt}`, text: OWN_PROMPTS.endLoop },
    land: (change, _, byMod) => onLoopEndLanded(change, byMod),
  },
  "delete-crons": {
    due: ({ deleted, session }) =>
      deleted?.areBack && { id: `delete-${session}`, text: cronsPrompt("delete", deleted.crons) },
    land: ({ lane }, _, byMod) => lane.deleted = byMod && lane.deleted ? { crons: lane.deleted.crons } : undefined,
  },
  "restore-crons": {
    revives: true,
    due: ({ lostCrons = [], session, released }, { mode }) =>
      lostCrons.length > 0 && mode === "on" && !released && { id: session, text: cronsPrompt("restore", lostCrons) },
    land: (change, _, byMod) => onCronsRestored(change, byMod),
  },
  "send": {
    due: ({ queue: [first] = [], released }) => first && !released && { id: first.id, text: first.text },
    land: (change, { id }) => onGiven(change, id),
  },
  "resume-goal": {
    revives: true,
    due: ({ goalState, stopAt }) => goalState === "held" && { id: `${stopAt}`, text: OWN_PROMPTS.goOn },
    land: onGoalGoesOn,
  },
  "set-goal": {
    revives: true,
    due: ({ goalState, session, goal }) => goalState === "lost" && { id: session, text: `/goal ${goal}` },
    land: onGoalGoesOn,
  },
  "finish-job": {
    revives: true,
    due(lane, settings, now) {
      const outage = outageToTry(lane, settings, now);
      return outage?.job && { id: `${outage.nextAt}`, text: OWN_PROMPTS.finishJob };
    },
    land: onFinishing,
  },
  "revive": {
    revives: true,
    due(lane, settings, now) {
      const { stopped, nextAt } = outageToTry(lane, settings, now) ?? {};
      if (stopped === "round") return { id: `${nextAt}`, text: lane.roundPrompt ?? "/loop" };
      return stopped === "goal" && lane.goal !== undefined && { id: `${nextAt}`, text: OWN_PROMPTS.goOn };
    },
    land: onRevived,
  },
  "prompt": {
    revives: true,
    due: ({ pendingPrompt, released }, { mode }) =>
      pendingPrompt && mode === "on" && !released && { id: `${pendingPrompt.at}`, text: pendingPrompt.text },
    land: ({ lane }) => lane.pendingPrompt = undefined,
  },
};

/** The job that is due in a lane. It follows from the lane's state, so it stays due until it has landed. */
export function jobOf(lane: Lane, settings: Settings, now: number): Job | undefined {
  const { request } = lane;
  const clearIsComing = request?.marker !== undefined || lane.attempt?.job.kind === "clear";
  const isHeldForClear = lane.goalState === "held" && clearIsComing && request?.phase !== "requested";
  if (isLimited(lane, now) || isHeldForClear) return;
  for (const kind of Object.keys(JOBS) as Job["kind"][]) {
    if (JOBS[kind].revives && hasStopCome(lane, now)) continue;
    const job = JOBS[kind].due(lane, settings, now);
    if (job) return { kind, ...job };
  }
}

/** The lane's outage, if it is time to try again. */
function outageToTry(lane: Lane, settings: Settings, now: number): Lane["outage"] {
  const { outage, request } = lane;
  const why = whyNotAct(lane, settings, now);
  // A pause keeps us from trying again, but a crash does not undo a paused loop.
  const isAllowed = !why || (why === "paused" && settings.mode === "on" && outage?.cause === "restart");
  const clearIsOut = request?.refused && request.marker;
  if (isAllowed && settings.revive === "on" && !clearIsOut && now >= (outage?.nextAt ?? Infinity)) return outage;
}

/** Claude Code has taken what a driver sent, so its job is done. */
export function landJob(change: Change, { byMod = false } = {}): void {
  const { lane } = change;
  const job = lane.attempt?.job;
  lane.attempt = undefined;
  closeAt(change, "job-landed");
  if (job) JOBS[job.kind].land(change, job, byMod);
}

function onGoalGoesOn({ lane, notes }: Change, { kind }: Job): void {
  lane.goalState = undefined;
  notes.push({ event: "goal", reason: kind, text: "The goal goes on." });
}

function onCronsRestored({ lane, now, notes }: Change, byMod: boolean): void {
  // Claude Code restores the crons that the model made in this session, but not those of the mod.
  const crons = (lane.lostCrons ?? []).map((cron) => ({ ...cron, session: byMod ? undefined : lane.session }));
  setCrons(lane, [...lane.crons, ...crons], now);
  lane.lostCrons = undefined;
  const text = `${byMod ? "Restored" : "Asked the model to restore"} the crons.`;
  notes.push({ event: "restored", reason: "crons", text });
}

function onFinishing({ lane: { outage }, notes }: Change): void {
  if (!outage) return;
  outage.job = undefined;
  outage.tries++;
  // A round that has stopped too is still due, once this turn has ended.
  if (outage.stopped !== "round") outage.nextAt = undefined;
  const text = `Told the session to finish the job that was cut off: try ${outage.tries}.`;
  notes.push({ event: "revived", reason: "job", text });
}

function onRevived({ lane: { outage }, notes }: Change, { id }: Job): void {
  if (!outage) return;
  outage.tries++;
  if (id === `${outage.nextAt}`) outage.nextAt = undefined;
  const occasion = outage.cause === "restart" ? " after the restart" : `: try ${outage.tries}`;
  notes.push({ event: "revived", reason: outage.cause, text: `Started the ${outage.stopped} again${occasion}.` });
}
