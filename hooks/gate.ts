// The base rule alone, as a Stop hook: at 30%, with a next-cycle.md under ten minutes old, create the marker.
// A script of yours does the clearing. It needs lib/core and nothing else; see docs/one-hook.md.
import { isFresh, isOver, readHandoff } from "../lib/core/checks.ts";
import { claudeDirOf, claudePid, readEvent, runnerOf, statedWindow } from "../lib/core/input.ts";
import { parsePath, parseSeconds, parseThreshold, variable } from "../lib/core/input.ts";
import { env, type Json, messageOf, replaceFile, stat, string } from "../lib/core/runtime.ts";
import { awaitUsage } from "../lib/core/transcript.ts";
import { measure } from "../lib/core/window.ts";

async function gate(event: Json): Promise<void> {
  const threshold = variable("NEXT_CYCLE_THRESHOLD", parseThreshold) ?? { percent: 30 };
  const maxAge = variable("NEXT_CYCLE_HANDOFF_MAX_AGE", parseSeconds) ?? 600;
  const marker = variable("NEXT_CYCLE_MARKER", parsePath) ?? "/tmp/do-session-clear";
  if (runnerOf(event) !== "session") return;

  const transcript = string(event.transcript_path);
  const usage = await awaitUsage(transcript, string(event.last_assistant_message));
  if (!stat(transcript)) throw new Error(`the transcript ${transcript} is missing`);
  const { reading } = measure(transcript, usage, { env, event: statedWindow(event) });
  if (!isOver(reading, threshold)) return;

  const places = [env.CLAUDE_PROJECT_DIR || string(event.cwd), claudeDirOf(env)];
  const handoffs = places.filter(Boolean).map((folder) => readHandoff(`${folder}/next-cycle.md`));
  const flawed = handoffs.find((handoff) => handoff?.flaw);
  if (handoffs.some((handoff) => isFresh(handoff, maxAge))) replaceFile(marker, `${claudePid() ?? ""}\n`);
  else if (flawed) throw new Error(`${flawed.path} is ${flawed.flaw}; it must be UTF-8, and at most 1 MB`);
}

await readEvent().then(gate).catch((error) => console.error(`next-cycle: ${messageOf(error)}`));
