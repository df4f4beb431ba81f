import { env } from "../../core/runtime.ts";
import { dirsOf } from "../../base/processes.ts";
import { ours, remedyText } from "../../base/remedy.ts";
import { flagOf, KEYS, parseChoice, parseSetting, SETTINGS } from "../../config/settings.ts";
import { alone } from "../../setup/config_file.ts";
import { install, type InstallOptions, type SetupReport } from "../../setup/install.ts";
import { rememberNodes } from "../../remote/node_list.ts";
import { type Call, type Command, usage } from "../command.ts";
import { command as uninstall } from "./uninstall.ts";
import { aimAt } from "../fleet.ts";
import { nodeVerb } from "../node_verb.ts";
import { askSetup, DRY_RUN_FLAG, printSetup, type SetupTask } from "../run_setup.ts";

const task: SetupTask = {
  verb: "install",
  copy: "sent",
  run: (dirs, options, { step }) =>
    options.dryRun ? install(dirs, options, step) : alone(dirs, () => install(dirs, options, step)),
};

/** Every value is checked here, before any node is changed. */
function optionsOf(call: Call): InstallOptions {
  const settings: InstallOptions["settings"] = {};
  for (const key of KEYS) {
    const value = call.value(flagOf(key));
    if (value === undefined) continue;
    usage(() => parseSetting(key, value, `--${flagOf(key)}`, dirsOf(env).home));
    settings[key] = value;
  }
  const options: InstallOptions = {
    settings,
    statusLine: call.flag("statusline"),
    replaceHooks: call.flag("replace-hooks"),
  };
  const runtime = call.value("runtime");
  if (runtime !== undefined) {
    options.runtime = usage(() => parseChoice(runtime, ["deno", "bun"] as const), "--runtime ");
  }
  return options;
}

function summarise({ after, result, runtime }: Partial<SetupReport>): string {
  const next = remedyText(
    ours("Next, prove it on your own Claude Code with", "doctor", "--live"),
    aimAt(undefined, []),
  );
  return `next-cycle ${after} is ${result}, and runs under ${runtime}. ${next}`;
}

const installing = nodeVerb({
  about: "Install or upgrade",
  flags: {
    ...DRY_RUN_FLAG,
    uninstall: "The same as the uninstall verb",
    "runtime NAME": "deno or bun (as installed, else this one)",
    "replace-hooks": "Take the place of another install's hooks",
    statusline: "Add our status line, if you have none",
    ...Object.fromEntries(
      KEYS.map((key) => [`${flagOf(key)} VALUE`, `${SETTINGS[key].help} (${SETTINGS[key].usual})`]),
    ),
  },
  examples: ["install --threshold 25%", "install --nodes mac,gpu --mode observe"],
  task,
  async ask(call, fleet) {
    const outcome = await askSetup(call, fleet, task, optionsOf(call));
    // A node that is down is remembered, but not a name that means nothing to ssh.
    const nodes = outcome.nodes.filter(({ errorCode }) => errorCode !== "unknown-host").map(({ node }) => node);
    const dirs = dirsOf(env);
    if (fleet && !outcome.dryRun) await alone(dirs, () => rememberNodes(dirs, { nodes, sshConfig: fleet.sshConfig }));
    return outcome;
  },
  print: (outcome, fleet) => printSetup(outcome, fleet, summarise),
});

/** `next-cycle install`, which install.ts runs too. */
export const command: Command = {
  ...installing,
  run: (call) => (call.flag("uninstall") ? uninstall : installing).run(call),
};
