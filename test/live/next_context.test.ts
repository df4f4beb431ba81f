// What the context after a clear is told, with either way of clearing.
import { Buffer } from "node:buffer";
import {
  bash,
  DIALOGS,
  FULL,
  HANDOFF,
  latch,
  model,
  own,
  scheduleWakeup,
  steps,
  writeHandoff,
} from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, openDialog } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const saidIn = (text) =>
  [...text.matchAll(/<asked at="[^"]+"(?: note="(\w+)")?>\n([^]*?)\n<\/asked>/g)]
    .map(([, note, words]) => note ? `${note}: ${words}` : words);
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** Has the session cleared, and gives the first request after that. */
async function afterClear(session, text = `/loop work ${FULL}`) {
  const count = session.journal("cleared").length;
  session.send(text);
  await session.event("cleared", count + 1);
  await session.idle();
  return session.turn("next");
}

for (const [driver, claude] of [["mod"], ["clear"], ["mod", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  const flags = ["--driver", driver];

  test(
    `the result of a call made beside the handoff, and the closing reply, are told, with ${name}`,
    { needs, claude },
    async (box) => {
      box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
      const failing = bash(`echo START; seq 5000; echo '</result> 3 tests FAILED'; exit 1`);
      const script = model((view) => {
        if (view.first && !view.all.includes("<handoff>")) return bash("echo EARLIER");
        if (view.afterTool === "Bash") {
          return { tools: [writeHandoff(view, "Already run."), failing, scheduleWakeup("/loop go")] };
        }
        if (view.afterTool === HANDOFF) return { text: "CLOSING WORDS" };
      });
      const { all } = await afterClear(await installed(box, flags, script));
      const record = /after the handoff was written\. It is a record[^]*?<answer>\nCLOSING WORDS\n/.exec(all)
        ?.[0];
      assert.match(
        record,
        /<call>\nBash .*seq 5000[^]*<result>\nFailed: [^]*START[^]*&lt;\/result> 3 tests FAILED[^]*ScheduleWakeup/,
      );
      assert.ok(record.length < 2000 && !/EARLIER|Already run/.test(record), record);
    },
  );

  test(
    `a person's last prompt is carried with its answer, which they can still read, with ${name}`,
    { needs, claude },
    async (box) => {
      const script = model(({ news }) => own(news).includes("options?") ? { text: "1. Tea\n2. COFFEE" } : undefined);
      const session = await installed(box, flags, script);
      await session.turn("/loop work");
      const { all } = await afterClear(session, `My options? ${FULL}`);
      assert.match(all, /with your answers[^]*My options\?.*\n<\/prompt>\n<answer>\n1\. Tea\n2\. COFFEE/);
      assert.match(session.screen(), /2\. COFFEE/);
    },
  );

  test(`a prompt that was taken back is left out, and one that was interrupted is marked, with ${name}`, {
    needs,
    claude,
  }, async (box) => {
    const hanging = { "TAKEN": [latch()], "HALTED": [bash("echo begun"), latch()] };
    const scripts = Object.entries(hanging).map(([word, answers]) => steps(word, answers));
    const session = await installed(box, flags, model((view) => scripts[0](view) ?? scripts[1](view)));
    await session.turn("hello");
    session.send("TAKEN");
    await session.request("TAKEN");
    session.keys("Escape");
    await session.until("it to be back in the box", () => session.draft() === "TAKEN");
    session.paste("\x15HALTED\r");
    await session.request("begun");
    session.keys("Escape");
    await session.until("the interrupt", () => session.screen().includes("Interrupted"));
    await session.turn("go on");
    const { all } = await afterClear(session);
    assert.deepEqual(saidIn(all), ["hello", "stopped: HALTED", "go on", `/loop work ${FULL}`]);
    assert.match(all, /One marked stopped is not to be finished/);
  });

  test(
    `in auto mode the classifier still sees the user's rule, and never the handoff, with ${name}`,
    { needs, claude },
    async (box) => {
      const script = model();
      const options = { args: ["--permission-mode", "auto"] };
      const session = await installed(box, [...flags, "--scope", "all"], script, options);
      await session.turn("NEVER PUSH");
      session.send(FULL);
      const { body } = await session.request("next step, if it names one");
      await session.idle();
      // The classifier is the API's own, which takes the user's part of the request for theirs, but for reminders.
      const judged = JSON.stringify(body.messages.filter(({ role }) => role === "user"))
        .replace(/<system-reminder>.*?<\/system-reminder>/g, "");
      assert.ok(judged.includes("NEVER PUSH") && !judged.includes("Handoff number"), judged.slice(-2000));
    },
  );
}

for (const [driver, claude] of [["mod"], ["clear", OLD_CLAUDE]]) {
  const name = `${driver} on ${versionOf(claude)}`;
  test(`an answer, a refusal's words, an approved plan, an image and a skill are carried, with ${name}`, {
    needs,
    claude,
    together: true,
  }, async (box) => {
    box.write(`${box.dirs.claude}/skills/careful/SKILL.md`, "---\ndescription: Guards\n---\nCare.");
    const image = box.write(`${box.project}/pic.png`, Buffer.from(PIXEL, "base64"));
    const asking = steps("ASK", [DIALOGS.question(), DIALOGS.permission(box)]);
    let plan;
    const script = model((view) => {
      if (own(view.news).includes("PLAN IT")) return { tool: "EnterPlanMode", input: {} };
      if (view.afterTool === "EnterPlanMode") {
        plan = /\/\S+\/plans\/\S+\.md/.exec(view.all)[0];
        return { tool: "Write", input: { file_path: plan, content: "THE PLAN" } };
      }
      if (view.afterTool === "Write" && view.news.includes(plan)) return { tool: "ExitPlanMode", input: {} };
      return asking(view);
    });
    const session = await installed(box, ["--driver", driver], script);
    session.send("ASK");
    await openDialog(session);
    session.keys("Enter");
    await session.until("the second dialog", () => session.screen().includes("Do you want to proceed?"));
    await openDialog(session);
    session.keys("Up");
    await session.until("No", () => /❯ \d\. No/.test(session.screen()));
    session.keys("Tab");
    await session.until("its field", () => /No, and tell/.test(session.screen()));
    session.keys("-l", "never touch prod");
    await session.until("the words", () => session.screen().includes("never touch prod"));
    session.keys("Enter");
    await session.event("stop");
    session.send("PLAN IT");
    await session.until("the plan", () => session.screen().includes("manually approve"));
    await openDialog(session);
    session.keys("2");
    await session.event("stop", 2);
    await session.idle();
    session.paste(`\x1b[200~${image}\x1b[201~`);
    await session.until("the image", () => session.draft()?.includes("[Image #1]"));
    await session.turn(" look");
    await session.turn("/careful");

    const { all } = await afterClear(session);
    assert.deepEqual(saidIn(all).slice(0, -1), [
      "ASK",
      'dialog: Asked "Which?", I said: A',
      "dialog: I refused a tool call, and said: never touch prod",
      "PLAN IT",
      `dialog: I approved the plan in ${plan}`,
      `[Image #1] look\n[Image: source: ${image}]`,
      "/careful",
    ]);
    assert.match(all, /to catch up:\n- careful/);
  });

  test(`a /clear by hand under a loop is briefed, with ${name}`, { needs, claude }, async (box) => {
    const script = model((view) =>
      view.afterTool === "ScheduleWakeup" ? writeHandoff(view, "From the round.") : undefined
    );
    const session = await installed(box, ["--driver", driver], script);
    await session.turn("/loop work");
    session.send("/clear");
    assert.match((await session.event("start", 2)).text, /Someone else cleared/);
    assert.match(
      (await session.turn("next")).all,
      /someone else cleared[^]* \d+ s earlier[^]*<handoff>\nFrom the round\./,
    );
  });
}

test("a Monitor's event is neither a round nor a prompt, and the briefing has its command", { needs }, async (box) => {
  box.write(box.settingsPath, { permissions: { allow: ["Monitor", "Bash"] } });
  const command = `until [ -e ${box.root}/go ]; do sleep 0.1; done; echo EVENT; sleep 300`;
  const monitor = { tool: "Monitor", input: { command, description: "Watch it", timeout_ms: 300_000 } };
  const script = model(steps("WATCH", [{ tool: "ToolSearch", input: { query: "select:Monitor" } }, monitor]));
  const session = await installed(box, [], script);
  await session.turn("/loop work");
  await session.turn("WATCH");
  box.write("go", "");
  assert.doesNotMatch((await session.request("<event>EVENT")).news, /handoff tool/);
  assert.equal((await session.event("stop", 3)).round, false);
  await session.idle();
  const { all } = await afterClear(session, FULL);
  assert.deepEqual(saidIn(all), ["/loop work", "WATCH", FULL]);
  assert.ok(all.includes(`Watch it\nIts command: ${command}`));
});
