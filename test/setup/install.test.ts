import { Buffer } from "node:buffer";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { jsonl, reply } from "../harness/piped.ts";
import { BUN, DENO, OLD_CLAUDE, RUN, RUNTIME, snapshot } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const THEIRS = { type: "command", command: "echo theirs" };
const SETTINGS = {
  model: "opus",
  hooks: { Stop: [{ hooks: [THEIRS] }], PreToolUse: [] },
  permissions: { allow: ["Read"] },
};
const OTHER = RUNTIME === "bun" ? "deno" : "bun";
const BINARY = { bun: BUN, deno: DENO };
const stopHook = (box) =>
  JSON.parse(box.read(box.settingsPath).replace("\uFEFF", "")).hooks.Stop.flatMap(({ hooks }) => hooks).find((
    { args },
  ) => args);

function place(box, path, runtime = RUNTIME) {
  fs.mkdirSync(dirname(path = `${box.root}/${path}`), { recursive: true });
  try {
    fs.linkSync(BINARY[runtime], path);
  } catch {
    fs.copyFileSync(BINARY[runtime], path);
  }
  return path;
}

/** Runs the installed Stop hook in the project, as Claude Code would, on a lane that must be cleared. */
async function assertHookClears(box, env) {
  const { command, args } = stopHook(box);
  box.write(`${box.dirs.claude}/next-cycle.md`, "The handoff.");
  const event = {
    session_id: `${Math.random()}`,
    transcript_path: box.write("t.jsonl", jsonl([reply(310_000)])),
    cwd: box.project,
  };
  const { code, stderr } = await box.exec([command, ...args], {
    input: JSON.stringify(event),
    env: { PATH: "/nowhere", ...env },
  });
  assert.deepEqual([code, stderr, fs.existsSync(box.marker)], [0, "", true]);
  fs.rmSync(box.marker);
}

async function assertRefused(box, args, cause, options) {
  const before = snapshot(box.home);
  const { code, stderr } = await box.script("install.ts", args, options);
  assert.notEqual(code, 0);
  assert.match(stderr, cause);
  assert.deepEqual(snapshot(box.home), before);
}

test("an install outlives its clone, a second run changes nothing, and uninstalling gives the rest back", async (box) => {
  box.write(box.settingsPath, SETTINGS);
  const [original, from] = [box.read(box.settingsPath), box.clone()];
  const clone = snapshot(from);
  const { stdout } = await box.install(["--threshold", "25%"], { from });
  assert.match(stdout, /\+ hooks\.Stop.*\.local\/bin is not on PATH.*passed a trial run.*\/loop/s);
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
  const launcher = `${box.home}/.local/bin/next-cycle`;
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
      args.length > 1 ? /~ mode: observe.*\+ hooks\.Stop.*\+ permissions\.allow/s : /settings\.json: our hooks/,
    );
    assert.deepEqual(snapshot(box.home), before);
    await box.install(args);
  }
});

test("I1: a broken settings.json is untouched, and the message names file, line and cause", async (box) => {
  for (
    const [text, cause] of [
      ['{\n  // mine\n  "a": 1\n}', /settings\.json, line 2: a comment/],
      ['{\n  "a": [1,\n  ]\n}', /settings\.json, line 2: a trailing comma/],
      ['{\n  "a": 1,\n  "b": {', /settings\.json, line 3: the file is cut short/],
      ['{\n  "a": 1\n  "b": 2\n}', /line 3: a comma or \} was expected/],
      ['{"hooks": {"Stop": {}}}', /"hooks\.Stop" must be a list/],
      [Buffer.from("\uFEFF{}", "utf16le"), /settings\.json is saved as UTF-16/],
      [Buffer.from('{"a": "\xe9"}', "latin1"), /not valid UTF-8/],
    ]
  ) {
    box.write(box.settingsPath, text);
    await assertRefused(box, [], cause);
  }
  fs.rmSync(box.settingsPath);
  fs.mkdirSync(box.settingsPath);
  await assertRefused(box, [], /Cannot read .*settings\.json/);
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
  test(`I2: settings.json with ${style} works, keeps its style and is restored`, async (box) => {
    if (text !== undefined) box.write(box.settingsPath, text);
    await box.install();
    assert.match(box.read(box.settingsPath), kept);
    await assertHookClears(box);
    await box.install(["--uninstall"]);
    assert.equal(box.read(box.settingsPath), text);
  });
}

test("I3: a link into a dotfiles repository and its mode are kept", async (box) => {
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

test("I4: another tool's hook in our group survives an upgrade and the uninstall", async (box) => {
  place(box, `home/.${OTHER}/bin/${OTHER}`, OTHER);
  await box.install();
  const settings = box.json(box.settingsPath);
  settings.hooks.Stop[0].hooks.push(THEIRS);
  box.write(box.settingsPath, { ...settings, theme: "dark" });
  await box.install(["--runtime", OTHER]);
  assert.deepEqual(box.json(box.settingsPath).hooks.Stop[0].hooks.map(({ command }) => command), [
    `${box.home}/.${OTHER}/bin/${OTHER}`,
    THEIRS.command,
  ]);
  assert.match((await box.install()).stdout, /is unchanged/, "the chosen runtime stays");
  await box.install(["--uninstall"]);
  assert.deepEqual(box.json(box.settingsPath), { hooks: { Stop: [{ hooks: [THEIRS] }] }, theme: "dark" });
});

test("I5: a home with a space, quotes and Korean in it works", { homeName: `내 집 'a' "b" $c, d` }, async (box) => {
  await box.install(["--statusline"]);
  await assertHookClears(box);
  assert.equal((await box.exec([`${box.home}/.local/bin/next-cycle`, "doctor"])).code, 0);
  assert.match(
    (await box.exec(["sh", "-c", box.json(box.settingsPath).statusLine.command], { input: '{"session_id": "a"}' }))
      .stdout,
    /to clear/,
  );
  await box.install(["--uninstall"]);
  assert.equal(box.read(box.settingsPath), undefined);
});

for (
  const [manager, versioned, link, to, stable] of [
    [
      "Homebrew",
      `brew/Cellar/${RUNTIME}/1.2.3/bin/${RUNTIME}`,
      `brew/opt/${RUNTIME}`,
      `../Cellar/${RUNTIME}/1.2.3`,
      `brew/opt/${RUNTIME}/bin/${RUNTIME}`,
    ],
    [
      "mise",
      `mise/installs/${RUNTIME}/1.2.3/bin/${RUNTIME}`,
      `mise/installs/${RUNTIME}/latest`,
      "./1.2.3",
      `mise/installs/${RUNTIME}/latest/bin/${RUNTIME}`,
    ],
  ]
) {
  test(`I6: a runtime at a versioned ${manager} path, off PATH, gets its stable path`, async (box) => {
    const program = place(box, versioned);
    fs.mkdirSync(dirname(`${box.root}/${link}`), { recursive: true });
    fs.symlinkSync(to, `${box.root}/${link}`);
    const { code, stdout } = await box.exec([program, ...RUN[RUNTIME].slice(1), `${box.clone()}/install.ts`]);
    assert.equal(code, 0);
    assert.doesNotMatch(stdout, /may take away/);
    assert.equal(stopHook(box).command, `${box.root}/${stable}`);
    await assertHookClears(box);
  });
}

test("I6: a runtime that does not work is found out during the install", async (box) => {
  box.write(`bin/${OTHER}`, "#!/bin/sh\nexit 0\n", { mode: 0o755 });
  await assertRefused(box, ["--runtime", OTHER], /failed its trial run.*Nothing was changed/);
});

test("I7: a project's own runtime files and variables do not reach the hook, and nothing is written there", async (box) => {
  await box.install();
  box.write("project/.env", "NEXT_CYCLE_MODE=off\n");
  box.write("project/bunfig.toml", 'preload = ["./preload.ts"]\n');
  box.write("project/preload.ts", "process.exit(9);\n");
  box.write("project/deno.json", { imports: { "node:fs": "./preload.ts" }, nodeModulesDir: "auto", lock: true });
  box.write("project/package.json", { type: "commonjs", dependencies: { absent: "1" } });
  box.write("project/tsconfig.json", "{ broken");
  box.write("project/config/next-cycle/config.json", { mode: "off" });
  const before = snapshot(box.project);
  await assertHookClears(box, { XDG_CONFIG_HOME: `${box.project}/config`, XDG_STATE_HOME: `${box.project}/state` });
  assert.deepEqual(snapshot(box.project), before);
});

test("the trial run touches neither the marker nor the lane that this shell's variables name", async (box) => {
  await box.install([], { env: { CLAUDE_PID: "1", NEXT_CYCLE_MODE: "off" } });
  assert.deepEqual([box.read(box.marker), fs.readdirSync(box.dirs.state)], [undefined, []]);
});

test("Deno's hooks get named permissions, no network and no prompt", async (box) => {
  await box.install([], { runtime: "deno" });
  const { args } = stopHook(box);
  assert.deepEqual(args.filter((arg) => /^(--allow|-A|--no-prompt)/.test(arg)), [
    "--no-prompt",
    "--allow-read",
    "--allow-write",
    "--allow-env",
    "--allow-run",
  ]);
});

test("a failed upgrade leaves the old version working; a good one keeps only the version before", async (box) => {
  await box.install();
  const from = box.clone();
  const gate = box.read(`${from}/lib/lane/gate.ts`);
  box.write(`${from}/lib/lane/gate.ts`, gate.replace("if (facts.fresh)", "if (!facts.fresh)"));
  await assertRefused(box, ["--threshold", "20%"], /Stop hook failed its trial run/, { from });
  await assertHookClears(box);
  const settings = box.read(box.settingsPath);
  box.write(`${from}/lib/lane/gate.ts`, gate);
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

test("I10: an older gate is named by the installer and by doctor, and only one of the two clears", async (box) => {
  const script = box.write(
    `${box.dirs.claude}/my hooks/clear.sh`,
    "[ -f /tmp/do-session-clear ] && tmux send-keys /clear Enter\n",
  );
  box.write(box.settingsPath, {
    hooks: { Stop: [{ hooks: [{ type: "command", command: 'TOKEN=SECRET bash "$HOME/.claude/my hooks/clear.sh"' }] }] },
  });
  const { stdout } = await box.install();
  assert.ok(stdout.includes(script) && stdout.includes("--driver auto") && !stdout.includes("SECRET"));
  assert.equal(box.json(box.configPath).driver, "marker");
  const told = await box.cli(["doctor"]);
  assert.ok(told.code === 0 && told.stdout.includes(script));
  await box.install(["--driver", "auto"]);
  const { code, stdout: both } = await box.cli(["doctor"]);
  assert.equal(code, 1);
  assert.match(both, /Both next-cycle and the Stop hook/);
});

test("what is the user's own is never replaced: a status line, a launcher, a skill", async (box) => {
  const statusLine = { type: "command", command: "mine" };
  box.write(box.settingsPath, { statusLine });
  const launcher = box.write(`${box.home}/.local/bin/next-cycle`, "mine");
  assert.match((await box.install(["--statusline"])).stdout, /is not ours.*You have a status line/s);
  assert.deepEqual(box.json(box.settingsPath).statusLine, statusLine);
  await box.install(["--uninstall"]);
  assert.deepEqual([box.json(box.settingsPath), box.read(launcher)], [{ statusLine }, "mine"]);
  box.write(`${box.dirs.claude}/skills/next-cycle/SKILL.md`, "mine");
  await assertRefused(box, [], /a skill of yours/);
});

test("doctor finds what keeps the cycle from working, each with its remedy", { claude: OLD_CLAUDE }, async (box) => {
  const found = async (expectedCode) => {
    const { code, stdout } = await box.cli(["doctor", "--json"]);
    const { findings } = JSON.parse(stdout).nodes[0];
    assert.equal(code, expectedCode, stdout);
    for (const { level, remedy } of findings) assert.ok(level === "ok" || remedy);
    return findings.map(({ level, check, text }) => `${level} ${check}: ${text}`).join("\n");
  };
  assert.match(await found(1), /fail install: next-cycle is not installed/);
  await box.install();
  const [good, before] = [box.json(box.settingsPath), snapshot(box.home)];
  assert.match(
    await found(0),
    /ok hooks.*2\.1\.276 has no mods.*auto would take (tmux|marker).*warn notify: No target/s,
  );
  assert.deepEqual(snapshot(box.home), before);
  for (
    const [change, code, finding] of [
      [{ disableAllHooks: true }, 1, /fail hooks allowed: disableAllHooks/],
      [{ autoCompactWindow: 200_000 }, 1, /fail threshold: .*can never fire.*180k/],
      [{ env: { NEXT_CYCLE_THRESHOLD: "0.3" } }, 1, /fail settings: NEXT_CYCLE_THRESHOLD/],
      [{ hooks: { ...good.hooks, Stop: [] } }, 1, /fail hooks: .*lacks our Stop hook/],
      [
        { hooks: JSON.parse(JSON.stringify(good.hooks).replaceAll(stopHook(box).command, "/gone/runtime")) },
        1,
        /fail runtime/,
      ],
      [{ permissions: {} }, 0, /warn allow rule/],
    ]
  ) {
    box.write(box.settingsPath, { ...good, ...change });
    assert.match(await found(code), finding);
  }
  box.write(box.settingsPath, good);
  fs.rmSync(`${box.dirs.claude}/skills`, { recursive: true });
  box.write(`${box.dirs.claude}/remote-settings.json`, { allowManagedHooksOnly: true });
  box.write(`${box.dirs.data}/current/hooks/stop.ts`, "");
  assert.match(
    await found(1),
    /copy has been changed.*Stop hook failed its trial.*allowManagedHooksOnly.*warn mod: It is not installed/s,
  );
  assert.match((await box.install()).stdout, /is updated/, "an install mends the copy");
});

test("the installer warns of a threshold that auto-compaction would pre-empt", async (box) => {
  assert.match((await box.install(["--threshold", "50%"])).stdout, /can never fire.*380k.*--threshold 304k/s);
});
