/** `install` and `uninstall`, on this machine or on several. */
import type { Dirs } from "../../base/paths.ts";
import { dirsOf } from "../../base/processes.ts";
import { ours, remedyText } from "../../base/remedy.ts";
import { flagOf, KEYS, parseChoice, parseSetting, SETTINGS } from "../../config/settings.ts";
import { alone } from "../../setup/config_file.ts";
import type { Finding } from "../../setup/finding.ts";
import { installHere, type InstallOptions, type SetupReport } from "../../setup/install.ts";
import { uninstallHere } from "../../setup/uninstall.ts";
import { rememberNodes } from "../../remote/node_list.ts";
import type { NodeResult } from "../../remote/protocol.ts";
import { aimAt, failureText, printFailures, printOfNode, printProblems } from "../advice.ts";
import { type Fleet, startOn } from "../fleet.ts";
import { card } from "../layout.ts";
import { isOk, nodeVerb } from "../node_verb.ts";
import { print, printWrapped } from "../terminal.ts";
import { type Call, usage } from "../verb.ts";

type Result = NodeResult<SetupReport>;
type Outcome = { dryRun: boolean; nodes: Result[] };

const DRY_RUN_FLAG = { "dry-run": "Show what would change, and change nothing" };

/** Every value is checked here, before any node is changed. */
function optionsOf({ flag, value }: Call): InstallOptions {
  const settings: InstallOptions["settings"] = {};
  for (const key of KEYS.filter((key) => value(flagOf(key)) !== undefined)) {
    settings[key] = value(flagOf(key));
    usage(() => parseSetting(key, settings[key], `--${flagOf(key)}`, dirsOf().home));
  }
  const name = value("runtime");
  const runtime = name === undefined
    ? undefined
    : usage(() => parseChoice(name, ["deno", "bun"] as const), "--runtime ");
  return { settings, runtime, statusLine: flag("statusline"), replaceHooks: flag("replace-hooks") };
}

function task(dirs: Dirs, options: InstallOptions & { isUninstall: boolean }): Promise<SetupReport> {
  const act = () => options.isUninstall ? uninstallHere(dirs, options) : installHere(dirs, options);
  return options.dryRun ? act() : alone(dirs, act);
}

async function ask(call: Call, fleet: Fleet): Promise<Outcome> {
  const [dryRun, isUninstall] = [call.flag("dry-run"), call.verb === "uninstall" || call.flag("uninstall")];
  const results = await Promise.all(startOn(fleet, task, { ...optionsOf(call), dryRun, isUninstall }));
  const namesOf = (isMeant: (result: Result) => boolean): string[] => results.filter(isMeant).map(({ node }) => node);
  // A node that is down is remembered, but not a name that means nothing to ssh.
  const added = isUninstall ? [] : namesOf(({ errorCode }) => errorCode !== "unknown-host");
  const gone = isUninstall ? namesOf(({ error }) => !error) : [];
  const remember = () => rememberNodes(dirsOf(), { nodes: added, sshConfig: fleet.sshConfig }, gone);
  if (fleet.reach === "named" && !dryRun) await alone(dirsOf(), remember);
  return { dryRun, nodes: results.map((result) => ({ ok: !result.error, ...result })) };
}

function summaryOf({ result, after, runtime }: Result, dryRun: boolean): string {
  if (dryRun) return `next-cycle would be ${result}. This dry run has changed nothing.`;
  return after ? `next-cycle ${after} is ${result}, and runs under ${runtime}.` : `next-cycle is ${result}.`;
}

function printOutcome({ nodes, dryRun }: Outcome, fleet: Fleet): void {
  const [first] = nodes;
  if (fleet.reach === "here" && first?.error) throw new Error(failureText(fleet, first));
  for (const { node, changes = [] } of dryRun ? nodes : []) {
    if (changes.length > 0) print(card(`This is what would happen on ${node}:`, changes));
  }
  // A finding does not undo an install, so none is shown as a failure.
  const asWarning = (finding: Finding): Finding => ({ ...finding, level: "warn" });
  printProblems(fleet, nodes.map((result) => ({ ...result, findings: result.findings?.map(asWarning) })));
  for (const result of nodes) if (!result.error) printOfNode(fleet, result.node, summaryOf(result, dryRun));
  printFailures(fleet, nodes);
  if (dryRun) return;
  const installed = nodes.filter(({ after }) => after).map(({ node }) => node);
  const proof = ours("Next, prove it on your own Claude Code with", "doctor", "--live");
  if (installed.length > 0) printWrapped(remedyText(proof, aimAt(fleet, installed)));
  else if (isOk({ nodes })) printWrapped("Your settings, the log and the archived handoffs stay.");
}

const SHARED = { task, copy: "sent", ask, print: printOutcome } as const;

export const install = nodeVerb({
  about: "Install or upgrade",
  flags: {
    ...DRY_RUN_FLAG,
    uninstall: "Do the same as the verb uninstall",
    "runtime NAME": "Run under deno or bun (the one from before, or else this one)",
    "replace-hooks": "Take the place of another install's hooks",
    statusline: "Add our status line, if you have none",
    ...Object.fromEntries(
      KEYS.map((key) => [`${flagOf(key)} VALUE`, `${SETTINGS[key].help} (${SETTINGS[key].usual})`]),
    ),
  },
  examples: ["install --threshold 25%", "install --nodes mac,gpu --mode observe"],
  ...SHARED,
});

export const uninstall = nodeVerb({
  about: "Remove next-cycle, but keep your settings, the log and the archived handoffs",
  flags: DRY_RUN_FLAG,
  examples: ["uninstall --dry-run", "uninstall --nodes all"],
  ...SHARED,
});
