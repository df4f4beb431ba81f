import * as fs from "node:fs";
import { FIVE, NEEDS_SSH, startNodes } from "../harness/nodes.ts";
import { CLAUDE, OLD_CLAUDE, processes, snapshot, until, versionOf } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor, launcherOf, replaceProgram, THEIRS } from "../setup/helpers.ts";

const needs = ["tmux"];

const passesIn = (findings) => [...findings.matchAll(/^ok live (\w+): A whole cycle passed/gm)].map(([, name]) => name);

/** The processes that have a folder of the box's live check in their command. */
const liveProcesses = (box) => processes().filter(({ args }) => args.includes(`${box.env.TMPDIR}/next-cycle-`));

function assertNothingLeft(box) {
  assert.deepEqual(liveProcesses(box), []);
  assert.deepEqual(fs.readdirSync(box.env.TMPDIR), []);
}

/** Makes `claude` note the pid of each session, and gives a function that lists those still running. */
function trackSessions(box) {
  replaceProgram(box, "claude", `[ "$1" = --version ] || echo $$ >>${box.root}/pids\nexec ${CLAUDE} "$@"`);
  const started = () => box.read("pids")?.trim().split("\n").map(Number) ?? [];
  return { started, running: () => processes().filter(({ pid }) => started().includes(pid)) };
}

/** Edits a file of the installed copy. */
function damage(path, edit) {
  const text = fs.readFileSync(path, "utf8");
  assert.notEqual(edit(text), text);
  fs.writeFileSync(path, edit(text));
}

for (const claude of [CLAUDE, OLD_CLAUDE]) {
  test(
    `doctor --live passes on ${versionOf(claude)}, runs no hook of the user's, and leaves only its record`,
    { needs, claude, everyRuntime: true },
    async (box) => {
      const theirs = [{ hooks: [{ type: "command", command: `touch ${box.root}/ran` }] }];
      const hooks = { SessionStart: theirs, UserPromptSubmit: theirs, Stop: theirs };
      for (const path of [box.settingsPath, "project/.claude/settings.json"]) box.write(path, { hooks });
      await box.install();
      const before = snapshot(box.home);

      const env = { ANTHROPIC_API_KEY: "the user's own", CLAUDE_CODE_ENTRYPOINT: "sdk-cli", CLAUDE_PID: "1" };
      assert.deepEqual(passesIn(await doctor(box, 0, ["--live"], { env })), ["mod", "clear"]);
      assertNothingLeft(box);
      assert.deepEqual([box.read("ran"), box.read(box.marker)], [undefined, undefined]);
      const { [`${box.dirs.state}/live-check.json`]: record, ...rest } = snapshot(box.home);
      assert.ok(record);
      assert.deepEqual(rest, before);
    },
  );
}

test("doctor says that the cycle can work only while the live check's pass holds", { needs }, async (box) => {
  const promises = async () => (await box.cli(["doctor"])).stdout.includes("\nThe cycle can work.");
  await box.install(["--driver", "marker"]);
  assert.match(await doctor(box, 0), /warn live: .*never run.*Run: next-cycle doctor --live$/m);
  assert.deepEqual(passesIn(await doctor(box, 0, ["--live"])), ["marker"]);
  assert.equal(await promises(), true);
  assert.match(await doctor(box, 0, [], { env: { NEXT_CYCLE_DRIVER: "auto" } }), /warn live: .*the driver changed/);

  const settings = box.read(box.settingsPath);
  box.write(box.settingsPath, { ...JSON.parse(settings), disableAllHooks: true });
  assert.equal(await promises(), false);
  box.write(box.settingsPath, settings);
  replaceProgram(box, "claude", "echo 2.1.400");
  assert.match(await doctor(box, 0), /warn live: .*, the version of Claude Code changed/);
});

/** Makes the installed mod brief the new context without its handoff. */
const loseHandoff = ({ dirs }) =>
  damage(
    `${dirs.claude}/skills/next-cycle/lib/lane/briefing.ts`,
    (text) => text.replace('tagged("handoff"', 'tagged("x"'),
  );

const setting = (more) => (box) => box.write(box.settingsPath, { ...box.json(box.settingsPath), ...more });

for (
  const [fault, step, cause] of [
    ["a setting turns all hooks off", "mod", setting({ disableAllHooks: true })],
    ["a rule denies the handoff tool", "handoff", setting({ permissions: { deny: ["mcp__next-cycle__handoff"] } })],
    ["Claude Code refuses another tool's hook", "start", (box) => {
      setting({ hooks: { ...box.json(box.settingsPath).hooks, PreToolUse: [THEIRS] } })(box);
    }],
    ["the Stop hook does nothing", "ask", (box) => box.write(`${box.dirs.data}/current/hooks/stop.ts`, "")],
  ]
) {
  test(`doctor --live names the step that fails when ${fault}`, { needs, together: true }, async (box) => {
    await box.install(["--driver", "mod"]);
    cause(box);
    assert.match(await doctor(box, 1, ["--live"]), new RegExp(`fail live mod: The step "${step}" failed`));
    assert.match(await doctor(box, 1), /fail live: .*failed when it last ran/);
    assertNothingLeft(box);
  });
}

test("doctor --live names the start when claude will not start, or is missing", { needs }, async (box) => {
  await box.install();
  replaceProgram(
    box,
    "claude",
    `[ "$1" = --version ] && exec echo ${versionOf()}\necho "a library is missing"; sleep 1; exit 7`,
  );
  assert.match(
    await doctor(box, 1, ["--live"]),
    /fail live mod: The step "start" failed.*exited.*a library is missing/,
  );
  assertNothingLeft(box);

  fs.rmSync(`${box.root}/bin/claude`);
  // A claude in one of the system's own folders would be found, and must not be started.
  const isAbsent = !["/opt/homebrew", "/usr/local", "/usr", "/home/linuxbrew/.linuxbrew"]
    .some((dir) => fs.existsSync(`${dir}/bin/claude`));
  if (isAbsent) {
    assert.match(await doctor(box, 1, ["--live"]), /fail live: The step "start" failed\. The check needs claude/);
  }
});

test(
  "a signal in the middle of doctor --live leaves no process and no file",
  { needs, everyRuntime: true },
  async (box) => {
    const sessions = trackSessions(box);
    await box.install(["--driver", "clear"]);
    // With a Stop hook that asks for nothing, the check waits at the ask, while the loop has a watcher.
    box.write(`${box.dirs.data}/current/hooks/stop.ts`, "");
    const hasWatcher = () => liveProcesses(box).some(({ args }) => /watcher\.ts.*next-cycle-live-/.test(args));
    const moments = {
      SIGINT: hasWatcher,
      SIGTERM: () => sessions.running().length > 0,
      SIGHUP: () => fs.readdirSync(box.env.TMPDIR).length > 0,
    };
    for (const [signal, hasCome] of Object.entries(moments)) {
      const run = box.start([launcherOf(box), "doctor", "--live"]);
      await until(`the moment for ${signal}`, hasCome);
      run.child.kill(signal);
      assert.notEqual((await run.done).code, 0);
      assertNothingLeft(box);
      assert.deepEqual(sessions.running(), []);
    }
    assert.ok(sessions.started().length >= 2);
  },
);

test(
  "doctor --live --nodes tries each node's installed mod, not the sender's",
  { needs: [...needs, ...NEEDS_SSH] },
  async (box) => {
    const { nodes, flags } = await startNodes(box, { mac: FIVE.mac, mini: FIVE.mini });
    await box.install([...flags, "--driver", "mod"]);
    loseHandoff(nodes.mac);
    const { code, stdout } = await box.cli(["doctor", "--live", "--json", ...flags]);
    const live = JSON.parse(stdout).nodes.map(({ findings }) => findings.find(({ check }) => check === "live mod"));
    assert.deepEqual([code, live.map(({ level }) => level)], [1, ["fail", "ok"]], stdout);
    assert.match(live[0].text, /The step "injection" failed/);
    Object.values(nodes).forEach(assertNothingLeft);
  },
);

test("doctor reads what /autocompact really saves", { needs }, async (box) => {
  await box.install();
  const session = await startSession(box);
  session.send("/autocompact 200k");
  await session.until("the setting", () => box.read(box.settingsPath).includes("200000"));
  assert.match(await doctor(box, 0), /warn threshold: .*can never fire.*180k/);
});
