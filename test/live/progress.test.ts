// Watched work owes progress, whatever keeps it from that. With this stallAfter, a turn may be silent for 15 s.
import * as fs from "node:fs";
import {
  bash,
  DIALOGS,
  FINISH,
  FULL,
  goalChecker,
  latch,
  model,
  own,
  scheduleWakeup,
  steps,
} from "../harness/model.ts";
import { sleep, until } from "../harness/scratch.ts";
import { freeze, installed, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const waits = { needs, together: true };
const QUICK = ["--stall-after", "1s"];
const ALL = [...QUICK, "--scope", "all"];
const ALLOW_BASH = { args: ["--allowedTools", "Bash"] };
const reportOf = async (box) => (await box.cli(["report"])).stdout;

/** Adds a hook of another tool, which ends any turn that calls Bash. */
function endAtBash(box) {
  const command = `echo '{"continue": false, "stopReason": "Theirs."}'`;
  box.write(box.settingsPath, { hooks: { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command }] }] } });
}

test("a request that is never answered is reported, and is left alone", waits, async (box) => {
  const answer = latch();
  const session = await installed(box, QUICK, model(() => answer));
  session.send("/loop work");
  assert.equal((await session.event("report", 1, 60)).reason, "no-progress");
  assert.match(await reportOf(box), /1 lane needs you.*no progress/s);
  assert.equal(JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0].lanes[0].health, "late");
  assert.equal(session.requests.length, 1);
  answer.open();
  assert.equal((await session.event("recovered")).reason, "no-progress");
  await session.idle();
  assert.deepEqual([session.reasons(), session.loops().length], [["no-progress"], 1]);
});

test("a long call within its own limit, and a subagent at work, are no stall", waits, async (box) => {
  const agent = { tool: "Agent", input: { description: "Dig", prompt: "SUBTASK", run_in_background: false } };
  const main = [bash("sh -c 'sleep 18'", { timeout: 60_000 }), agent, scheduleWakeup("/loop work")];
  let subSteps = 0;
  const script = model(async (view) => {
    if (view.all.includes("<command-name>/loop")) return main.shift() ?? { text: "Done." };
    await sleep(4500);
    return ++subSteps < 4 ? bash("true") : { text: "Dug." };
  });
  const session = await installed(box, QUICK, script, ALLOW_BASH);
  session.send("/loop work");
  await session.until("the work", () => session.requests.at(-1)?.news.includes("Dug."), 70);
  await session.idle();
  assert.deepEqual(session.reasons(), []);
});

test("a round that another hook ends is reported, and a job that it ends is not", waits, async (box) => {
  endAtBash(box);
  const script = model(({ news }) => own(news).includes("BASH") ? bash("true") : undefined);
  const session = await installed(box, QUICK, script, ALLOW_BASH);
  await session.turn("/loop work");
  await session.turn("a job with BASH");
  await session.turn("/loop a second round");
  assert.deepEqual(session.reasons(), []);

  // As if the wake-up had fired.
  session.keys("Escape");
  assert.deepEqual(await session.scheduled(), []);
  session.send("/loop a round with BASH");
  const { reason, text } = await session.event("report");
  assert.equal(reason, "wake-late");
  assert.match(text, /Another tool's hook ended the last turn.*\/loop/);
});

test("a round whose dialog is answered with No is reported as ended by that", waits, async (box) => {
  const session = await installed(box, ["--stall-after", "5s"], model(() => DIALOGS.permission(box)));
  session.send("/loop work");
  await session.until("the dialog", () => session.screen().includes("Do you want to proceed?"));
  session.keys("Escape");
  const { text } = await session.until("the report", () => session.lane().reports["wake-late"]);
  assert.match(text, /was refused or interrupted, which ended the last turn.*\/loop/);
});

for (const [what, answer] of [["is denied every call", bash("true")], ["repeats one sentence", undefined]]) {
  test(`a goal that ${what} is reported after ten Stops`, waits, async (box) => {
    box.write(box.settingsPath, { permissions: { deny: ["Bash(true)"] } });
    const slowly = model(async ({ afterTool }) => (await sleep(150), afterTool ? undefined : answer));
    const env = { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "1000" };
    const session = await installed(box, QUICK, slowly, { env, aside: goalChecker(() => false) });
    session.send("/goal finish");
    const report = await session.event("report", 1, 90);
    assert.match(`${report.reason} ${report.text}`, /^no-progress .*no tool call has succeeded/);
    assert.ok(session.journal("stop").filter(({ ts }) => ts <= report.ts).length >= 10);
  });
}

test("a goal that is idle beside a server that never ends is reported", waits, async (box) => {
  const script = model(
    steps("/goal", [bash(`while [ -e ${box.root} ]; do sleep 1; done`, { run_in_background: true })]),
  );
  const session = await installed(box, QUICK, script, { ...ALLOW_BASH, aside: goalChecker(() => false) });
  session.send("/goal finish");
  assert.equal((await session.event("report", 1, 90)).reason, "no-progress");
  assert.equal(session.lane().context.tasks.length, 1);
});

test("a goal that Claude Code gives up is reported", { needs }, async (box) => {
  const impossible = JSON.stringify({ ok: false, impossible: true, reason: "It cannot be done." });
  const aside = ({ news }) => news.includes('"hook_event_name":"Stop"') ? { text: impossible } : undefined;
  const session = await installed(box, QUICK, model(), { aside });
  session.send("/goal finish");
  assert.match((await session.event("report")).text, /given the goal up as impossible/);
  assert.deepEqual(session.reasons("ended"), ["goal-given-up"]);
});

test("the end of a loop and a goal that is met are told, and need nobody", { needs }, async (box) => {
  const script = model(steps("ENOUGH", [{ tool: "ScheduleWakeup", input: { stop: true } }]));
  const session = await installed(box, QUICK, script, { aside: goalChecker(() => true) });
  await session.turn("/loop work");
  await session.turn("/loop ENOUGH");
  session.send("/goal finish");
  await session.event("ended", 2);
  assert.deepEqual([session.reasons("ended"), session.reasons()], [["loop", "goal-met"], []]);
  assert.match(await reportOf(box), /nothing needs you.*\d\d:\d\d The model has ended the loop\..* The goal is met/s);
});

test("a clear that a teammate holds up comes, or says what it waits for", waits, async (box) => {
  const teammate = { tool: "Agent", input: { name: "digger", description: "Dig", prompt: "SUBTASK" } };
  const main = [teammate, scheduleWakeup("/loop work")];
  const script = model((view) => view.all.includes("<command-name>/loop") ? main.shift() : latch());
  const options = { args: ["--teammate-mode", "in-process"], env: { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: "1" } };
  const session = await installed(box, QUICK, script, options);
  session.send(`/loop work ${FULL}`);
  const { text } = await session.until("either", () => session.journal("cleared")[0] ?? session.journal("report")[0]);
  assert.match(text, /^Cleared|is due, .*a teammate/);
});

for (const [scope, flags, expected] of [["all", ALL, ["dialog", "crashed"]], ["loops", QUICK, []]]) {
  test(`with scope ${scope}, a pasted job that meets a 529, a dialog and kill -9`, waits, async (box) => {
    let failures = 1;
    const script = model(({ news }) => {
      if (failures-- > 0) return { status: 529, errorType: "overloaded_error" };
      if (own(news).includes("RISKY")) return DIALOGS.permission(box);
    });
    const session = await installed(box, flags, script, { env: { CLAUDE_CODE_MAX_RETRIES: "0" } });
    session.send("a job");
    await session.event("failure");
    if (scope === "all") await session.request(FINISH);
    await session.idle();
    await session.until("the watcher to leave", () => watchers(box).length === 0);
    session.send("a RISKY job");
    await session.until("the dialog", () => session.screen().includes("Do you want to proceed?"));
    if (scope === "all") await session.event("report");
    else assert.deepEqual([watchers(box), session.requests.length], [[], 2]);
    await session.end("SIGKILL");
    await box.cli(["status"]);
    await session.told("report", expected);
  });
}

test("a turn that hangs is reported too where the machine freezes again and again", waits, async (box) => {
  const session = await installed(box, QUICK, model(latch), { inShell: true });
  session.send("/loop work");
  await session.request("/loop");
  // Each spell awake is far shorter than the time that the turn may take.
  for (let spell = 0; spell < 12 && session.reasons().length === 0; spell++) {
    await sleep(4000);
    await freeze(session, () => sleep(3000));
  }
  assert.deepEqual(session.reasons(), ["no-progress"]);
});

test("a loop that rests for far longer than stallAfter causes no alert at a send or a stop", waits, async (box) => {
  const session = await installed(box, QUICK, model(({ news }) => own(news).includes("JOB") ? sleep(1500) : undefined));
  await session.turn("/loop work");
  await session.until("the rest", () => Date.now() > session.lane().view.progressAt + 17_000);
  await run(box, ["send", "JOB", "--answer"]);
  await run(box, ["stop"]);
  assert.deepEqual(session.reasons(), []);
});

test("a lane whose pid another program has, as after a reboot, has crashed", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("/loop work");
  const [lane, info] = [session.lane(), session.info()];
  await session.end("SIGKILL");
  await until("the watcher to leave", () => watchers(box).length === 0);
  const { pid } = box.start(["sleep", "60"]).child;
  const started = Date.now() - 3_600_000;
  fs.rmSync(`${box.dirs.state}/lanes`, { recursive: true });
  box.write(`${box.dirs.state}/lanes/${pid}/lane.json`, {
    ...lane,
    key: `${pid}`,
    place: { ...lane.place, pid, started },
  });
  box.write(`${box.dirs.claude}/sessions/${pid}.json`, { ...info, pid, startedAt: started });
  assert.match(await run(box, ["status"], { code: 1 }), /has died/);
  await until("the report", () => box.journal("report").some(({ lane }) => lane === `${pid}`));
});
