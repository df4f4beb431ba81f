// The figures of docs/performance.md: bench.ts [--quick] [--deno] [NAME]...
// With --quick, each runs just long enough to show that it works. With --deno, the product runs under Deno.
import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import process from "node:process";
import { BUN, DENO, versionOf as claudeVersion } from "./harness/scratch.ts";
import { clear } from "./bench/clear.ts";
import { idle } from "./bench/idle.ts";
import { nodes } from "./bench/nodes.ts";
import { round } from "./bench/round.ts";
import { tokens } from "./bench/tokens.ts";
import { closeBoxes } from "./bench/boxes.ts";

const BENCHMARKS = { round, idle, tokens, clear, nodes };

function versionOf(program) {
  return /[\d.]+/.exec(execFileSync(program, ["--version"], { encoding: "utf8" }))[0];
}

const quick = process.argv.includes("--quick");
const runtime = process.argv.includes("--deno") ? "deno" : "bun";
const names = process.argv.slice(2).filter((word) => word !== "--quick" && word !== "--deno");
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

process.once("SIGINT", () => closeBoxes().finally(() => process.exit(130)));
console.log(`${cpus().length} cores of ${cpus()[0].model}; Bun ${versionOf(BUN)}, Deno ${versionOf(DENO)}`);
console.log(`Claude Code ${claudeVersion()}, with next-cycle under ${runtime}`);
if (quick) console.log("A quick run: its figures are not to be quoted.");

for (const name of names.length > 0 ? names : Object.keys(BENCHMARKS)) {
  const began = Date.now();
  try {
    await BENCHMARKS[name]({ quick, runtime });
  } catch (error) {
    console.error(`\nThe ${name} benchmark failed: ${error.stack}`);
    process.exitCode = 1;
  } finally {
    await closeBoxes();
  }
  console.log(`\n(${name} took ${Math.round((Date.now() - began) / 1000)} s)`);
}
