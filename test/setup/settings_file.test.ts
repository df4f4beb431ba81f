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

for (const version of Object.keys(RELEASES)) {
  test(`an upgrade from ${version} puts hooks in the place of the rule for every lane, in each config folder`, async (box) => {
    const from = released(box, version);
    const second = `${box.home}/.claude-work`;
    await box.install([], { from });
    await box.install([], { from, env: { CLAUDE_CONFIG_DIR: second } });
    const before = box.json(box.settingsPath);
    assert.match(before.permissions.allow[0], /\*\/\*\/next-cycle\.md/);
    assert.match(await doctor(box, 1), /fail hooks: .*lacks our .*PreToolUse.* hook\. → In a clone/);
    await box.install();
    for (const path of [box.settingsPath, `${second}/settings.json`]) {
      const { hooks, permissions } = box.json(path);
      const [old] = before.hooks.Stop[0].hooks;
      const stop = { ...old, command: `${box.dirs.data}/current/bin/hook`, args: [old.command, ...old.args] };
      assert.deepEqual([permissions.allow, hooks.Stop], [[], [{ hooks: [stop] }]]);
      assert.equal(hooks.PostToolBatch[0].hooks[0].async, true);
      assert.ok(hooks.SessionEnd && hooks.PreToolUse && hooks.PermissionRequest);
    }
    await box.install(["--uninstall"]);
    assert.deepEqual([fs.readdirSync(box.dirs.claude), fs.readdirSync(second)], [[], []]);
  });
}

test("a hook of ours that a matcher hides fails doctor, and an install moves it", async (box) => {
  await box.install();
  const settings = box.json(box.settingsPath);
  const [ours] = settings.hooks.SessionStart[0].hooks;
  settings.hooks.SessionStart = [{ matcher: "startup", hooks: [ours, THEIRS] }];
  box.write(box.settingsPath, settings);
  assert.match(await doctor(box, 1), /fail hooks: .*lacks our SessionStart hook/);
  await box.install();
  assert.deepEqual(box.json(box.settingsPath).hooks.SessionStart, [
    { matcher: "startup", hooks: [THEIRS] },
    { hooks: [ours] },
  ]);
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
