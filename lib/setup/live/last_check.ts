/** live-check.json: the versions with which `doctor --live` last passed or failed. */
import { peekJson, replaceFile, string } from "../../base/files.ts";
import type { Dirs } from "../../base/paths.ts";
import { fail, type Finding, ok, warn } from "../finding.ts";

/** Each program with its version, such as `tmux 3.3a`. */
export type Programs = Record<"claude" | "tmux" | "runtime", string>;

const RUN_LIVE = "Run: next-cycle doctor --live";

function recordPath(dirs: Dirs): string {
  return `${dirs.state}/live-check.json`;
}

/** Remembers how the live check ended. */
export function rememberLiveCheck(dirs: Dirs, programs: Programs, passed: boolean): void {
  replaceFile(recordPath(dirs), `${JSON.stringify({ version: 1, passed, ...programs }, null, 2)}\n`);
}

/** What the last live check still says about the programs that are here now. */
export function lastLiveFinding(dirs: Dirs, programs: Programs): Finding {
  const last = peekJson(recordPath(dirs));
  if (last.version !== 1) return warn("live", "The live check has never run.", RUN_LIVE);
  const changes = Object.entries(programs).filter(([key, now]) => last[key] !== now)
    .map(([key, now]) => `${string(last[key])} has become ${now}`);
  if (changes.length > 0) {
    return warn(
      "live",
      `Since the live check ${last.passed ? "passed" : "failed"}, ${changes.join(", and ")}.`,
      RUN_LIVE,
    );
  }
  if (!last.passed) return fail("live", "The live check failed when it last ran.", RUN_LIVE);
  return ok("live", `It last passed with these very versions: ${Object.values(programs).join(", ")}.`);
}
