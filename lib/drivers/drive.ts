import type { Dirs } from "../base/paths.ts";
import { newId } from "../base/files.ts";
import type { Settings } from "../config/settings.ts";
import { readTurn } from "../claude/turn.ts";
import { commit } from "../state/commit.ts";
import { type Change, type Lane, report } from "../lane/lane.ts";
import { hasMod, processInfo } from "../state/live.ts";
import { claimClear, unclaimClear, withdraw } from "../lane/moves.ts";
import { modHand } from "./mod.ts";
import { tmuxHand } from "./tmux.ts";

/** Something to submit in a lane: `/clear`, or a prompt. */
export interface Job {
  text: string;
  /** A prompt that comes after this time cancels the job. */
  after: number;
  /** Queue it while the Stop hook still runs, instead of waiting for the lane to be idle. */
  ahead: boolean;
}

/** A driver's answer: it can act now, must wait, or can never work in this lane. `act` is false if it did nothing. */
export type Hand =
  & ({ act: (job: Job) => Promise<boolean> } | { obstacle: string } | { broken: string })
  & { release?: () => void };

/** An earlier clear that was queued runs the moment its lane is idle. A second one waits this long for it. */
const EARLIER_CLEAR_MS = 3000;
const BUSY = "the turn has not ended";
const MOVED_ON = "another turn has begun";

/** Why the job cannot be done now. `decidedAt` is when it was decided on; no reply may be newer. */
function hindrance(lane: Lane, job: Job, decidedAt: number): string | undefined {
  const turn = readTurn(lane.transcript);
  if (turn.seenAt > job.after || turn.repliedAt > decidedAt) return MOVED_ON;
  if (turn.queued.length > 0) return "a prompt is queued";
  const { status, statusAt, session } = processInfo(lane.claudeDir, lane.pid);
  if (status === "waiting") return "a dialog is open";
  if (job.ahead) return;
  const ended = turn.endedAt > 0 || !turn.seenAt;
  // A background subagent keeps the status at busy, though the main thread is at its prompt.
  const idle = status === "idle" || status === "shell"
    ? ended || statusAt >= lane.stopAt
    : ended && (!status || lane.tasks.some((task) => !task.startsWith("shell")));
  return idle && (!session || session === lane.session) ? undefined : BUSY;
}

/** Checks, readies the driver, checks again, claims, acts. Gives what stood in the way, if anything did. */
async function attempt(
  dirs: Dirs,
  lane: Lane,
  job: Job,
  decidedAt: number,
  claim: (change: Change) => boolean,
  unclaim: (change: Change) => void,
): Promise<string | undefined> {
  const early = hindrance(lane, job, decidedAt);
  if (early) return early;
  const hand = lane.driver === "tmux" ? await tmuxHand(lane) : modHand(dirs, lane);
  try {
    if ("obstacle" in hand) return hand.obstacle;
    if ("broken" in hand) {
      const text = `The ${lane.driver} driver cannot work: ${hand.broken}.`;
      commit(dirs, lane.key, (change) => report(change, "driver", text));
      return hand.broken;
    }
    const late = hindrance(lane, job, decidedAt);
    if (late) return late;
    if (commit(dirs, lane.key, claim)?.result && !await hand.act(job)) commit(dirs, lane.key, unclaim);
  } finally {
    hand.release?.();
  }
}

/** Tries once to carry out the lane's open request, as `lane.worker`. */
export async function tryClear(dirs: Dirs, lane: Lane, settings: Settings, ahead = false): Promise<void> {
  const { request, worker = "" } = lane;
  if (!request || (request.sends > 0 && !ahead && Date.now() - request.at < EARLIER_CLEAR_MS)) return;
  const maxAge = settings.handoffMaxAge * 1000;
  const expired = Date.now() - request.handoff.at >= maxAge;
  const job = { text: "/clear", after: request.handoff.at, ahead };
  const claim = (change: Change): boolean => claimClear(change, worker, request.id, maxAge);
  const unclaim = (change: Change): void => unclaimClear(change, request.id);
  let obstacle;
  if (expired) obstacle = "its handoff has grown too old";
  else if (lane.driver === "marker") obstacle = "no marker was created";
  else obstacle = await attempt(dirs, lane, job, request.at, claim, unclaim);
  if (!obstacle) return;
  commit(dirs, lane.key, (change) => {
    const { lane, notes, now } = change;
    if (lane.request?.id !== request.id) return;
    if (expired || obstacle === MOVED_ON) return withdraw(change, expired ? "stale" : "turn", obstacle);
    // Every clear waits a moment for its own Stop to end, which is not worth a line.
    if (lane.obstacle === obstacle || (obstacle === BUSY && now - request.at < 5000)) return;
    lane.obstacle = obstacle;
    notes.push({ event: "waiting", reason: "obstacle", text: `The clear waits: ${obstacle}.` });
  });
}

/** Queues the clear from inside the Stop hook, ahead of a round that is already due. */
export async function clearAhead(dirs: Dirs, key: string, settings: Settings): Promise<void> {
  const lane = commit(dirs, key, ({ lane }) => lane.worker = newId())?.lane;
  if (lane?.request?.phase === "requested") await tryClear(dirs, lane, settings, true);
}

/** Whether anything of ours can submit a prompt in this lane. The marker driver types nothing, but may have the mod. */
export function canPrompt(dirs: Dirs, lane: Lane): boolean {
  return lane.driver === "tmux" || hasMod(dirs, lane);
}

/** Tries once to submit the lane's waiting prompt, at most once. */
export async function tryPrompt(dirs: Dirs, lane: Lane): Promise<void> {
  const { say, worker } = lane;
  if (!say) return;
  const take = ({ lane }: Change): boolean => {
    const mine = lane.worker === worker && lane.say?.at === say.at;
    if (mine) lane.say = undefined;
    return mine;
  };
  const putBack = ({ lane }: Change): void => {
    if (lane.promptAt <= say.at) lane.say = say;
  };
  const job = { text: say.text, after: say.at, ahead: false };
  if (!canPrompt(dirs, lane) || await attempt(dirs, lane, job, say.at, take, putBack) === MOVED_ON) {
    commit(dirs, lane.key, take);
  }
}
