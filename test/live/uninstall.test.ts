import { model, writeHandoff } from "../harness/model.ts";
import { processes, REPO } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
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
    assert.match(findings, new RegExp(`warn allow rule: .* stays in .*${session.pid}.*: sh bin/next-cycle uninstall$`));
    assert.deepEqual(Object.keys(box.json(box.settingsPath)), ["theme", "permissions"]);

    // Claude Code takes in the new settings by itself. A hook in them shows when it has.
    const settings = box.read(box.settingsPath);
    const probe = [{ hooks: [{ type: "command", command: `touch ${box.root}/reloaded` }] }];
    box.write(box.settingsPath, { ...JSON.parse(settings), hooks: { UserPromptSubmit: probe } });
    const turn = async (text) => {
      const count = session.requests.length;
      session.send(text);
      await session.until("the turn to end", () => session.requests[count] && session.info().status === "idle");
    };
    await session.until("the new settings", async () => (await turn("ping"), box.read("reloaded") !== undefined));
    await turn("next round");
    assert.equal(box.read(`${box.dirs.state}/lanes/${session.pid}/next-cycle.md`), "Still at it.");

    session.tmux("kill-pane", "-t", session.pane);
    await session.until("the exit", () => !processes().some(({ pid }) => pid === session.pid));
    box.write(box.settingsPath, settings);
    placeRuntime(box, "home/.bun/bin/bun", "bun");
    assert.equal((await box.exec(["sh", "bin/next-cycle", "uninstall"], { cwd: REPO })).code, 0);
    assert.equal(box.read(box.settingsPath), original);
  },
);
