/** Whether Claude Code is there, will start, and will run our hooks. */
import { peekJson } from "../../base/files.ts";
import { hookFaults } from "../../claude/hook_settings.ts";
import { hookBlocks } from "../../claude/policy.ts";
import { claudeSettingsFiles } from "../../claude/settings_files.ts";
import { isOlder, OLDEST_CLAUDE } from "../../claude/versions.ts";
import { fail, type Finding, ok } from "../finding.ts";
import type { Machine } from "../machine.ts";
import { quote } from "../quote.ts";

const CHECK = "Claude Code";

/** Whether there is a `claude` that is new enough. */
export function claudeFinding({ claude }: Machine): Finding {
  if (!claude) {
    const text = "No claude was found on PATH or in its usual places.";
    return fail(CHECK, text, "Install Claude Code, or link it as ~/.local/bin/claude.");
  }
  if (!claude.version) {
    return fail(CHECK, `${claude.path} does not tell its version.`, `See why: ${quote(claude.path)} --version`);
  }
  if (isOlder(claude.version, OLDEST_CLAUDE)) {
    return fail(CHECK, `${claude.version} is older than ${OLDEST_CLAUDE}.`, "Run: claude update");
  }
  return ok(CHECK, `Version ${claude.version}.`);
}

/** Settings and policy that turn the user's hooks off. */
export function policyFindings({ dirs, project }: Machine): Finding[] {
  return hookBlocks(dirs.claude, project).map(({ key, path, managed }) => {
    const remedy = managed ? "Ask your administrator to allow user hooks." : "Remove it from that file.";
    return fail("hooks allowed", `${key} in ${path} turns our hooks off.`, remedy);
  });
}

/** Hook entries, of any tool, that Claude Code refuses. */
export function hookShapeFindings({ dirs, project }: Machine): Finding[] {
  return claudeSettingsFiles(dirs.claude, project).flatMap((path) =>
    hookFaults(peekJson(path).hooks).map(({ place, cause }) => {
      const text = `${place} in ${path} ${cause}. Claude Code stops at a dialog about it when it starts.`;
      return fail("Claude settings", text, "Mend that entry.");
    })
  );
}
