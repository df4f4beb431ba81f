/** Which files of the state folder a session may use with no dialog: those of its own lane. */
import { type Dirs, laneDir, ownHandoff, restOfBriefing, saidFile } from "../base/paths.ts";
import { isRunning, stat } from "../base/runtime.ts";
import type { Permission } from "../claude/hook_input.ts";
import { readLane } from "./lane_files.ts";

/** What is said to a tool's call on a file; undefined if that is none of our business. */
export function permissionFor(dirs: Dirs, key: string, tool: string, path: string): Permission | undefined {
  if (path === ownHandoff(dirs, key)) return { behavior: "allow" };
  const named = (): string[] => [restOfBriefing(dirs, key), saidFile(dirs, key), ...readLane(dirs, key)?.named ?? []];
  if (tool === "Read" && named().includes(path)) return { behavior: "allow" };

  // A resumed conversation still has the paths of its dead process. A dialog about one would stop the night.
  const [, other, name] = /\/(\d+)\/(next-cycle[\w-]*\.md)$/.exec(path) ?? [];
  const isOfDeadLane = other && path === `${laneDir(dirs, other)}/${name}` && !isRunning(Number(other));
  if (!isOfDeadLane || stat(path)) return;
  return { behavior: "deny", message: `next-cycle: that file has moved to ${laneDir(dirs, key)}/${name}` };
}
