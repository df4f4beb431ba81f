import { env } from "../../core/runtime.ts";
import { dirsOf } from "../../base/paths.ts";
import { alone } from "../../setup/config_file.ts";
import type { SetupReport } from "../../setup/install.ts";
import { uninstall } from "../../setup/uninstall.ts";
import { nodeVerb } from "../node_verb.ts";
import { askSetup, DRY_RUN_FLAG, printSetup, type SetupJob } from "../run_setup.ts";

const job: SetupJob = {
  verb: "uninstall",
  copy: "sent",
  run: (dirs, options) => options.dryRun ? uninstall(dirs, options) : alone(dirs, () => uninstall(dirs, options)),
};

function summarise({ result }: Partial<SetupReport>): string {
  const { config, state } = dirsOf(env);
  return `next-cycle is ${result}. Your settings stay in ${config}, and the journal and archive in ${state}.`;
}

/** `next-cycle uninstall`. */
export const command = nodeVerb({
  about: "Remove it, keeping config, journal and archive",
  flags: DRY_RUN_FLAG,
  examples: ["uninstall --dry-run", "uninstall --nodes all"],
  job,
  ask: (call, fleet) => askSetup(call, fleet, job),
  print: (outcome, fleet) => printSetup(outcome, fleet, summarise),
});
