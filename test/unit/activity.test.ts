import process from "node:process";
import { observeActivity } from "../../lib/claude/activity.ts";
import { jsonl, prompt } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

test("a failed turn that the transcript does not show is over once its hook has run and Claude Code is idle", (box) => {
  const { pid } = process;
  const now = Date.now();
  const stateWith = (statusUpdatedAt, recorded) => {
    box.write(`${box.dirs.claude}/sessions/${pid}.json`, { pid, sessionId: "s", status: "idle", statusUpdatedAt });
    const transcript = box.write("s.jsonl", jsonl([prompt("/loop work", 3)]));
    const lane = { claudeDir: box.dirs.claude, pid, session: "s", transcript, tasks: [], busy: false, failures: 1 };
    return observeActivity({ ...lane, promptAt: now - 3000, stopAt: now - 1000, ...recorded }).state;
  };
  assert.equal(stateWith(now - 2000), "idle");
  assert.equal(stateWith(now - 4000), "busy", "that status is from before the turn");
  assert.equal(stateWith(now - 2000, { failures: 0 }), "busy", "a Stop's hooks run before Claude Code is idle");
});
