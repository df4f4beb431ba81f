import { FULL, model } from "../harness/model.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

test("turns that end in API errors are reported once, and nothing stays busy", { needs }, async (box) => {
  let broken = false;
  const session = await installed(box, [], model(() => broken ? { status: 400 } : undefined));
  await session.turn("/loop work");
  broken = true;
  for (const count of [1, 2, 3]) {
    await session.turn("go on");
    await session.event("failure", count);
  }
  await session.told("report", ["api-error"]);
  assert.equal(session.lane().turn, undefined);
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
  assert.deepEqual(session.reasons("report"), ["compaction"]);
  assert.match(session.journal("report")[0].text, /next-cycle config threshold 308k/);
});

test("a new session that starts above the threshold trips the breaker, once", { needs }, async (box) => {
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  await session.turn(`big from the start ${FULL}`);
  await session.turn("and again");
  await session.event("report");
  const reports = session.journal("report");
  assert.deepEqual(reports.map(({ reason }) => reason), ["min-growth"]);
  assert.match(reports[0].text, /minGrowth.*threshold/);
  assert.equal(session.journal("sent").length, 1);
});
