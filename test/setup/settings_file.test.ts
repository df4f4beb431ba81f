import { Buffer } from "node:buffer";
import * as fs from "node:fs";
import { released, RELEASES } from "../harness/release.ts";
import { REPO, scratch } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import {
  assertHookClears,
  assertRefused,
  doctor,
  findingsIn,
  OTHER,
  placeRuntime,
  SETTINGS,
  stopHook,
  THEIRS,
} from "./helpers.ts";

test("a broken settings.json is untouched, and the message names file, line and cause", async (box) => {
  for (
    const [text, cause] of [
      ['{\n  // mine\n  "a": 1\n}', /settings\.json, line 2: a comment/],
      ['{\n  "a": [1,\n  ]\n}', /settings\.json, line 2: a trailing comma/],
      ['{\n  "a": 1,\n  "b": {', /settings\.json, line 3: the file is cut short/],
      ['{\n  "a": 1\n  "b": 2\n}', /line 3: a comma or \} was expected/],
      ['{"hooks": {"Stop": {}}}', /"hooks\.Stop" must be a list/],
      [Buffer.from("\uFEFF{}", "utf16le"), /settings\.json is not UTF-8/],
      [Buffer.from('{"a": "\xe9"}', "latin1"), /settings\.json is not UTF-8\. Save it as UTF-8/],
    ]
  ) {
    box.write(box.settingsPath, text);
    await assertRefused(box, [], cause);
  }
  fs.rmSync(box.settingsPath);
  fs.mkdirSync(box.settingsPath);
  await assertRefused(box, [], /settings\.json is not a file/);
});

const pretty = JSON.stringify(SETTINGS, null, "\t");
for (
  const [style, text, kept] of [
    [
      "a BOM, CRLF, tabs and no final newline",
      `\uFEFF${pretty.replaceAll("\n", "\r\n")}`,
      /^\uFEFF\{(\r\n\t+[^\s][^\r\n]*)+\r\n\}$/,
    ],
    [
      "four spaces and odd numbers",
      '{\n    "a": 1.0,\n    "b": ["\\u00e9", 1e3],\n    "hooks": { }\n}\n',
      /^\{\n {4}"a": 1\.0,\n {4}"b": \["\\u00e9", 1e3\],(\n( {4})+\S.*)+\n\}\n$/,
    ],
    ["one line", JSON.stringify(SETTINGS), /^[^\n]+$/],
    ["nothing in it", "", /^\{\n {2}"hooks"/],
    ["no file at all", undefined, /^\{\n {2}"hooks"/],
  ]
) {
  test(`settings.json with ${style} works, keeps its style and is restored`, async (box) => {
    if (text !== undefined) box.write(box.settingsPath, text);
    await box.install();
    assert.match(box.read(box.settingsPath), kept);
    await assertHookClears(box);
    await box.install(["--uninstall"]);
    assert.equal(box.read(box.settingsPath), text);
  });
}

test("a link into a dotfiles repository and its mode are kept", async (box) => {
  for (const mode of [0o600, 0o664]) {
    const real = box.write("dotfiles/settings.json", SETTINGS);
    fs.chmodSync(real, mode);
    fs.rmSync(box.settingsPath, { force: true });
    fs.symlinkSync("../../dotfiles/settings.json", box.settingsPath);
    for (const args of [[], ["--uninstall"]]) {
      await box.install(args);
      assert.ok(fs.lstatSync(box.settingsPath).isSymbolicLink());
      assert.equal(fs.statSync(real).mode & 0o777, mode);
      assert.equal(box.read(real).includes("next-cycle"), args.length === 0);
    }
  }
});

test("another tool's hook in our group survives an upgrade and the uninstall", async (box) => {
  placeRuntime(box, `home/.${OTHER}/bin/${OTHER}`, OTHER);
  await box.install();
  const settings = box.json(box.settingsPath);
  settings.hooks.Stop[0].hooks.push(THEIRS);
  box.write(box.settingsPath, { ...settings, theme: "dark" });
  await box.install(["--runtime", OTHER]);
  assert.deepEqual(box.json(box.settingsPath).hooks.Stop[0].hooks.map(({ command, args }) => args?.[0] ?? command), [
    `${box.home}/.${OTHER}/bin/${OTHER}`,
    THEIRS.command,
  ]);
  assert.match((await box.install()).stdout, /is unchanged/, "the chosen runtime stays");
  await box.install(["--uninstall"]);
  assert.deepEqual(box.json(box.settingsPath), { hooks: { Stop: [{ hooks: [THEIRS] }] }, theme: "dark" });
});

const KEYS = '{ "bindings": [{ "context": "Chat", "bindings": { "ctrl+e": "chat:externalEditor" } }] }';

for (const version of Object.keys(RELEASES)) {
  test(`an upgrade from ${version} leaves one hook, and no rule or key, in each config folder`, async (box) => {
    const from = released(box, version);
    const second = `${box.home}/.claude-work`;
    const keys = box.write(`${box.dirs.claude}/keybindings.json`, KEYS);
    await box.install([], { from });
    await box.install([], { from, env: { CLAUDE_CONFIG_DIR: second } });
    assert.ok(version === "0.3.0" ? box.read(keys) !== KEYS : box.json(box.settingsPath).permissions.allow[0]);
    assert.match(await doctor(box, 1), /fail mod: .* → In a clone/);
    await box.install();
    for (const path of [box.settingsPath, `${second}/settings.json`]) {
      assert.deepEqual(box.json(path), { hooks: { Stop: [{ hooks: [stopHook(box)] }] } });
    }
    assert.deepEqual([box.read(keys), fs.readdirSync(second).sort()], [KEYS, ["settings.json", "skills"]]);
    await doctor(box, 0, [], { env: { CLAUDE_CONFIG_DIR: second } });
    await box.install(["--uninstall"]);
    assert.deepEqual([fs.readdirSync(box.dirs.claude), fs.readdirSync(second)], [["keybindings.json"], []]);
  });
}

test("a binding that the user has added to the group of 0.3.0 outlives its keys, and a link stays one", async (box) => {
  const path = `${box.dirs.claude}/keybindings.json`;
  fs.symlinkSync(box.write("dotfiles/keys.json", { bindings: [] }), path);
  await box.install([], { from: released(box, "0.3.0") });
  const [group] = box.json(path).bindings;
  box.write(path, { bindings: [{ ...group, bindings: { ...group.bindings, "ctrl+s": null } }] });
  await box.install(["--uninstall"]);
  assert.deepEqual(box.json(path), { bindings: [{ context: "Chat", bindings: { "ctrl+s": null } }] });
  assert.ok(fs.lstatSync(path).isSymbolicLink());
});

test("our hook under a matcher fails doctor, and an install moves it", async (box) => {
  await box.install();
  const ours = stopHook(box);
  box.write(box.settingsPath, { hooks: { Stop: [{ matcher: "startup", hooks: [ours, THEIRS] }] } });
  assert.match(await doctor(box, 1), /fail hooks: .*lacks our Stop hook/);
  await box.install();
  assert.deepEqual(box.json(box.settingsPath).hooks.Stop, [{ matcher: "startup", hooks: [THEIRS] }, { hooks: [ours] }]);
});

test("a second machine that shares settings.json changes nothing, and the remedy leaves both working", async (box) => {
  const second = scratch({ homeName: "other's home" });
  box.onClose(second.close);
  const shared = box.write("dotfiles/settings.json", SETTINGS);
  for (const machine of [box, second]) fs.symlinkSync(shared, machine.settingsPath);
  await box.install();
  const wired = box.read(shared);
  await assertRefused(second, [], /another install's hooks.*Nothing was\s+changed/s);
  assert.match(findingsIn(await second.install(["--uninstall", "--json"])), /warn shared settings: .*left as it is/);
  assert.equal(box.read(shared), wired);

  const { error } = JSON.parse((await second.script("install.ts", ["--json"])).stdout).nodes[0];
  placeRuntime(second, "other's home/.bun/bin/bun", "bun");
  assert.equal(
    (await second.exec(["sh", "-c", [...error.matchAll(/`(.*?)`/g)].map(([, command]) => command).join(" && ")], {
      cwd: REPO,
    })).code,
    0,
  );
  for (const machine of [box, second]) await doctor(machine, 0);
});
