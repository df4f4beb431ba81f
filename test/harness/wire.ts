import { RUNNING } from "../../lib/base/processes.ts";
import { flagOf, KEYS } from "../../lib/config/settings.ts";
import { configure } from "../../lib/setup/config_file.ts";
import { buildOf, stage, switchTo } from "../../lib/setup/copies.ts";
import { applyEdit } from "../../lib/setup/edits.ts";
import { plan } from "../../lib/setup/plan.ts";
import * as fs from "node:fs";

/**
 * A first install for tests that are not about installing: the installer's own files, without its checks and trial
 * runs, which take as long as many a test. Under Deno those fill its cache, as on a real node, so there they stay.
 */
export async function wire(box, flags = []) {
  if (RUNNING.name === "deno") return void await box.install(flags);
  const { dirs } = box;
  const settings = {};
  for (let index = 0; index < flags.length; index += 2) {
    const key = KEYS.find((key) => `--${flagOf(key)}` === flags[index]);
    if (!key) throw new Error(`${flags[index]} is no setting. Use box.install.`);
    settings[key] = flags[index + 1];
  }
  const record = { version: 1, build: buildOf(), runtime: RUNNING, claude: {} };
  for (const dir of [dirs.config, dirs.state, dirs.data]) fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  stage(dirs, record.build);
  switchTo(dirs, record.build);
  const { edits, mods } = plan(dirs, { record, config: configure(dirs, settings).edit, statusLine: false });
  for (const edit of [...edits, ...mods]) applyEdit(edit);
}
