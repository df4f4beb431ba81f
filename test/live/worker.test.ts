import process from "node:process";
import { DEFAULTS } from "../../lib/config/settings.ts";
import { changeLane } from "../../lib/state/store.ts";
import { editLane } from "../harness/edit_lane.ts";
import { own } from "../harness/model.ts";
import { REPO, RUN, RUNTIME } from "../harness/scratch.ts";
import { pendingClear, typeDraft, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

const noWorker = (box, session) => session.until("no worker", () => workers(box).length === 0);

const runsOf = (session, text) => session.requests.filter(({ news }) => own(news).includes(text)).length;

test("three workers for one request give one clear", { needs, everyRuntime: true }, async (box) => {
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
  test(`after a worker is killed when ${step}, the next Stop recovers`, { needs }, async (box) => {
    const session = await pendingClear(box, typeDraft);
    await session.event("waiting");
    for (const { pid } of workers(box)) process.kill(pid, "SIGKILL");
    await noWorker(box, session);
    const { promptAt, request } = session.lane();
    if (step === "claimed") {
      const job = { kind: "clear", id: request.id, text: "/clear" };
      changeLane(box.dirs, `${session.pid}`, {
        type: "job-claimed",
        job,
        driver: "tmux",
        promptAt,
        settings: DEFAULTS,
      });
      assert.equal(session.lane().request.phase, "sent");
    }
    session.keys("Enter");
    assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 2.");
    assert.equal(runsOf(session, "half typed"), 1);
  });
}

test("a worker that wakes after the handoff has aged does not clear late", { needs }, async (box) => {
  const session = await pendingClear(box, typeDraft);
  await session.event("waiting");
  const [{ pid }] = workers(box);
  process.kill(pid, "SIGSTOP");
  editLane(box, session.pid, (lane) => lane.request.handoff.at -= 3_600_000);
  session.keys("C-u");
  await session.until("an empty box", () => session.draft() === "");
  process.kill(pid, "SIGCONT");
  await session.event("withdrawn");
  assert.deepEqual(session.journal("sent"), []);
  session.send("the next round");
  await session.event("cleared");
});
