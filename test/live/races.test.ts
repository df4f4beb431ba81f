import process from "node:process";
import { claimClear } from "../../lib/lane/moves.ts";
import { changeLane } from "../../lib/state/store.ts";
import { FULL, isAsk, latch, model, own, writeHandoff } from "../harness/model.ts";
import { OLD_CLAUDE, REPO, RUN, RUNTIME } from "../harness/scratch.ts";
import { backdate, installed, pendingClear, typeDraft, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];
const runsOf = (session, text) => session.requests.filter(({ news }) => own(news).includes(text)).length;
const noWorker = (box, session) => session.until("no worker", () => workers(box).length === 0);
/** A handoff that lists the directives that the model has seen. */
const honest = (view) => isAsk(view) ? writeHandoff(view, `Seen: ${view.all.match(/JOB-\d+/g)}`) : undefined;

test(
  "C3: directives that come while a clear is pending run at once and once; the clear follows",
  { needs },
  async (box) => {
    const session = await pendingClear(box, typeDraft, { script: honest });
    await session.event("waiting");
    session.paste(" JOB-1 지금 실행\r");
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
  const version = claude ? "2.1.276" : "2.1.358";

  test(
    `C4: a prompt that slips in ahead of /clear is carried over with its answer, on ${version}`,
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
    `C21: a directive typed while the handoff is being written makes it stale, on ${version}`,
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
  test(`C5: a stream of messages is all handled, with one overdue report, with ${driver}`, { needs }, async (box) => {
    // Each message is typed while the one before it is being answered, so there is never a gap.
    const session = await installed(
      box,
      ["--driver", driver],
      model(async (view) => {
        const number = Number(/JOB-(\d+)/.exec(own(view.news))?.[1]);
        if (!(number < 8)) return honest(view);
        if (number === 3) backdate(box, session.pid, "dueSince", 6);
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

test("C7: a new session that starts above the threshold trips the breaker, once", { needs }, async (box) => {
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.turn(`big from the start ${FULL}`);
  await session.turn("and again");
  const reports = session.journal("report");
  assert.deepEqual(reports.map(({ reason }) => reason), ["min-growth"]);
  assert.match(reports[0].text, /minGrowth.*threshold/);
  assert.equal(session.journal("sent").length, 1);
});

test("C8: three workers for one request give one clear", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft);
  await session.event("waiting");
  const twins = [1, 2].map(() =>
    box.exec([...RUN[RUNTIME], `${REPO}/hooks/worker.ts`, `${session.pid}`, session.lane().worker])
  );
  session.keys("C-u");
  await session.event("cleared");
  await Promise.all(twins);
  assert.match((await session.turn("next")).all, /Handoff number 1/);
  assert.equal(session.journal("sent").length - session.journal("unsent").length, 1);
  assert.deepEqual(session.journal("start").map(({ reason }) => reason), ["startup"]);
});

for (const step of ["waiting", "claimed"]) {
  test(`C9: after a worker is killed when ${step}, the next Stop recovers`, { needs }, async (box) => {
    const session = await pendingClear(box, typeDraft);
    await session.event("waiting");
    for (const { pid } of workers(box)) process.kill(pid, "SIGKILL");
    await noWorker(box, session);
    const { worker, request } = session.lane();
    if (step === "claimed") {
      changeLane(box.dirs, `${session.pid}`, (change) => claimClear(change, worker, request.id, 600_000));
    }
    session.keys("Enter");
    assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 2.");
    assert.equal(runsOf(session, "half typed"), 1);
  });
}

test("C9: a worker that wakes after the handoff has aged does not clear late", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft);
  await session.event("waiting");
  const [{ pid }] = workers(box);
  process.kill(pid, "SIGSTOP");
  changeLane(box.dirs, `${session.pid}`, ({ lane }) => lane.request.handoff.at -= 3_600_000);
  session.keys("C-u");
  await session.until("an empty box", () => session.draft() === "");
  process.kill(pid, "SIGCONT");
  await session.event("withdrawn");
  assert.deepEqual(session.journal("sent"), []);
  session.send("the next round");
  await session.event("cleared");
});

test("C12: a wake-up that never fires after a clear is reported once, and not restarted", { needs }, async (box) => {
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.idle();
  assert.ok(session.lane().wakeAt > Date.now());
  const count = session.requests.length;
  session.keys("Escape");
  backdate(box, session.pid, "wakeAt", 6);
  assert.equal((await session.event("report")).reason, "wake-late");
  await noWorker(box, session);
  assert.equal(session.requests.length, count);
  assert.equal(session.journal("report").length, 1);
});

test("the mod clears around a draft, and leaves it as it was", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft, { flags: ["--driver", "mod"] });
  await session.event("cleared");
  await session.until("the draft", () => session.draft() === "half typed");
});

test("a driver that cannot work is reported at once", { needs, claude: OLD_CLAUDE }, async (box) => {
  const session = await installed(box, ["--driver", "mod"]);
  session.send(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /mod is not loaded.*set driver to auto/);
});

test("an upgrade in mid-cycle lets the session finish its cycle", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft);
  const from = box.clone();
  box.write(`${from}/package.json`, { version: "9.0.0" });
  assert.match((await box.install([], { from })).stdout, /9\.0\.0\S+ is upgraded/);
  session.keys("C-u");
  await session.event("cleared");
  assert.match((await session.turn("next")).all, /Handoff number 1/);
});

test("an upgrade that changes the mod in mid-cycle does too", { needs }, async (box) => {
  const from = box.clone();
  const mod = `${from}/hooks/mod/hooks/register.ts`;
  box.write(mod, box.read(mod).replace("? 30 :", "? 31 :"));
  const session = await pendingClear(box, () => box.install([], { from }), { flags: ["--driver", "mod"] });
  await session.event("cleared");
});

test("uninstalling withdraws a pending clear, as no hook would hand its handoff on", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft);
  await box.install(["--uninstall"]);
  await noWorker(box, session);
  assert.equal(session.lane().request, undefined);
  assert.deepEqual(session.journal("sent"), []);
});
