import { spawn, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { newId, parseObject, string } from "../base/files.ts";
import { codeOf, env } from "../base/runtime.ts";
import { cliFlags } from "../setup/launcher.ts";
import { copyProduct, ROOT } from "../setup/product.ts";
import { RUNNING } from "../setup/runtime.ts";
import { type Job, type NodeResult, type Reports, TAG } from "./jobs.ts";

export interface SshOptions {
  sshConfig?: string;
  /** The time limit for each node. */
  seconds: number;
  progress?: (node: string, text: string) => void;
}

const CUT_SHORT = 97;

/**
 * The only text that a node's shell reads. It holds nothing of the user's, and no quote or backslash that zsh and fish
 * would read differently. Its input is a line with the job, then the product as a tar whose last file proves it whole.
 */
function bootstrap(): string {
  return "sh -c '" + [
    `d=\${TMPDIR:-/tmp}/next-cycle-${newId()}`,
    `mkdir -m 700 "$d" && cd "$d" || exit 1`,
    `if read -r job && tar -xmf - && test -f whole`,
    `then printf %s "$job" | DENO_DIR="$d/cache" sh bin/next-cycle node-job; s=$?`,
    `else s=${CUT_SHORT}; fi`,
    `cd /; rm -rf "$d"; exit $s`,
  ].join("; ") + "'";
}

function pack(): Uint8Array {
  const dir = fs.mkdtempSync(`${tmpdir()}/next-cycle-pack-`);
  try {
    copyProduct(dir);
    const names = fs.readdirSync(dir);
    fs.writeFileSync(`${dir}/whole`, "");
    // The variable and the format keep macOS from adding files and headers of its own.
    const options = { cwd: dir, env: { ...env, COPYFILE_DISABLE: "1" }, maxBuffer: 64 << 20 };
    const { status, stdout, error, stderr } = spawnSync(
      "tar",
      ["--format", "ustar", "-cf", "-", ...names, "whole"],
      options,
    );
    if (status !== 0) throw new Error(`Cannot pack next-cycle with tar: ${error?.message ?? stderr}`);
    return stdout;
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

function commandFor(node: string, { sshConfig, seconds }: SshOptions): string[] {
  if (node === "local") return [RUNNING.path, ...cliFlags(RUNNING), `${ROOT}/cli.ts`, "node-job"];
  const options = [
    "BatchMode=yes",
    `ConnectTimeout=${Math.ceil(Math.min(15, seconds))}`,
    "ServerAliveInterval=5",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
  ].flatMap((option) => ["-o", option]);
  return ["ssh", ...sshConfig ? ["-F", sshConfig] : [], "-T", ...options, "--", node, bootstrap()];
}

function causeOf(node: string, code: number | null, stderr: string): string {
  const lines = stderr.split("\n").map((line) => line.trim()).filter(Boolean);
  const last = (lines.findLast((line) => /^(next-cycle|error):/.test(line)) ?? lines.at(-1))?.replace(
    /^next-cycle: /,
    "",
  );
  if (code === CUT_SHORT) {
    return `The copy did not arrive whole (${last ?? "cut short"}). Nothing was changed; try again.`;
  }
  if (code === 255) return `Unreachable: ${last?.replace(/\.$/, "") ?? "the connection dropped"}. Try: ssh ${node}`;
  return last ?? `It exited with ${code} and no answer.`;
}

function runOn<Verb extends keyof Reports>(node: string, input: Uint8Array[], options: SshOptions) {
  return new Promise<NodeResult<Verb>>((resolve) => {
    const [program = "", ...argv] = commandFor(node, options);
    const child = spawn(program, argv);
    let [pending, stderr] = ["", ""];
    let result: NodeResult<Verb> | undefined;
    const end = (error: string): void => {
      clearTimeout(timer);
      // A proxy or a shared connection may hold the pipes open long after ssh has gone.
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.destroy();
      resolve({ ...result ?? { error }, node } as NodeResult<Verb>);
    };
    let timer = setTimeout(() => {
      child.removeAllListeners("exit").kill("SIGKILL");
      end(`No answer within ${options.seconds} s. Try: ssh ${node}`);
    }, options.seconds * 1000);
    child.on("error", (error) => end(`Cannot run ${program} (${codeOf(error)}). Install OpenSSH's client.`));
    child.on("exit", (code) => {
      clearTimeout(timer);
      timer = setTimeout(() => end(causeOf(node, code, stderr)), 500);
    });
    child.on("close", (code) => end(causeOf(node, code, stderr)));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => stderr = (stderr + text).slice(-4000));
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      const lines = (pending + text).split("\n");
      pending = lines.pop() ?? "";
      for (const line of lines.filter((line) => line.includes(TAG))) {
        const message = parseObject(line.slice(line.indexOf(TAG) + TAG.length));
        if (message.result) result = message.result as NodeResult<Verb>;
        else options.progress?.(node, string(message.step));
      }
    });
    child.stdin?.on("error", () => {});
    for (const part of input) child.stdin?.write(part);
    child.stdin?.end();
  });
}

/** Runs a job on all the nodes at once, over one connection each. A node's failure is its own result. */
export function runOnNodes<Verb extends keyof Reports>(nodes: string[], job: Job<Verb>, options: SshOptions) {
  const product = nodes.some((node) => node !== "local") ? [pack()] : [];
  return Promise.all(nodes.map(async (node) => {
    const local = node === "local";
    // ASCII only, since a node's `read` may run in any locale.
    const line = JSON.stringify({ ...job, options: local ? job.options : { ...job.options, node, project: undefined } })
      .replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
    options.progress?.(node, "connecting");
    const result = await runOn<Verb>(node, [new TextEncoder().encode(`${line}\n`), ...local ? [] : product], options);
    options.progress?.(node, result.error ? "failed" : "done");
    return result;
  }));
}
