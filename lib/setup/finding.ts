/** What the installer or `doctor` found. `fail` means that the cycle cannot work. */
export interface Finding {
  check: string;
  level: "ok" | "warn" | "fail";
  text: string;
  /** A command in it comes last, with no full stop, so that it can be pasted. */
  remedy?: string;
}

/** A check that passed. */
export function ok(check: string, text: string): Finding {
  return { check, level: "ok", text };
}

/** Something that the user should know of, though the cycle can work. */
export function warn(check: string, text: string, remedy: string): Finding {
  return { check, level: "warn", text, remedy };
}

/** Something that keeps the cycle from working. */
export function fail(check: string, text: string, remedy: string): Finding {
  return { check, level: "fail", text, remedy };
}

/** The remedy for a part of the install that is missing or out of date. */
export const REINSTALL = "Run: next-cycle install";

/** The remedy where there is no installed copy to trust. */
export const INSTALL_FROM_CLONE = "In a clone of next-cycle, run: sh bin/next-cycle install";
