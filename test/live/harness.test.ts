// Other tests take these stand-ins on trust, so each is shown to do what it says.
import { imitateTmux37, startSession, tmuxOf } from "../harness/session.ts";
import { until } from "../harness/scratch.ts";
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

test("the stand-in for tmux 3.7 escapes a buffer, but not a separator or a paste with -S", { needs }, async (box) => {
  const tmux = tmuxOf(box);
  imitateTmux37(box);
  const pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", `stty raw; cat > ${box.root}/typed`).trim();
  await until("the pane to read", () => box.read("typed") === "");
  const standIn = (...args) => box.exec([`${box.root}/bin/tmux`, ...args]);
  const paste = (text, ...command) => standIn("-S", `${box.root}/tmux`, "set-buffer", text, ";", ...command);

  assert.equal((await standIn("-V")).stdout, "tmux 3.7\n");
  await paste("a\x1b", "paste-buffer", "-t", pane);
  await paste("b\x1b", "if-shell", "-F", "1", `paste-buffer -t '${pane}'`);
  await paste("c\x1b", "paste-buffer", "-S", "-t", pane);
  await paste("d\x1b", "if-shell", "-F", "1", `paste-buffer -S -t '${pane}'`);
  await paste("e\nEND", "paste-buffer", "-s", "\x1b", "-t", pane);
  await until("the last paste", () => box.read("typed").endsWith("END"));
  assert.equal(box.read("typed"), "a^[b^[c\x1bd\x1be\x1bEND");
});
