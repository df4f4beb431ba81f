// A session uses its own lane's files with no dialog, and nobody else's.
import { execFileSync } from "node:child_process";
import { FULL, isAsk, model, pathIn, steps } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor } from "../setup/helpers.ts";

const needs = ["tmux"];
const inMode = (mode) => ({ args: ["--permission-mode", mode] });
const read = (file_path) => ({ tool: "Read", input: { file_path } });
const write = (file_path) => ({ tool: "Write", input: { file_path, content: "Overwritten." } });
const LONG = `${"A line of the handoff.\n".repeat(600)}THE END`;

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);

  for (const mode of ["default", "acceptEdits", "auto", "dontAsk"]) {
    test(
      `the handoff is written and read with no dialog in ${mode} mode, on ${version}`,
      { needs, claude },
      async (box) => {
        const script = model(({ news }) => {
          const path = /before anything else: (.*\.md)/.exec(news)?.[1];
          return path && read(path);
        }, { handoff: () => LONG });
        box.write(box.settingsPath, { permissions: { allow: ["ScheduleWakeup"] } });
        const session = await installed(box, [], script, inMode(mode));
        session.send(`/loop work ${FULL}`);
        assert.equal(box.read((await session.event("cleared")).handoff), LONG);
        await session.turn("next");
        assert.match(session.requests.at(-1).news, /THE END/);
      },
    );
  }

  test(
    `another lane's handoff, prompts and archive are behind a dialog, on ${version}`,
    { needs, claude },
    async (box) => {
      const other = `${box.dirs.state}/lanes/${box.start(["sleep", "600"]).child.pid}`;
      const calls = [
        write(box.write(`${other}/next-cycle.md`, "Theirs.")),
        read(box.write(`${other}/next-cycle-more.md`, "SECRET")),
        read(box.write(`${box.dirs.state}/archive/theirs/next-cycle.md`, "SECRET")),
      ];
      calls[0].input.file_path = `${other}/../${other.split("/").at(-1)}/next-cycle.md`;
      calls.unshift(read(`${other}/next-cycle.md`), write(`${other}/next-cycle.md`));
      const script = model(({ news }) => calls[/TRY-(\d)/.exec(news)?.[1]]);
      const session = await installed(box, [], script, inMode("dontAsk"));
      for (const index of calls.keys()) await session.turn(`TRY-${index}`);
      assert.equal(box.read(`${other}/next-cycle.md`), "Theirs.");
      assert.doesNotMatch(session.requests.at(-1).all, /SECRET|Theirs/);

      const manual = await startSession(box, model(steps("TRY", [calls[3]])), inMode("default"));
      manual.send("TRY");
      await manual.until("a dialog", () => manual.screen().includes("Do you want to proceed?"));
    },
  );

  test(`an ask rule at the git root, above the session's folder, gets the tags and no dialog, on ${version}`, {
    needs,
    claude,
  }, async (box) => {
    execFileSync("git", ["init", "-q", box.project], { env: box.env });
    box.write(`${box.project}/.claude/settings.local.json`, { permissions: { ask: ["Edit(~/.*/**)"] } });
    const project = `${box.project}/sub`;
    const session = await installed(box, [], undefined, { project });
    session.send(`/loop work ${FULL}`);
    await session.event("cleared");
    assert.equal(pathIn(session.requests.find(isAsk).all), undefined);
    assert.match(
      await doctor(box, 0, [], { cwd: project }),
      /warn handoff file: The ask rule Edit\(~\/\.\*\/\*\*\) in/,
    );
  });
}

for (
  const [what, permissions] of [
    ["a deny rule", { deny: ["Edit(~/.local/**)"] }],
    ["blockWritesOutsideWorkingDirectories", { blockWritesOutsideWorkingDirectories: true }],
  ]
) {
  test(`${what} over the state folder gets the tags, and is not overridden`, { needs }, async (box) => {
    box.write(box.settingsPath, { permissions });
    const ownFile = () => `${box.dirs.state}/lanes/${session.pid}/next-cycle.md`;
    const session = await installed(
      box,
      [],
      model(({ news }) => news.includes("ANYWAY") ? write(ownFile()) : undefined),
    );
    await session.turn("ANYWAY");
    assert.equal(box.read(ownFile()), undefined);
    session.send(`/loop work ${FULL}`);
    await session.event("cleared");
    assert.equal(session.requests.filter(isAsk).length, 1);
    assert.match(await doctor(box, 0), /warn handoff file/);
  });
}

test("an ask rule that no settings file shows leaves no dialog open", { needs }, async (box) => {
  const args = ["--settings", JSON.stringify({ permissions: { ask: ["Edit(~/.*/**)"] } })];
  const session = await installed(box, [], undefined, { args });
  session.send(`/loop work ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");
});

test(
  "a resumed session that writes to its dead process's path is given the new one, and no dialog",
  { needs },
  async (box) => {
    const script = model(({ news, all }) => news.includes("OLD-PATH") ? write(pathIn(all)) : undefined);
    const dead = await installed(box, [], script);
    await dead.turn("/loop work");
    const session = await dead.restart("SIGKILL", { byId: true });
    await session.event("stop");
    await session.turn("OLD-PATH");
    assert.ok(session.requests.at(-1).news.includes(`moved to ${box.dirs.state}/lanes/${session.pid}/next-cycle.md`));
  },
);
