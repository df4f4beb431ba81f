/** The tmux driver: it looks at the lane's own pane, and sends to it only if nobody else has. */
import { sleep } from "../core/runtime.ts";
import { findProgram, isRunning, output, ownPid } from "../base/processes.ts";
import { areKeysLoading, hasOurKeys, isTyped, keysFor, keysToErase } from "../claude/keys.ts";
import { readBox, readDraft } from "../claude/screen.ts";
import type { Attempt, DriverFailure, Job, Lane, Obstacle } from "../lane/lane.ts";
import type { Driver, Order, Readiness } from "./driver.ts";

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

/** Time for Claude Code to draw what was typed before the guard was set. */
const DRAW_MS = 150;
const SEND_HOOKS = ["after-send-keys", "after-paste-buffer"];
const LIMIT_MS = 5000;
/** Each process has a guard and a buffer of its own. */
const OWN_NAME = `next-cycle-${ownPid}`;

/** A pane, and the programs that reach it. */
export interface Pane {
  id: string;
  socket: string;
  /** Claude Code's process id. */
  pid: number;
  tmux: string;
  ps: string;
}

/** What a pane shows. */
export interface PaneView {
  capture: string;
  cursor: { x: number; y: number };
}

/** A lane's pane, or why it cannot be reached. */
export function paneOf({ pane, pid }: Lane): Pane | { failure: DriverFailure } {
  const tmux = findProgram("tmux");
  const ps = findProgram("ps");
  if (!pane || !pid) return { failure: "no-pane" };
  if (!tmux) return { failure: "no-tmux" };
  if (!ps) return { failure: "no-ps" };
  return { ...pane, pid, tmux, ps };
}

/** Runs tmux commands in one call; undefined if one fails. */
function run(pane: Pane, commands: string[][], input = ""): string | undefined {
  const words = commands.flatMap((command) => [";", ...command]).slice(1);
  return output(pane.tmux, ["-u", "-S", pane.socket, ...words], { input, limitMs: LIMIT_MS });
}

/** Whether Claude Code is in the foreground of that terminal, and not suspended. */
function ownsTerminal({ ps, pid }: Pane, tty: string): boolean {
  const [name = "", state = ""] = output(ps, ["-o", "tty=", "-o", "stat=", "-p", `${pid}`])?.trim().split(/\s+/) ?? [];
  return (tty === `/dev/${name}` || tty === `/dev/tty${name}`) && /^[^TZ].*\+/.test(state);
}

/** Looks at a pane in which Claude Code would get our keys. */
export function look(pane: Pane): PaneView | { obstacle: Obstacle } | { failure: DriverFailure } {
  const format = "#{pane_id} #{pane_tty} #{cursor_x} #{cursor_y} #{pane_input_off}";
  const answer = run(pane, [["display-message", "-p", "-t", pane.id, format], [
    "capture-pane",
    "-p",
    "-e",
    "-t",
    pane.id,
  ]]);
  const [header = "", ...lines] = answer?.split("\n") ?? [];
  const [id, tty = "", x, y, inputOff] = header.split(" ");
  if (id !== pane.id) return { failure: "tmux-error" };
  if (inputOff === "1") return { obstacle: "no-input" };
  if (!ownsTerminal(pane, tty)) return { obstacle: "not-foreground" };
  return { capture: lines.join("\n"), cursor: { x: Number(x), y: Number(y) } };
}

function disarming(pane: Pane, owner: number): string[][] {
  return [
    ...SEND_HOOKS.map((hook) => ["set-hook", "-gu", `${hook}[${owner}]`]),
    ["set-option", "-pu", "-t", pane.id, `@next-cycle-${owner}`],
  ];
}

/**
 * Sets the guard, and takes away any that a killed process left.
 *
 * Text that a script sent a moment ago is not on the screen yet: our text would fuse with it, and our clear would take
 * its turn away. So while we look, two tmux hooks unset a pane option whenever anyone sends to the pane, and tmux itself
 * tests it in the step that types.
 */
export async function guard(pane: Pane): Promise<boolean> {
  const guards = run(pane, [["show-hooks", "-g"]])?.matchAll(/@next-cycle-(\d+)/g) ?? [];
  const dead = [...guards].map(([, owner]) => Number(owner)).filter((owner) => !isRunning(owner));
  const answer = run(pane, [
    ...dead.flatMap((owner) => disarming(pane, owner)),
    ...SEND_HOOKS.map((hook) => ["set-hook", "-g", `${hook}[${ownPid}]`, `set-option -pu @${OWN_NAME}`]),
    ["set-option", "-p", "-t", pane.id, `@${OWN_NAME}`, "quiet"],
  ]);
  await sleep(DRAW_MS);
  return answer !== undefined;
}

/** Takes the guard away, and our buffer if it is left. */
export function unguard(pane: Pane): void {
  run(pane, [...disarming(pane, ownPid), ["delete-buffer", "-b", OWN_NAME]]);
}

/**
 * Sends keys, if nothing has been sent or typed since `view`. They go as a buffer, which reaches this pane alone even
 * under `synchronize-panes`, and passes copy mode by.
 */
export function sendIfQuiet(pane: Pane, view: PaneView, keys: string): "sent" | "held" | "tmux-error" {
  const unchanged = `#{==:#{@${OWN_NAME}} #{cursor_x} #{cursor_y},quiet ${view.cursor.x} ${view.cursor.y}}`;
  // From 3.7, tmux escapes the control characters of a buffer, but not its separator. So a newline stands for ESC.
  const buffer = keys.replaceAll("\x1b", "\n");
  const paste = `paste-buffer -d -s "\\033" -b ${OWN_NAME} -t '${pane.id}'`;
  const sending = ["if-shell", "-F", "-t", pane.id, unchanged, paste, "display-message -p held"];
  const answer = run(pane, [["load-buffer", "-b", OWN_NAME, "-"], sending], buffer);
  if (answer === undefined) return "tmux-error";
  return answer.includes("held") ? "held" : "sent";
}
