import * as fs from "node:fs";
import process from "node:process";
import { keysFor, keysToErase } from "../../lib/claude/keys.ts";
import { guard, look, paneOf, sendIfQuiet, unguard } from "../../lib/drivers/tmux.ts";
import { DIALOGS, FULL, model, steps } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf, which } from "../harness/scratch.ts";
import {
  enterShellMode,
  installed,
  LEAVE_SHELL_MODE,
  pendingClear,
  readyToType,
  startSession,
  workers,
} from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];
const shows = (session, text) => session.until(text, () => session.screen().includes(text));

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);

  test(`the clear goes ahead around a draft, and text that must be typed waits, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    const session = await pendingClear(box, async (session) => {
      session.paste("\x1b[200~one\n둘\nthree\x1b[201~");
      await shows(session, "three");
    });
    await session.event("cleared");
    await session.until("the draft", () => session.draft() === "one\n  둘\n  three");
    assert.equal((await readyToType(session.lane(), "/goal go")).obstacle, "draft");
    // From three lines to one with the cursor at its start, never passing through an empty box.
    session.keys(...Array(8).fill("BSpace"), "Home");
    await session.until("one line", () => session.draft() === "one");
    assert.equal((await readyToType(session.lane(), "/goal go")).obstacle, "draft");
  });

  test(`a person's first key that comes just ahead of our clear stays a draft, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    const session = await installed(box, []);
    await session.turn("hello");
    session.paste(`h${keysFor("/clear")}`);
    await session.event("start", 2);
    await session.until("the draft", () => session.draft() === "h");
    assert.equal(session.requests.length, 1);
  });

  for (const [kind, callIn] of Object.entries(DIALOGS)) {
    test(
      `none of the driver's keys answers a ${kind} dialog, on ${version}`,
      { needs, claude, essential: true },
      async (box) => {
        const session = await installed(box, ["--driver", "tmux"], model(steps("RISKY", [callIn(box)])));
        session.send("RISKY");
        await session.until("the dialog", () => session.info().status === "waiting");
        // The newer version ignores keys in a dialog's first second, which would prove nothing.
        await session.until("it to take keys", () => Date.now() - session.info().statusUpdatedAt > 2000);
        const pane = paneOf(session.lane());
        const texts = ["/clear", "/clear never push", "/goal 1", "1", "y", "/loop 2", "next-cycle: go on."];
        for (const keys of [...texts.map(keysFor), keysToErase(["1"], "1")]) {
          await guard(pane);
          assert.equal(sendIfQuiet(pane, look(pane), keys), "sent");
          unguard(pane);
        }
        // A question takes a paste into its field for free text. Keys are handled in order, so once ours have been, the
        // choice can be moved from there.
        const isInField = kind === "question" && !claude;
        if (isInField) await shows(session, "❯ 3. /clear never push");
        session.keys(isInField ? "Up" : "Down");
        await shows(session, "❯ 2.");
        assert.deepEqual([session.info().status, session.requests.length], ["waiting", 1]);
        assert.deepEqual([box.read("approved"), session.journal("start").length], [undefined, 1]);
        session.keys(...kind === "permission" ? ["Up"] : [], "Enter");
        await session.until("Enter to answer it, as ours would have", () => session.requests[1]);
      },
    );
  }

  for (const editorMode of ["normal", "vim"]) {
    test(`text that lands in the same read as our keys is not fused, in ${editorMode} mode on ${version}`, {
      needs,
      claude,
    }, async (box) => {
      box.write(box.settingsPath, { editorMode });
      const session = await installed(box, []);
      const job = `JOB\n${"긴 지시입니다.\n".repeat(100)}END`;
      for (const [index, follower] of [`\x1b[200~${job}\x1b[201~\r`, "half typed"].entries()) {
        await session.turn("OLD-WORK");
        if (editorMode === "vim") session.keys("Escape");
        await session.until("normal mode", () => !session.screen().includes("INSERT"));
        // In vim's normal mode a person types "i" first.
        session.paste(keysFor("/clear") + (editorMode === "vim" && index > 0 ? "i" : "") + follower);
        await session.event("start", index + 2);
        if (index > 0) await session.until("the draft", () => session.draft() === follower);
        else {
          const { all } = await session.request("JOB");
          assert.ok(all.includes(job) && all.includes("<command-args></command-args>") && !all.includes("OLD-WORK"));
          await session.idle();
        }
      }
    });
  }

  test(
    `no keys go to a dialog, shell mode or the transcript view, on ${version}`,
    { needs, claude },
    async (box) => {
      const touch = { tool: "Bash", input: { command: `touch ${box.root}/approved`, description: "Needs approval" } };
      const script = ({ news, afterTool }) => news.includes("RISKY") && !afterTool ? touch : undefined;
      const session = await pendingClear(box, enterShellMode, { script });
      assert.match((await session.event("waiting")).text, /no input box/);
      session.keys("C-o");
      await shows(session, "transcript");
      assert.match((await readyToType(session.lane())).obstacle, /^no-box$/);
      await box.cli(["pause"]);
      session.keys("C-o");
      await shows(session, "shell mode");
      session.keys("BSpace");
      await session.until("the input box", () => session.draft() === "");
      session.send("RISKY");
      await shows(session, "Do you want to proceed?");
      assert.match((await readyToType(session.lane())).obstacle, /^no-box$/);
      assert.deepEqual(session.journal("sent"), []);
      assert.equal(box.read("approved"), undefined);
    },
  );

  test(`the tmux driver clears in copy mode and vim's normal mode, in a narrow pane with hints, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    box.write(box.settingsPath, { editorMode: "vim", statusLine: { type: "command", command: "echo '❯ a footer'" } });
    const session = await pendingClear(box, enterShellMode, { width: 40 });
    await session.event("waiting");
    const [{ pid }] = workers(box);
    process.kill(pid, "SIGSTOP");
    session.paste(LEAVE_SHELL_MODE);
    await session.until("an empty box", () => session.draft() === "");
    session.keys("Escape");
    await session.until("normal mode", () => !session.screen().includes("INSERT"));
    session.tmux("copy-mode", "-t", session.pane);
    const count = session.requests.length;
    process.kill(pid, "SIGCONT");
    await session.event("cleared");
    assert.equal(session.requests.length, count);
    assert.equal(session.tmux("display", "-p", "-t", session.pane, "#{pane_in_mode}").trim(), "1");
  });
}

test("among grouped sessions and several panes, only the lane's own pane gets keys", { needs }, async (box) => {
  const session = await installed(box, ["--driver", "tmux"]);
  const { tmux, pane } = session;
  const other = tmux("split-window", "-P", "-F", "#{pane_id}", "-l", "5", "-t", pane, `cat > ${box.root}/other`).trim();
  tmux("new-session", "-d", "-s", "grouped", "-t", pane);
  // What a worker that was killed at the wrong moment leaves behind.
  tmux("set-hook", "-g", "after-send-keys[99999999]", "set-option -pu @next-cycle-99999999");
  tmux("set-option", "-w", "-t", pane, "synchronize-panes", "on");
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  tmux("set-buffer", "END\n", ";", "paste-buffer", "-d", "-t", other);
  assert.equal(await session.until("the other pane's input", () => box.read("other")), "END\n");
  await session.until(
    "our hooks and buffers to go",
    () => !`${tmux("show-hooks", "-g")}${tmux("list-buffers")}`.includes("next-cycle"),
  );
});

test("a shell that is left in the pane gets no keys", { needs, everyRuntime: true }, async (box) => {
  const session = await pendingClear(box, enterShellMode, { inShell: true });
  await session.event("waiting");
  const lane = session.lane();
  process.kill(session.pid, "SIGKILL");
  await shows(session, "shell$");
  assert.equal((await session.event("withdrawn")).reason, "exit");
  // Even with Claude Code's empty box still on the screen, and the cursor in it.
  const rule = "─".repeat(30);
  session.paste(`clear; printf '${rule}\\n❯\\302\\240\\n${rule}\\033[2;3H'; cat\r`);
  await session.until("the imitation", () => session.screen().startsWith(`${rule}\n❯`));
  assert.match((await readyToType(lane)).obstacle, /^not-foreground$/);
  assert.deepEqual(session.journal("sent"), []);
});

test(
  "the tmux driver clears though the hook's process group is killed and tmux is not on PATH",
  { needs, everyRuntime: true },
  async (box) => {
    await wire(box, ["--driver", "tmux"]);
    // One of the usual places. A tmux in another may be of a version that cannot talk to this server.
    box.write(`${box.home}/.local/bin/tmux`, `#!/bin/sh\nexec '${which("tmux")}' "$@"\n`, { mode: 0o755 });
    const settings = box.json(box.settingsPath);
    const [hook] = settings.hooks.Stop[0].hooks;
    // With job control on, the hook gets a group of its own, which is killed as soon as the hook has ended.
    const wrapper = 'set -m; PATH=/nowhere "$@" <&0 & wait $!; kill -9 -- -$! 2>/dev/null; exit 0';
    Object.assign(hook, { command: "/bin/bash", args: ["-c", wrapper, "bash", hook.command, ...hook.args] });
    box.write(box.settingsPath, settings);
    const session = await startSession(box);
    session.send(`/loop work ${FULL}`);
    await session.event("cleared");
  },
);

test(
  "nothing is typed if a script sends to the pane after the screen was read",
  { needs, everyRuntime: true },
  async (box) => {
    const session = await installed(box, ["--driver", "tmux"]);
    await session.turn("hello");
    for (const send of [() => session.keys("Right"), () => session.paste("\x1b[C")]) {
      const hand = await readyToType(session.lane());
      send();
      assert.equal(await hand.act(), "held");
      hand.release();
    }
    assert.match((await session.turn("still here?")).all, /hello/);
    assert.ok(!fs.existsSync(box.marker));
  },
);
