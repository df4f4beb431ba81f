/** Starting a watcher. Any part that finds one missing does so. */
import { object, peekJson, stat } from "../core/runtime.ts";
import { type Dirs, pin, recordPath } from "../base/paths.ts";
import { detach, ROOT, RUNNING, type Runtime, runtimeFlags } from "../base/processes.ts";
import type { Entry } from "../lane/entry.ts";

/** The command of a watcher, but for its lane. It mostly sleeps, so it is run with as little memory as can be. */
export function watcherCommand({ name, path }: Runtime, root: string, dirs: Dirs): string[] {
  const flags = [...runtimeFlags(name, { net: true }), name === "deno" ? "--v8-flags=--lite-mode" : "--smol"];
  return ["/bin/sh", `${root}/bin/hook`, path, ...flags, `${root}/hooks/watcher.ts`, ...pin(dirs)];
}

/** Starts a watcher. With no lane it only sends: these entries, or else the alerts that wait. */
export function startWatcher(dirs: Dirs, given: { key?: string; variables?: string; entries?: Entry[] } = {}): void {
  const { key, variables, entries } = given;
  // An installer that was sent over SSH is about to go, so the installed copy is used where there is one.
  const { runtime } = peekJson(recordPath(dirs));
  const isInstalled = stat(`${dirs.data}/current/hooks/watcher.ts`) && stat(`${object(runtime).path}`);
  const command = isInstalled
    ? watcherCommand(runtime as Runtime, `${dirs.data}/current`, dirs)
    : watcherCommand(RUNNING, ROOT, dirs);
  detach(key ? [...command, key] : command, { NOTIFY_ENTRIES: entries ? JSON.stringify(entries) : "" }, variables);
}
