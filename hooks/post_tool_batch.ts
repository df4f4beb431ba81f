// PostToolBatch, in the background: tell a turn that runs far past the threshold, once, to wrap up.
import { expandHome } from "../lib/core/input.ts";
import { args, env } from "../lib/core/runtime.ts";
import { readUsage } from "../lib/core/transcript.ts";
import { dirsOf, laneKey } from "../lib/base/paths.ts";
import { isRunning } from "../lib/base/processes.ts";
import type * as config from "../lib/config/settings.ts";
import { type HookInput, readHookInput } from "../lib/claude/hook_input.ts";
import { needsWorker } from "../lib/lane/lane.ts";
import { readLane } from "../lib/state/lane_files.ts";
import type * as cycle from "../lib/cycle/run_hook.ts";

/** A reading that is this close to the lane's last one is not worth recording. */
const STEP_TOKENS = 5000;

/** Whether there is a reading to record, or a worker to start. */
function hasWork({ runner, pid, session, transcript }: HookInput): boolean {
  if (runner !== "session") return false;
  const dirs = dirsOf(env, args);
  const lane = readLane(dirs, laneKey(pid, session));
  const known = lane?.reading?.tokens;
  if (!known || lane.dueSince !== undefined) return true;
  const worker = lane.worker === undefined ? undefined : lane.workerProcess;
  if (needsWorker(lane) && !(worker && isRunning(worker.pid))) return true;
  const { tokens } = readUsage(expandHome(transcript, dirs.home));
  return Math.abs((tokens ?? known) - known) >= STEP_TOKENS;
}

// Most batches leave nothing to do, and are spared loading the rules. A fault is met again below, and told there.
const input = readHookInput();
if (await input.then(hasWork).catch(() => true)) {
  // Deno reads any path that it can foresee, even if it is not loaded.
  const load = (path: string) => import(import.meta.resolve(path));
  const { loadSettings }: typeof config = await load("../lib/config/settings.ts");
  const { measureLane, runHook, send, tellModel }: typeof cycle = await load("../lib/cycle/run_hook.ts");
  await runHook("PostToolBatch", (hook) => {
    const { dirs, place, lane } = hook;
    // It may run late, and must not bring the lane to a session that its own hooks have not begun.
    if (lane.session !== place.session) return;
    const usage = readUsage(place.transcript);
    const settings = loadSettings(dirs, place.variables);
    const { reading } = measureLane(lane, place, usage, settings, hook.input.window);
    tellModel(hook, send(hook, { type: "tools-ran", settings, reading, repliedAt: usage.reply?.at ?? 0 }), settings);
  }, input);
}
