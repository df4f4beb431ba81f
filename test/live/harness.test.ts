// Other tests take these stand-ins on trust, so each is shown to do what it says.
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

test("a session starts as a subscription, and a restart continues its conversation", { needs }, async (box) => {
  const first = await startSession(box, undefined, { subscription: true });
  await first.turn("BEFORE-THE-RESTART");
  const second = await first.restart();
  assert.notEqual(second.pid, first.pid);
  assert.match((await second.turn("again")).all, /BEFORE-THE-RESTART/);
  second.send("/status");
  await second.until("the kind of login", () => second.screen().includes("CLAUDE_CODE_OAUTH_TOKEN"));
  assert.doesNotMatch(second.screen(), /ANTHROPIC_API_KEY/);
});
