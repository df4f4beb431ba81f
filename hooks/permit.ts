// PreToolUse and PermissionRequest: let a session use its own lane's files with no dialog. Any other call is left to
// Claude Code, and a deny rule of the user's wins whatever is said here.
import { claudePid, readEvent } from "../lib/core/input.ts";
import { args, env, messageOf, object, stat, string } from "../lib/core/runtime.ts";
import { type Dirs, dirsOf, laneDir, laneKey, ownHandoff, restOfBriefing, saidFile } from "../lib/base/paths.ts";
import { isRunning } from "../lib/base/processes.ts";
import { type Permission, printPermission } from "../lib/claude/hook_input.ts";
import { readLane } from "../lib/state/lane_files.ts";

/** What is said to a tool's call on a file; undefined if that is none of our business. */
function permissionFor(dirs: Dirs, key: string, tool: string, path: string): Permission | undefined {
  if (path === ownHandoff(dirs, key)) return { behavior: "allow" };
  const named = (): string[] => [restOfBriefing(dirs, key), saidFile(dirs, key), ...readLane(dirs, key)?.named ?? []];
  if (tool === "Read" && named().includes(path)) return { behavior: "allow" };

  // A resumed conversation still has the paths of its dead process. A dialog about one would stop the night.
  const [, other, name] = /\/(\d+)\/(next-cycle[\w-]*\.md)$/.exec(path) ?? [];
  if (!other || path !== `${laneDir(dirs, other)}/${name}` || stat(path)) return;
  if (isRunning(Number(other)) && !readLane(dirs, other)?.end?.resumed) return;
  return { behavior: "deny", message: `next-cycle: that file has moved to ${laneDir(dirs, key)}/${name}` };
}

try {
  const event = await readEvent();
  const key = laneKey(claudePid(), string(event.session_id));
  const path = string(object(event.tool_input).file_path);
  const permission = permissionFor(dirsOf(env, args), key, string(event.tool_name), path);
  if (permission) printPermission(string(event.hook_event_name), permission);
} catch (error) {
  console.error(`next-cycle: The permission hook did nothing: ${messageOf(error)}`);
}
