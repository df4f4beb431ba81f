// 2.1.276 does not tell a Stop hook the window, so it has to be worked out. Its status line has the truth.
import { startApi } from "../harness/api.ts";
import { OLD_CLAUDE } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const ON_OLD = { needs: ["tmux"], claude: OLD_CLAUDE };

/** Runs one turn, and checks that the Stop hook and the status line both have this window. */
async function checkWindow(box, expected, { settings, script, env }) {
  const command = `cat > ${box.root}/draft && mv ${box.root}/draft ${box.root}/payload`;
  box.write(box.settingsPath, { ...settings, statusLine: { type: "command", command } });
  const session = await installed(box, [], script, { env });
  session.send("Hello.");
  const stop = await session.event("stop");
  const theirs = await session.until("the status line to have the reply", () => {
    const { context_window: context } = JSON.parse(box.read("payload") ?? "{}");
    return context?.current_usage && context.context_window_size;
  });
  assert.deepEqual({ ours: stop.window, theirs }, { ours: expected, theirs: expected });
}

test("on 2.1.276, a gateway's own model has the window that settings.json declares", ON_OLD, async (box) => {
  const env = { ANTHROPIC_DEFAULT_OPUS_MODEL: "glm-5", CLAUDE_CODE_MAX_CONTEXT_TOKENS: "1000000" };
  const script = () => ({ text: "Done.", tokens: 70_000, model: "claude-sonnet-4-5" });
  await checkWindow(box, 1e6, { settings: { model: "opus", env }, script });
});

test("on 2.1.276 in Foundry mode, Opus 5 has 200k, whatever name the reply has", ON_OLD, async (box) => {
  const foundry = await startApi(box, () => ({ text: "Done.", tokens: 150_000, model: "my-deployment" }));
  const env = {
    ANTHROPIC_FOUNDRY_BASE_URL: foundry.url,
    CLAUDE_CODE_SKIP_FOUNDRY_AUTH: "1",
    CLAUDE_CODE_USE_FOUNDRY: "1",
  };
  await checkWindow(box, 2e5, { settings: { model: "claude-opus-5" }, env });
  assert.equal(foundry.requests.length, 1);
});
