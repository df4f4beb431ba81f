import { assert, test } from "../harness/test.ts";
import { DISTURBANCES } from "../soak/disturbances.ts";
import { soak } from "../soak/soak.ts";
import { faultsOf, summaryOf } from "../soak/summary.ts";

const needs = ["tmux"];

for (const driver of ["mod", "clear"]) {
  test(`a short soak finds no fault, with ${driver}`, { needs, together: true }, async (box) => {
    const result = await soak(box, { driver, clears: 10, seed: 3 });
    const journal = result.evidence.journal.map(({ ts, text }) => `${ts} ${text}`).join("\n");
    assert.deepEqual(faultsOf(result), [], `${faultsOf(result)}\n${summaryOf(result)}\n${journal}`);
    assert.ok(result.figures.clears >= 10);
    for (const name of [...Object.keys(DISTURBANCES), "leftOut", "folders", "tasks", "failedCalls"]) {
      assert.ok(result.figures[name] > 0, `the soak had no ${name}`);
    }
  });
}

test("the soak fails when a subagent's report is taken for the user's words", { needs }, async (box) => {
  const { faults } = await soak(box, { driver: "mod", clears: 2, seed: 3, broken: "words", kinds: ["foreignWords"] });
  assert.ok(faults.carriedForeign > 0, JSON.stringify(faults));
});

test("the soak fails when the briefing has none of the facts that next-cycle recorded", { needs }, async (box) => {
  const result = await soak(box, { driver: "clear", clears: 2, seed: 3, broken: "facts", kinds: ["calm"] });
  const { folders, tasks } = result.figures;
  const found = [
    "unknownDirectives: 2",
    `unknownFolders: ${folders}`,
    `unknownTasks: ${tasks}`,
    "unknownFailures: 1",
    "unknownRule: 2",
  ];
  assert.deepEqual(faultsOf(result), found);
});
