/** live-check.json: the versions with which `doctor --live` last passed. */
import { peekJson, replaceFile, string } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { remove } from "../../base/runtime.ts";
import { type Finding, ok, warn } from "../finding.ts";

/** Each program with its version, such as `tmux 3.3a`. */
export type Programs = Record<"claude" | "tmux" | "runtime", string>;

const RUN_LIVE = "Run: next-cycle doctor --live";

function passedPath(dirs: Dirs): string {
  return `${dirs.state}/live-check.json`;
}

/** Remembers a pass. */
export function rememberPass(dirs: Dirs, programs: Programs): void {
  replaceFile(passedPath(dirs), `${JSON.stringify({ version: 1, ...programs }, null, 2)}\n`);
}

/** Forgets the last pass, which a failure outdates. */
export function forgetPass(dirs: Dirs): void {
  remove(passedPath(dirs));
}

/** Whether the last pass still speaks for the programs that are here now. */
export function lastPassFinding(dirs: Dirs, programs: Programs): Finding {
  const passed = peekJson(passedPath(dirs));
  if (passed.version !== 1) {
    return warn("live", "The live check failed, or never ran.", RUN_LIVE);
  }
  const changes = Object.entries(programs).filter(([key, now]) => passed[key] !== now)
    .map(([key, now]) => `${string(passed[key])} has become ${now}`);
  if (changes.length > 0) return warn("live", `Since the live check passed, ${changes.join(", and ")}.`, RUN_LIVE);
  return ok("live", `It last passed with these very versions: ${Object.values(programs).join(", ")}.`);
}
