// Started in the place of hooks/worker.ts, with its arguments: ticks TICKS times, and prints samples of its memory.
import { dirsOf } from "../../lib/base/paths.ts";
import { args, env } from "../../lib/base/runtime.ts";
import { tick } from "../../lib/cycle/watch.ts";

const [key, id] = args;
const dirs = dirsOf(env, args);
const quarter = Number(env.TICKS) / 4;

function memory() {
  if (typeof Deno === "undefined") return { heap: Bun.gc(true), resident: process.memoryUsage.rss() };
  globalThis.gc();
  const { heapUsed, external, rss } = Deno.memoryUsage();
  return { heap: heapUsed + external, resident: rss };
}

// The first sample follows a warm-up, in which the runtime compiles the code.
const samples = [];
while (samples.length < 5) {
  for (let count = 0; count < quarter; count++) {
    if (await tick(dirs, key, id) === undefined) throw new Error("The watch ended, so there is nothing to measure.");
  }
  samples.push(memory());
}
console.log(JSON.stringify(samples));
