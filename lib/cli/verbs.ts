import type { Command } from "./command.ts";

/** Every verb, in the order of `--help`. Each is the `command` of its file in commands/. */
export const VERBS = [
  "status",
  "report",
  "log",
  "doctor",
  "clear",
  "pause",
  "resume",
  "config",
  "notify",
  "measure",
  "statusline",
  "install",
  "uninstall",
];

/**
 * The verb of that name, if there is one. Only its own file is loaded, since `statusline` runs at every message. The
 * path is computed, as Deno reads every file that a literal path names before it starts.
 */
export async function loadCommand(name: string): Promise<Command | undefined> {
  if (!VERBS.includes(name)) return undefined;
  const file: { command: Command } = await import(`./commands/${name}.ts`);
  return file.command;
}
