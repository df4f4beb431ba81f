import * as fs from "node:fs";
import { piped, prompt, queue, reply, WAKE_UP } from "../harness/piped.ts";
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

for (
  const [tokens, age, clears] of [
    [300_000, 590, true],
    [299_000, 0, false],
    [299_999, 0, false],
    [300_000, 601, false],
    [900_000, undefined, false],
  ]
) {
  const handoff = age === undefined ? "no handoff" : `a handoff ${age} s old`;
  test(`the base rule: ${tokens} tokens and ${handoff} ${clears ? "create" : "do not create"} the marker`, async (box) => {
    const lane = piped(box);
    lane.say(prompt("work"), reply(tokens));
    if (age !== undefined) lane.handoff("The handoff.", age);
    const { message } = await lane.stop();
    assert.equal(fs.existsSync(box.marker), clears);
    assert.equal(message.includes(box.marker), clears);
  });
}

test("the lane's own handoff comes first, then the project's, then the one in Claude's config folder", async (box) => {
  const lane = piped(box, { live: true });
  const places = [
    `${box.dirs.claude}/next-cycle.md`,
    `${box.project}/next-cycle.md`,
    `${box.dirs.state}/lanes/${lane.key}/next-cycle.md`,
  ];
  for (const [index, place] of places.entries()) {
    lane.say(prompt("work"), reply(30_000), reply(310_000));
    for (const path of places.slice(0, index + 1)) box.write(path, `From ${path}`);
    await lane.stop();
    assert.ok((await lane.clear()).context.includes(`From ${place}`));
  }
  assert.deepEqual(places.map((path) => fs.existsSync(path)), [true, true, false]);
});

test("C6: one handoff gives one clear, and is injected once", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await lane.loopStop({ background_tasks: [{ id: "b1", type: "shell", status: "running", description: "The build" }] });
  const old = lane.transcript();
  const { context } = await lane.clear();
  for (const part of ["The handoff.", old, `${box.project}/next-cycle.md`, "shell b1: The build"]) {
    assert.ok(context.includes(part), part);
  }
  assert.equal((await lane.hook("session_start", { source: "clear" })).context, "");
  lane.say(reply(30_000), reply(310_000));
  assert.match((await lane.loopStop()).text, /the handoff is used: asked/);
  assert.equal(fs.existsSync(box.marker), false);
});

test("C8: ten qualifying Stops, all at once, send one clear", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await Promise.all(Array.from({ length: 10 }, () => lane.loopStop()));
  fs.rmSync(box.marker);
  await lane.loopStop();
  assert.equal(fs.existsSync(box.marker), false);
  assert.deepEqual([box.journal("stop").length, box.journal("sent").length], [11, 1]);
});

test("the first ask names the path, the second accepts tags too, and a prompt starts the count again", async (box) => {
  const lane = piped(box, { live: true });
  lane.allow();
  lane.say(prompt("work"), reply(310_000));
  const [first, second, third] = [await lane.loopStop(), await lane.loopStop(), await lane.loopStop()];
  assert.match(first.context, /lanes\/\d+\/next-cycle\.md.*goal.*done.*next.*waiting on.*where to look/);
  assert.doesNotMatch(first.context, /<handoff>/);
  assert.match(second.context, /next-cycle\.md, or .*<handoff>/);
  assert.deepEqual([third.context, third.reason], ["", "no-handoff"]);
  await lane.hook("user_prompt_submit", { prompt: "again" });
  assert.doesNotMatch((await lane.loopStop({ permission_mode: "plan" })).context, /next-cycle\.md/);
  const text = "Here: <handoff>\n목표: finish.\n</handoff>";
  lane.say(reply(311_000, { text }));
  assert.equal((await lane.loopStop({ last_assistant_message: text })).action, "clear");
  assert.match((await lane.clear()).context, /<handoff>\n목표: finish\.\n/);
});

test("the path is not named where a write could open a dialog after all", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  const inClaude = `${box.dirs.claude}/state`;
  for (const [base, ask] of [[inClaude, []], [`${box.root}/state`, ["Write"]]]) {
    box.write(box.settingsPath, { permissions: { allow: [`Edit(/${base}/next-cycle/*/*/next-cycle.md)`], ask } });
    assert.match((await lane.loopStop({}, { XDG_STATE_HOME: base })).context, /Write one now in your reply/);
  }
});

test("an ordinary chat is never asked and gets no line, but is told once", async (box) => {
  const lane = piped(box, { live: true });
  assert.equal((await lane.hook("user_prompt_submit", { prompt: "hello" })).stdout, "");
  lane.say(prompt("hello", 0), reply(310_000));
  const [first, second] = [await lane.stop({ session_crons: [] }), await lane.stop({ session_crons: [] })];
  assert.deepEqual([first.context, second.stdout], ["", ""]);
  assert.match(first.message, /no loop is running/);
});

test("a round's line gives the reading, the threshold, the path and the rule", async (box) => {
  const lane = piped(box, { live: true });
  lane.allow();
  lane.say(prompt("work"), reply(120_000));
  await lane.loopStop();
  assert.equal(
    (await lane.hook("user_prompt_submit", { prompt: "tick" })).context,
    `next-cycle: the context is at 12% (120k of 1M); it is cleared at 30%. Rewrite the handoff ${box.dirs.state}/lanes/${lane.key}/next-cycle.md before each round ends (before ScheduleWakeup).`,
  );
});

test("off, observe, a subagent and the SDK leave a qualifying Stop alone, and are journaled", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  const stops = [
    await lane.loopStop({}, { NEXT_CYCLE_MODE: "off" }),
    await lane.loopStop({}, { NEXT_CYCLE_MODE: "observe" }),
    await lane.loopStop({ agent_id: "a1" }),
    await lane.loopStop({}, { CLAUDE_CODE_ENTRYPOINT: "sdk-ts" }),
  ];
  assert.deepEqual(stops.map(({ action, reason }) => `${action} ${reason}`), [
    "pass off",
    "clear fresh",
    "pass subagent",
    "pass not-interactive",
  ]);
  assert.deepEqual(stops.map(({ stdout }) => stdout), ["", "", "", ""]);
  assert.equal(fs.existsSync(box.marker), false);
});

test("a queued prompt runs first, and one taken in after the handoff makes it stale", async (box) => {
  const lane = piped(box);
  lane.handoff("The handoff.", 5);
  lane.say(prompt("work"), queue("enqueue", "JOB", { age: 9 }), reply(310_000));
  assert.equal((await lane.loopStop()).reason, "queued");
  lane.say(queue("remove", "JOB", { reason: "absorbed_mid_turn" }), reply(310_000));
  assert.match((await lane.loopStop()).text, /older than the last prompt/);
  assert.equal(fs.existsSync(box.marker), false);
});

test("the breaker holds after maxClearsPerHour clears, and names the setting", async (box) => {
  const lane = piped(box, { live: true });
  const round = () => {
    lane.say(prompt("work"), reply(30_000), reply(310_000));
    lane.handoff();
    return lane.loopStop({}, { NEXT_CYCLE_MAX_CLEARS_PER_HOUR: "1" });
  };
  await round();
  await lane.clear();
  assert.match((await round()).message, /maxClearsPerHour \(1\)/);
  assert.equal((await round()).stdout, "");
});

test("the marker outlasts a prompt, and goes when its handoff is too old", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await lane.loopStop();
  await lane.hook("user_prompt_submit", { prompt: "slips in" });
  assert.ok(fs.existsSync(box.marker));
  box.write(box.configPath, { handoffMaxAge: "1s" });
  await until("the marker to go", () => !fs.existsSync(box.marker));
  assert.match((await lane.clear()).context, /The handoff\./, "a clear that was sent is still ours");
});

test("I11: a link planted at the marker's path is not followed", async (box) => {
  const lane = piped(box);
  lane.say(prompt("work"), reply(310_000));
  for (const target of [box.write("precious", "Keep me."), `${box.root}/absent`]) {
    fs.rmSync(box.marker, { force: true });
    fs.symlinkSync(target, box.marker);
    lane.handoff(target);
    await lane.stop();
    assert.ok(fs.lstatSync(box.marker).isFile());
  }
  assert.deepEqual([box.read("precious"), box.read("absent")], ["Keep me.", undefined]);
});

test("C13: a shared handoff counts only if this lane wrote it as it now is", async (box) => {
  const other = piped(box, { pid: box.start(["sleep", "600"]).child.pid, name: "other" });
  await other.hook("session_start", { source: "startup" });
  const lane = piped(box, { live: true });
  const write = {
    type: "tool_use",
    name: "Write",
    input: { file_path: lane.handoff("The other's."), content: "Mine." },
  };
  lane.say(prompt("work"), reply(305_000, { content: [write] }), reply(310_000));
  assert.match((await lane.loopStop()).text, /shared place/);
  lane.handoff("Mine.");
  assert.equal((await lane.loopStop()).action, "clear");
  assert.equal((await other.clear()).context, "");
  assert.ok(fs.existsSync(box.marker));
});

test("a new process with an old pid inherits nothing", async (box) => {
  const lane = piped(box, { live: true });
  const started = (startedAt) => box.write(`${box.dirs.claude}/sessions/${lane.key}.json`, { startedAt });
  started(1);
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  await lane.loopStop();
  started(2);
  assert.equal((await lane.clear()).context, "");
  assert.deepEqual(box.lane(lane.key).crons, []);
});

test("the handoff arrives though the config is broken, or the SessionStart hook died", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff("First.");
  await lane.loopStop();
  assert.match((await lane.clear({ NEXT_CYCLE_THRESHOLD: "nonsense" })).context, /First\./);
  lane.say(reply(30_000), reply(310_000));
  lane.handoff("Second.");
  await lane.loopStop();
  assert.match(
    (await lane.hook("user_prompt_submit", { session_id: "unannounced", prompt: "tick" })).context,
    /Second\./,
  );
});

test("prompts after the handoff that do not fit go by path, whole", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000, { age: 20 }));
  lane.handoff("The handoff.", 10);
  await lane.loopStop();
  const long = "긴 지시 ".repeat(4000);
  lane.say(
    prompt(long, 5),
    queue("remove", "Also this.", { age: 4, reason: "absorbed_mid_turn" }),
    reply(320_000, { text: "Both done." }),
    prompt("Unanswered.", 0),
  );
  const { context } = await lane.clear();
  assert.ok(context.length < 10_000 && context.includes("The handoff."));
  const carried = box.read(/now: (.*)$/.exec(context)[1]);
  for (const text of [long, "Also this."]) {
    assert.ok(carried.includes(`<prompt>\n${text}\n</prompt>\n<answer>\nBoth done.\n`));
  }
  assert.match(carried, /Unanswered\.\n<\/prompt>\nIt got no answer/);
});

test("dead lanes are swept with their unused handoff kept, and the archive and the journal are bounded", async (box) => {
  const { child, done } = box.start(["sleep", "600"]);
  const dead = piped(box, { pid: child.pid, name: "dead" });
  await dead.hook("session_start", { source: "startup" });
  box.write(`${box.dirs.state}/lanes/${dead.key}/next-cycle.md`, "Never used.");
  child.kill();
  await done;
  for (let index = 0; index < 230; index++) {
    box.write(`${box.dirs.state}/archive/a${1000 + index}/next-cycle.md`, "Old.");
  }
  box.write(`${box.dirs.state}/journal.1.jsonl`, "oldest\n");
  box.write(`${box.dirs.state}/journal.jsonl`, "x".repeat(4_200_000) + "\n");
  const lane = piped(box, { live: true });
  await lane.hook("session_start", { source: "startup" });
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes`), [lane.key]);
  const archive = fs.readdirSync(`${box.dirs.state}/archive`).filter((name) => name !== ".format").sort();
  assert.equal(archive.length, 200);
  assert.equal(box.read(`${box.dirs.state}/archive/${archive.at(-1)}/next-cycle.md`), "Never used.");
  assert.deepEqual(
    ["journal.1.jsonl", "journal.jsonl"].map((name) => box.read(`${box.dirs.state}/${name}`).length > 1000),
    [true, false],
  );
});

test("state is readable by its owner alone, and the journal holds no prompt or handoff", async (box) => {
  const lane = piped(box, { live: true });
  await lane.hook("user_prompt_submit", { prompt: "/loop PRIVATE" });
  lane.say(prompt("PRIVATE", 0), reply(310_000, { text: "PRIVATE" }));
  lane.handoff("PRIVATE", -1);
  await lane.stop({ session_crons: [{ ...WAKE_UP, prompt: "PRIVATE" }] });
  assert.match((await lane.clear()).context, /PRIVATE/);
  assert.doesNotMatch(JSON.stringify(box.journal()), /PRIVATE/);
  for (const name of ["", ...fs.readdirSync(box.dirs.state, { recursive: true })]) {
    assert.equal((fs.statSync(`${box.dirs.state}/${name}`, { throwIfNoEntry: false })?.mode ?? 0) & 0o077, 0, name);
  }
});
