import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { REPO } from "./scratch.ts";

/** The commits that were released. Nodes upgrade from them. */
export const RELEASES = {
  "0.1.0": "1f6dd0f799373a02eeb60c4f6e250d88a9042533",
  "0.2.0": "b49acf7a4ece74b15e25f4b238ef0fa812917954",
  "0.3.0": "aa32aeb4e9db0251d21ea597fcd5b67d8a795d35",
};

/** Unpacks a released commit from git's history into the box, and gives the folder, to use as `from`. */
export function released(box, version = "0.1.0") {
  const [folder, archive] = [`${box.root}/release`, `${box.root}/release.tar`];
  const options = { cwd: REPO, env: box.env };
  // The box's empty home has no git config to say that a checkout with another owner is trusted.
  execFileSync("git", ["-c", `safe.directory=${REPO}`, "archive", "--output", archive, RELEASES[version]], options);
  fs.mkdirSync(folder);
  execFileSync("tar", ["-xf", archive, "-C", folder], options);
  return folder;
}
