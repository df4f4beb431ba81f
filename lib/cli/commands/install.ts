import { dirsOf } from "../../base/paths.ts";
import { env } from "../../base/runtime.ts";
import { flagOf, KEYS, parseSetting, SETTINGS } from "../../config/settings.ts";
import { parseChoice } from "../../config/values.ts";
import { install, type InstallOptions, type SetupReport } from "../../setup/install.ts";
import { type Call, type Command, type Job, JSON_FLAG, usage } from "../command.ts";
import { NODE_FLAGS } from "../fleet.ts";
import { DRY_RUN_FLAG, runSetup } from "../run_setup.ts";
import { command as uninstall } from "./uninstall.ts";

const job: Job<InstallOptions, SetupReport> = {
  verb: "install",
  copy: "sent",
  run: (dirs, options, { step }) => install(dirs, options, step),
};

/** Every value is checked here, before any node is changed. */
async function optionsOf(call: Call): Promise<InstallOptions> {
  const settings: InstallOptions["settings"] = {};
  for (const key of KEYS) {
    const value = call.value(flagOf(key));
    if (value === undefined) continue;
    await usage(() => parseSetting(key, value, `--${flagOf(key)}`, dirsOf(env).home));
    settings[key] = value;
  }
  const options: InstallOptions = {
    settings,
    statusLine: call.flag("statusline"),
    replaceHooks: call.flag("replace-hooks"),
  };
  const runtime = call.value("runtime");
  if (runtime !== undefined) {
    options.runtime = await usage(() => parseChoice(runtime, ["deno", "bun"] as const), "--runtime ");
  }
  return options;
}

function summarise({ after, result, runtime }: Partial<SetupReport>): string {
  return `next-cycle ${after} is ${result}; its hooks passed a trial run under ${runtime}. ` +
    "Next, prove it on your own Claude Code with `next-cycle doctor --live`. A session that is already running gets " +
    "the hooks at once, and the mod at its next start.";
}

async function run(call: Call): Promise<number> {
  if (call.flag("uninstall")) return uninstall.run(call);
  return runSetup(call, job, await optionsOf(call), summarise);
}

/** `next-cycle install`, which install.ts runs too. */
export const command: Command = {
  about: "Install or upgrade",
  flags: {
    ...NODE_FLAGS,
    ...DRY_RUN_FLAG,
    uninstall: "The same as the uninstall verb",
    "runtime NAME": "deno or bun (as installed, else this one)",
    "replace-hooks": "Take the place of another install's hooks",
    statusline: "Add our status line, if you have none",
    ...Object.fromEntries(
      KEYS.map((key) => [`${flagOf(key)} VALUE`, `${SETTINGS[key].help} (${SETTINGS[key].usual})`]),
    ),
    ...JSON_FLAG,
  },
  examples: ["install --threshold 25%", "install --nodes mac,gpu --mode observe"],
  job,
  run,
};
