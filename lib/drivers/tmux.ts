import { sleep } from "../base/runtime.ts";
import { isOurDraft, keysFor, ourLengthIn } from "../claude/keys.ts";
import { readBox, readDraft } from "../claude/screen.ts";
import type { DriverFailure, Job, Lane, Obstacle } from "../lane/lane.ts";
import type { Driver, Order, Readiness } from "./driver.ts";
import { guard, look, OWN_NAME, type Pane, paneOf, sendIfQuiet, unguard, type View } from "./tmux_pane.ts";

/** Time for Claude Code to draw the box once our keys are erased. */
const ERASE_MS = 2000;

/** Types into the lane's own pane, on positive evidence only: Claude Code is in the foreground, at an empty box. */
export const tmux: Driver = {
  prepare,
  inspect: (_dirs, lane, job) => takeBack(lane, job),
};

function lookAtEmptyBox(pane: Pane): View | { obstacle: Obstacle } | { failure: DriverFailure } {
  const view = look(pane);
  if (!("capture" in view)) return view;
  const box = readBox(view.capture, view.cursor);
  if (box === "draft") return { obstacle: "draft" };
  if (box === "none") return { obstacle: "no-box" };
  return view;
}

async function prepare({ lane, job }: Pick<Order, "lane" | "job">): Promise<Readiness> {
  const pane = paneOf(lane);
  if ("failure" in pane) return pane;
  const early = lookAtEmptyBox(pane);
  if (!("capture" in early)) return early;
  const release = (): void => unguard(pane);
  if (!await guard(pane)) return { failure: "tmux-error", release };
  const view = lookAtEmptyBox(pane);
  if (!("capture" in view)) return { ...view, release };

  // From 3.7, tmux escapes the control characters of a buffer, but not its separator. So a newline stands for ESC.
  const buffer = keysFor(job.text).replaceAll("\x1b", "\n");
  const paste = `paste-buffer -d -s "\\033" -b ${OWN_NAME} -t '${pane.id}'`;
  return { release, act: () => Promise.resolve(sendIfQuiet(pane, view, paste, buffer)) };
}

/** The arguments of `send-keys` commands that erase our text from a draft, and nothing else; none if it is not there. */
function erasing(draft: string[], text: string): string[] {
  // A line that the box has wrapped or broken stands for one character more.
  if (isOurDraft(draft, text)) return [`-N ${[...draft.join("\n")].length} BSpace`];
  const length = draft.length === 1 ? ourLengthIn(draft[0] ?? "", text) : 0;
  return length > 0 ? ["Home", `-N ${length} DC`, "End"] : [];
}

function holdsOurs(view: ReturnType<typeof look>, { text }: Job): view is View {
  if (!("capture" in view)) return false;
  const draft = readDraft(view.capture);
  return isOurDraft(draft, text) || ourLengthIn(draft[0] ?? "", text) > 0;
}

/** If our keys lie in the input box, erases them, and says whether that worked. */
async function takeBack(lane: Lane, job: Job): Promise<DriverFailure | undefined> {
  const pane = paneOf(lane);
  if ("failure" in pane || !holdsOurs(look(pane), job)) return;
  try {
    await guard(pane);
    const view = look(pane);
    if (!holdsOurs(view, job)) return;
    const keys = view.inMode ? [] : erasing(readDraft(view.capture), job.text);
    if (keys.length === 0) return "left-in-box";
    const command = keys.map((words) => `send-keys -t '${pane.id}' ${words}`).join(" ; ");
    if (sendIfQuiet(pane, view, command) === "held") return;
  } finally {
    unguard(pane);
  }
  for (const deadline = Date.now() + ERASE_MS; Date.now() < deadline; await sleep(100)) {
    if (!holdsOurs(look(pane), job)) return "not-submitted";
  }
  return "left-in-box";
}
