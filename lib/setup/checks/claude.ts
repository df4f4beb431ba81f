/** Whether Claude Code's settings let the cycle begin. */
import { object, peekJson, string } from "../../core/runtime.ts";
import { limitOf } from "../../core/values.ts";
import { isOn, windowOf } from "../../core/window.ts";
import { thresholdText, tokensText } from "../../base/format.ts";
import { ours } from "../../base/remedy.ts";
import type { Settings } from "../../config/settings.ts";
import { claudeSettingsFiles } from "../../claude/settings_files.ts";
import { fail, type Finding, warn } from "../finding.ts";
import { isOlder, type Machine } from "../machine.ts";

/** A policy from the server that turns hooks or mods off. The live check has no account, and so cannot show one. */
export function policyFindings({ dirs }: Machine): Finding[] {
  const path = `${dirs.claude}/remote-settings.json`;
  const policy = peekJson(path);
  const guard = object(object(object(policy.pluginConfigs)["cc-plugin-sec-default@builtin"]).options);
  const isLocked = [policy.strictPluginOnlyCustomization].flat().some((part) =>
    /^(true|hooks|skills)$/.test(`${part}`)
  );
  if (!policy.disableAllHooks && !policy.allowManagedHooksOnly && !guard.allowManagedModsOnly && !isLocked) return [];
  return [fail("policy", `The policy in ${path} turns your own hooks or mods off.`, "Ask your administrator.")];
}

/** From this version, Claude Code's auto-compact window is 400k unless it is set. Before, it is the whole window. */
const FIRST_WITH_DEFAULT = "2.1.345";
const DEFAULT_COMPACT_WINDOW = 400_000;
/** Claude Code compacts this far short of its auto-compact window. */
const RESERVE = 20_000;
/** The threshold that is advised, as a share of the point of compaction. The rest is room for a round. */
const ADVISED_SHARE = 0.8;

/**
 * A threshold that auto-compaction comes before, by the plainest settings. One model's own window is only a warning, as
 * another may be in use. Whatever this misses, the mod reports when it happens.
 */
export function thresholdFindings({ dirs, project, claude, variables }: Machine, settings: Settings): Finding[] {
  const files = claudeSettingsFiles(dirs.claude, project).map(peekJson);
  const strongest = (key: string): unknown => files.map((file) => file[key]).find((value) => value !== undefined);
  const isOff = isOn(variables.DISABLE_AUTO_COMPACT) || isOn(variables.DISABLE_COMPACT);
  if (isOff || strongest("autoCompactEnabled") === false) return [];

  const model = variables.ANTHROPIC_MODEL ?? string(strongest("model"));
  const { window } = windowOf({ tokens: null, model, setting: settings.window });
  const limit = limitOf(settings.threshold, window);
  const usual = isOlder(claude?.version, FIRST_WITH_DEFAULT) ? window : DEFAULT_COMPACT_WINDOW;
  const variable = variables.CLAUDE_CODE_AUTO_COMPACT_WINDOW?.replace(/k$/i, "000");
  const general = Number(variable ?? strongest("autoCompactWindow"));
  const ofModels = Object.entries(object(strongest("modelSettings")))
    .map(([name, own]) => ({ name, compactAt: Number(object(own).autoCompactWindow) }))
    .filter(({ compactAt }) => compactAt);
  const windows = [...ofModels, { name: "", compactAt: general || usual }];
  return windows.flatMap(({ name, compactAt }) => {
    const tokens = Math.min(window, compactAt) - RESERVE;
    if (tokens > limit) return [];
    const text = `The threshold ${thresholdText(settings.threshold)} (${tokensText(limit)} of ${tokensText(window)}) ` +
      `can never fire${name && ` with ${name}`}, because Claude Code compacts at about ${tokensText(tokens)}.`;
    const lower = `${Math.floor(tokens * ADVISED_SHARE / 1000)}k`;
    const finding = ofModels.length > 0 ? warn : fail;
    return finding("threshold", text, ours("Raise the auto-compact window, or run", "config", "threshold", lower));
  });
}
