import { commandLines, ours, type Remedy } from "../base/remedy.ts";

/** What the installer or `doctor` found. `fail` means that the cycle cannot work. */
export interface Finding {
  check: string;
  level: "ok" | "warn" | "fail";
  text: string;
  /** As it would be typed on the node. Its commands come last, with no full stop, so that they can be pasted. */
  remedy?: string;
  /** The same as data, where it has commands. */
  fix?: Remedy;
}

function advised(advice: string | Remedy): Pick<Finding, "remedy" | "fix"> {
  if (typeof advice === "string") return { remedy: advice };
  return { remedy: `${advice.text}: ${commandLines(advice).join(" && ")}`, fix: advice };
}

/** A check that passed. */
export function ok(check: string, text: string): Finding {
  return { check, level: "ok", text };
}

/** Something that the user should know of, though the cycle can work. */
export function warn(check: string, text: string, advice: string | Remedy): Finding {
  return { check, level: "warn", text, ...advised(advice) };
}

/** Something that keeps the cycle from working. */
export function fail(check: string, text: string, advice: string | Remedy): Finding {
  return { check, level: "fail", text, ...advised(advice) };
}

/** The remedy where there is no installed copy to trust. */
export const INSTALL_FROM_CLONE: Remedy = { ...ours("In a clone of next-cycle, run", "install"), where: "clone" };
