import { editLane } from "../harness/edit_lane.ts";
import { FULL, model } from "../harness/model.ts";
import { OLD_CLAUDE } from "../harness/scratch.ts";
import { installed, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

const noWorker = (box, session) => session.until("no worker", () => workers(box).length === 0);

test("turns that end in API errors are reported once, and nothing stays busy", { needs }, async (box) => {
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
  assert.equal((await session.event("recovered")).reason, "api-error");
  assert.deepEqual(session.lane().reports, {});
});

test("a compaction before the threshold is reported once, with the threshold to set", { needs }, async (box) => {
  const script = model(({ news }) => news.includes("/loop") ? undefined : { text: "A summary.", tokens: 385_000 });
  const session = await installed(box, ["--threshold", "50%"], script);
  await session.turn("/loop work");
  for (const text of ["one", "two", "three"]) await session.turn(text);
  assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["compaction"]);
  assert.match(session.journal("report")[0].text, /next-cycle config threshold 308k/);
});

test("a new session that starts above the threshold trips the breaker, once", { needs }, async (box) => {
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

test("a wake-up that never fires after a clear is reported once, and not restarted", { needs }, async (box) => {
  const session = await installed(box, ["--stall-after", "2s"]);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.idle();
  assert.ok(session.lane().wakeAt > Date.now());
  const count = session.requests.length;
  session.keys("Escape");
  editLane(box, session.pid, (lane) => lane.wakeAt = lane.crons[0].at = Date.now());
  assert.equal((await session.event("report")).reason, "wake-late");
  await noWorker(box, session);
  assert.equal(session.requests.length, count);
  assert.equal(session.journal("report").length, 1);
});

test("a driver that cannot work is reported at once", { needs, claude: OLD_CLAUDE }, async (box) => {
  const session = await installed(box, ["--driver", "mod"]);
  session.send(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /mod is not loaded.*config driver auto/);
});
