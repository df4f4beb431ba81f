import { env } from "../../core/runtime.ts";
import { dirsOf } from "../../base/processes.ts";
import { alone } from "../../setup/config_file.ts";
import type { SetupReport } from "../../setup/install.ts";
import { uninstall } from "../../setup/uninstall.ts";
import { rememberNodes } from "../../remote/node_list.ts";
import { nodeVerb } from "../node_verb.ts";
import { askSetup, DRY_RUN_FLAG, printSetup, type SetupTask } from "../run_setup.ts";

const task: SetupTask = {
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
  task,
  async ask(call, fleet) {
    const outcome = await askSetup(call, fleet, task);
    const gone = outcome.nodes.filter(({ ok }) => ok).map(({ node }) => node);
    const dirs = dirsOf(env);
    if (fleet && !outcome.dryRun) await alone(dirs, () => rememberNodes(dirs, { nodes: [] }, gone));
    return outcome;
  },
  print: (outcome, fleet) => printSetup(outcome, fleet, summarise),
});
