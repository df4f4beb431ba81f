import { basename } from "node:path";
import { type Dirs, dirsOf } from "../core/dirs.ts";
import { loadSettings } from "../core/settings.ts";
import { env } from "../core/sys.ts";
import { readUsage } from "../core/usage.ts";
import { parseSeconds } from "../core/values.ts";
import { decide } from "../cycle/decide.ts";
import { canPrompt } from "../drivers/drive.ts";
import { commit, ensureWorker } from "../lane/commit.ts";
import { type Change, isPaused, type Lane, placeOf } from "../lane/lane.ts";
import { isBusy, liveLanes } from "../lane/live.ts";
import { paused, resumed, WRITE_NOW } from "../lane/moves.ts";
import { hanging, print } from "./terminal.ts";
import { type Call, usage, UsageError } from "./verbs.ts";

function isCaller(lane: Lane): boolean {
  return lane.key === env.CLAUDE_PID || lane.session === env.CLAUDE_CODE_SESSION_ID;
}

/** The lanes that the flags name; else the calling lane; else the only one. */
function chosen(dirs: Dirs, call: Call): Lane[] {
  const lanes = liveLanes(dirs);
  const name = call.value("lane");
  if (lanes.length === 0) throw new Error("No lane is live. Start Claude Code, or run next-cycle doctor.");
  if (call.flag("all")) return lanes;
  const named = lanes.filter((lane) => name ? lane.key === name || basename(lane.project) === name : isCaller(lane));
  const found = name || named.length > 0 ? named : lanes;
  if (found.length === 1) return found;
  const known = lanes.map((lane) => `${lane.key} (${basename(lane.project)})`).join(", ");
  throw new UsageError(
    `${found.length > 0 ? "Which lane?" : `No lane is "${name}".`} Use --all, or --lane with one of: ${known}`,
  );
}

function say(lane: Lane, text: string): void {
  print(hanging("", `${basename(lane.project)} ${lane.key}: ${text}`, undefined, 2));
}

function onEach(call: Call, step: (change: Change) => void): number {
  const dirs = dirsOf(env);
  for (const lane of chosen(dirs, call)) say(lane, commit(dirs, lane.key, step)?.notes.at(-1)?.text ?? "It has gone.");
  return 0;
}

export async function pause(call: Call): Promise<number> {
  const [time] = call.words;
  const seconds = time === undefined ? 0 : await usage(() => parseSeconds(time), `"${time}" `);
  return onEach(call, (change) => paused(change, seconds * 1000));
}

export function resume(call: Call): number {
  return onEach(call, resumed);
}

/** Gates an idle lane now, and leaves a busy one to its next Stop. Gives whether a clear is on its way, and why. */
async function clearLane(dirs: Dirs, found: Lane): Promise<[boolean, string]> {
  const settings = await loadSettings(dirs, found.variables);
  if (settings.mode !== "on") return [false, `Mode is ${settings.mode}. Run next-cycle install --mode on.`];
  if (isPaused(found, Date.now())) return [false, "It is paused. Run next-cycle resume first."];
  const lane = commit(dirs, found.key, ({ lane, notes }) => {
    Object.assign(lane, { forced: true, asks: 0 });
    notes.push({ event: "forced", reason: "command", text: "next-cycle clear was run." });
  })?.lane ?? found;
  if (isBusy(lane)) return [true, "It will be cleared when this turn ends, once it has a fresh handoff."];

  const hook = { event: {}, dirs, place: placeOf(lane), lane, messages: [] };
  const { verdict, text, lane: gated } = await decide(hook, settings, readUsage(lane.transcript), { atStop: false });
  if (verdict?.action !== "ask") return [gated.forced, [...new Set([text, ...hook.messages])].join(" ")];
  const able = canPrompt(dirs, gated);
  const asked = commit(dirs, lane.key, ({ lane, now }) => {
    Object.assign(lane, { busy: false, asks: 0 }, able && { say: { text: WRITE_NOW, at: now } });
  });
  if (asked) ensureWorker(dirs, asked.lane);
  return [
    true,
    able ? text : "It has no fresh handoff, and its driver cannot type: it is asked after its next prompt.",
  ];
}

export async function clear(call: Call): Promise<number> {
  const dirs = dirsOf(env);
  let code = 0;
  for (const lane of chosen(dirs, call)) {
    const [coming, text] = await clearLane(dirs, lane);
    say(lane, text);
    if (!coming) code = 1;
  }
  return code;
}
