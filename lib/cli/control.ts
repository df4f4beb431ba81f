import { basename } from "node:path";
import { type Dirs, dirsOf } from "../base/paths.ts";
import { env } from "../base/runtime.ts";
import { parseSeconds } from "../config/values.ts";
import { type Answer, clearLane, pauseLane, resumeLane } from "../cycle/control.ts";
import type { Lane } from "../lane/lane.ts";
import { liveLanes } from "../state/live.ts";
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

function onEach(call: Call, step: (dirs: Dirs, lane: Lane) => Answer): number {
  const dirs = dirsOf(env);
  for (const lane of chosen(dirs, call)) say(lane, step(dirs, lane).text);
  return 0;
}

export async function pause(call: Call): Promise<number> {
  const [time] = call.words;
  const seconds = time === undefined ? 0 : await usage(() => parseSeconds(time), `"${time}" `);
  return onEach(call, (dirs, lane) => pauseLane(dirs, lane, seconds * 1000));
}

export function resume(call: Call): number {
  return onEach(call, resumeLane);
}

export async function clear(call: Call): Promise<number> {
  const dirs = dirsOf(env);
  let code = 0;
  for (const lane of chosen(dirs, call)) {
    const { ok, text } = await clearLane(dirs, lane);
    say(lane, text);
    if (!ok) code = 1;
  }
  return code;
}
