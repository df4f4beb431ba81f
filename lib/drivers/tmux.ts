import { findProgram, output } from "../base/programs.ts";
import { isRunning, sleep } from "../base/runtime.ts";
import type { Lane } from "../lane/lane.ts";
import type { Hand } from "./drive.ts";
import { readBox } from "../claude/screen.ts";

/** Time for Claude Code to draw what was typed before the guard was set. */
const DRAW_MS = 150;
const SENDS = ["after-send-keys", "after-paste-buffer"];

/**
 * The keys that submit `text`, even if another sender's text follows in the same read. A bracketed paste would be
 * submitted late and take that text in, and a carriage return in a long read is a line break; so Enter and Backspace
 * go as escape sequences. "i" and Backspace leave vim's normal mode, and undo each other anywhere else.
 */
export function keysFor(text: string): string {
  return `i\x1b[127u${text}\x1b[13u`;
}

/** Whether the process is in the foreground of that terminal, and not suspended. */
function ownsTerminal(ps: string, pid: number, tty: string): boolean {
  const [name = "", state = ""] = output(ps, ["-o", "tty=", "-o", "stat=", "-p", `${pid}`])?.trim().split(/\s+/) ?? [];
  return (tty === `/dev/${name}` || tty === `/dev/tty${name}`) && /^[^TZ].*\+/.test(state);
}

/**
 * Gets ready to type into the lane's own pane, on positive evidence only.
 *
 * Text that a script sent a moment ago is not on the screen yet, and ours would fuse with it. So while we look, two
 * tmux hooks unset a pane option whenever anyone sends to the pane, and tmux itself tests it in the step that types.
 */
export async function tmuxHand({ pane, pid }: Lane): Promise<Hand> {
  const [program, ps] = [findProgram("tmux"), findProgram("ps")];
  if (!pane || !pid) return { broken: "the session does not run in tmux; start it there, or set driver to auto" };
  if (!program || !ps) return { broken: `${program ? "ps" : "tmux"} was not found; put it on Claude Code's PATH` };
  const tmux = (...commands: string[][]): string | undefined =>
    output(program, ["-u", "-S", pane.socket, ...commands.flatMap((command) => [";", ...command]).slice(1)]);

  const look = (): { obstacle: string } | { x: number; y: number } => {
    const [header = "", ...lines] = tmux(
      ["display-message", "-p", "-t", pane.id, "#{pane_id} #{pane_tty} #{cursor_x} #{cursor_y} #{pane_input_off}"],
      ["capture-pane", "-p", "-e", "-t", pane.id],
    )?.split("\n") ?? [];
    const [id, tty = "", x, y, inputOff] = header.split(" ");
    if (id !== pane.id || inputOff === "1") return { obstacle: "the tmux pane does not answer or takes no input" };
    const cursor = { x: Number(x), y: Number(y) };
    const box = readBox(lines.join("\n"), cursor);
    if (box === "draft") return { obstacle: "there is a draft in the input box" };
    if (box === "none") return { obstacle: "the screen shows no input box" };
    return ownsTerminal(ps, pid, tty) ? cursor : { obstacle: "Claude Code is not in the foreground of its pane" };
  };

  const early = look();
  if ("obstacle" in early) return early;
  // Each process has a guard of its own, and takes away any that a killed one left.
  const disarm = (owner: number): string[][] => [
    ...SENDS.map((hook) => ["set-hook", "-gu", `${hook}[${owner}]`]),
    ["set-option", "-pu", "-t", pane.id, `@next-cycle-${owner}`],
  ];
  const owners = [...tmux(["show-hooks", "-g"])?.matchAll(/@next-cycle-(\d+)/g) ?? []].map(([, id]) => Number(id));
  const name = `next-cycle-${process.pid}`;
  const release = (): void => void tmux(...disarm(process.pid));
  tmux(
    ...owners.filter((owner) => !isRunning(owner)).flatMap(disarm),
    ...SENDS.map((hook) => ["set-hook", "-g", `${hook}[${process.pid}]`, `set-option -pu @${name}`]),
    ["set-option", "-p", "-t", pane.id, `@${name}`, "quiet"],
  );
  await sleep(DRAW_MS);
  const seen = look();
  if ("obstacle" in seen) return { ...seen, release };
  const unchanged = `#{==:#{@${name}} #{cursor_x} #{cursor_y},quiet ${seen.x} ${seen.y}}`;
  return {
    release,
    act: ({ text }) => {
      const answer = tmux(["set-buffer", "-b", name, keysFor(text)], [
        ...["if-shell", "-F", "-t", pane.id, unchanged],
        `paste-buffer -d -r -b ${name} -t '${pane.id}'`,
        `delete-buffer -b ${name} ; display-message -p held`,
      ]);
      return Promise.resolve(!answer?.includes("held"));
    },
  };
}
