import { DIALOGS, FINISH, FULL, goalChecker, latch, model, NO_RETRIES, own, steps } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, interrupt, killWatchers, openDialog, run, typeDraft, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const JOB = `배포 "상태"를 'check' $(touch pwned) \`id\`\n${"둘째 줄; C:\\out\\\n".repeat(40)}END`;
const FAULT = { status: 500, errorType: "api_error" };
/** Which of some jobs the model has been given, in order, and as often as it was. */
const given = ({ requests }, pattern = /JOB-\d+/g) => requests.flatMap(({ news }) => own(news).match(pattern) ?? []);
const queue = (box, text) => run(box, ["send", text, "--wait", "0"], { code: 3 });

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);
  for (const driver of ["mod", "clear"]) {
    test(
      `what is sent arrives as written, once and in order, behind a turn and across a clear, with ${driver} on ${version}`,
      {
        needs,
        claude,
        everyRuntime: driver === "mod",
      },
      async (box) => {
        const held = latch();
        const script = model(async ({ news }) => void (own(news).includes("JOB-1") && await held));
        const session = await installed(box, ["--driver", driver], script);
        assert.match(
          await run(box, ["send"], { input: `\uFEFF${JOB.replaceAll("\n", "\r\n")}\r\n` }),
          /The model has it/,
        );
        assert.ok((await session.request("END")).news.includes(JOB));
        await run(box, ["send", "!touch pwned"]);
        await run(box, ["send", "/loop work"]);
        await session.idle();
        await queue(box, `JOB-1 ${FULL}`);
        await session.request("JOB-1");
        for (const text of ["JOB-2", "JOB-2", "JOB-3"]) await queue(box, text);
        assert.match(await run(box, ["status"]), /These jobs wait: "JOB-2", "JOB-2", "JOB-3"\./);
        await killWatchers(box);
        held.open();
        await session.event("given", 7, 60);
        const { all } = await session.request("JOB-3");
        assert.deepEqual(given(session), ["JOB-1", "JOB-2", "JOB-2", "JOB-3"]);
        assert.equal(session.journal("cleared").length, 1);
        assert.match(all, /<asked[^>]*>\n\/loop work\n<\/asked>[^]*<asked[^>]*>\nJOB-1 /);
        assert.deepEqual([box.read(`${box.project}/pwned`), session.journal("report")], [undefined, []]);
        assert.doesNotMatch(JSON.stringify(box.journal()), /JOB|배포/);
      },
    );
  }

  test(`a goal that is sent is set, and makes way for a job, on ${version}`, { needs, claude }, async (box) => {
    const aside = goalChecker(() => given(session).length > 0);
    const script = model(() => new Promise((resolve) => setTimeout(resolve, 300)));
    const session = await installed(box, [], script, { aside, env: { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "1000" } });
    await run(box, ["send", "/goal 모든 tests\npass"]);
    await run(box, ["send", "JOB-1"]);
    assert.equal((await session.event("ended")).reason, "goal-met");
    assert.deepEqual(given(session, /JOB-1|<command-name>\/goal/g), ["<command-name>/goal", "JOB-1"]);
  });
}

test("a job that begins with a path, has a zero-width space or names a file arrives once, and all else goes on", {
  needs,
}, async (box) => {
  const session = await installed(box, []);
  await run(box, ["send", "/tmp/build.log 파일을 확인해 JOB-1"]);
  await run(box, ["send", "JOB-2 zero\u200bwidth"]);
  await run(box, ["send", "@job.md 진행해 JOB-3"]);
  assert.match((await session.request("JOB-3")).news, /read any that is named with @/);
  await run(box, ["send", `/loop work ${FULL}`]);
  await session.event("cleared");
  assert.ok(session.requests[0].news.includes("/tmp/build.log 파일을 확인해"));
  assert.deepEqual([given(session), session.reasons("sent")], [["JOB-1", "JOB-2", "JOB-3"], ["mod"]]);
});

test("a job waits for a dialog, leaves a draft alone, and after a crash goes to the resumed session", {
  needs,
}, async (box) => {
  const script = model(steps("RISKY", [DIALOGS.permission(box)]));
  const first = await installed(box, [], script, { inShell: true });
  await first.turn("hello");
  await typeDraft(first);
  await run(box, ["send", "JOB-1"]);
  await first.idle();
  assert.equal(first.draft(), "half typed");
  await run(box, ["send", "RISKY"]);
  await openDialog(first);
  assert.match(await queue(box, "JOB-2"), /A dialog is open[^]*Do not send it again/);
  await first.end("SIGKILL");
  assert.equal((await first.event("report")).reason, "crashed");
  const second = await first.restart();
  await second.request("JOB-2");
  assert.deepEqual([given(second), box.read("approved")], [["JOB-1", "JOB-2"], undefined]);
  assert.doesNotMatch(first.screen(), /JOB-2/);
});

test(
  "a job that the API fails is not called given, and is finished by name before the next",
  { needs },
  async (box) => {
    let isDown = true;
    const script = model(() => isDown ? FAULT : undefined);
    const session = await installed(box, ["--stall-after", "1s"], script, NO_RETRIES);
    assert.doesNotMatch(await run(box, ["send", "JOB-1", "--wait", "1s"], { code: 3 }), /The model has it/);
    await session.event("failure");
    assert.match(await queue(box, "JOB-2"), /It is queued/);
    const count = session.requests.length;
    isDown = false;
    await session.request("JOB-2");
    const [retry, next] = session.requests.slice(count).slice(-2).map(({ news }) => news);
    assert.ok(retry.includes(FINISH) && retry.includes("<prompt>\nJOB-1\n") && !retry.includes("JOB-2"), retry);
    assert.ok(!next.includes(FINISH), next);
    await session.until("the watch to end", () => watchers(box).length === 0);
    assert.deepEqual(own(session.requests.at(-1).all).match(/JOB-\d/g), ["JOB-1", "JOB-2"]);
  },
);

test("a prompt that is typed over a job that was cut off is the last word", { needs }, async (box) => {
  const script = model(({ news }) => news.includes("Cancel that") || news.includes("JOB-2") ? undefined : FAULT);
  const session = await installed(box, [], script, NO_RETRIES);
  await queue(box, "JOB-1");
  await session.event("failure");
  session.send("Cancel that");
  const { news } = await session.request("Cancel that");
  assert.match(news, /unless the new prompt says otherwise\.\n<prompt>\nJOB-1/);
  await session.idle();
  const count = session.requests.length;
  // The watcher stays for as long as anything is owed.
  await session.until("the watch to end", () => watchers(box).length === 0);
  await run(box, ["send", "JOB-2"]);
  assert.deepEqual(session.requests.slice(count).map(({ news }) => news.includes(FINISH)), [false]);
});

test("--answer prints the answer as text, and --cancel takes back what waits, within the queue's limit", {
  needs,
}, async (box) => {
  const held = latch();
  const answers = ({ news }) =>
    news.includes("HOW FAR")
      ? { text: "절반 \x1b[2JSECRET" }
      : news.includes("FAILS")
      ? FAULT
      : news.includes("SLOW")
      ? held
      : undefined;
  const session = await installed(box, [], model(answers), NO_RETRIES);
  const printed = await run(box, ["send", "HOW FAR", "--answer"]);
  assert.ok(/절반 .*SECRET/.test(printed) && !printed.includes("\x1b"), printed);
  const { nodes: [{ lanes: [row] }] } = JSON.parse(await run(box, ["send", "HOW FAR", "--answer", "--json"]));
  assert.equal(row.answer, "절반 \x1b[2JSECRET");

  await run(box, ["send", "SLOW", "--answer", "--wait", "1s"], { code: 3 });
  const sent = await Promise.all(Array.from({ length: 26 }, (_, n) => box.cli(["send", `JOB-${n}`, "--wait", "0"])));
  assert.deepEqual([3, 1].map((code) => sent.filter((result) => result.code === code).length), [20, 6]);
  assert.match(await run(box, ["send", "--cancel"]), /20 jobs were taken back: "JOB-/);
  held.open({ text: "Done." });
  await session.idle();

  await queue(box, "FAILS");
  await session.event("failure");
  await session.until("a job to take back", async () => /"FAILS"/.test(await run(box, ["send", "--cancel"])));
  assert.match(await run(box, ["send", "--cancel"]), /No job was waiting/);
  await session.until("the watch to end", () => watchers(box).length === 0);
  assert.deepEqual(given(session), []);
  assert.doesNotMatch(JSON.stringify(box.journal()), /SECRET|JOB|HOW FAR/);
});

test("after Escape a job waits for someone to type, and send, the session and an alert say so", {
  needs,
}, async (box) => {
  const script = model(({ news }) => news.includes("HANG") && !news.includes("hello") ? latch() : undefined);
  const session = await installed(box, ["--stall-after", "1s"], script);
  await session.turn("/loop work");
  await interrupt(session, "HANG");
  assert.match(await run(box, ["send", "JOB-1"], { code: 3 }), /pressed Escape[^]*Type any prompt/);
  await session.until("the alert", () => session.journal("report").some(({ text }) => /Type any prompt/.test(text)));
  assert.match(session.screen(), /pressed Escape/);
  assert.deepEqual(given(session), []);
  session.send("hello");
  await session.request("JOB-1");
  assert.deepEqual(given(session), ["JOB-1"]);
});
