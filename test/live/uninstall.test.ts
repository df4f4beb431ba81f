import * as fs from "node:fs";
import { FULL, latch, model, own } from "../harness/model.ts";
import { snapshot } from "../harness/scratch.ts";
import { installed, run, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

test(
  "an uninstall leaves no prompt and no copy of the user's files, and keeps the handoffs",
  { needs: ["tmux"] },
  async (box) => {
    box.write(box.settingsPath, { env: { TOKEN: "SECRET-setting" } });

    box.write(`${box.dirs.state}/archive/old-more/next-cycle.md`, "SECRET-carried by 0.2.0");
    const session = await installed(box, []);
    await session.turn(`SECRET-prompt ${"long ".repeat(3000)}`);
    session.send(`/loop SECRET-loop ${FULL}`);
    const { handoff } = await session.event("cleared");
    const withSecrets = () =>
      Object.keys(snapshot(box.home)).filter((path) => !path.startsWith(box.dirs.claude) && !path.endsWith("/current"))
        .filter((path) => box.read(path)?.includes("SECRET-"));
    assert.ok(withSecrets().length >= 4);
    await box.install(["--uninstall"]);
    await session.until("the watcher to leave", () => watchers(box).length === 0);
    assert.deepEqual([withSecrets(), box.read(handoff)], [[], "Handoff number 1."]);
  },
);

test("a Stop hook that starts as the uninstall ends keeps no turn going", { needs: ["tmux"] }, async (box) => {
  const session = await installed(box, []);
  const script = `${box.dirs.data}/current/bin/hook`;
  // This hook's shell is held between its start and the opening of its script.
  const slowShell = `#!/bin/sh\ntouch '${box.root}/started'\n` +
    'while [ -x "$1" ]; do sleep 0.02; done\nexec /bin/sh "$@"\n';
  box.write("slow", slowShell, { mode: 0o755 });
  box.write(script, box.read(script).replace("#!/bin/sh", `#!${box.root}/slow`));
  session.send("First.");
  await session.until("the hook to start", () => box.read("started") !== undefined);
  const uninstalling = box.cli(["uninstall"]);
  assert.equal((await uninstalling).code, 0);
  await session.turn("Second.");
  assert.equal(session.requests.length, 2);
  assert.equal(box.read(script), undefined);
});

test(
  "a loop runs on after an uninstall, which says that a stop and a job are dropped",
  { needs: ["tmux"] },
  async (box) => {
    const original = box.read(box.write(box.settingsPath, { theme: "dark" }));
    const held = latch();
    const session = await installed(box, [], model(({ news }) => own(news).includes("SLOW") ? held : undefined));
    await session.turn("/loop work");
    await run(box, ["stop", "8h"]);
    session.send("SLOW");
    await session.request("SLOW");
    await run(box, ["send", "JOB-1", "--wait", "0"], { code: 3 });
    assert.match(
      await run(box, ["uninstall"]),
      /stop that you had set is dropped, so the loop will now run on.*"JOB-1"/,
    );
    held.open();
    assert.equal(box.read(box.settingsPath), original);
    assert.deepEqual([await session.scheduled(), session.runs("JOB-1")], [["/loop carry on"], 0]);
    assert.deepEqual([fs.existsSync(`${box.dirs.state}/lanes`), watchers(box)], [false, []]);
  },
);
