import { sleep } from "../core/runtime.ts";
import { areKeysLoading, hasOurKeys, isTyped, keysFor, keysToErase } from "../claude/keys.ts";
import { readBox, readDraft } from "../claude/screen.ts";
import type { Attempt, DriverFailure, Job, Lane, Obstacle } from "../lane/lane.ts";
import type { Driver, Order, Readiness } from "./driver.ts";
import { guard, look, type Pane, paneOf, type PaneView, sendIfQuiet, unguard } from "./tmux_pane.ts";

/** Text that lies in the input box for this long will not be submitted. */
const LANDING_MS = 2000;
/** Time for Claude Code to draw the box once our text is erased. */
const ERASE_MS = 2000;

/** Sends keys to the lane's own pane, on positive evidence only: Claude Code is in the foreground, at its input box. */
export const tmux: Driver = {
  prepare,
  inspect: (_dirs, lane, attempt) => takeBack(lane, attempt),
};

function lookAtBox(pane: Pane, { text }: Job): PaneView | { obstacle: Obstacle } | { failure: DriverFailure } {
  const view = look(pane);
  if (!("capture" in view)) return view;
  const box = readBox(view.capture, view.cursor);
  if (box === "draft" && isTyped(text)) return { obstacle: "draft" };
  if (box === "none") return { obstacle: "no-box" };
  return view;
}

async function prepare({ lane, job }: Pick<Order, "lane" | "job">): Promise<Readiness> {
  const pane = paneOf(lane);
  if ("failure" in pane) return pane;
  if (!hasOurKeys(lane.claudeDir)) return { failure: "no-keys" };
  if (areKeysLoading(lane.claudeDir, lane.started)) return { obstacle: "busy" };
  const early = lookAtBox(pane, job);
  if (!("capture" in early)) return early;
  const release = (): void => unguard(pane);
  if (!await guard(pane)) return { failure: "tmux-error", release };
  const view = lookAtBox(pane, job);
  if (!("capture" in view)) return { ...view, release };
  return { release, act: () => Promise.resolve(sendIfQuiet(pane, view, keysFor(job.text))) };
}

/** The pane and the keys that would erase our text, if that lies in its input box. */
function findOurText(pane: Pane, { text }: Job): { view: PaneView; keys: string } | undefined {
  const view = look(pane);
  if (!("capture" in view)) return;
  const keys = keysToErase(readDraft(view.capture), text);
  return keys ? { view, keys } : undefined;
}

/** If our text lies in the input box, erases it, and says whether that worked. */
async function takeBack(lane: Lane, { job, at }: Attempt): Promise<DriverFailure | undefined> {
  if (Math.abs(Date.now() - at) < LANDING_MS) return;
  const pane = paneOf(lane);
  if ("failure" in pane || !isTyped(job.text) || !findOurText(pane, job)) return;
  try {
    await guard(pane);
    const found = findOurText(pane, job);
    if (!found || sendIfQuiet(pane, found.view, found.keys) === "held") return;
  } finally {
    unguard(pane);
  }
  for (const deadline = Date.now() + ERASE_MS; Date.now() < deadline; await sleep(100)) {
    if (!findOurText(pane, job)) return "not-submitted";
  }
  return "left-in-box";
}
