import { array, object, peekJson } from "../base/files.ts";
import { type Dirs, ownHandoff } from "../base/paths.ts";
import { claudeSettingsFiles, policyFiles } from "./settings_files.ts";

/** The rule that lets the model write its own handoff, and read an archived one, with no dialog. */
export function allowRule(state: string): string {
  return `Edit(/${state.replace(/[\\*?[\]]/g, "\\$&")}/*/*/next-cycle.md)`;
}

/** The lane's own handoff path, if the model can write there with no dialog. */
export function writablePath(
  dirs: Dirs,
  place: { key: string; claudeDir: string; project: string },
  permissionMode?: unknown,
): string | undefined {
  const policy = policyFiles(place.claudeDir).map(peekJson);
  const others = policy.some((file) => file.allowManagedPermissionRulesOnly)
    ? []
    : claudeSettingsFiles(place.claudeDir, place.project).map(peekJson);
  const rules = (kind: string) => [...policy, ...others].flatMap((file) => array(object(file.permissions)[kind]));
  const barred = [...rules("ask"), ...rules("deny")].some((rule) => /^(Edit|Write)(\(\/*\*+\))?$/.test(String(rule)));
  // Claude Code asks before any write in its own folders.
  const guarded = dirs.state.includes("/.claude/") || dirs.state.startsWith(`${place.claudeDir}/`);
  if (barred || guarded || permissionMode === "plan" || !rules("allow").includes(allowRule(dirs.state))) return;
  return ownHandoff(dirs, place.key);
}
