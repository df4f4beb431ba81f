import { gate } from "../../lib/lane/gate.ts";
import { assert, test } from "../harness/test.ts";

test("the first row of the gate that applies wins", () => {
  let facts = {
    off: true,
    paused: true,
    tokens: null,
    over: false,
    forced: false,
    clearsInHour: 6,
    maxClearsPerHour: 6,
    firstTokens: 281,
    minGrowth: 20,
    goalWouldBeLost: true,
    byMarker: false,
    hasDriver: false,
    queued: true,
    continued: true,
    fresh: true,
    inScope: false,
    asks: 1,
  };
  for (
    const [change, expected] of [
      [{}, "pass off"],
      [{ off: false }, "pass paused"],
      [{ paused: false, forced: true }, "pass unknown"],
      [{ tokens: 299, forced: false }, "pass below"],
      [{ tokens: 300, over: true }, "report out-of-scope"],
      [{ byMarker: true }, "report max-clears"],
      [{ clearsInHour: 5 }, "report min-growth"],
      [{ firstTokens: 280 }, "report goal-no-driver"],
      [{ goalWouldBeLost: false }, "report driver"],
      [{ hasDriver: true }, "pass queued"],
      [{ queued: false }, "clear fresh"],
      [{ fresh: false }, "report out-of-scope"],
      [{ forced: true, over: false }, "pass continued"],
      [{ continued: false }, "ask not-fresh"],
      [{ forced: false, over: true, inScope: true }, "ask not-fresh"],
      [{ asks: 2 }, "report no-handoff"],
    ]
  ) {
    facts = { ...facts, ...change };
    assert.equal(Object.values(gate(facts)).join(" "), expected);
  }
});
