import * as fs from "node:fs";
import { OLD_CLAUDE, snapshot } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { assertHookClears, doctor, findingsIn, launcherOf, replaceProgram, THEIRS } from "./helpers.ts";

const setPolicy = (box, policy) => box.write(`${box.dirs.claude}/remote-settings.json`, policy);

test(
  "doctor fails before the install, passes after it, and changes nothing",
  { claude: OLD_CLAUDE, needs: ["tmux"] },
  async (box) => {
    assert.match(await doctor(box, 1), /fail install: next-cycle is not installed/);
    await box.install();
    const before = snapshot(box.home);
    assert.match(
      await doctor(box, 0),
      /ok hooks.*warn mod: .*this is 2\.1\.276.*auto would take tmux.*warn notify: No target.*warn live: .*doctor --live/s,
    );
    assert.deepEqual(snapshot(box.home), before);
  },
);

test("doctor names each setting that keeps the cycle from working", async (box) => {
  await box.install();
  const good = box.json(box.settingsPath);
  for (
    const [settings, code, finding] of [
      [{ disableAllHooks: true }, 1, /fail hooks allowed: disableAllHooks/],
      [{ env: { CLAUDE_CODE_SIMPLE: 1 } }, 1, /fail hooks allowed: env\.CLAUDE_CODE_SIMPLE/],
      [{ env: { NEXT_CYCLE_THRESHOLD: "0.3" } }, 1, /fail settings: NEXT_CYCLE_THRESHOLD/],
      [{ hooks: { ...good.hooks, Stop: [] } }, 1, /fail hooks: .*lacks our Stop hook/],
      [{ permissions: { deny: ["Write"] } }, 0, /warn handoff file: The deny rule Write/],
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

test("the installer and doctor name another tool's hook that Claude Code would refuse", async (box) => {
  box.write(box.settingsPath, {
    hooks: {
      PreToolUse: [{ hooks: [THEIRS] }, THEIRS],
      Notification: [{ hooks: [{ command: "true" }] }],
      PostToolUse: { hooks: [THEIRS] },
      subagentStop: [{ hooks: [THEIRS] }],
      EventOfALaterVersion: [{ hooks: [THEIRS] }],
    },
  });
  for (const findings of [findingsIn(await box.install(["--json"])), await doctor(box, 1)]) {
    assert.match(findings, /fail Claude settings: hooks\.PreToolUse\[1\] in .* lacks its inner "hooks" list/);
    assert.match(findings, /hooks\.Notification\[0\] in .* no "type"/);
    assert.match(findings, /hooks\.PostToolUse in .* is not a list/);
    assert.match(findings, /hooks\.subagentStop in .* the nearest is SubagentStop/);
    assert.equal(findings.match(/Claude settings/g).length, 4);
  }
});

const MANAGED_MODS = {
  pluginConfigs: { "cc-plugin-sec-default@builtin": { options: { allowManagedModsOnly: true } } },
};

test("doctor names the managed policy that turns the hooks or the mod off", { needs: ["tmux"] }, async (box) => {
  await box.install();
  for (
    const [policy, code, finding] of [
      [{ allowManagedHooksOnly: true }, 1, /fail hooks allowed: allowManagedHooksOnly/],
      [{ strictPluginOnlyCustomization: true }, 1, /fail hooks allowed: strictPluginOnlyCustomization/],
      [{ strictPluginOnlyCustomization: ["hooks"] }, 1, /fail hooks allowed: strictPluginOnlyCustomization/],
      [{ strictPluginOnlyCustomization: ["mcp"] }, 0, /auto would take mod/],
      [MANAGED_MODS, 0, /warn mod: allowManagedModsOnly.*auto would take tmux/s],
    ]
  ) {
    setPolicy(box, policy);
    assert.match(await doctor(box, code), finding);
  }
});

test("doctor fails where no driver can clear, and where the one that is set cannot", async (box) => {
  await box.install();
  replaceProgram(box, "tmux", "echo tmux 2.9a");
  assert.match(await doctor(box, 0), /warn tmux: It needs tmux 3\.1 or later, and this is 2\.9a/);
  assert.match(await doctor(box, 1, [], { env: { NEXT_CYCLE_DRIVER: "tmux" } }), /fail driver: It is set to tmux/);
  setPolicy(box, MANAGED_MODS);
  assert.match(await doctor(box, 1), /fail driver: Neither the mod nor tmux/);
  assert.match(findingsIn(await box.install(["--json"])), /Neither the mod nor tmux/);
});

test("doctor finds a damaged copy and a damaged mod, and an install mends both", async (box) => {
  await box.install();
  box.write(`${box.dirs.data}/current/hooks/stop.ts`, "");
  box.write(`${box.dirs.claude}/skills/next-cycle/hooks/register.ts`, "");
  assert.match(
    await doctor(box, 1),
    /copy has been changed.*Stop hook failed its trial.*warn mod: .*register\.ts is not as/s,
  );
  fs.rmSync(`${box.dirs.claude}/skills`, { recursive: true });
  assert.match(await doctor(box, 1), /warn mod: It is not installed/);
  assert.match((await box.install()).stdout, /is updated/);
  assert.doesNotMatch(await doctor(box, 0), /warn (mod|install)/);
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
