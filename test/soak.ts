// soak.ts [--driver mod|clear] [--cycles 200] [--seed 1] [--runtime bun|deno] [--old] [--break words|facts]
//   [--only crash,limit] [--keep]
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import process from "node:process";
import { parseArgs } from "node:util";
import { OLD_CLAUDE, scratch } from "./harness/scratch.ts";
import { soak } from "./soak/soak.ts";
import { faultsOf, summaryOf } from "./soak/summary.ts";

const text = { type: "string" };
const flag = { type: "boolean" };
const { values } = parseArgs({
  options: { driver: text, cycles: text, seed: text, runtime: text, break: text, only: text, old: flag, keep: flag },
});
const clears = Number(values.cycles ?? 200);
const seed = Number(values.seed ?? 1);
const options = { clears, seed, runtime: values.runtime, broken: values.break, kinds: values.only?.split(",") };

for (const driver of values.driver ? [values.driver] : ["mod", "clear"]) {
  const box = scratch({ claude: values.old ? OLD_CLAUDE : undefined });
  process.once("SIGINT", () => box.close().then(() => process.exit(130)));
  try {
    const progress = (count) => process.stdout.isTTY && process.stdout.write(`\r${driver}: ${count} of ${clears}\r`);
    const result = await soak(box, { ...options, driver, progress });
    console.log(`The ${driver} driver, with seed ${seed}\n${summaryOf(result)}`);
    const faults = faultsOf(result);
    if (faults.length > 0) {
      console.log(`FAILED. ${faults.join(", ")}`);
      process.exitCode = 1;
    }
    if (faults.length > 0 || values.keep) {
      const path = `${tmpdir()}/next-cycle-soak-${driver}-${Date.now()}.json`;
      writeFileSync(path, JSON.stringify(result.evidence, null, 1));
      console.log(`The cycles, the journal and the requests are in ${path}`);
    }
  } finally {
    await box.close();
  }
}
