// Runs the tests under Bun, then under Deno: run.ts [--bun | --deno] [PART OF A FILE'S NAME]...
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import process from "node:process";
import { BUN, DENO, REPO, scratch } from "./harness/scratch.ts";

const words = process.argv.slice(2).filter((word) => !word.startsWith("--"));
const files = fs.readdirSync(`${REPO}/test`, { recursive: true }).map((name) => `./test/${name}`).sort()
  .filter((name) => name.endsWith(".test.ts") && (words.length === 0 || words.some((word) => name.includes(word))));
const commands = { bun: [BUN, "test"], deno: [DENO, "test", "-A", "--no-check"] };
const only = Object.keys(commands).filter((name) => process.argv.includes(`--${name}`));

const total = { passed: 0, failed: 0, skipped: 0 };
for (const name of only.length > 0 ? only : Object.keys(commands)) {
  const box = scratch();
  const [program, ...args] = commands[name];
  // The runner itself gets a scratch home too, since some tests call the library in their own process.
  const env = { ...box.env, CI: process.env.CI, ONLY: process.env.ONLY, TALLY: `${box.root}/tally` };
  env.PATH += `:${process.env.PATH}`;
  delete env.TMPDIR;
  const child = spawn(program, [...args, ...files], { cwd: REPO, env, stdio: "inherit" });
  const code = await new Promise((resolve) => child.on("exit", resolve));
  const tally = box.read("tally")?.trim().split("\n") ?? [];
  for (const outcome of tally) total[outcome]++;
  if (code !== 0 && !tally.includes("failed")) total.failed++;
  await box.close();
}
console.log(`${total.passed} passed, ${total.failed} failed, ${total.skipped} skipped`);
process.exitCode = total.failed > 0 || total.passed === 0 ? 1 : 0;
