import { nextWake } from "../../lib/claude/cron.ts";
import { assert, test } from "../harness/test.ts";

test("the next wake-up comes from Claude Code's figure, else from the schedule", () => {
  const at = (text) => new Date(`2026-${text}`).getTime();
  const next = (schedule, options) => nextWake([{ schedule, recurring: true }], at("12-25T09:28:30"), options);
  assert.equal(next("35 9 * * *"), at("12-25T09:35"));
  assert.equal(next("*/10 * * * *"), at("12-25T09:30"));
  assert.equal(next("*/10 * * * *", { latest: true }), at("12-25T09:35"));
  assert.equal(next("5,10 8 * * 1-5"), at("12-28T08:05"));
  assert.equal(next("0 0 31 12 7"), at("12-27T00:00"));
  for (const schedule of ["", "nonsense", "0 0 30 2 *"]) assert.equal(next(schedule), undefined);
  assert.equal(nextWake([{ schedule: "", at: 9 }, { schedule: "", at: 7 }], 0), 7);
});
