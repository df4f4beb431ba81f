/** A temporary folder that goes, with every process that was started for it, however this process ends. */
import * as fs from "node:fs";
import { constants, tmpdir } from "node:os";
import process from "node:process";
import { sleep } from "../core/runtime.ts";
import { findProgram, output, signal } from "../base/processes.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The mod may start a watcher just as it is killed, so the search for processes is repeated, this often at most. */
const SWEEPS = 50;

function runningProcesses(): { pid: number; parent: number; command: string }[] {
  const table = output(findProgram("ps") ?? "ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="]) ?? "";
  return [...table.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(.*)$/gm)]
    .map(([, pid, parent, command = ""]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

/** Adds to `pids` the processes whose command names the folder, and all their descendants. Gives those that still run. */
function findProcesses(dir: string, pids: Set<number>): number[] {
  const processes = runningProcesses();
  // The random last part of the path is enough, and `ps` may show other characters of it escaped.
  const name = dir.slice(dir.lastIndexOf("/"));
  for (const { pid, command } of processes) if (command.includes(name)) pids.add(pid);
  for (const ancestor of pids) {
    for (const { pid, parent } of processes) if (parent === ancestor) pids.add(pid);
  }
  return processes.map(({ pid }) => pid).filter((pid) => pids.has(pid));
}

function destroy(dir: string): void {
  const pids = new Set<number>();
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const running = findProcesses(dir, pids);
    if (running.length === 0) break;
    for (const pid of running) signal(pid, "SIGKILL");
  }
  fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}

/** Runs `body` with a new folder. A process that has the folder in its command line belongs to it. */
export async function withScratch<T>(purpose: string, body: (dir: string) => Promise<T>): Promise<T> {
  let dir: string | undefined;
  const cleanUp = (): void => {
    if (dir) destroy(dir);
  };
  const exit = (name: NodeJS.Signals): never => process.exit(128 + constants.signals[name]);
  process.on("exit", cleanUp);
  for (const name of SIGNALS) process.on(name, exit);
  try {
    dir = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/next-cycle-${purpose}-`));
    return await body(dir);
  } finally {
    cleanUp();
    // A signal that came during the clean-up is delivered now, while its handler is still there.
    await sleep(1);
    process.off("exit", cleanUp);
    for (const name of SIGNALS) process.off(name, exit);
  }
}
