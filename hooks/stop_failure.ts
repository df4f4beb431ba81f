// StopFailure: comes instead of Stop when a turn ends in an API error. Claude Code does not wait for it.
import { newId } from "../lib/core/runtime.ts";
import { loadSettings } from "../lib/config/settings.ts";
import { readConversation } from "../lib/claude/conversation.ts";
import { awaitApiError, endOf, readScheduling } from "../lib/claude/turn.ts";
import { isRefusal, outlookOf } from "../lib/claude/words.ts";
import { hasLeft, isUnattended } from "../lib/lane/lane.ts";
import { unsettledSince } from "../lib/lane/schedule.ts";
import { lastHandoffOf } from "../lib/state/handoffs.ts";
import { meansOf } from "../lib/drivers/mod.ts";
import { failedInJob } from "../lib/cycle/recall.ts";
import { runHook, send } from "../lib/cycle/run_hook.ts";

await runHook("StopFailure", async (hook) => {
  const { dirs, place, lane, input: { error } } = hook;
  const means = meansOf(dirs, hasLeft(lane, place.session) ? lane : { ...lane, ...place });
  const found = await awaitApiError(place.transcript, Math.max(lane.promptAt, lane.stopAt));
  const { status, resetsAt } = found;
  const refused = isRefusal(error, status) ? status : undefined;
  const handoff = refused ? lastHandoffOf(dirs, lane) : undefined;
  const facts = {
    error,
    outlook: outlookOf(error, found),
    resetsAt,
    refused,
    rescue: handoff && { id: newId(), handoff },
    inJob: isUnattended(lane) && failedInJob(readConversation(place.transcript), lane.stopAt),
    position: endOf(place.transcript),
    scheduling: readScheduling(place.transcript, place.session, unsettledSince(lane)),
    means,
    promptAt: lane.promptAt,
  };
  let settings;
  try {
    settings = loadSettings(dirs, place.variables);
  } finally {
    // Broken settings must not cost the record of the failure.
    send(hook, { type: "turn-failed", facts, settings });
  }
});
