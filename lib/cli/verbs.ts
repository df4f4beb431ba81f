import type { Command } from "./command.ts";

/** Every verb. Each loads on demand, since `statusline` runs at every message and needs little of the rest. */
export const VERBS: Record<string, () => Promise<{ command: Command }>> = {
  status: () => import("./commands/status.ts"),
  report: () => import("./commands/report.ts"),
  log: () => import("./commands/log.ts"),
  doctor: () => import("./commands/doctor.ts"),
  clear: () => import("./commands/clear.ts"),
  pause: () => import("./commands/pause.ts"),
  resume: () => import("./commands/resume.ts"),
  config: () => import("./commands/config.ts"),
  notify: () => import("./commands/notify.ts"),
  measure: () => import("./commands/measure.ts"),
  statusline: () => import("./commands/statusline.ts"),
  install: () => import("./commands/install.ts"),
  uninstall: () => import("./commands/uninstall.ts"),
};

/** The verb of that name, if there is one. */
export async function loadCommand(name: string): Promise<Command | undefined> {
  const load = Object.hasOwn(VERBS, name) ? VERBS[name] : undefined;
  return (await load?.())?.command;
}
