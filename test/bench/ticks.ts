// Started in the place of hooks/worker.ts, with its arguments: ticks TICKS times, and prints samples of its memory.
import process from "node:process";
import { args, env } from "../../lib/core/runtime.ts";
import { dirsOf } from "../../lib/base/processes.ts";
import { tick } from "../../lib/cycle/watch.ts";

const [key, id] = args;
const dirs = dirsOf(env, args);
const total = Number(env.TICKS);
const WARM_UP = 2500;
const STRIDE = 500;

function memory() {
  if (typeof Deno === "undefined") return { heap: Bun.gc(true), resident: process.memoryUsage.rss() };
  globalThis.gc();
  const { heapUsed, external, rss } = Deno.memoryUsage();
  return { heap: heapUsed + external, resident: rss };
}

async function tickTimes(times) {
  for (let count = 0; count < times; count++) {
    if (await tick(dirs, key, id) === undefined) throw new Error("The watch ended, so there is nothing to measure.");
  }
}

await tickTimes(WARM_UP);
const samples = [{ ticks: 0, ...memory() }];
for (let ticks = STRIDE; ticks <= total; ticks += STRIDE) {
  await tickTimes(STRIDE);
  samples.push({ ticks, ...memory() });
}
console.log(JSON.stringify(samples));
