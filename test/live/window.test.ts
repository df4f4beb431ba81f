import { model } from "../harness/model.ts";
import { OLD_CLAUDE, versionOf } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

for (const claude of [undefined, OLD_CLAUDE]) {
  const version = versionOf(claude);
  test(
    `tokens and window agree with the status line's payload, on ${version}`,
    { needs: ["tmux"], claude },
    async (box) => {
      const command = `cat > ${box.root}/draft && mv ${box.root}/draft ${box.root}/payload`;
      box.write(box.settingsPath, { statusLine: { type: "command", command } });
      const session = await installed(box, ["--threshold", "90%"], model());
      const payload = () => JSON.parse(box.read("payload") ?? "{}");
      const windows = [];
      let tokens = 41_000;

      const compare = async () => {
        await session.turn(`measure ctx=${tokens += 1111}`);
        const theirs = await session.until("the payload", () => {
          const { current_usage: usage, context_window_size: window } = payload().context_window ?? {};
          const sum = usage && usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
          return sum === tokens && { tokens: sum, window };
        });
        const hook = session.journal("stop").at(-1);
        assert.deepEqual({ tokens: hook.tokens, window: hook.window }, theirs);
        const measured = await box.cli(["measure", hook && payload().transcript_path, "--json"], {
          env: { ANTHROPIC_BASE_URL: session.url },
        });
        const { tokens: ourTokens, window } = JSON.parse(measured.stdout);
        assert.deepEqual({ tokens: ourTokens, window }, theirs);
        windows.push(window);
      };

      await compare();
      for (const name of ["claude-sonnet-4-6", "claude-sonnet-4-6[1m]", "claude-sonnet-4-5", "claude-opus-5"]) {
        session.send(`/model ${name}`);
        await session.until(`${name} to be chosen`, () => {
          if (/❯ 1\. Yes/.test(session.screen())) session.keys("Enter");
          return payload().model?.id === name;
        });
        await compare();
      }
      assert.deepEqual(windows, [1e6, 2e5, 1e6, 2e5, 1e6]);

      session.send("/compact");

      const boundary = await session.until(
        "the boundary",
        () => /"postTokens":(\d+)/.exec(box.read(payload().transcript_path)),
      );
      assert.equal(
        JSON.parse((await box.cli(["measure", payload().transcript_path, "--json"])).stdout).tokens,
        Number(boundary[1]),
      );
      await session.idle();
      await compare();
    },
  );
}
