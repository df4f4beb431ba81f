import { FULL, model, writeHandoff } from "../harness/model.ts";
import { processes, REPO, snapshot } from "../harness/scratch.ts";
import { installed, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { findingsIn, placeRuntime } from "../setup/helpers.ts";

test(
  "a loop that holds our instruction goes on after an uninstall, and a later one finishes",
  { needs: ["tmux"] },
  async (box) => {
    box.write(box.settingsPath, { theme: "dark" });
    const original = box.read(box.settingsPath);
    const obeys = model((view) =>
      view.news.includes("next round") && !view.afterTool ? writeHandoff(view, "Still at it.") : undefined
    );
    const session = await installed(box, [], obeys);
    await session.turn("/loop work");

    const findings = findingsIn(await box.install(["--uninstall", "--json"]));
    assert.match(findings, /warn allow rule: .* stays in .* None is needed/);
    const allow = [`Edit(/${box.dirs.state}/lanes/${session.pid}/next-cycle.md)`];
    assert.deepEqual(box.json(box.settingsPath), { theme: "dark", permissions: { allow } });

    // Claude Code takes in the new settings by itself. A hook in them shows when it has.
    const settings = box.read(box.settingsPath);
    const probe = [{ hooks: [{ type: "command", command: `touch ${box.root}/reloaded` }] }];
    box.write(box.settingsPath, { ...JSON.parse(settings), hooks: { UserPromptSubmit: probe } });
    await session.until(
      "the new settings",
      async () => (await session.turn("ping"), box.read("reloaded") !== undefined),
    );
    await session.turn("next round");
    assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), "Still at it.");

    session.tmux("kill-pane", "-t", session.pane);
    await session.until("the exit", () => !processes().some(({ pid }) => pid === session.pid));
    box.write(box.settingsPath, settings);
    placeRuntime(box, "home/.bun/bin/bun", "bun");
    assert.equal((await box.exec(["sh", "bin/next-cycle", "uninstall"], { cwd: REPO })).code, 0);
    assert.equal(box.read(box.settingsPath), original);
  },
);

test(
  "an uninstall leaves no prompt and no copy of the user's files, and keeps the handoffs",
  { needs: ["tmux"] },
  async (box) => {
    box.write(box.settingsPath, { env: { TOKEN: "SECRET-setting" } });
    box.write(`${box.dirs.claude}/keybindings.json`, { $docs: "SECRET-keys", bindings: [] });
    box.write(`${box.dirs.state}/archive/old-more/next-cycle.md`, "SECRET-carried by 0.2.0");
    const session = await installed(box, []);
    await session.turn(`SECRET-prompt ${"long ".repeat(3000)}`);
    session.send(`/loop SECRET-loop ${FULL}`);
    const { handoff } = await session.event("cleared");
    const withSecrets = () =>
      Object.keys(snapshot(box.home)).filter((path) => !path.startsWith(box.dirs.claude) && !path.endsWith("/current"))
        .filter((path) => box.read(path)?.includes("SECRET-"));
    assert.ok(withSecrets().length >= 5);
    await box.install(["--uninstall"]);
    await session.until("the worker to leave", () => workers(box).length === 0);
    assert.deepEqual([withSecrets(), box.read(handoff)], [[], "Handoff number 1."]);
  },
);

test("a hook that starts as the uninstall ends blocks no prompt", { needs: ["tmux"] }, async (box) => {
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
  await session.request("First.");
  session.send("Second.");
  await session.request("Second.");
  assert.equal((await uninstalling).code, 0);
  assert.equal(box.read(script), undefined);
});
