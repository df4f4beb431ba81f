import process from "node:process";
import { DEFAULTS } from "../../lib/config/settings.ts";
import { changeLane } from "../../lib/state/store.ts";
import { editLane } from "../harness/edit_lane.ts";
import { latch, model, own } from "../harness/model.ts";
import { REPO, RUN, RUNTIME } from "../harness/scratch.ts";
import {
  enterShellMode,
  installed,
  killWorkersForGood,
  LEAVE_SHELL_MODE,
  pendingClear,
  workers,
} from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

const runsOf = (session, text) => session.requests.filter(({ news }) => own(news).includes(text)).length;

test("three workers for one request give one clear", { needs, everyRuntime: true }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  await session.event("waiting");
  const twins = [1, 2].map(() =>
    box.exec([...RUN[RUNTIME], `${REPO}/hooks/worker.ts`, `${session.pid}`, session.lane().worker])
  );
  session.paste(LEAVE_SHELL_MODE);
  await session.event("cleared");
  await Promise.all(twins);
  assert.match((await session.turn("next")).all, /Handoff number 1/);
  assert.equal(session.journal("sent").length - session.journal("unsent").length, 1);
  assert.deepEqual(session.journal("start").map(({ reason }) => reason), ["startup"]);
});

for (const step of ["waiting", "claimed"]) {
  test(`after a worker and its keeper are killed when ${step}, the next Stop recovers`, { needs }, async (box) => {
    const session = await pendingClear(box, enterShellMode);
    await session.event("waiting");
    await killWorkersForGood(box);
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
    session.paste(`${LEAVE_SHELL_MODE}one more job\r`);
    assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 2.");
    assert.equal(runsOf(session, "one more job"), 1);
  });
}

test("a worker that wakes after the handoff has aged does not clear late", { needs }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  await session.event("waiting");
  const [{ pid }] = workers(box);
  process.kill(pid, "SIGSTOP");
  editLane(box, session.pid, (lane) => lane.request.handoff.at -= 3_600_000);
  session.paste(LEAVE_SHELL_MODE);
  await session.until("an empty box", () => session.draft() === "");
  process.kill(pid, "SIGCONT");
  await session.event("withdrawn");
  assert.deepEqual(session.journal("sent"), []);
  session.send("the next round");
  await session.event("cleared");
});

test("a worker that is killed during an outage comes back with no hook, and tries the round again", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const script = model(() => session.journal("failure")[0] ? undefined : failing);
  const failing = latch();
  const env = { CLAUDE_CODE_MAX_RETRIES: "0" };
  const session = await installed(box, ["--driver", "tmux", "--stall-after", "1s"], script, { env });
  session.send("/loop work");
  await session.request("/loop");
  await enterShellMode(session);
  failing.open({ status: 529, errorType: "overloaded_error" });
  await session.event("waiting");
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    const [{ pid }] = workers(box);
    process.kill(pid, signal);
    await session.until("another worker", () => workers(box).some((worker) => worker.pid !== pid), 10);
  }
  session.paste(LEAVE_SHELL_MODE);
  await session.event("stop");
  assert.deepEqual([session.journal("revived").length, workers(box).length], [1, 1]);
});
