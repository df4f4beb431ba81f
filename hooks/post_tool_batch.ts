// PostToolBatch, in the background: tell a turn that runs far past the threshold, once, to wrap up.
// It runs after every batch of tool calls, so it loads the cycle only when the context has grown.
import { dirsOf, laneKey } from "../lib/base/paths.ts";
import { args, env, unseen } from "../lib/base/runtime.ts";
import { type HookInput, readHookInput } from "../lib/claude/hook_input.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { readLane } from "../lib/state/lane_files.ts";

/** A reading that is this close to the lane's last one is not worth recording. */
const STEP_TOKENS = 5000;

function isUneventful({ runner, pid, session, transcript }: HookInput): boolean {
  if (runner !== "session") return true;
  const lane = readLane(dirsOf(env, args), laneKey(pid, session));
  const known = lane?.reading?.tokens;
  if (!known || lane.dueSince !== undefined) return false;
  return Math.abs((readUsage(transcript).tokens ?? known) - known) < STEP_TOKENS;
}

const reading = readHookInput();
// Whatever goes wrong here goes wrong again below, where it is reported.
if (!await reading.then(isUneventful).catch(() => false)) {
  const { onBatch }: typeof import("../lib/cycle/on_batch.ts") = await import(unseen("../lib/cycle/on_batch.ts"));
  await onBatch(reading);
}
