import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { codeOf, sleep } from "../../base/runtime.ts";
import type { Message } from "./message.ts";
import type { Failure } from "./post.ts";

/** False if nothing is left of the group. */
function signalGroup(leader: number, signal: "SIGKILL" | 0): boolean {
  try {
    process.kill(-leader, signal);
    return true;
  } catch {
    return false;
  }
}

/**
 * One try at a command, with the message on its standard input. It gets a process group of its own, so that all it
 * started ends with the time limit. Until then, what it left in the background may go on.
 */
export async function runCommand(
  [program = "", ...argv]: string[],
  message: Message,
  limitMs: number,
): Promise<Failure | undefined> {
  const deadline = performance.now() + limitMs;
  const child = spawn(program, argv, { stdio: ["pipe", "ignore", "ignore"], detached: true });
  const { pid } = child;
  if (!pid) {
    const [error] = await once(child, "error");
    return { problem: `the command could not start (${codeOf(error)})` };
  }
  // A command need not read its input.
  child.stdin?.on("error", () => {}).end(`${JSON.stringify(message)}\n`);
  let timedOut = false;
  const limit = setTimeout(() => {
    timedOut = true;
    signalGroup(pid, "SIGKILL");
  }, limitMs);
  const [code, signal] = await once(child, "exit");
  clearTimeout(limit);
  while (performance.now() < deadline && signalGroup(pid, 0)) await sleep(50);
  signalGroup(pid, "SIGKILL");

  if (code === 0) return undefined;
  if (code !== null) return { problem: `the command exited with ${code}`, retryMs: 0 };
  return { problem: timedOut ? "the command did not end in time" : `the command was ended by ${signal}`, retryMs: 0 };
}
