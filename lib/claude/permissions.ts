/** Whether Claude Code's permission settings let a session write a file that our hook allows. */
import { array, type Json, object, peekJson } from "../core/runtime.ts";
import { type Dirs, ownHandoff } from "../base/paths.ts";
import { claudeSettingsFiles, hasOurHook, policyFiles, repositoryRoots } from "./own_files.ts";

/** The rules that beat a hook's leave to write. A file that may not be read may not be written either. */
const STRONGER_RULES = { ask: ["Edit", "Write", "*"], deny: ["Edit", "Write", "Read", "*"] };

const GLOB_PARTS: Record<string, string> = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** Where a session runs. */
interface Site {
  project: string;
  claudeDir: string;
}

/** The allow rule for that one file. Claude Code's rules have no way to name a backslash. */
export function exactRule(path: string): string {
  return `Edit(/${path.replace(/[*?[\]]/g, "\\$&").replace(/\\(?![*?[\]])/g, "?")})`;
}

/** Whether a pattern, as .gitignore has them, matches the start of a relative path: the file or a folder above it. */
function matchesStart(pattern: string, path: string): boolean {
  const source = pattern.replace(/\/+$/, "").replace(/\*\*\/?|\[[^\]]+\]|\\?[^\w/]/gu, (part) => {
    // A set of characters is taken for any character, which errs towards the tags.
    if (part.length > 2 && part.startsWith("[")) return "[^/]";
    return GLOB_PARTS[part] ?? part.replace(/^\\(?=.)/, "").replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  });
  return source === "" || new RegExp(`^${source}(/|$)`, "i").test(path);
}

/** Whether a rule's path may cover a file. Where versions or settings files differ on its root, each root counts. */
function covers(pattern: string, path: string, home: string, { project, claudeDir }: Site): boolean {
  const [, anchor, rest = ""] = /^(\/\/|~\/|\.?\/)?([\s\S]*)$/.exec(pattern) ?? [];
  if (!anchor) return matchesStart(`**/${rest}`, path.slice(1));
  let roots = [project, ...repositoryRoots(project), claudeDir].filter(Boolean);
  if (anchor === "//") roots = [""];
  if (anchor === "~/") roots = [home];
  return roots.some((root) => path.startsWith(`${root}/`) && matchesStart(rest, path.slice(root.length + 1)));
}

/** The setting or the rule in a settings file that keeps `path` from being written with no dialog. */
function barIn(file: Json, path: string, home: string, site: Site): string | undefined {
  const permissions = object(file.permissions);
  if (file.allowManagedPermissionRulesOnly) return "allowManagedPermissionRulesOnly";
  if (permissions.blockWritesOutsideWorkingDirectories) return "blockWritesOutsideWorkingDirectories";
  for (const [kind, tools] of Object.entries(STRONGER_RULES)) {
    for (const rule of array(permissions[kind]).map(String)) {
      const [, tool = "", pattern] = /^\s*([\w*]+)(?:\(([\s\S]*)\))?\s*$/.exec(rule) ?? [];
      if (tools.includes(tool) && (!pattern || covers(pattern, path, home, site))) return `The ${kind} rule ${rule}`;
    }
  }
}

/** What keeps a lane from writing its own handoff with no dialog; undefined if nothing does. */
export function writingBar(dirs: Dirs, lane: Site & { key: string }): string | undefined {
  const { key, claudeDir, project } = lane;
  if (!hasOurHook(claudeDir, "PreToolUse")) return "The lack of our PreToolUse hook";
  // Claude Code asks before any write in its own folders.
  const isGuarded = dirs.state.includes("/.claude/") || dirs.state.startsWith(`${claudeDir}/`);
  if (isGuarded) return "A state folder inside one of Claude Code's own";
  for (const file of [...policyFiles(claudeDir), ...claudeSettingsFiles(claudeDir, project)]) {
    const bar = barIn(peekJson(file), ownHandoff(dirs, key), dirs.home, lane);
    if (bar) return `${bar} in ${file}`;
  }
}

/** The lane's own handoff path, if the model can write there with no dialog. */
export function writablePath(dirs: Dirs, lane: Site & { key: string; permissionMode?: string }): string | undefined {
  if (lane.permissionMode === "plan" || writingBar(dirs, lane)) return;
  return ownHandoff(dirs, lane.key);
}
