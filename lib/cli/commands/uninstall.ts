import { dirsOf } from "../../base/paths.ts";
import { env } from "../../base/runtime.ts";
import type { InstallOptions, SetupReport } from "../../setup/install.ts";
import { uninstall } from "../../setup/uninstall.ts";
import { type Call, type Command, type Job, JSON_FLAG } from "../command.ts";
import { NODE_FLAGS } from "../fleet.ts";
import { DRY_RUN_FLAG, runSetup } from "../run_setup.ts";

const job: Job<InstallOptions, SetupReport> = {
  verb: "uninstall",
  copy: "sent",
  run: (dirs, options) => uninstall(dirs, options),
};

function run(call: Call): Promise<number> {
  const { config, state } = dirsOf(env);
  const kept = `Your settings stay in ${config}, and the journal and archive in ${state}.`;
  return runSetup(call, job, {}, ({ result }) => `next-cycle is ${result}. ${kept}`);
}

/** `next-cycle uninstall`. */
export const command: Command = {
  about: "Remove it, keeping config, journal and archive",
  flags: { ...NODE_FLAGS, ...DRY_RUN_FLAG, ...JSON_FLAG },
  examples: ["uninstall --dry-run", "uninstall --nodes all"],
  job,
  run,
};
