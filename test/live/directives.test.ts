import { editLane } from "../harness/edit_lane.ts";
import { FULL, isAsk, latch, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { enterShellMode, installed, LEAVE_SHELL_MODE, pendingClear } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

const runsOf = (session, text) => session.requests.filter(({ news }) => own(news).includes(text)).length;

/** A handoff that lists the directives that the model has seen. */
const honest = (view) => isAsk(view) ? writeHandoff(view, `Seen: ${view.all.match(/JOB-\d+/g)}`) : undefined;

test(
  "directives that come while a clear is pending run at once and once; the clear follows",
  { needs },
  async (box) => {
    const session = await pendingClear(box, enterShellMode, { script: honest });
    await session.event("waiting");
    session.paste(`${LEAVE_SHELL_MODE}JOB-1 지금 실행\r`);
    await session.request("JOB-1");
    session.send("JOB-2");
    await session.request("JOB-2");
    assert.equal(session.journal("withdrawn")[0].reason, "prompt");
    assert.match(box.read((await session.event("cleared")).handoff), /JOB-1.*JOB-2/);
    assert.deepEqual(["JOB-1", "JOB-2"].map((job) => runsOf(session, job)), [1, 1]);
    assert.equal(session.journal("sent").length, 1);
  },
);

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);

  test(
    `a prompt that slips in ahead of /clear is carried over with its answer, on ${version}`,
    { needs, claude },
    async (box) => {
      const held = latch();
      const script = model(({ news, afterTool }) =>
        own(news).includes("SLIPPED") ? held : afterTool === "Bash" ? { text: "Deployed v2." } : undefined
      );
      const session = await installed(box, ["--driver", "marker"], script);
      await session.turn(`/loop work ${FULL}`);
      session.send("SLIPPED 배포해 줘");
      await session.request("SLIPPED");
      session.send("IN-MID-TURN");
      await session.until("it to be queued", () => box.read(session.lane().transcript).includes("IN-MID-TURN"));
      session.send("/clear");
      await session.until(
        "/clear to be queued",
        () => /IN-MID-TURN.*❯ \/clear.*queued messages/s.test(session.screen()),
      );
      held.open({ tool: "Bash", input: { command: "echo deploy", description: "Deploy" } });
      await session.event("cleared");
      const { all } = await session.turn("next");
      assert.match(all, /Do not run an answered one again/);
      for (const text of ["SLIPPED 배포해 줘", "IN-MID-TURN"]) {
        assert.ok(all.includes(`<prompt>\n${text}\n</prompt>\n<answer>\nDeployed v2.`), text);
      }
      assert.equal(runsOf(session, "SLIPPED"), 1);
    },
  );

  test(
    `a directive typed while the handoff is being written makes it stale, on ${version}`,
    { needs, claude },
    async (box) => {
      const [asked, typed] = [latch(), latch()];
      const session = await installed(
        box,
        [],
        model(async (view) => isAsk(view) ? (asked.open(), await typed, honest(view)) : undefined),
      );
      session.send(`/loop work ${FULL}`);
      await asked;
      const before = session.lane().promptAt;
      session.send("JOB-7");
      await session.until("the directive to be queued", () => session.lane().promptAt > before);
      typed.open();
      assert.equal(box.read((await session.event("cleared")).handoff), "Seen: JOB-7");
      assert.deepEqual(session.journal("stop").map(({ action }) => action), ["ask", "ask", "clear"]);
      assert.match(session.journal("stop")[1].text, /older than the last prompt/);
    },
  );
}

for (const driver of ["mod", "tmux"]) {
  test(`a stream of messages is all handled, with one overdue report, with ${driver}`, { needs }, async (box) => {
    // Each message is typed while the one before it is being answered, so there is never a gap.
    const session = await installed(
      box,
      ["--driver", driver],
      model(async (view) => {
        const number = Number(/JOB-(\d+)/.exec(own(view.news))?.[1]);
        if (!(number < 8)) return honest(view);
        if (number === 3) editLane(box, session.pid, (lane) => lane.dueSince -= 360_000);
        session.send(`JOB-${number + 1}.`);
        await session.until(
          "it to be queued",
          () => box.read(session.lane().transcript)?.includes(`JOB-${number + 1}.`),
        );
      }),
    );
    await session.turn("/loop work");
    session.send(`JOB-1. ${FULL}`);
    await session.event("cleared");
    for (let number = 1; number <= 8; number++) assert.equal(runsOf(session, `JOB-${number}.`), 1);
    assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["overdue"]);
    assert.equal(session.journal("sent").length, 1);
  });
}
