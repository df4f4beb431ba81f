import { flagOf, KEYS, SETTINGS } from "../config/settings.ts";

/** A command line, parsed. */
export interface Call {
  words: string[];
  flag(name: string): boolean;
  value(name: string): string | undefined;
}

/** A mistake in the command line, which exits with 2. */
export class UsageError extends Error {}

export interface Verb {
  about: string;
  /** Its positional arguments; optional if in brackets. */
  takes?: string;
  /** Each flag as `name` or `name VALUE`, with what it does. */
  flags: Record<string, string>;
  examples: string[];
  /** Loads the verb's function, which gives the exit code. */
  load(): Promise<(call: Call) => number | Promise<number>>;
}

const JSON_FLAG = { json: "Print JSON" };
const NODES = {
  "nodes A,B": "SSH aliases; local is this machine; all is those installed",
  "ssh-config FILE": "Use this file instead of ~/.ssh/config",
  "timeout TIME": "The limit for each node (60s)",
};
const LANES = { "lane KEY": "A lane's key or project name, as status shows", all: "Every live lane" };
const DRY_RUN = { "dry-run": "Show what would change, and change nothing" };

export const VERBS: Record<string, Verb> = {
  status: {
    about: "Show each live lane, and what it waits for",
    flags: { ...NODES, watch: "Refresh until interrupted", ...JSON_FLAG },
    examples: ["status", "status --nodes all --watch"],
    load: async () => (await import("./status.ts")).status,
  },
  log: {
    about: "Show each decision, with its figures",
    flags: {
      "since TIME": "From then on: 2h, or 2026-12-25T09:00",
      "lane KEY": LANES["lane KEY"],
      follow: "Go on printing new entries",
      handoff: "Print the handoff of the newest clear",
      json: "Print one JSON object a line",
    },
    examples: ["log --since 8h", "log --lane api --handoff"],
    load: async () => (await import("./log.ts")).log,
  },
  doctor: {
    about: "Check that the cycle can work",
    flags: {
      ...NODES,
      notify: "Send a test message to each target",
      live: "Prove the cycle on the node's own Claude Code",
      ...JSON_FLAG,
    },
    examples: ["doctor", "doctor --nodes all --notify"],
    load: async () => (await import("./doctor.ts")).doctor,
  },
  clear: {
    about: "Hand off and clear now, whatever the reading",
    flags: LANES,
    examples: ["clear", "clear --lane 4242"],
    load: async () => (await import("./control.ts")).clear,
  },
  pause: {
    about: "Stop clearing a lane, for a time or until resume",
    takes: "[DURATION]",
    flags: LANES,
    examples: ["pause 2h", "pause --all"],
    load: async () => (await import("./control.ts")).pause,
  },
  resume: {
    about: "End a pause",
    flags: LANES,
    examples: ["resume", "resume --all"],
    load: async () => (await import("./control.ts")).resume,
  },
  measure: {
    about: "Measure the context in a transcript",
    takes: "FILE",
    flags: JSON_FLAG,
    examples: ["measure session.jsonl --json"],
    load: async () => (await import("./measure.ts")).measureFile,
  },
  statusline: {
    about: "Print a segment for Claude Code's status line",
    flags: {},
    examples: ["statusline < payload.json", "install --statusline"],
    load: async () => (await import("./measure.ts")).statusline,
  },
  install: {
    about: "Install, upgrade or change settings",
    flags: {
      ...NODES,
      ...DRY_RUN,
      uninstall: "The same as the uninstall verb",
      "runtime NAME": "deno or bun (as installed, else this one)",
      statusline: "Add our status line, if you have none",
      ...Object.fromEntries(
        KEYS.map((key) => [`${flagOf(key)} VALUE`, `${SETTINGS[key].help} (${SETTINGS[key].usual})`]),
      ),
      ...JSON_FLAG,
    },
    examples: ["install --threshold 25%", "install --nodes mac,gpu --mode observe"],
    load: async () => (await import("./setup.ts")).install,
  },
  uninstall: {
    about: "Remove it, keeping config, journal and archive",
    flags: { ...NODES, ...DRY_RUN, ...JSON_FLAG },
    examples: ["uninstall --dry-run", "uninstall --nodes all"],
    load: async () => (await import("./setup.ts")).uninstall,
  },
};

/** Runs `parse`, and turns what it throws into a mistake in the command line. */
export async function usage<T>(parse: () => T | Promise<T>, lead = ""): Promise<T> {
  try {
    return await parse();
  } catch (error) {
    throw new UsageError(lead + (error instanceof Error ? error.message : error));
  }
}
