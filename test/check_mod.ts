// Type-checks the mod as it is installed, against the pinned Claude Code's own types.
import process from "node:process";
import { CLAUDE, scratch, versionOf } from "./harness/scratch.ts";
import { wire } from "./harness/wire.ts";

const box = scratch();
try {
  await wire(box);
  const argv = [CLAUDE, "plugin", "validate", "--strict", `${box.dirs.claude}/skills/next-cycle`];
  const { code, stdout, stderr } = await box.exec(argv, { env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" } });
  const lines = stdout.split("Plugin directory checks")[0].split("\n");
  if (code === 0) console.log(`The mod is valid on Claude Code ${versionOf()}.`);
  else console.error(lines.filter((line) => line && !line.includes("❯ ./register.ts ")).join("\n") + stderr);
  process.exitCode = code;
} finally {
  await box.close();
}
