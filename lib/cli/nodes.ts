import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { dirsOf, expandHome } from "../base/paths.ts";
import { env } from "../base/runtime.ts";
import { parseSeconds } from "../config/values.ts";
import { type Job, type NodeResult, type Reports, runJob, TAG } from "../remote/jobs.ts";
import { chooseNodes, rememberNodes } from "../remote/names.ts";
import { busy, clip, columns, isTerminal, print } from "./terminal.ts";
import { type Call, usage, UsageError } from "./verbs.ts";

/** A line for each node that is redrawn on a terminal, and a plain line for each step otherwise. */
function showProgress(nodes: string[]): { step(node: string, text: string): void; end(): void } {
  const steps = new Map(nodes.map((node) => [node, ""]));
  let drawn = 0;
  const draw = (lines: string[]): void => {
    process.stdout.write(`${drawn ? `\x1b[${drawn}F\x1b[J` : ""}${lines.map((line) => `${line}\n`).join("")}`);
    drawn = lines.length;
  };
  return {
    step(node, text) {
      steps.set(node, text);
      if (!isTerminal) print(`${node}: ${text}`);
      else draw([...steps].map(([node, text]) => clip(`${node}: ${text}`, columns() - 1)));
    },
    end: () => isTerminal ? draw([]) : print(""),
  };
}

/** Runs a job on the nodes that `--nodes` names, or without that flag, here. */
export async function onNodes<Verb extends keyof Reports>(call: Call, job: Job<Verb>): Promise<NodeResult<Verb>[]> {
  const [names, config, timeout = job.options.live ? "5m" : "60s"] = ["nodes", "ssh-config", "timeout"].map(call.value);
  if (names === undefined) {
    if (config) throw new UsageError("--ssh-config needs --nodes.");
    const progress = job.options.live && !call.flag("json") ? showProgress(["local"]) : undefined;
    const result = await runJob(job, (text) => progress?.step("local", text));
    progress?.end();
    return [result];
  }
  const dirs = dirsOf(env);
  const list = await usage(() => chooseNodes(dirs, names, config && resolve(expandHome(config, dirs.home))));
  if (list.sshConfig && !existsSync(list.sshConfig)) {
    throw new UsageError(`${list.sshConfig} is missing. Check --ssh-config.`);
  }
  const seconds = await usage(() => parseSeconds(timeout), `--timeout: "${timeout}" `);
  const progress = call.flag("json") || job.verb === "status" ? undefined : showProgress(list.nodes);
  const { runOnNodes } = await import("../remote/ssh.ts");
  busy.changing = job.verb !== "status";
  const results = await runOnNodes(list.nodes, job, { ...list, seconds, progress: progress?.step });
  progress?.end();
  if (job.verb === "install" && !job.options.dryRun) {
    // A node that is down is remembered, but not a name that means nothing to ssh.
    const nodes = results.filter(({ error }) => !error?.includes("resolve hostname")).map(({ node }) => node);
    rememberNodes(dirs, { ...list, nodes });
  }
  return results;
}

/** The other end of `onNodes`: reads a job from standard input, and prints its steps and its result. */
export async function serveJob(): Promise<number> {
  const say = (message: unknown): void => print(`\n${TAG}${JSON.stringify(message)}`);
  busy.changing = true;
  say({ step: "working" });
  const job: Job = JSON.parse(readFileSync(0, "utf8"));
  if (job.options.live) {
    // Ctrl-C ends ssh, which signals nothing here. Only a write shows that the other end has gone.
    process.stdout.once("error", () => process.kill(process.pid, "SIGINT"));
    Object(setInterval(() => print(""), 1000)).unref();
  }
  say({ result: await runJob(job, (step) => say({ step })) });
  return 0;
}
