/** `start`: a new Claude Code in tmux, with its first job. */
import { realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { env, ifExists, sleep } from "../../core/runtime.ts";
import { expandHome } from "../../core/values.ts";
import { type Dirs, withTilde } from "../../base/paths.ts";
import { dirsOf, findProgram } from "../../base/processes.ts";
import { ours, type Remedy, RemedyError, sentence, shellWord, withoutRemedy } from "../../base/remedy.ts";
import { loadSettings } from "../../config/load.ts";
import type { Lane } from "../../lane/lane.ts";
import { presentLanes, readLanes } from "../../state/lanes.ts";
import { attempt, describe, lookAtPane, paneCommand, type Tmux, tmuxAt } from "../../watch/tmux.ts";
import { advised, printFailures } from "../advice.ts";
import { runOn } from "../fleet.ts";
import { type Outcome, rowOf } from "../lane_verb.ts";
import { laneTitle } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { printText, printWrapped } from "../terminal.ts";
import { UsageError } from "../verb.ts";
import { jobOf, sendJob } from "./send.ts";

const START_SECONDS = 30;
const JOB_SECONDS = 60;
const LOOK_MS = 200;

type Answer = Outcome & { lanes: ReturnType<typeof rowOf>[]; screen?: string };

/** The folder's real path. It throws if there is none, or if a lane works there. */
function folderOf(dirs: Dirs, typed: string): string {
  const path = resolve(dirs.home, expandHome(`${typed}/`, dirs.home));
  if (!ifExists(() => statSync(path).isDirectory())) throw new Error(`There is no folder ${path}.`);
  const folder = realpathSync(path);
  // A crashed lane that is being started again counts as live.
  const live = presentLanes(dirs).find(({ end, place }) => (!end || end.relaunch) && place.project === folder);
  if (!live) return folder;
  const remedy = ours("To give it a job, run", "send", "TEXT", "--lane", live.key);
  throw new RemedyError(`${folder} already has a live lane: ${laneTitle(rowOf(live))}.`, remedy);
}

/** Opens a tmux session that is named after the folder. */
function openSession(tmux: Tmux, folder: string, command: string): { name: string; pane: string; socket: string } {
  const base = basename(folder).replace(/[^\p{L}\p{N}_-]+/gu, "_") || "claude";
  let name = base;
  for (let count = 2; describe(tmux, `=${name}:`, "#{session_id}"); count++) name = `${base}-${count}`;
  // A command over SSH often lacks Claude Code's folder on PATH.
  const claude = findProgram("claude");
  const prelude = claude ? `PATH="$PATH":${shellWord(dirname(claude))}` : "";
  const opening = ["new-session", "-d", "-s", name, "-x", "100", "-y", "40", "-P", "-F", "#{pane_id} #{socket_path}"];
  const [pane = "", ...socket] = tmux([...opening, ...paneCommand(command, folder, [], prelude)]).split(" ");
  return { name, pane, socket: socket.join(" ") };
}

async function task(dirs: Dirs, { folder: typed, text }: { folder: string; text?: string }): Promise<Answer> {
  const folder = folderOf(dirs, typed);
  const program = findProgram("tmux");
  if (!program) throw new Error("tmux was not found. Install it, and try again.");
  const tmux = tmuxAt();
  const began = Date.now();
  const { name, pane, socket } = openSession(tmux, folder, loadSettings(dirs, {}).relaunch ?? "claude");
  // On a Mac, a command over SSH does not have Homebrew's folder on PATH.
  const isOnPath = env.PATH?.split(":").includes(dirname(program));
  const commands = [[isOnPath ? "tmux" : program, "-S", socket, "attach", "-t", name]];
  const attach: Remedy = { text: "To attach, run", commands, where: "terminal" };
  const isNew = ({ end, view, place }: Lane): boolean =>
    !end && view.at >= began && place.pane?.id === pane && place.pane.socket === socket;

  for (const start = performance.now();; await sleep(LOOK_MS)) {
    const lane = readLanes(dirs).find(isNew);
    if (lane) return welcome(dirs, lane, attach, text);
    const seen = lookAtPane(tmux, pane);
    const failed = { ok: false, lanes: [], screen: seen?.lines.join("\n") };
    if (!seen) return { ...failed, text: "The pane closed before Claude Code came up." };
    if (seen.code !== undefined) {
      attempt(tmux, ["kill-pane", "-t", pane]);
      return { ...failed, text: `The command that starts Claude Code ended with exit code ${seen.code}.` };
    }
    if (performance.now() - start < START_SECONDS * 1000) continue;
    const cause = `No lane has appeared in ${START_SECONDS} s, and nothing was sent. Claude Code may wait at a dialog.`;
    return { ...failed, ...sentence(cause, attach) };
  }
}

/** Sends the new lane its text, if there is one. */
async function welcome(dirs: Dirs, lane: Lane, attach: Remedy, text?: string): Promise<Answer> {
  const sent = text ? await sendJob(dirs, lane, { order: { verb: "send", text }, seconds: JOB_SECONDS }) : undefined;
  const said = sentence(`Claude Code has started. ${sent ? withoutRemedy(sent) : ""}`.trim(), attach);
  return { ok: sent?.ok ?? true, queued: sent?.queued, lanes: [rowOf(lane)], ...said };
}

export const start = nodeVerb({
  about: "Start Claude Code in a folder, in tmux, and send it a first job",
  takes: "FOLDER [TEXT]",
  examples: ["start api '/loop work through TODO.md' --nodes gpu"],
  task,
  async ask({ words: [typed = "", text] }, fleet) {
    if (fleet.nodes.length > 1) throw new UsageError("A session is started on one node, so name only one.");
    const { home } = dirsOf();
    // This shell has spelt out `~` as its own home folder. On another node, a relative path starts from the one there.
    const folder = fleet.nodes[0] === "local" ? resolve(expandHome(`${typed}/`, home)) : withTilde(typed, home);
    const patient = { ...fleet, seconds: fleet.seconds + START_SECONDS + JOB_SECONDS };
    const nodes = await runOn(patient, task, { folder, text: text === undefined ? undefined : jobOf(text) });
    return { ok: nodes.every(({ ok }) => ok), nodes };
  },
  exitCode: ({ nodes: [result] }) => result?.ok && result.queued ? 3 : undefined,
  print({ nodes }, fleet) {
    for (const { node, text, fix, lanes: [row] = [], screen } of nodes) {
      const title = row ? `${laneTitle({ ...row, node }, fleet)}: ` : "";
      if (text) printWrapped(title + advised(fleet, { node }, { text, fix }));
      if (screen) printText(`Its pane ends with:\n${screen}`);
    }
    printFailures(fleet, nodes);
  },
});
