/** Whether the threshold can be reached. */
import { peekJson } from "../../base/files.ts";
import { thresholdText, tokensText } from "../../base/format.ts";
import { compactPoints } from "../../claude/auto_compact.ts";
import { claudeSettingsFiles, policyFiles } from "../../claude/settings_files.ts";
import { limitOf, type Settings } from "../../config/settings.ts";
import { fail, type Finding, warn } from "../finding.ts";
import type { Machine } from "../machine.ts";

/** The threshold that is advised, as a share of the point of compaction. The rest is room for a round. */
const ADVISED_SHARE = 0.8;

/** A threshold that auto-compaction comes before. It is only a warning while another model may be the one in use. */
export function thresholdFindings({ dirs, project, claude, variables }: Machine, settings: Settings): Finding[] {
  const { threshold } = settings;
  const files = [...policyFiles(dirs.claude), ...claudeSettingsFiles(dirs.claude, project)].map(peekJson);
  const points = compactPoints({ version: claude?.version, variables, files, window: settings.window });
  const tooEarly = points.filter(({ tokens, window }) => tokens <= limitOf(threshold, window));
  const finding = tooEarly.length === points.length ? fail : warn;
  return tooEarly.map(({ model, window, tokens }) => {
    const size = `${tokensText(limitOf(threshold, window))} of ${tokensText(window)}`;
    return finding(
      "threshold",
      `The threshold ${thresholdText(threshold)} (${size}) can never fire${model && ` with ${model}`}: ` +
        `auto-compaction comes first, at about ${tokensText(tokens)}.`,
      "Raise the auto-compact window, or run: " +
        `next-cycle config threshold ${Math.floor(tokens * ADVISED_SHARE / 1000)}k`,
    );
  });
}
