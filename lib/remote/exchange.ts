import { spawn } from "node:child_process";
import { codeOf } from "../base/runtime.ts";
import { parseReply, type Reply } from "./protocol.ts";

/** How a program that was given a request ended. */
export type Ending =
  | { type: "exited"; code: number | null; stderr: string }
  | { type: "timed-out" }
  | { type: "not-started"; cause: string };

/** A proxy or a shared connection may hold the pipes open long after ssh has gone. */
const DRAIN_MS = 500;

/** Runs a program on `input`, and passes on its replies. The time limit ends with the first part of an endless answer. */
export function exchange(
  [program = "", ...argv]: string[],
  input: Uint8Array[],
  seconds: number,
  onReply: (reply: Reply) => void,
): Promise<Ending> {
  const { promise, resolve } = Promise.withResolvers<Ending>();
  const child = spawn(program, argv);
  let unfinishedLine = "";
  let stderr = "";
  let drain: ReturnType<typeof setTimeout> | undefined;

  const end = (ending: Ending): void => {
    clearTimeout(limit);
    clearTimeout(drain);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.destroy();
    resolve(ending);
  };
  const limit = setTimeout(() => {
    child.removeAllListeners("exit").kill("SIGKILL");
    end({ type: "timed-out" });
  }, seconds * 1000);

  child.on("error", (error) => end({ type: "not-started", cause: `${codeOf(error)}` }));
  child.on("exit", (code) => {
    clearTimeout(limit);
    drain = setTimeout(() => end({ type: "exited", code, stderr }), DRAIN_MS);
  });
  child.on("close", (code) => end({ type: "exited", code, stderr }));
  child.stderr?.setEncoding("utf8").on("data", (text: string) => stderr = (stderr + text).slice(-4000));
  child.stdout?.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = unfinishedLine + lines[0];
    unfinishedLine = lines.pop() ?? "";
    for (const reply of lines.map(parseReply)) {
      if (reply?.part) clearTimeout(limit);
      if (reply) onReply(reply);
    }
  });
  // A program that ends early stops reading, and its exit code says why.
  child.stdin?.on("error", () => {});
  for (const bytes of input) child.stdin?.write(bytes);
  child.stdin?.end();
  return promise;
}
