import * as fs from "node:fs";
import { allowRule, type Dirs } from "../core/dirs.ts";
import { newId, readText } from "../core/files.ts";
import { flagOf, type Key, parseSetting, readConfig, type Settings, settingsFrom } from "../core/settings.ts";
import { ifExists, list, makeDir, messageOf } from "../core/sys.ts";
import * as checks from "./checks.ts";
import { applyEdit, differs, type Edit, readExact, switchLink } from "./edits.ts";
import { get, set } from "./json_edit.ts";
import { launcher, mod, modDir, ownsLauncher, statusLineCommand } from "./parts.ts";
import { buildOf, copyProduct } from "./product.ts";
import { type InstallRecord, readRecord, recordPath } from "./record.ts";
import { findRuntime, RUNNING, type Runtime } from "./runtime.ts";
import { trial } from "./trial.ts";
import { hookCommands, hooksIn, OLDEST_CLAUDE, readClaudeSettings, wire } from "./wiring.ts";

export interface InstallOptions {
  dryRun?: boolean;
  runtime?: Runtime["name"];
  statusLine?: boolean;
  /** Settings given as flags, as they were typed. */
  settings?: Partial<Record<Key, string>>;
  /** The SSH alias, when it is run over SSH. */
  node?: string;
}

/** What an install or uninstall did, or would do. */
export interface SetupReport {
  result: "installed" | "upgraded" | "updated" | "unchanged" | "uninstalled" | "not installed";
  runtime: string | null;
  claude: string | null;
  before: string | null;
  after: string | null;
  changes: string[];
  findings: checks.Finding[];
}

/** config.json with the flags' settings in it, and all that it had. */
async function configure(dirs: Dirs, flags: InstallOptions["settings"] = {}, claudeSettings: string) {
  const path = `${dirs.config}/config.json`;
  const stored = await readConfig(path);
  const wanted = { ...flags };
  for (const [key, value] of Object.entries(flags)) {
    await parseSetting(key as Key, value, `--${flagOf(key)}`, dirs.home);
  }
  const inForce = (): Promise<Settings> => settingsFrom({ ...stored, ...wanted }, path, {}, dirs.home);
  const rivals = checks.findRivals(dirs, claudeSettings, (await inForce()).marker);
  if (rivals.length > 0 && !flags.driver && (await inForce()).driver !== "marker") wanted.driver = "marker";
  const entries = Object.entries(wanted).map(([key, value]) => [key, value.trim()] as const)
    .filter(([key, value]) => stored[key] !== value);
  const old = readText(path);
  const text = entries.reduce(
    (text, [key, value]) => set(text, [key], value),
    old?.trim() ? old : '{\n  "version": 1\n}\n',
  );
  const edit = { path, text: entries.length > 0 || !old ? text : fs.readFileSync(path), mode: 0o600, forceMode: true };
  return { edit, rivals, settings: await inForce(), changes: entries.map(([key, value]) => `~ ${key}: ${value}`) };
}

/** Installs or upgrades on this machine. Nothing is switched until the new copy has passed its trial. */
export async function install(dirs: Dirs, options: InstallOptions, step = (_: string) => {}): Promise<SetupReport> {
  const old = readRecord(dirs);
  const claude = checks.claudeVersion();
  if (checks.isOlder(claude, OLDEST_CLAUDE)) {
    throw new Error(`Claude Code ${claude} is older than ${OLDEST_CLAUDE}, and could stall on our hooks. Upgrade it.`);
  }
  const settingsPath = `${dirs.claude}/settings.json`;
  const config = await configure(dirs, options.settings, readClaudeSettings(settingsPath));
  const runtime = findRuntime(options.runtime ?? (old && fs.existsSync(old.runtime.path) ? old.runtime : RUNNING).name);
  const build = buildOf();
  const [copy, current] = [`${dirs.data}/versions/${build}`, `${dirs.data}/current`];
  const hooks = hookCommands(runtime, current, dirs);
  const needsCopy = buildOf(copy) !== build;
  const linked = ifExists(() => fs.readlinkSync(current));
  const statusLine = statusLineCommand(dirs);

  /** Run again after the trial, so that an edit of settings.json made meanwhile is kept. */
  const plan = (): { edits: Edit[]; changes: string[] } => {
    const [exact, text] = [readExact(settingsPath), readClaudeSettings(settingsPath)];
    const [wired, wiring] = wire(text, hooks, allowRule(dirs.state), options.statusLine ? statusLine : undefined);
    const backup = exact === undefined || wired === text ? null : `${dirs.state}/backups/settings.${newId()}.json`;
    const original = hooksIn(text).some(({ ours }) => ours) ? old?.claude[dirs.claude] ?? null : backup;
    const node = options.node ?? old?.node;
    const record: InstallRecord = {
      version: 1,
      build,
      runtime,
      node,
      claude: { ...old?.claude, [dirs.claude]: original },
    };
    const groups: [Edit[], ...string[]][] = [
      [[config.edit], config.edit.path, ...config.changes],
      [mod(dirs), `${modDir(dirs.claude)}: the mod`],
      [ownsLauncher(dirs) ? [launcher(dirs, runtime)] : [], `${launcher(dirs, runtime).path}: the launcher`],
      [[{ path: recordPath(dirs), text: `${JSON.stringify(record, null, 2)}\n` }], `${recordPath(dirs)}: the record`],
      [backup && exact !== undefined ? [{ path: backup, text: exact }] : [], `${backup}: a backup of settings.json`],
      [[{ path: settingsPath, text: wired }], settingsPath, ...wiring],
    ];
    const needed = groups.filter(([edits]) => edits.some(differs));
    const changes = needed.flatMap(([, title, ...details]) => [`${title}`, ...details.map((line) => `  ${line}`)]);
    if (needsCopy || linked !== `versions/${build}`) changes.unshift(`${current}: version ${build}`);
    return { edits: needed.flatMap(([edits]) => edits.filter(differs)), changes };
  };

  let { changes } = plan();
  if (!options.dryRun) {
    const undo: (() => void)[] = [];
    try {
      step("copying");
      for (const dir of [dirs.config, dirs.state, dirs.data]) {
        if (!fs.existsSync(dir)) undo.push(() => fs.rmSync(dir, { recursive: true, force: true }));
        makeDir(dir);
        if (fs.statSync(dir).mode & 0o077) fs.chmodSync(dir, 0o700);
      }
      if (needsCopy) {
        const draft = `${copy}.${newId()}.tmp`;
        undo.push(() => fs.rmSync(linked === `versions/${build}` ? draft : copy, { recursive: true, force: true }));
        copyProduct(draft);
        fs.rmSync(copy, { recursive: true, force: true });
        fs.renameSync(draft, copy);
      }
      step("trial run");
      await trial(hookCommands(runtime, copy, dirs), { whole: true });
      step("switching");
      const final = plan();
      changes = final.changes;
      if (linked !== `versions/${build}`) {
        switchLink(current, `versions/${build}`);
        undo.push(() => switchLink(current, linked));
      }
      for (const edit of final.edits) undo.push(applyEdit.bind(null, applyEdit(edit)));
      if (changes.length > 0) await trial(hooks);
    } catch (error) {
      for (const takeBack of undo.reverse()) takeBack();
      throw new Error(`${messageOf(error).replace(/\.$/, "")}. Nothing was changed.`);
    }
    // The version before stays, since a worker or a session's next hook may still be loading it.
    for (const name of linked === `versions/${build}` ? [] : list(`${dirs.data}/versions`)) {
      if (name !== build && `versions/${name}` !== linked) {
        fs.rmSync(`${dirs.data}/versions/${name}`, { recursive: true });
      }
    }
  }

  const theirs = options.statusLine && ![undefined, statusLine].includes(
    get(readClaudeSettings(settingsPath), ["statusLine", "command"]) as string | undefined,
  );
  const findings = [
    ...checks.rivalFindings(config.rivals, config.settings),
    ...checks.compactionFindings(dirs, config.settings, claude),
    ...checks.policyFindings(dirs, [settingsPath]),
    ...checks.pathFindings(dirs, runtime, { checkPath: !options.node }),
    ...theirs
      ? [
        checks.warn(
          "status line",
          "You have a status line, and it is kept.",
          "Call next-cycle statusline from it, with the same input.",
        ),
      ]
      : [],
  ];
  const result = !old ? "installed" : old.build !== build ? "upgraded" : changes.length > 0 ? "updated" : "unchanged";
  return {
    result,
    runtime: runtime.name,
    claude: claude ?? null,
    before: old?.build ?? null,
    after: build,
    changes,
    findings,
  };
}
