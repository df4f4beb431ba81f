/** What the three drivers have in common, and the simplest of them. A driver reads a lane, and never writes one. */
import { messageOf, replaceFile } from "../core/runtime.ts";
import type { Dirs } from "../base/paths.ts";
import type { DriverName, Settings } from "../config/settings.ts";
import type { Attempt, DriverFailure, Job, Lane, Obstacle } from "../lane/lane.ts";

/** A job, and what a driver needs to know to do it. */
export interface Order {
  dirs: Dirs;
  lane: Lane;
  settings: Settings;
  job: Job;
  driver: DriverName;
  /** A prompt that comes after this time cancels the job. */
  after: number;
  /** Queue it while the Stop hook still runs, instead of waiting for the lane to be idle. */
  ahead: boolean;
  /** For a clear in place: the one message that is left of the conversation. */
  message?: string;
  /** For a prompt from `send`: how long the transcript is before it. */
  offset?: number;
}

/** `sent` waits for Claude Code to confirm it, `done` needs no turn, and `held` did nothing, as something came up. */
export type Result = "sent" | "done" | "held" | DriverFailure;

/** A driver's answer: it can act now, must wait, or cannot work. `release` is to be called in any case. */
export type Readiness =
  & ({ act(): Promise<Result> } | { obstacle: Obstacle } | { failure: DriverFailure })
  & { release?(): void };

/** One way to submit text in a lane. */
export interface Driver {
  prepare(order: Order): Promise<Readiness>;
  /** Looks for signs that what it sent did not land, and takes that back. */
  inspect?(dirs: Dirs, lane: Lane, attempt: Attempt): Promise<"held" | DriverFailure | undefined>;
}

/** Creates the marker file, which names its lane. The user's script types `/clear`. */
export const marker: Driver = {
  prepare: (order) => Promise.resolve({ act: () => Promise.resolve(create(order)) }),
};

function create({ lane, settings }: Order): Result {
  try {
    replaceFile(settings.marker, `${lane.key}\n`);
    return "sent";
  } catch (error) {
    throw new Error(`cannot create the marker ${settings.marker} (${messageOf(error)}); set marker to another path`);
  }
}
