import { realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import process from "node:process";
import { env, sleep } from "../../core/runtime.ts";
import { expandHome } from "../../core/values.ts";
import type { Dirs } from "../../base/paths.ts";
import { findProgram } from "../../base/processes.ts";
import { ours, type Remedy, sentence, shellWord, Trouble } from "../../base/remedy.ts";
import { loadSettings } from "../../config/load.ts";
import type { Lane } from "../../lane/lane.ts";
import { presentLanes, readLanes } from "../../state/lanes.ts";
import { describe, literal, lookAtPane, paneCommand, type Tmux, tmuxAt } from "../../watch/tmux.ts";
import { type NodeTask, UsageError } from "../command.ts";
import { fromNodes, printFailures, runOn } from "../fleet.ts";
import { type Outcome, rowOf } from "../lane_command.ts";
import { laneTitle } from "../layout.ts";
import { nodeVerb } from "../node_verb.ts";
import { hanging, print, printText } from "../terminal.ts";
import { jobOf, sendJob } from "./send.ts";

const START_SECONDS = 30;
const JOB_SECONDS = 60;
const LAST_LINES = 15;

type Options = { folder: string; text?: string };
type Answer = Outcome & { lanes: ReturnType<typeof rowOf>[]; screen?: string };

function folderOf(dirs: Dirs, typed: string): string {
  const path = resolve(dirs.home, expandHome(typed, dirs.home));
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`There is no folder ${path}.`);
  const folder = realpathSync(path);
  const live = presentLanes(dirs).find(({ end, place }) => !end && place.project === folder);
  if (!live) return folder;
  const remedy = ours("To give it a job, run", "send", "TEXT", "--lane", live.key);
  throw new Trouble(`${folder} already has a live lane: ${laneTitle(undefined, rowOf(live))}.`, remedy);
}

/** Opens a tmux session that is named after the folder. A command over SSH often lacks Claude Code's folder on PATH. */
function openSession(tmux: Tmux, folder: string, command: string): { name: string; pane: string; socket: string } {
  const base = basename(folder).replace(/[^\p{L}\p{N}_-]+/gu, "_") || "claude";
  let name = base;
  for (let count = 2; describe(tmux, `=${name}:`, "#{session_id}"); count++) name = `${base}-${count}`;
  const claude = findProgram("claude");
  const prelude = claude ? `PATH="$PATH":${shellWord(dirname(claude))}` : "";
  const opening = [
    "new-session",
    "-d",
    "-s",
    literal(name),
    "-x",
    "100",
    "-y",
    "40",
    "-P",
    "-F",
    "#{pane_id} #{socket_path}",
  ];
  const [pane = "", ...socket] = tmux([...opening, ...paneCommand(command, folder, [], prelude)]).split(" ");
  return { name, pane, socket: socket.join(" ") };
}

async function startOnNode(dirs: Dirs, { folder: typed, text }: Options): Promise<Answer> {
  const folder = folderOf(dirs, typed);
  if (!findProgram("tmux")) throw new Error("tmux was not found. Install it, and try again.");
  const tmux = tmuxAt();
  const began = Date.now();
  const { name, pane, socket } = openSession(tmux, folder, loadSettings(dirs, {}).relaunch ?? "claude");
  const attach: Remedy = {
    text: "To attach, run",
    commands: [["tmux", "-S", socket, "attach", "-t", name]],
    where: "terminal",
  };
  const isNew = ({ end, view, place }: Lane): boolean =>
    !end && view.at >= began && place.pane?.id === pane && place.pane.socket === socket;

  for (const start = performance.now(); !readLanes(dirs).some(isNew); await sleep(100)) {
    const { lines, code } = lookAtPane(tmux, pane);
    const failed = { ok: false, lanes: [], screen: lines.slice(-LAST_LINES).join("\n") };
    if (code !== undefined) {
      if (describe(tmux, pane, "#{pane_id}")) tmux(["kill-pane", "-t", pane]);
      return { ...failed, text: `The command that starts Claude Code ended with exit code ${code}.` };
    }
    if (performance.now() - start < START_SECONDS * 1000) continue;
    const cause = `No lane has appeared in ${START_SECONDS} s, and nothing was sent. Claude Code may wait at a dialog.`;
    return { ...failed, ...sentence(cause, attach) };
  }
  const lane = readLanes(dirs).find(isNew) as Lane;
  const sent = text ? await sendJob(dirs, lane, { order: { verb: "send", text }, seconds: JOB_SECONDS }) : undefined;
  const said = sentence(`Claude Code has started. ${sent?.text ?? ""}`.trim(), attach);
  return { ok: sent?.ok ?? true, queued: sent?.queued, lanes: [rowOf(lane)], ...said };
}

const task: NodeTask<Options, Answer> = {
  verb: "start",
  copy: "installed",
  waits: () => START_SECONDS + JOB_SECONDS,
  run: startOnNode,
};

/** `next-cycle start`. */
export const command = nodeVerb({
  about: "Start Claude Code in a folder, in tmux, and send it a first job",
  takes: "FOLDER [TEXT]",
  flags: {},
  examples: ["start api '/loop work through TODO.md' --nodes gpu"],
  task,
  async ask({ words: [folder = "", text] }, fleet) {
    if (fleet && fleet.nodes.length > 1) throw new UsageError("A session is started on one node, so name only one.");
    // On another node, a relative path starts from the home folder. This shell has spelt out `~` as its own home.
    const isHere = !fleet || fleet.nodes[0] === "local";
    const path = isHere
      ? resolve(process.cwd(), expandHome(folder, env.HOME ?? ""))
      : folder.replace(`${env.HOME}/`, "~/");
    const nodes = await runOn(fleet, task, { folder: path, text: text === undefined ? undefined : jobOf(text) });
    return { ok: nodes.every(({ ok }) => ok), nodes };
  },
  exitCode: ({ nodes: [result] }) => result?.ok && result.queued ? 3 : undefined,
  print({ nodes }, fleet) {
    for (const { node, text, fix, lanes: [row] = [], screen } of nodes) {
      const title = row ? `${laneTitle(fleet && node, row)}: ` : "";
      if (text) print(hanging("", title + fromNodes(fleet, [node], { text, fix }), { indent: 2 }));
      if (screen) printText(`Its pane ends with:\n${screen}`);
    }
    printFailures(fleet, nodes);
  },
});
