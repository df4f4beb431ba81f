import * as fs from "node:fs";
import { snapshot } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { assertHookClears, doctor, findingsIn, launcherOf, stopHook } from "./helpers.ts";

test("doctor fails before the install, passes after it with no promise, and changes nothing", async (box) => {
  assert.match(await doctor(box, 1), /fail install: next-cycle is not installed/);
  await box.install();
  const before = snapshot(box.home);
  assert.match(await doctor(box, 0), /ok hooks.*ok mod.*warn notify: No target.*warn live: .*doctor --live/s);
  assert.match((await box.cli(["doctor"])).stdout, /^No check has failed\. Only the live check proves/m);
  assert.deepEqual(snapshot(box.home), before);
});

test("doctor names a bad variable, a missing hook and a threshold that is never reached", async (box) => {
  await box.install();
  const good = box.json(box.settingsPath);
  for (
    const [settings, code, finding] of [
      [{ env: { NEXT_CYCLE_THRESHOLD: "0.3" } }, 1, /fail settings: NEXT_CYCLE_THRESHOLD/],
      [{ env: { NEXT_CYCLE_DRIVER: "tmux" } }, 1, /fail settings: NEXT_CYCLE_DRIVER.*clear/],
      [{ hooks: { Stop: [] } }, 1, /fail hooks: .*lacks our Stop hook/],
      [{ hooks: { Stop: [{ hooks: [{ ...stopHook(box), async: true }] }] } }, 1, /fail hooks: .*in another form/],
      [{ autoCompactWindow: 200_000 }, 1, /fail threshold: .*180k.*config threshold 144k/],
      [{ env: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: "250k" } }, 1, /fail threshold: .*230k/],
      [{ autoCompactWindow: 200_000, autoCompactEnabled: false }, 0, /^(?![^]*threshold: )/],
      [{ autoCompactWindow: 330_000 }, 0, /^(?![^]*threshold: )/],
      [{ modelSettings: { "claude-opus-5-6": { autoCompactWindow: 200_000 } } }, 0, /warn threshold: .*opus-5-6.*180k/],
    ]
  ) {
    box.write(box.settingsPath, { ...good, ...settings });
    assert.match(await doctor(box, code), finding);
  }
});

test("doctor fails on a policy from the server that turns hooks or mods off", async (box) => {
  await box.install();
  const modsOnly = { "cc-plugin-sec-default@builtin": { options: { allowManagedModsOnly: true } } };
  for (
    const [policy, code] of [
      [{ allowManagedHooksOnly: true }, 1],
      [{ strictPluginOnlyCustomization: true }, 1],
      [{ strictPluginOnlyCustomization: ["hooks"] }, 1],
      [{ strictPluginOnlyCustomization: ["mcp"] }, 0],
      [{ pluginConfigs: modsOnly }, 1],
    ]
  ) {
    box.write(`${box.dirs.claude}/remote-settings.json`, policy);
    assert.equal(/^fail policy: /m.test(await doctor(box, code)), code === 1);
  }
});

test("doctor finds a damaged copy and a damaged mod, and an install mends both", async (box) => {
  await box.install();
  box.write(`${box.dirs.claude}/skills/next-cycle/lib/lane/steps.ts`, "");
  assert.match(await doctor(box, 1), /ok hooks.*fail mod: .*steps\.ts is missing or changed/s);
  box.write(`${box.dirs.data}/current/hooks/stop.ts`, "");
  fs.rmSync(`${box.dirs.claude}/skills`, { recursive: true });
  assert.match(await doctor(box, 1), /copy has been changed.*Stop hook failed its trial.*fail mod: /s);
  assert.match((await box.install()).stdout, /is updated/);
  assert.doesNotMatch(await doctor(box, 0), /warn install/);
});

test("with the hooks shut out, as by an uninstall that was killed, the launcher can mend or remove", async (box) => {
  const shutOut = () => fs.chmodSync(`${box.dirs.data}/current/bin/hook`, 0o600);
  await box.install();
  shutOut();
  assert.match(await doctor(box, 1), /copy has been changed/);
  assert.match((await box.exec([launcherOf(box), "install"])).stdout, /is updated/);
  await assertHookClears(box);
  shutOut();
  assert.equal((await box.exec([launcherOf(box), "uninstall"])).code, 0);
  assert.equal(fs.existsSync(box.dirs.data), false);
});

test("doctor fails on a state folder that is read-only, or full", async (box) => {
  await box.install();
  const command = [launcherOf(box), "doctor", "--json"];
  // A limit on the size of files stands for a full disk: an empty file can still be made.
  const full = await box.exec(["sh", "-c", 'trap "" XFSZ; ulimit -f 32; exec "$@"', "sh", ...command]);
  assert.match(findingsIn(full), /fail state: .* cannot be written to/);
  assert.deepEqual(fs.readdirSync(box.dirs.state), []);

  fs.chmodSync(box.dirs.state, 0o500);
  box.onClose(() => fs.chmodSync(box.dirs.state, 0o700));
  // Root ignores a folder's mode unless it gives up that right.
  const asOwner = fs.statSync(box.root).uid === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
  const readOnly = await box.exec([...asOwner, ...command]);
  assert.match(findingsIn(readOnly), /fail state: .* cannot be written to/);
  assert.deepEqual([full.code, readOnly.code], [1, 1]);
});

test("a threshold is judged against the auto-compact window that /autocompact saved", async (box) => {
  const findings = findingsIn(await box.install(["--threshold", "45%", "--json"]));
  assert.match(findings, /can never fire.*380k.*run: next-cycle config threshold 304k$/m);
  await doctor(box, 1);
  const modelSettings = { "claude-opus-5-6": { autoCompactWindow: 800_000 } };
  box.write(box.settingsPath, { ...box.json(box.settingsPath), modelSettings });
  await doctor(box, 0);
});
