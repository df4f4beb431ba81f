// PreToolUse and PermissionRequest: let a session use its own lane's files with no dialog. Any other call is left to
// Claude Code, and a deny rule of the user's wins whatever is said here.
import { object, string } from "../lib/base/files.ts";
import { dirsOf, laneKey } from "../lib/base/paths.ts";
import { args, env, messageOf } from "../lib/base/runtime.ts";
import { claudePid, printPermission, readEvent } from "../lib/claude/hook_input.ts";
import { permissionFor } from "../lib/state/access.ts";

try {
  const event = await readEvent();
  const key = laneKey(claudePid(), string(event.session_id));
  const path = string(object(event.tool_input).file_path);
  const permission = permissionFor(dirsOf(env, args), key, string(event.tool_name), path);
  if (permission) printPermission(string(event.hook_event_name), permission);
} catch (error) {
  console.error(`next-cycle: The permission hook did nothing: ${messageOf(error)}`);
}
