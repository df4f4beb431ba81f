// PreCompact: an auto-compaction below the threshold means that the threshold can never fire.
import { readingText, thresholdText, tokensText } from "../lib/base/format.ts";
import { limitOf, loadSettings } from "../lib/config/settings.ts";
import { readUsage } from "../lib/claude/usage.ts";
import { measureIn, runHook, update } from "../lib/cycle/hook.ts";
import { report } from "../lib/lane/lane.ts";

await runHook("PreCompact", async (hook) => {
  const settings = await loadSettings(hook.dirs, hook.place.variables);
  if (hook.event.trigger !== "auto" || settings.mode === "off") return;
  const { reading } = measureIn(hook, readUsage(hook.place.transcript), settings);
  if (reading.tokens === null || reading.tokens >= limitOf(settings.threshold, reading.window)) return;
  const lower = tokensText(Math.max(1000, Math.floor(reading.tokens * 0.8 / 1000) * 1000));
  const text = `Claude Code compacted at ${readingText(reading)}, before the threshold of ` +
    `${thresholdText(settings.threshold)}. Lower it: next-cycle install --threshold ${lower}`;
  update(hook, (change) => report(change, "compaction", text));
});
