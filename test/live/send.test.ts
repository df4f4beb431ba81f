import process from "node:process";
import { sendToLane } from "../../lib/cycle/control.ts";
import { DIALOGS, FINISH, FULL, goalChecker, latch, model, own, steps } from "../harness/model.ts";
import { installed, run, startSession, typeDraft, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const JOB = `배포 "상태"를 'check' $(touch pwned) \`id\`\n${"둘째 줄; C:\\out\\\n".repeat(40)}END`;
/** Which of some jobs the model has been given, in order, and as often as it was. */
const given = ({ requests }, pattern = /JOB-\d+/g) => requests.flatMap(({ news }) => own(news).match(pattern) ?? []);

for (const { driver, claude, title } of TYPISTS) {
  test(`what is sent arrives as written, once and in order, behind a turn and across a clear, with ${title}`, {
    needs,
    claude,
    everyRuntime: driver === "mod",
  }, async (box) => {
    const held = latch();
    const script = model(async ({ news }) => void (own(news).includes("JOB-1") && await held));
    const session = await installed(box, ["--driver", driver], script);
    assert.match(await run(box, ["send"], { input: `\uFEFF${JOB.replaceAll("\n", "\r\n")}\r\n` }), /The model has it/);
    assert.ok((await session.request("END")).news.includes(JOB));
    await run(box, ["send", "!touch pwned"]);
    await run(box, ["send", "/loop work"]);
    await run(box, ["send", `JOB-1 ${FULL}`]);
    await session.request("JOB-1");
    for (const text of ["JOB-2", "JOB-2", "JOB-3"]) await run(box, ["send", text, "--wait", "0"], { code: 3 });
    assert.match(await run(box, ["status"]), /Queued: "JOB-2", "JOB-2", "JOB-3"\./);
    for (const { pid } of watchers(box)) process.kill(pid, "SIGKILL");
    held.open();
    await session.event("given", 7, 60);
    const { all } = await session.request("JOB-3");
    assert.deepEqual(given(session), ["JOB-1", "JOB-2", "JOB-2", "JOB-3"]);
    assert.equal(session.journal("cleared").length, 1);
    assert.match(all, /<asked[^>]*>\n\/loop work\n<\/asked>[^]*<asked[^>]*>\nJOB-1 /);
    assert.deepEqual([box.read(`${box.project}/pwned`), session.journal("report")], [undefined, []]);
    assert.doesNotMatch(JSON.stringify(box.journal()), /JOB|배포/);
  });

  test(`a goal that is sent is set, and makes way for a job, with ${title}`, { needs, claude }, async (box) => {
    const aside = goalChecker(() => given(session).length > 0);
    const script = model(() => new Promise((resolve) => setTimeout(resolve, 300)));
    const env = { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "1000" };
    const session = await installed(box, ["--driver", driver], script, { aside, env });
    await run(box, ["send", "/goal 모든 tests\npass"]);
    await run(box, ["send", "JOB-1"]);
    assert.equal((await session.event("ended")).reason, "goal-met");
    assert.deepEqual(given(session, /JOB-1|<command-name>\/goal/g), ["<command-name>/goal", "JOB-1"]);
  });
}

test(
  "a prompt waits for a dialog and a draft, and after a crash goes to the resumed session",
  { needs },
  async (box) => {
    const script = model(steps("RISKY", [DIALOGS.permission(box)]));
    const first = await installed(box, ["--driver", "clear"], script, { inShell: true });
    first.send("RISKY");
    await first.until("the dialog", () => first.info().status === "waiting");
    assert.match(await run(box, ["send", "JOB-1", "--wait", "1s"], { code: 3 }), /Do not send it again/);
    await first.until("the wait", () => first.lane().obstacle === "dialog");
    first.keys("Escape");
    await first.event("given");
    await first.idle();
    await typeDraft(first);
    await run(box, ["send", "JOB-2", "--wait", "0"], { code: 3 });
    await first.until("the wait", () => first.lane().obstacle === "draft");
    await first.end("SIGKILL");
    assert.equal((await first.event("report")).reason, "crashed");
    assert.match(await run(box, ["send", "JOB-3"], { code: 1 }), /No lane is live/);
    const second = await first.restart();
    await second.event("given");
    await second.request("JOB-2");
    assert.deepEqual([given(second), box.read("approved")], [["JOB-1", "JOB-2"], undefined]);
    assert.doesNotMatch(first.screen(), /JOB-2/);
  },
);

test("a job that is sent is watched until its turn ends, in a session with no loop", { needs }, async (box) => {
  const script = model(steps("JOB-1", [{ status: 529, errorType: "overloaded_error" }]));
  const once = (view) => session.journal("failure")[0] ? { text: "Done." } : script(view);
  const session = await installed(box, ["--stall-after", "1s"], once, { env: { CLAUDE_CODE_MAX_RETRIES: "0" } });
  await run(box, ["send", "JOB-1"]);
  await session.request(FINISH);
  await session.until("the watch to end", () => watchers(box).length === 0);
  assert.equal(own(session.requests.at(-1).all).match(/JOB-1/g).length, 1);
});

test("a prompt that is sent before the mod has loaded waits for it", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "mod"]);
  const shown = `${box.dirs.state}/lanes/${session.pid}/mod`;
  const id = await session.until("the mod", () => box.read(shown));
  box.write(shown, "");
  const answer = sendToLane(box.dirs, { ...session.lane(), started: Date.now() }, { text: "JOB-1", seconds: 30 });
  box.write(shown, id);
  assert.deepEqual(await answer, { ok: true, text: "The model has it." });
});

test("with no driver nothing is queued", { needs }, async (box) => {
  await wire(box, ["--driver", "clear"]);
  const session = await startSession(box, model(), { env: { TMUX: "" } });
  await session.turn("/loop work");
  for (const verb of [["send", "JOB-1"], ["stop"]]) {
    assert.match(await run(box, verb, { code: 1 }), /No driver can type/);
  }
  assert.deepEqual([session.lane().queue, session.lane().halt], [undefined, undefined]);
});

test(
  "after Escape the mod is not lost: tmux takes its job, or it waits for input and says so",
  { needs },
  async (box) => {
    const script = model(({ news }) =>
      own(news).trimEnd().includes("HANG") && !news.includes("interrupted") ? latch() : undefined
    );
    const session = await installed(box, [], script);
    const interrupt = async (text) => {
      session.send(text);
      await session.request(text);
      await session.until("the turn to show", () => session.info().status === "busy");
      session.keys("Escape");
      await session.until("the prompt", () => session.info().status === "idle");
      session.keys("C-u");
      await session.until("an empty box", () => session.draft() === "" || session.draft()?.startsWith("Try "));
    };
    await session.turn("/loop work");
    await interrupt("HANG 1");
    await run(box, ["clear"]);
    await session.event("cleared");
    assert.match(session.journal("unsent")[0].text, /after Escape/);
    assert.deepEqual(session.reasons("sent"), ["mod"]);

    await run(box, ["config", "driver", "mod"]);
    await interrupt("HANG 2");
    await run(box, ["send", "JOB-1", "--wait", "0"], { code: 3 });
    assert.match((await session.event("report")).text, /until someone types\. Send any prompt/);
    session.send("hello");
    await session.event("given");
  },
);
