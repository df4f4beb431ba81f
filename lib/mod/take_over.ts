/** Opening this process's lane, and taking over the lane of a process that has gone. */
import { parseObject } from "../core/json.ts";
import { lanePaths } from "../base/paths.ts";
import { psArguments, showsExit } from "../base/ps.ts";
import { movedWordsNote, restartNote } from "../lane/briefing.ts";
import { hasStopCome, isUnattended, type Lane, newLane } from "../lane/lane.ts";
import { trouble } from "../lane/reports.ts";
import { onResumed, parseLane, startsWorkOf } from "../lane/succession.ts";
import { askPlace, askSessionFile, askSettings, goalRowIn, readTail } from "./ask.ts";
import { branchOf, earlierWords, gather } from "./keepsakes.ts";
import { type Api, hear, list, note, type Owner, ownerOf, publish, read, tellModel } from "./owner.ts";
import { DIRS } from "./site.ts";

/** After `/bg`, the new process may be up before the old one has ended. */
const MOVING_MS = 5000;

async function isDead($: Api, { end, place }: Lane): Promise<boolean> {
  if (end || (await askSessionFile($, place.pid)).parkedJobId) return true;
  const { stdout } = await $.process.run(["ps", ...psArguments(place.pid)], { cwd: "/" });
  return showsExit(stdout, place.started);
}

/**
 * Claims the newest dead lane that is wanted, with its files. That is done by moving its folder into ours, so of two
 * processes only one gets it, and its watcher can write there no more.
 */
async function claim($: Api, owner: Owner, isWanted: (lane: Lane) => boolean): Promise<Lane | undefined> {
  const keys = (await list($, `${DIRS.state}/lanes`)).map(({ name }) => name).filter((key) => key !== owner.lane.key);
  const lanes = await Promise.all(keys.map(async (key) => parseLane(await read($, lanePaths(DIRS, key).lane) ?? "")));
  const wanted = lanes.flatMap((lane) => lane && isWanted(lane) ? lane : []).sort((a, b) => b.view.at - a.view.at);
  const [ours, taken] = [owner.paths, lanePaths(DIRS, `${owner.lane.key}/taken`)];
  const move = (from: string, to: string): Promise<boolean> => $.fs.rename(from, to).then(() => true, () => false);
  for (const candidate of wanted) {
    if (!await isDead($, candidate)) continue;
    const from = lanePaths(DIRS, keys[lanes.indexOf(candidate)] ?? "").dir;
    const moving = ["/bin/sh", "-c", 'mkdir -p -m 700 "$1" && mv "$2" "$3"', "sh", ours.inbox, from, taken.dir];
    if ((await $.process.run(moving, { cwd: "/" })).exitCode !== 0) continue;
    for (const file of ["handoff", "words"] as const) await move(taken[file], ours[file]);
    for (const { name } of await list($, taken.inbox)) await move(`${taken.inbox}/${name}`, `${ours.inbox}/${name}`);
    const lane = parseLane(await read($, taken.lane) ?? "") ?? candidate;
    await $.process.run(["rm", "-rf", taken.dir], { cwd: "/" });
    return lane;
  }
}

/** The sessions that `/bg` has moved to the background, each with the id that it has there. */
export async function movedSessions($: Api): Promise<{ from: unknown; to: unknown }[]> {
  const dir = `${DIRS.claude}/jobs`;
  const files = await Promise.all((await list($, dir)).map(({ name }) => read($, `${dir}/${name}/state.json`)));
  const states = files.map((text) => parseObject(text ?? ""));
  return states.map(({ movedFromSessionId: from, sessionId: to }) => ({ from, to }));
}

/** Takes over the dead lane of the session that this process has resumed, or has got from `/bg`. Gives whether a mod had it. */
export async function takeOverSession($: Api, owner: Owner): Promise<boolean> {
  const { place, queue, receipts } = owner.lane;
  const movedFrom = (await movedSessions($)).find(({ to }) => to === place.session)?.from;
  const isWanted = ({ place: { session }, context }: Lane): boolean =>
    [session, context.briefing?.previous].includes(place.session) || session === movedFrom;
  let dead = await claim($, owner, isWanted);
  for (let waited = 0; !dead && movedFrom && waited < MOVING_MS; waited += 250) {
    await $.clock.sleep(250);
    dead = await claim($, owner, isWanted);
  }

  // Claude Code brings a goal back only if its row follows the last clear.
  const lines = await readTail($, place.transcript);
  const row = goalRowIn(lines.slice(lines.findLastIndex((line) => line.includes('"compact_boundary"')) + 1));
  owner.goal = row && !row.met && !row.failed ? `${row.condition}` : undefined;
  if (!dead) return false;
  if (movedFrom === dead.place.session) dead.end ??= { at: Date.now(), how: "moved" };
  if (row && owner.goal === undefined && !dead.start) dead.goal = undefined;
  if (dead.end?.how === "moved") owner.goal = dead.goal;

  const { briefing } = dead.context;
  const isUnbriefed = briefing?.previous !== undefined && dead.place.session === place.session;
  const notes = dead.end?.how === "moved" ? [] : [restartNote(dead, await branchOf($, dead.place))];
  // The conversation that comes back may be the one from before the clear, so its size says nothing of a new start.
  if (briefing) dead.context.isAfterClear = undefined;
  if (await $.fs.exists(owner.paths.words)) notes.push(movedWordsNote(owner.paths.words));
  if (briefing?.previous === place.session) dead.context.briefing = undefined;
  // Handlers that are under way hold this object, so it is filled and not replaced.
  Object.assign(owner.lane, { round: undefined, goal: undefined }, dead);
  owner.lane.queue.push(...queue);
  owner.lane.receipts.push(...receipts);
  owner.schedule = undefined;
  hear(owner, (change) => onResumed(change, place));
  await publish($, owner);
  await tellModel($, isUnbriefed ? [briefing.text, ...notes] : notes);
  return dead.view.at > 0;
}

/** Takes over the dead lane of this project whose unfinished work a prompt starts again, and gives its briefing. */
export async function takeOverWork($: Api, owner: Owner, prompt: string): Promise<string[]> {
  const { lane } = owner;
  if (isUnattended(lane) || lane.pause || owner.settings.mode !== "on") return [];
  const isWanted = (dead: Lane) => dead.place.project === lane.place.project && startsWorkOf(dead, prompt, Date.now());
  const dead = await claim($, owner, isWanted);
  if (!dead) return [];
  const messages = await $.session.messages({ id: dead.place.session }).catch(() => []);
  // Its crons and its background tasks died with it.
  const old = { ...dead, crons: [], clear: undefined, context: { ...dead.context, tasks: [] } };
  const { words, briefing, archived } = await gather($, owner, "new-start", messages, old);
  hear(owner, ({ notes }) => {
    lane.handoff = dead.handoff && { ...dead.handoff, isCurrent: false, archived };
    lane.reports = { ...dead.reports, ...lane.reports };
    lane.cost += dead.cost;
    lane.job ??= dead.job && { ...dead.job, isCutOff: true };
    if (!hasStopCome(dead, Date.now())) lane.stopAt ??= dead.stopAt;
    lane.queue.push(...dead.queue);
    lane.receipts.push(...dead.receipts);
    const text = `It takes up the work of process ${dead.key}.`;
    notes.push({ event: "start", reason: "same-work", text, resumes: dead.key, handoff: archived });
  });
  return [words, briefing];
}

/** The owner of this process's lane: the lane that was there before the mod was loaded again, or a new one. */
export async function openLane($: Api): Promise<Owner> {
  const place = await askPlace($);
  const owner = ownerOf(newLane(`${place.pid}`, place));
  const text = await read($, owner.paths.lane);
  const stored = parseLane(text ?? "");
  const isOurs = stored && !stored.end &&
    (stored.place.started ?? place.started) === (place.started ?? stored.place.started);
  if (isOurs) {
    owner.lane = stored;
    owner.goal = stored.goal;
    owner.isGoalUnread = true;
  }
  await askSettings($, owner);
  if (stored && !isOurs) {
    // An earlier process had the same id, as after a reboot. Its lane is put aside, and can still be taken over.
    await $.process.run(["mv", owner.paths.dir, `${owner.paths.dir}-${stored.view.at}`], { cwd: "/" });
  } else if (text !== undefined && !stored) {
    await $.fs.rename(owner.paths.lane, `${owner.paths.lane}.damaged`);
    const cause = `The lane's file was damaged, and is kept as ${owner.paths.lane}.damaged.`;
    owner.lane.noted.damaged = trouble(cause, "Its jobs, its pause and its stop are lost, so give them again.");
  }
  // Without a lane that a mod has written, nobody has heard what happened in this conversation so far.
  let isHeard = isOurs && stored.view.at > 0;
  if (!isOurs) {
    isHeard = await takeOverSession($, owner);
    const hasTakenOver = owner.unwritten.journal.length > 0;
    if (!hasTakenOver) note(owner, { event: "start", reason: "startup", text: "The session began." });
  }
  const { state } = await $.session.info();
  if (!isHeard) owner.lane.context.words = await earlierWords($, place.transcript);
  if (state?.status === "busy" && !isHeard) owner.lane.turn ??= { by: "user", since: Date.now(), stops: [] };
  await publish($, owner);
  return owner;
}
