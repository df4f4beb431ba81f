// Every act of a driver is confirmed, and one that fails gives way to the next or is reported.
import * as fs from "node:fs";
import process from "node:process";
import { FULL, model } from "../harness/model.ts";
import { CLAUDE, OLD_CLAUDE, versionOf, which } from "../harness/scratch.ts";
import {
  enterShellMode,
  imitateTmux37,
  installed,
  LEAVE_SHELL_MODE,
  pendingClear,
  startSession,
} from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const reasons = (session, event) => session.journal(event).map(({ reason }) => reason);

/** Puts a script in front of the tmux that the product finds. It has the real one in `$tmux`. */
function wrapTmux(box, lines) {
  box.write("bin/tmux", `#!/bin/bash\ntmux='${which("tmux")}'\n${lines}\nexec "$tmux" "$@"\n`, { mode: 0o755 });
}

/** A tmux that loses our key that submits, as if Claude Code had not loaded its binding. */
const LOSES_SUBMIT = `[[ "$*" == *load-buffer* ]] && exec "$tmux" "$@" < <(perl -0pe 's/\\n\\[106;8u//')`;

/** A session whose first round fails, so that the tmux driver has to type it again. */
async function failedRound(box) {
  const script = model(() => session.journal("failure")[0] ? undefined : { status: 500 });
  const env = { CLAUDE_CODE_MAX_RETRIES: "0" };
  const session = await installed(box, ["--driver", "tmux", "--stall-after", "1s"], script, { env });
  session.send("/loop work");
  return session;
}

/** Installs a copy whose mod calls a method that Claude Code does not have. */
async function installBrokenMod(box, method, flags = []) {
  const from = box.clone();
  const path = `${from}/hooks/mod/hooks/register.ts`;
  assert.ok(box.read(path).includes(`$.${method}(`));
  box.write(path, box.read(path).replaceAll(`$.${method}(`, `$.${method}Gone(`));
  await box.install(flags, { from });
}

async function cycle(session, count) {
  await session.turn("a small start ctx=30000");
  session.send(`/loop work ${FULL}`);
  await session.event("cleared", count);
  await session.idle();
}

test("it clears under tmux 3.7, which escapes the control characters of a buffer", { needs }, async (box) => {
  imitateTmux37(box);
  const session = await installed(box, ["--driver", "tmux"]);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.deepEqual(reasons(session, "unsent"), []);
});

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);

  test(
    `it clears a session with a 64-character name in a 60-column pane, on ${version}`,
    { needs, claude },
    async (box) => {
      const args = ["--name", "night-shift-".repeat(6).slice(0, 64)];
      const session = await installed(box, ["--driver", "tmux"], undefined, { width: 60, args });
      session.send(`/loop work ${FULL}`);
      await session.event("cleared");
    },
  );

  test(`text that is not submitted is taken back and reported, on ${version}`, { needs, claude }, async (box) => {
    wrapTmux(box, LOSES_SUBMIT);
    const session = await failedRound(box);
    const { tmux, pane } = session;
    const other = tmux(
      "split-window",
      "-dP",
      "-F",
      "#{pane_id}",
      "-l",
      "5",
      "-t",
      pane,
      `stty raw; cat > ${box.root}/other`,
    );
    tmux("set-option", "-w", "-t", pane, "synchronize-panes", "on");
    assert.match(
      (await session.event("report")).text,
      /tmux driver cannot work: our keys were not submitted, and were taken back/,
    );
    assert.deepEqual(reasons(session, "unsent"), ["not-submitted"]);
    assert.doesNotMatch(session.draft(), /\/|loop|work/);
    tmux("set-buffer", "END", ";", "paste-buffer", "-d", "-t", other.trim());
    assert.equal(await session.until("the other pane's input", () => box.read("other")), "END");

    session.send(`/loop the next round ${FULL}`);
    await session.event("cleared");
    assert.equal((await session.event("recovered")).reason, "driver");
  });
}

test("it clears where Enter is bound to a line break", { needs }, async (box) => {
  const bindings = { "enter": "chat:newline", "ctrl+y": "chat:submit" };
  box.write(`${box.dirs.claude}/keybindings.json`, { bindings: [{ context: "Chat", bindings }] });
  const session = await installed(box, ["--driver", "tmux"], undefined, { args: ["--", `/loop work ${FULL}`] });
  await session.event("cleared");
});

test("a key of ours that has since been bound to something else is not sent", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "tmux"]);
  const path = `${box.dirs.claude}/keybindings.json`;
  const theirs = { context: "Confirmation", bindings: { "Shift+Ctrl+Meta+K": "confirm:yes" } };
  box.write(path, { bindings: [...box.json(path).bindings, theirs] });
  session.send(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /keybindings\.json lacks our keys/);
  assert.deepEqual(session.journal("sent"), []);
});

test("unsubmitted text of ours that someone has typed on is reported, and is not erased", { needs }, async (box) => {
  wrapTmux(box, LOSES_SUBMIT);
  const session = await failedRound(box);
  await session.until("our text", () => session.journal("failure")[0] && session.draft()?.includes("/loop work"));
  session.keys("-l", "내 draft");
  assert.equal((await session.event("report")).reason, "driver");
  assert.equal(session.draft(), "/loop work내 draft");
});

test("with no mod and no pane, auto makes no marker, and says that there is no driver", {
  needs,
  claude: OLD_CLAUDE,
}, async (box) => {
  const session = await installed(box, [], undefined, { env: { TMUX: "", TMUX_PANE: "" } });
  await session.turn(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /has no driver.*config driver marker/);
  assert.deepEqual([box.read(box.marker), reasons(session, "report"), reasons(session, "sent")], [
    undefined,
    ["driver"],
    [],
  ]);
});

for (
  const [what, lines, failure] of [
    ["fails", '[[ "$*" == *paste-buffer\\ -d* ]] && exit 1', "tmux-error"],
    ["swallows our keys", '[[ "$*" == *paste-buffer\\ -d* ]] && exit 0', "no-effect"],
  ]
) {
  test(`a tmux that ${what} is reported, and is not counted as a clear`, { needs }, async (box) => {
    wrapTmux(box, lines);
    const session = await installed(box, ["--driver", "tmux"]);
    session.send(`/loop work ${FULL}`);
    assert.equal((await session.event("report")).reason, "driver");
    assert.deepEqual(reasons(session, "unsent"), [failure]);
    assert.equal(session.lane().request.sends, 0);
  });
}

test("a mod that cannot take an order does not show itself, and tmux clears", { needs }, async (box) => {
  await installBrokenMod(box, "fs.rename");
  const session = await startSession(box);
  await cycle(session, 1);
  assert.deepEqual([reasons(session, "sent"), reasons(session, "unsent")], [["tmux"], []]);
});

test("a mod that fails at its order gives way to tmux in the same request, and for good", { needs }, async (box) => {
  const from = box.clone();
  const path = `${from}/hooks/mod/hooks/register.ts`;
  box.write(path, box.read(path).replace("swapping = order;", 'throw new Error("Broken.");'));
  await box.install([], { from });
  const session = await pendingClear(box, enterShellMode, { install: false });
  assert.match((await session.event("waiting")).text, /no input box/);
  session.paste(LEAVE_SHELL_MODE);
  await session.event("cleared");
  assert.equal(session.journal("stop").length, 2);
  await cycle(session, 2);
  assert.deepEqual(reasons(session, "sent"), ["mod", "tmux", "tmux"]);
  assert.deepEqual(reasons(session, "start"), ["startup"]);
  assert.deepEqual(reasons(session, "report"), []);
});

test("a Claude Code that dies under our keys, and is not reaped, is a crash and no failed driver", {
  needs,
}, async (box) => {
  wrapTmux(box, '[[ "$*" == *paste-buffer\\ -d* ]] && exit 0');
  await wire(box, ["--driver", "tmux"]);
  fs.unlinkSync(`${box.root}/bin/claude`);
  box.write("bin/claude", `#!/bin/bash\n'${CLAUDE}' "$@" <&0 &\nexec sleep 600\n`, { mode: 0o755 });
  const session = await startSession(box);
  session.send(`/loop work ${FULL}`);
  await session.until("our keys to be sent", () => session.lane()?.attempt?.sent);
  await session.end("SIGKILL");
  assert.equal((await session.event("report")).reason, "crashed");
  assert.doesNotThrow(() => process.kill(session.pid, 0), "it was reaped, so this showed nothing");
});

test("a mod that has stopped looking for orders gives way to tmux", { needs }, async (box) => {
  await wire(box);
  const session = await startSession(box);
  await session.turn("hello");
  fs.rmSync(`${box.dirs.claude}/skills/next-cycle`, { recursive: true });
  session.send("/reload-plugins");
  await session.until("the reload", () => /Reloaded/.test(session.screen()));
  await cycle(session, 1);
  await cycle(session, 2);
  assert.deepEqual([reasons(session, "sent"), reasons(session, "unsent")], [["mod", "tmux", "tmux"], ["mod-silent"]]);
});

test("an interactive session that has inherited the variables of a script cycles", { needs }, async (box) => {
  const env = {
    CLAUDE_CODE_ENTRYPOINT: "sdk-cli",
    CLAUDE_CODE_SESSION_ATTENDED: "0",
    CLAUDE_PID: "1",
    CLAUDECODE: "1",
  };
  const session = await installed(box, [], undefined, { env });
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
});

test("a pane that was inherited from another terminal gets no keys", { needs }, async (box) => {
  await wire(box, ["--driver", "tmux", "--stall-after", "1s"]);
  const session = await startSession(box, undefined, { env: { TMUX_PANE: "%0" } });
  session.send(`/loop work ${FULL}`);
  assert.match((await session.event("report")).text, /not in the foreground of its pane/);
  assert.equal(session.tmux("capture-pane", "-p", "-t", "%0").trim(), "");
});
