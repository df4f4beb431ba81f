// The recipe of docs/one-hook.md as it is printed there, and the README's use of the library.
import * as fs from "node:fs";
import { dirname } from "node:path";
import { FULL, model, own } from "../harness/model.ts";
import { jsonl, reply } from "../harness/piped.ts";
import { BUN, CLAUDE, DENO, OLD_CLAUDE, REPO, RUN, RUNTIME, versionOf, which } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const read = (page) => fs.readFileSync(`${REPO}/${page}`, "utf8");
const blocksOf = (page, kind) =>
  [...read(page).matchAll(/^```(\w*)\n([^]*?)^```$/gm)].filter((block) => block[1] === kind).map((block) => block[2]);

async function run(box, argv, options) {
  const { code, stdout, stderr } = await box.exec(argv, options);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

for (const claude of [CLAUDE, OLD_CLAUDE]) {
  test(`the recipe clears in the turn whose last reply crosses 30%, on ${versionOf(claude)}`, {
    needs: ["tmux"],
    claude,
    everyRuntime: claude === CLAUDE,
  }, async (box) => {
    const [copy, clearScript] = blocksOf("docs/one-hook.md", "sh");
    await run(box, ["sh", "-ec", copy], { cwd: REPO });
    box.write(`${box.dirs.claude}/clear.sh`, clearScript);
    const [, denoCommand] = /`(env .* deno run .*?)`/.exec(read("docs/one-hook.md"));
    const [settings] = blocksOf("docs/one-hook.md", "json");
    const isBun = RUNTIME === "bun";
    box.write(
      box.settingsPath,
      isBun
        ? settings.replace("bun", BUN)
        : settings.replace(/NODE_COMPILE_CACHE.* bun[^~]*/, `${denoCommand.replace("deno", DENO)} `),
    );
    box.write(`${box.project}/.env`, "NEXT_CYCLE_THRESHOLD=1%\n");

    // The reply before the last is far below the threshold.
    const write = { tool: "Bash", input: { command: "echo The handoff. > next-cycle.md" }, tokens: 40_000 };
    const script = model((view) => {
      if (view.afterTool) return { text: "Written.", tokens: own(view.all).includes(FULL) ? 310_000 : 50_000 };
      if (own(view.news).includes("work")) return write;
    });
    const session = await startSession(box, script, { args: ["--allowedTools", "Bash"] });
    const below = await session.turn("work");
    assert.equal(box.read(`${box.project}/next-cycle.md`), "The handoff.\n");
    assert.equal((await session.turn(`work ${FULL}`)).session, below.session);
    await session.until("a new session", () => session.info().sessionId !== below.session);
    const next = await session.turn("next");
    assert.deepEqual([next.first, fs.existsSync(box.marker), fs.existsSync(box.dirs.state)], [true, false, false]);
  });
}

test(
  "the README's use of the library runs from a packed tarball",
  { needs: ["npm"], everyRuntime: true },
  async (box) => {
    // Even with --offline, npm would ask the registry for a newer npm.
    const env = { PATH: `${box.env.PATH}:${dirname(which("node"))}`, npm_config_update_notifier: "false" };
    const npm = (...args) => run(box, [which("npm"), ...args], { cwd: REPO, env });
    const tarball = await npm("pack", "--silent", "--pack-destination", box.root);
    if (RUNTIME === "bun") await npm("install", "--offline", "--prefix", `${box.root}/app`, `${box.root}/${tarball}`);
    else {
      box.write("app/deno.json", blocksOf("docs/one-hook.md", "json")[1]);
      await run(box, ["tar", "-xzf", `../${tarball}`], { cwd: `${box.root}/app` });
    }

    const example = box.write("app/example.ts", blocksOf("README.md", "ts")[0]);
    const printed = (...args) =>
      run(box, [...RUN[RUNTIME], example, box.write("t.jsonl", jsonl([reply(...args)]))], { cwd: `${box.root}/app` });
    box.write("app/next-cycle.md", "The handoff.");
    assert.deepEqual([await printed(310_000), await printed(120_000)], [
      "310000 of 1000000: clear",
      "120000 of 1000000: go on",
    ]);
    assert.equal(await printed(120_000, { model: "claude-haiku-4-5" }), "120000 of 200000: clear");
  },
);
