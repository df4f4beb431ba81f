import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { REPO } from "./scratch.ts";

/** The commit that was last released. Nodes upgrade from it. */
export const RELEASE = "1f6dd0f799373a02eeb60c4f6e250d88a9042533";

/** Unpacks the released commit from git's history into the box, and gives the folder, to use as `from`. */
export function released(box) {
  const [folder, archive] = [`${box.root}/release`, `${box.root}/release.tar`];
  const options = { cwd: REPO, env: box.env };
  // The box's empty home has no git config to say that a checkout with another owner is trusted.
  execFileSync("git", ["-c", `safe.directory=${REPO}`, "archive", "--output", archive, RELEASE], options);
  fs.mkdirSync(folder);
  execFileSync("tar", ["-xf", archive, "-C", folder], options);
  return folder;
}
