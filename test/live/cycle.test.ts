import * as fs from "node:fs";
import { FULL, isAsk, latch, model, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE } from "../harness/scratch.ts";
import { installed, startSession, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

for (
  const [driver, taken, claude] of [["mod", "mod"], ["tmux", "tmux"], ["auto", "mod"], ["auto", "tmux", OLD_CLAUDE]]
) {
  const name = `${driver} on ${claude ? "2.1.276" : "2.1.358"}`;
  test(
    `C1: a loop that only reschedules is asked, cleared and handed on, with ${name}`,
    { needs, claude },
    async (box) => {
      const session = await installed(box, ["--driver", driver]);
      const first = await session.turn("/loop OLD-WORK ctx=299000");
      assert.match(first.news, /cleared at 30%\. Rewrite the handoff .*before ScheduleWakeup/);
      assert.deepEqual(session.journal("stop").map(({ reason }) => reason), ["below"]);

      session.send(`/loop more ${FULL}`);
      const cleared = await session.event("cleared");
      assert.deepEqual(session.journal("stop").map(({ action }) => action), ["pass", "ask", "clear"]);
      assert.deepEqual(session.journal("sent").map(({ reason }) => reason), [taken]);
      assert.equal(box.read(cleared.handoff), "Handoff number 1.");

      await session.idle();
      const next = await session.turn("NEW-WORK");
      assert.match(next.all, /<handoff>\nHandoff number 1\.\n<\/handoff>/);
      assert.match(next.all, /Do not start a second loop/);
      assert.doesNotMatch(next.all, /OLD-WORK|next step/);
      assert.equal((await session.turn("again")).all.match(/Handoff number/g).length, 1);
      assert.equal(session.lane().crons.length, 1);
      assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), undefined);
      assert.equal(box.read(box.marker), undefined);
      assert.deepEqual(session.journal("report"), []);
      assert.doesNotMatch(session.screen(), /error/i);
    },
  );
}

test("the marker driver tells the user, and a /clear typed for it is ours", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "marker"]);
  await session.turn(`/loop work ${FULL}`);
  await session.until("the message", () => /Type\s+\/clear/.test(session.screen()));
  assert.ok(box.read(box.marker));
  session.send("/clear");
  await session.event("cleared");
  assert.equal(box.read(box.marker), undefined);
  assert.match((await session.turn("next")).all, /Handoff number 1/);
});

test("a /clear that the user types with no request open stays plain", { needs }, async (box) => {
  const script = model((view) => view.news.includes("write it") ? writeHandoff(view, "Unused.") : undefined);
  const session = await installed(box, ["--scope", "all"], script);
  await session.turn("write it");
  session.send("/clear");
  await session.event("start", 2);
  assert.doesNotMatch((await session.turn("next")).all, /Unused/);
});

test("C2: a model that only promises a handoff is asked twice, then reported once", { needs }, async (box) => {
  const promise = { text: "I will put it between <handoff> and </handoff> tags." };
  const session = await installed(box, [], model((view) => isAsk(view) ? promise : undefined));
  await session.turn(`/loop work ${FULL}`);
  assert.equal(session.requests.filter(isAsk).length, 2);
  await session.until("the report on screen", () => session.screen().includes("two asks"));
  await session.turn("another round");
  assert.equal(session.requests.filter(isAsk).length, 4);
  assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["no-handoff"]);
  assert.deepEqual(session.journal("sent"), []);
});

test("without the allow rule only the tags are asked for, and no dialog opens", { needs }, async (box) => {
  await box.install();
  box.write(box.settingsPath, { ...box.json(box.settingsPath), permissions: {} });
  const session = await startSession(box);
  session.send(`/loop work ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.\n");
  assert.doesNotMatch(session.requests.find(isAsk).news, /next-cycle\.md/);
});

for (const driver of ["mod", "tmux"]) {
  test(`a lane that never had a loop gets one prompt after the clear, with ${driver}`, { needs }, async (box) => {
    const session = await installed(box, ["--scope", "all", "--driver", driver]);
    session.send(`work ${FULL}`);
    assert.match((await session.request("next step, if it names one")).all, /Handoff number 1/);
    await session.until("the worker to leave", () => workers(box).length === 0);
    await session.idle();
    assert.equal(session.requests.filter(({ news }) => news.includes("next step")).length, 1);
  });

  test(
    `C10: nothing is cleared until a turn that another hook continued is gated, with ${driver}`,
    { needs },
    async (box) => {
      const flag = box.write("continue-once", "");
      const more = JSON.stringify({ hookSpecificOutput: { hookEventName: "Stop", additionalContext: "CARRY ON" } });
      const command = `if rm '${flag}' 2>/dev/null; then echo '${more}'; fi`;
      box.write(box.settingsPath, { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
      const held = latch();
      const script = model(async (view) => {
        if (view.news.includes("CARRY ON")) return await held;
        if (view.afterTool === "ScheduleWakeup") return writeHandoff(view, "Written in the round.");
      });
      const session = await installed(box, ["--driver", driver], script);
      session.send(`/loop work ${FULL}`);
      assert.match((await session.event("waiting")).text, /turn/);
      held.open({ text: "Carried on." });
      await session.event("cleared");
      const events = session.journal().map(({ event }) => event).filter((event) => /stop|sent|cleared/.test(event));
      assert.deepEqual(events, ["stop", "stop", "sent", "cleared"]);
    },
  );
}

test("C11: a loop that was stopped stays stopped after the clear", { needs }, async (box) => {
  const stop = { tool: "ScheduleWakeup", input: { stop: true } };
  const session = await installed(
    box,
    ["--scope", "all"],
    model(({ news }) => news.includes("HALT") ? stop : undefined),
  );
  await session.turn("/loop work");
  session.send(`HALT ${FULL}`);
  await session.event("cleared");
  await session.until("the worker to leave", () => workers(box).length === 0);
  const next = await session.turn("hello");
  assert.ok(next.first);
  assert.match(next.all, /The loop has ended/);
  assert.deepEqual(session.lane().crons, []);
});

test(
  "C13: of two sessions in one project, neither is cleared by or given the other's handoff",
  { needs },
  async (box) => {
    const shared = { tool: "Write", input: { file_path: `${box.project}/next-cycle.md`, content: "The looper's." } };
    const [chatting, written] = [latch(), latch()];
    const looper = await installed(box, [], model((view) => isAsk(view) ? shared : undefined));
    const chat = await startSession(
      box,
      model(({ news }) => news.includes("CHAT") ? (chatting.open(), written) : undefined),
    );
    chat.send(`CHAT ${FULL}`);
    await chatting;
    looper.send(`/loop work ${FULL}`);
    await looper.event("cleared");
    written.open({ text: "Chatted." });
    assert.match((await chat.event("stop")).text, /shared place/);
    assert.equal(box.read(shared.input.file_path), "The looper's.");
    await chat.idle();
    chat.send("/clear");
    await chat.event("start", 2);
    assert.doesNotMatch((await chat.turn("hello")).all, /looper's/);
    assert.match((await looper.turn("hello")).all, /looper's/);
    assert.deepEqual(chat.journal("sent"), []);
  },
);

test("C14: a claude -p that inherits the pane is never gated, and its parent is untouched", { needs }, async (box) => {
  const child = { tool: "Bash", input: { command: `claude -p "CHILD ctx=$((310*1000))"`, description: "Ask a child" } };
  const script = model(({ news }) => news.includes("SPAWN") ? child : undefined);
  box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
  const session = await installed(box, ["--scope", "all", "--driver", "tmux"], script);
  await session.turn("SPAWN");
  assert.ok(session.requests.some(({ news }) => news.includes(`CHILD ${FULL}`)));
  assert.deepEqual(box.journal("stop").map(({ reason }) => reason), ["not-interactive", "below"]);
  assert.deepEqual(fs.readdirSync(`${box.dirs.state}/lanes`), [`${session.pid}`]);
  assert.match((await session.turn("still there?")).all, /SPAWN/);
});

test("C15: turns that end in API errors are reported once, and nothing stays busy", { needs }, async (box) => {
  let broken = false;
  const session = await installed(box, [], model(() => broken ? { status: 400 } : undefined));
  await session.turn("/loop work");
  broken = true;
  for (const count of [1, 2, 3]) {
    await session.turn("go on");
    await session.event("failure", count);
  }
  assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["api-error"]);
  assert.equal(session.lane().busy, false);
  broken = false;
  await session.turn("better");
  assert.deepEqual(session.lane().reports, {});
});

test("C16: a turn that runs far past the threshold is told once", { needs }, async (box) => {
  let calls = 0;
  const script = model((view) => {
    if (view.first) return scheduleWakeup("/loop carry on");
    if (++calls < 8) return { tool: "Bash", input: { command: "sleep 0.1", description: "Work" } };
  });
  const session = await installed(box, [], script);
  session.send("/loop work ctx=350000");
  await session.event("cleared");
  assert.equal(session.requests.filter(({ news }) => news.includes("Reach a stopping point")).length, 1);
});

const AWKWARD = "목표: “끝내기” 'a' \"b\" `c` $(d) \\n \x1b[31mred\x1b[0m \x07 😀\n\t다음 단계";

test("C17, I5: Korean, quotes and escapes arrive unaltered, in a home with such a name", {
  needs,
  homeName: "내 집's [1] (x)",
}, async (box) => {
  const script = model(undefined, { handoff: () => AWKWARD });
  const session = await installed(box, [], script, { args: ["--permission-mode", "default"] });
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.ok((await session.turn("next")).all.includes(AWKWARD));
});

test("a state folder behind a link opens no dialog", { needs }, async (box) => {
  fs.mkdirSync(`${box.root}/disk`);
  fs.symlinkSync(`${box.root}/disk`, `${box.home}/.local`);
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.match((await box.cli(["doctor"])).stdout, /ok +allow rule/);
});

test("C17: a handoff of 30,000 characters goes by a path that is read with no dialog", { needs }, async (box) => {
  const long = `${"A line of the handoff, 한글.\n".repeat(1200)}THE END`;
  const script = model(({ news }) => {
    const path = /before anything else: (.*\.md)/.exec(news)?.[1];
    return path && { tool: "Read", input: { file_path: path } };
  }, { handoff: () => long });
  const session = await installed(box, [], script);
  session.send(`/loop work ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), long);
  await session.turn("next");
  assert.match(session.requests.at(-1).news, /THE END/);
});

test("C19: installed while a session runs, the tmux driver clears it", { needs }, async (box) => {
  const session = await startSession(box);
  await session.turn("/loop work");
  await box.install();
  await session.until("the hooks to load", async () => (await session.turn("ping"), session.journal("stop")[0]));
  session.send(`more ${FULL}`);
  await session.event("cleared");
  assert.equal(session.journal("sent")[0].reason, "tmux");
});

test("C20: a compaction before the threshold is reported once, with the threshold to set", { needs }, async (box) => {
  const script = model(({ news }) => news.includes("/loop") ? undefined : { text: "A summary.", tokens: 385_000 });
  const session = await installed(box, ["--threshold", "50%"], script);
  await session.turn("/loop work");
  for (const text of ["one", "two", "three"]) await session.turn(text);
  assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["compaction"]);
  assert.match(session.journal("report")[0].text, /--threshold 308k/);
});

test("a lane with a background subagent is cleared, and the new session is told of it", { needs }, async (box) => {
  const held = latch();
  const agent = { tool: "Agent", input: { description: "Dig deep", prompt: "SUBTASK", run_in_background: true } };
  const script = model((view) =>
    view.news.includes("SUBTASK") ? held : view.afterTool === "ScheduleWakeup" ? agent : undefined
  );
  const session = await installed(box, ["--driver", "tmux"], script);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  held.open({ text: "Dug." });
  assert.match((await session.request("Dug.")).all, /still running:\nsubagent \w+: Dig deep/);
});

test("clear, pause and resume work from another terminal", { needs }, async (box) => {
  const session = await installed(box, []);
  await session.turn("a chat ctx=50000");
  assert.match((await box.cli(["pause", "1h"])).stdout, /Paused for 60 min/);
  assert.equal((await box.cli(["clear"])).code, 1);
  assert.match((await box.cli(["resume"])).stdout, /Resumed/);
  assert.equal((await box.cli(["clear"])).code, 0);
  await session.event("cleared");
  assert.match((await session.request("next step")).all, /Handoff number 1/);
});

test("the model can pause and clear its own lane through its shell, beside another lane", { needs }, async (box) => {
  const script = model(({ news, afterTool }) => {
    const verb = !afterTool && /RUN (\w+)/.exec(news)?.[1];
    return verb
      ? { tool: "Bash", input: { command: `~/.local/bin/next-cycle ${verb}`, description: verb } }
      : undefined;
  });
  box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
  const other = await installed(box, [], model(), { project: `${box.root}/other` });
  const session = await startSession(box, script);
  await session.turn("/loop work");
  await session.turn(`RUN pause ${FULL}`);
  assert.equal(session.journal("stop").at(-1).reason, "paused");
  await session.turn("RUN resume ctx=40000");
  session.send("RUN clear");
  assert.equal((await session.event("cleared")).tokens, 40_000);
  assert.deepEqual(other.journal().map(({ event }) => event), ["start"]);
});
