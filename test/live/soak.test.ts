import { soak } from "../harness/soak.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

for (const driver of ["mod", "tmux"]) {
  test(`a short soak finds no fault, with ${driver}`, { needs }, async (box) => {
    const { faults, figures } = await soak(box, { driver, cycles: 10, seed: 3 });
    assert.deepEqual(Object.entries(faults).filter(([, count]) => count > 0), []);
    assert.ok(figures.clears >= 10);
    for (const kind of ["directive", "draft", "dialog", "kill"]) assert.ok(figures[kind] > 0, `no ${kind} was made`);
  });
}

test("the soak fails when the guard for drafts is broken", { needs }, async (box) => {
  const { faults } = await soak(box, { driver: "tmux", cycles: 3, seed: 3, broken: "draft", only: "draft" });
  assert.ok(faults.draftsChanged > 0 && faults.fused > 0);
});
