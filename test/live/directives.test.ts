import { FULL, isAsk, latch, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, pendingClear } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

/** A handoff that lists the directives that the model has seen. */
const honest = (view) => isAsk(view) ? writeHandoff(view, `Seen: ${view.all.match(/JOB-\d+/g)}`) : undefined;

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
      await session.until("it to be queued", () => box.read(session.lane().place.transcript).includes("IN-MID-TURN"));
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
      assert.equal(session.runs("SLIPPED"), 1);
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
      session.send("JOB-7");
      await session.until("the directive to be queued", () => session.lane().turn.hasQueuedPrompt);
      typed.open();
      assert.equal(box.read((await session.event("cleared")).handoff), "Seen: JOB-7");
      assert.deepEqual(session.journal("stop").map(({ action }) => action), ["ask", "ask", "clear"]);
      assert.match(session.journal("stop")[1].text, /older than the last prompt/);
    },
  );
}

for (const driver of ["mod", "clear"]) {
  test(`a prompt that is typed as the clear is due runs at once and once, and the clear follows, with ${driver}`, {
    needs,
  }, async (box) => {
    // Another Stop hook holds the turn open after the gate has made the clear due.
    const command = `[ -e '${box.root}/hold' ] && until [ -e '${box.root}/go' ]; do sleep 0.05; done; exit 0`;
    box.write(box.settingsPath, { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
    const session = await pendingClear(box, () => box.write("hold", ""), {
      script: honest,
      flags: ["--driver", driver],
    });
    await session.event("sent");
    session.send("JOB-1 지금 실행");
    await session.until("it to be queued", () => session.lane().turn.hasQueuedPrompt);
    box.write("go", "");
    assert.equal(box.read((await session.event("cleared")).handoff), "Seen: JOB-1");
    await session.idle();
    const { all } = await session.turn("next");
    assert.deepEqual([session.runs("JOB-1"), session.journal("cleared").length, session.reasons()], [1, 1, []]);
    assert.doesNotMatch(all, /It got no answer/);
  });

  test(`a stream of messages is all handled, with one overdue report, with ${driver}`, { needs }, async (box) => {
    let last = Infinity;
    // Each message is typed while the one before it is being answered, so there is never a gap.
    const script = model(async (view) => {
      const number = Number(/JOB-(\d+)/.exec(own(view.news))?.[1]);
      if (session.journal("report")[0]) last = Math.min(last, number);
      if (!(number < last)) return honest(view);
      session.send(`JOB-${number + 1}.`);
      await session.until("it to be queued", () => session.lane().turn?.hasQueuedPrompt);
    });
    const session = await installed(box, ["--driver", driver, "--stall-after", "0.5s"], script);
    await session.turn("/loop work");
    session.send(`JOB-1. ${FULL}`);
    await session.event("cleared");
    const jobs = session.requests.flatMap(({ news }) => own(news).match(/JOB-\d+\./g) ?? []);
    assert.deepEqual(jobs, jobs.map((_, index) => `JOB-${index + 1}.`));
    assert.deepEqual([jobs.length > 4, session.reasons(), session.journal("sent").length], [true, ["overdue"], 1]);
  });
}
