/** What differs between machines. The installer writes this file anew, with the values of its own. */
import type { Dirs } from "../base/paths.ts";

/** The folders that the gate is pinned to. */
export const DIRS: Dirs = { home: "", config: "", state: "", data: "", claude: "" };

/** The command that starts a watcher, but for the lane's key. */
export const WATCHER: string[] = [];
