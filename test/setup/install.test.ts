import * as fs from "node:fs";
import process from "node:process";
import { snapshot } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { assertHookClears, assertRefused, doctor, launcherOf, replaceProgram, SETTINGS, THEIRS } from "./helpers.ts";

test("an install outlives its clone, a second run changes nothing, and uninstalling gives the rest back", async (box) => {
  box.write(box.settingsPath, SETTINGS);
  const [original, from] = [box.read(box.settingsPath), box.clone()];
  const clone = snapshot(from);
  const { stdout } = await box.install(["--threshold", "25%"], { from });
  assert.match(stdout, /\.local\/bin is not on PATH.*is installed.*doctor --live/s);
  // Two warnings of two lines each come from this box's runtime and PATH.
  assert.ok(stdout.trimEnd().split("\n").length <= 6, stdout);
  assert.deepEqual(snapshot(from), clone);
  assert.deepEqual(box.json(box.configPath), { version: 1, threshold: "25%" });
  assert.deepEqual(box.json(box.settingsPath).hooks.Stop[0], { hooks: [THEIRS] });
  const [backup] = fs.readdirSync(`${box.dirs.state}/backups`);
  assert.equal(box.read(`${box.dirs.state}/backups/${backup}`), original);

  const installed = snapshot(box.home);
  assert.match((await box.install([], { from })).stdout, /is unchanged/);
  assert.deepEqual(snapshot(box.home), installed);

  fs.rmSync(from, { recursive: true });
  await assertHookClears(box);
  const launcher = launcherOf(box);
  assert.equal((await box.exec([launcher, "install", "--scope", "ALL"])).code, 0);
  assert.deepEqual(box.json(box.configPath), { version: 1, threshold: "25%", scope: "ALL" });
  assert.equal((await box.exec([launcher, "uninstall"])).code, 0);
  assert.equal(box.read(box.settingsPath), original);
  assert.deepEqual([launcher, box.dirs.data, `${box.dirs.claude}/skills`, box.configPath].map(fs.existsSync), [
    false,
    false,
    false,
    true,
  ]);
  assert.match((await box.install(["--uninstall"])).stdout, /not installed/);
});

test("--dry-run shows the difference and changes nothing", async (box) => {
  box.write(box.settingsPath, SETTINGS);
  for (const args of [["--mode", "observe"], ["--uninstall"]]) {
    const before = snapshot(box.home);
    const { stdout } = await box.install([...args, "--dry-run"]);
    assert.match(
      stdout,
      args.length > 1
        ? /config\.json gets mode observe.*settings\.json gets our Stop hook.*the mod/s
        : /settings\.json loses our entries/,
    );
    assert.deepEqual(snapshot(box.home), before);
    await box.install(args);
  }
});

test("a bad flag or config, or a folder that cannot be made, changes nothing", async (box) => {
  await assertRefused(box, ["--threshold", "0.3"], /--threshold: "0\.3" could mean 30% or 0\.3%/);
  await assertRefused(box, ["--treshold", "30%"], /Did you mean --threshold\?/);
  await assertRefused(box, ["--runtime", "node"], /--runtime must be one of deno, bun/);
  await assertRefused(box, [], /a-file/, { env: { XDG_STATE_HOME: box.write("a-file", "") } });
  box.write(box.configPath, { threshold: "lots" });
  await assertRefused(box, [], /threshold in .*config\.json/);
  await box.install(["--threshold", "20"]);
});

test("a home with a space, quotes and Korean in it works", { homeName: `내 집 'a' "b" $c, d` }, async (box) => {
  await box.install(["--statusline"]);
  await assertHookClears(box);
  assert.equal((await box.exec([launcherOf(box), "doctor"])).code, 0);
  assert.match(
    (await box.exec(["sh", "-c", box.json(box.settingsPath).statusLine.command], { input: '{"session_id": "a"}' }))
      .stdout,
    /to clear/,
  );
  await box.install(["--uninstall"]);
  assert.equal(box.read(box.settingsPath), undefined);
});

test("the trial run touches neither the marker nor the lane that this shell's variables name", async (box) => {
  await box.install([], { env: { CLAUDE_PID: "1", NEXT_CYCLE_MODE: "off" } });
  assert.deepEqual([box.read(box.marker), fs.readdirSync(box.dirs.state)], [undefined, []]);
});

test("a trial run that does not end is named as such", { together: true }, async (box) => {
  const from = box.clone();
  box.write(`${from}/hooks/stop.ts`, "setInterval(() => {}, 1000);");
  await assertRefused(box, [], /failed its trial run.*had not ended after 30 s.*try again later/s, { from });
});

test("a failed upgrade leaves the old version working; a good one keeps only the version before", async (box) => {
  await box.install();
  const from = box.clone();
  const stop = box.read(`${from}/hooks/stop.ts`);
  box.write(`${from}/hooks/stop.ts`, "// It runs, and does nothing.");
  await assertRefused(box, ["--threshold", "20%"], /Stop hook failed its trial run/, { from });
  await assertHookClears(box);
  const settings = box.read(box.settingsPath);
  box.write(`${from}/hooks/stop.ts`, stop);
  for (const version of ["1.0.0", "2.0.0"]) {
    box.write(`${from}/package.json`, { version });
    await box.install([], { from });
  }
  assert.deepEqual(fs.readdirSync(`${box.dirs.data}/versions`).map((name) => name.split("+")[0]).sort(), [
    "1.0.0",
    "2.0.0",
  ]);
  assert.equal(box.read(box.settingsPath), settings);
  await assertHookClears(box);
});

test("what is the user's own is never replaced: a status line, a launcher, a skill", async (box) => {
  const statusLine = { type: "command", command: "mine" };
  box.write(box.settingsPath, { statusLine });
  const launcher = box.write(launcherOf(box), "mine");
  assert.match((await box.install(["--statusline"])).stdout, /is not ours.*You have a status line/s);
  assert.deepEqual(box.json(box.settingsPath).statusLine, statusLine);
  await box.install(["--uninstall"]);
  assert.deepEqual([box.json(box.settingsPath), box.read(launcher)], [{ statusLine }, "mine"]);
  box.write(`${box.dirs.claude}/skills/next-cycle/SKILL.md`, "mine");
  await assertRefused(box, [], /a skill of yours/);
});

test("a damaged install.json is named with its cause, and is never overwritten", async (box) => {
  await box.install();
  const path = `${box.dirs.data}/install.json`;
  const good = box.read(path);
  for (
    const [text, cause] of [
      ['{"version":1}', /install\.json: "build" is not as the installer wrote it/],
      [good.replace(/"name": "\w+"/, '"name": "node"'), /install\.json: "runtime" is not as/],
      ['{\n  "version": 1,\n}', /install\.json, line 2: a trailing comma/],
      ["", /install\.json is empty/],
    ]
  ) {
    box.write(path, text);
    await assertRefused(box, [], cause);
    await assertRefused(box, ["--uninstall"], cause);
  }
  const findings = await doctor(box, 1);
  assert.match(findings, /fail install: .*install\.json is empty.*ok settings/s);
  const remedy = /run: (rm .*)/.exec(findings)[1];
  const mended = await box.exec(["sh", "-c", remedy], { env: { PATH: `${box.env.PATH}:${box.home}/.local/bin` } });
  assert.equal(mended.code, 0, mended.stderr);
  await doctor(box, 0);
});

test("a Claude Code that is too old is refused with the version needed, and fails doctor", async (box) => {
  const pretend = (version) => replaceProgram(box, "claude", `echo '${version} (Claude Code)'`);
  pretend("2.1.336");
  await assertRefused(box, [], /Claude Code 2\.1\.336 is older than 2\.1\.337\. Nothing was changed/);
  pretend("2.1.337");
  await box.install();
  pretend("2.1.99");
  assert.match(await doctor(box, 1), /fail Claude Code: .*2\.1\.99 is older than 2\.1\.337/);
});

test("the driver tmux becomes clear in config.json, and is refused in a flag or a variable", async (box) => {
  const stored = '{ "version": 1, "driver": "tmux",  "scope": "all" }';
  box.write(box.configPath, stored);
  await assertRefused(box, ["--driver", "tmux"], /--driver.*clear/s);
  await assertRefused(box, [], /NEXT_CYCLE_DRIVER.*clear/s, { env: { NEXT_CYCLE_DRIVER: "tmux" } });
  box.write(box.settingsPath, { env: { NEXT_CYCLE_DRIVER: "tmux" } });
  await assertRefused(box, [], /NEXT_CYCLE_DRIVER.*clear/s);
  fs.rmSync(box.settingsPath);

  // A running session of an earlier release has its variables in its lane.
  const { pid } = process;
  const session = box.write(`${box.dirs.claude}/sessions/${pid}.json`, { sessionId: "s", status: "idle" });
  box.write(`${box.dirs.state}/lanes/${pid}/lane-1.json`, {
    v: 2,
    session: "s",
    variables: { NEXT_CYCLE_DRIVER: "tmux" },
  });
  await assertRefused(box, [], /NEXT_CYCLE_DRIVER.*clear/s);
  fs.rmSync(session);
  await box.install();
  assert.equal(box.read(box.configPath), stored.replace("tmux", "clear"));
});
