// soak.ts [--driver mod|tmux] [--cycles 200] [--seed 1] [--runtime bun|deno] [--old] [--break draft]
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import process from "node:process";
import { parseArgs } from "node:util";
import { OLD_CLAUDE, scratch } from "./harness/scratch.ts";
import { soak } from "./harness/soak.ts";

const text = { type: "string" };
const options = { driver: text, cycles: text, seed: text, runtime: text, break: text, old: { type: "boolean" } };
const { values } = parseArgs({ options });
const [cycles, seed] = [Number(values.cycles ?? 200), Number(values.seed ?? 1)];

for (const driver of values.driver ? [values.driver] : values.old ? ["tmux"] : ["mod", "tmux"]) {
  const box = scratch({ claude: values.old ? OLD_CLAUDE : undefined });
  process.once("SIGINT", () => box.close().then(() => process.exit(130)));
  try {
    const progress = (count) => process.stdout.isTTY && process.stdout.write(`\r${driver}: ${count} of ${cycles}\r`);
    const run = { driver, cycles, seed, runtime: values.runtime, broken: values.break, progress };
    const { faults, figures, journal, requests } = await soak(box, run);
    console.log(`${driver}, seed ${seed}`, figures, faults);
    if (Object.values(faults).some(Boolean) || figures.clears < cycles) {
      const path = `${tmpdir()}/next-cycle-soak-${driver}-${Date.now()}.json`;
      writeFileSync(
        path,
        JSON.stringify({ journal, requests: requests.map((view) => ({ ...view, all: "" })) }, null, 1),
      );
      console.log(`FAILED. The journal and the requests are in ${path}`);
      process.exitCode = 1;
    }
  } finally {
    await box.close();
  }
}
