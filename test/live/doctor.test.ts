import * as fs from "node:fs";
import { FIVE, NEEDS_SSH, startNodes } from "../harness/nodes.ts";
import { CLAUDE, OLD_CLAUDE, processes, snapshot, until, versionOf, which } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor, launcherOf, replaceProgram } from "../setup/helpers.ts";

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

for (
  const [version, claude, drivers] of [[versionOf(), CLAUDE, ["mod", "clear"]], [versionOf(OLD_CLAUDE), OLD_CLAUDE, [
    "tmux",
  ]]]
) {
  test(
    `doctor --live passes on ${version}, runs no hook of the user's, and leaves only its record`,
    { needs, claude, everyRuntime: true, essential: true },
    async (box) => {
      const theirs = [{ hooks: [{ type: "command", command: `touch ${box.root}/ran` }] }];
      const hooks = { SessionStart: theirs, UserPromptSubmit: theirs, Stop: theirs };
      for (const path of [box.settingsPath, "project/.claude/settings.json"]) box.write(path, { hooks });
      await box.install();
      const before = snapshot(box.home);

      const env = { ANTHROPIC_API_KEY: "the user's own", CLAUDE_CODE_ENTRYPOINT: "sdk-cli", CLAUDE_PID: "1" };
      assert.deepEqual(passesIn(await doctor(box, 0, ["--live"], { env })), drivers);
      assertNothingLeft(box);
      assert.deepEqual([box.read("ran"), box.read(box.marker)], [undefined, undefined]);
      const { [`${box.dirs.state}/live-check.json`]: record, ...rest } = snapshot(box.home);
      assert.ok(record);
      assert.deepEqual(rest, before);
    },
  );
}

test(
  "plain doctor suggests the live check until it passes, and again when a version changes",
  { needs },
  async (box) => {
    await box.install(["--driver", "marker"]);
    assert.match(await doctor(box, 0), /warn live: .*never run.*Run: next-cycle doctor --live$/m);
    assert.deepEqual(passesIn(await doctor(box, 0, ["--live"])), ["marker"]);
    assert.match(await doctor(box, 0), /ok live: It last passed/);
    replaceProgram(box, "claude", "echo 2.1.400");
    replaceProgram(box, "tmux", "echo tmux 9.1");
    assert.match(await doctor(box, 0), /warn live: .*2\.\S+ has become Claude Code 2\.1\.400.*become tmux 9\.1/);
  },
);

test(
  "doctor --live names the clear when the mod is broken, though tmux works",
  { needs, together: true },
  async (box) => {
    await box.install();
    box.write(`${box.dirs.claude}/skills/next-cycle/hooks/register.ts`, "export function register() {}\n");
    const findings = await doctor(box, 1, ["--live"]);
    assert.match(findings, /fail live mod: The step "clear" failed/);
    assert.deepEqual(passesIn(findings), ["tmux"]);
    assertNothingLeft(box);
  },
);

test("doctor --live names the clear when tmux drops the driver's keys", { needs, together: true }, async (box) => {
  await box.install(["--driver", "clear"]);
  replaceProgram(box, "tmux", `case "$*" in *if-shell*) exit 0 ;; esac\nexec ${which("tmux")} "$@"`);
  assert.match(await doctor(box, 1, ["--live"]), /fail live tmux: The step "clear" failed/);
  assertNothingLeft(box);
});

test(
  "doctor --live names the ask when the installed Stop hook does nothing",
  { needs, together: true },
  async (box) => {
    await box.install(["--driver", "mod"]);
    box.write(`${box.dirs.data}/current/hooks/stop.ts`, "");
    assert.match(await doctor(box, 1, ["--live"]), /fail live mod: The step "ask" failed/);
  },
);

test("doctor --live names the injection when the briefing never reaches the model", { needs }, async (box) => {
  await box.install(["--driver", "mod"]);
  await doctor(box, 0, ["--live"]);
  const misname =
    'const log = console.log;\nconsole.log = (text) => log(text.replace("additionalContext", "other"));\n';
  for (const script of ["session_start", "user_prompt_submit"]) {
    damage(`${box.dirs.data}/current/hooks/${script}.ts`, (text) => misname + text);
  }
  assert.match(await doctor(box, 1, ["--live"]), /ok hooks.*fail live mod: The step "injection" failed/s);
  assert.match(await doctor(box, 1), /fail live: .*failed when it last ran/, "the earlier pass no longer counts");
});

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
    assert.match(await doctor(box, 1, ["--live"]), /fail live: The step "start" failed\. There is no claude/);
  }
});

test(
  "a signal in the middle of doctor --live leaves no process and no file",
  { needs, everyRuntime: true },
  async (box) => {
    const sessions = trackSessions(box);
    await box.install(["--driver", "clear"]);
    // With its keys dropped, the check waits at the clear, with a worker running.
    replaceProgram(box, "tmux", `case "$*" in *if-shell*) exit 0 ;; esac\nexec ${which("tmux")} "$@"`);
    const hasWorker = () => liveProcesses(box).some(({ args }) => /worker\.ts.*next-cycle-live-/.test(args));
    const moments = {
      SIGINT: hasWorker,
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
  "doctor --live --nodes tries each node's installed hooks, not the sender's",
  { needs: [...needs, ...NEEDS_SSH] },
  async (box) => {
    const { nodes, flags } = await startNodes(box, { mac: FIVE.mac, mini: FIVE.mini });
    await box.install([...flags, "--driver", "mod"]);
    const misname =
      'const log = console.log;\nconsole.log = (text) => log(text.replace("additionalContext", "other"));\n';
    for (const script of ["session_start", "user_prompt_submit"]) {
      damage(`${nodes.mac.dirs.data}/current/hooks/${script}.ts`, (text) => misname + text);
    }
    const { code, stdout } = await box.cli(["doctor", "--live", "--json", ...flags]);
    const live = JSON.parse(stdout).nodes.map(({ findings }) => findings.find(({ check }) => check === "live mod"));
    assert.deepEqual([code, live.map(({ level }) => level)], [1, ["fail", "ok"]], stdout);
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
