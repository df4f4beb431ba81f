// The base rule alone, from a copy that has nothing but the script and lib/core.
import * as fs from "node:fs";
import { jsonl, prompt, reply } from "../harness/piped.ts";
import { BUN, DENO, REPO, RUNTIME } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

/** With no leave to run a program or to use the network. */
const START = { bun: [BUN], deno: [DENO, "run", "--no-config", "--allow-read", "--allow-write", "--allow-env"] };

function alone(box) {
  for (const part of ["hooks/gate.ts", "lib/core"]) {
    fs.cpSync(`${REPO}/${part}`, `${box.root}/copy/${part}`, { recursive: true });
  }
  const transcript = `${box.root}/transcript.jsonl`;
  const start = (event, { env, input } = {}) => {
    fs.rmSync(box.marker, { force: true });
    input ??= JSON.stringify({ session_id: "s", transcript_path: transcript, cwd: box.project, ...event });
    return box.exec([...START[RUNTIME], `${box.root}/copy/hooks/gate.ts`], {
      input,
      env: { CLAUDE_PID: "77", ...env },
    });
  };
  return {
    transcript,
    start,
    say: (...rows) => box.write(transcript, jsonl(rows)),
    handoff: (text = "The handoff.", age = 0) => box.write(`${box.project}/next-cycle.md`, text, { age }),
    /** Whether it has created the marker, without a word. */
    async fires(event, env) {
      assert.deepEqual(await start(event, { env }), { code: 0, stdout: "", stderr: "" });
      return fs.existsSync(box.marker);
    },
  };
}

test("at 30% with a handoff under 600 s old, the marker gets Claude Code's pid, and nothing else is made", async (box) => {
  const gate = alone(box);
  gate.say(reply(300_000));
  assert.equal(await gate.fires(), false, "there is no handoff");
  for (const [text, age, fires] of [["x", 605, false], [" \n", 0, false], ["x", 590, true], ["\uFEFFx\r\n", 0, true]]) {
    gate.handoff(text, age);
    assert.equal(await gate.fires(), fires, `${text} ${age}`);
  }
  assert.equal(box.read(box.marker), "77\n");
  gate.say(reply(299_999));
  assert.equal(await gate.fires(), false);
  assert.equal(await gate.fires({ context_window: { context_window_size: 200_000 } }), true);
  assert.deepEqual([box.dirs.state, box.dirs.config, box.dirs.data].filter((dir) => fs.existsSync(dir)), []);
});

test("the handoff may be in the project's root, wherever the shell is, or in Claude's folder", async (box) => {
  const gate = alone(box);
  gate.say(reply(310_000));
  gate.handoff();
  assert.equal(await gate.fires({ cwd: box.root }, { CLAUDE_PROJECT_DIR: box.project }), true);
  gate.handoff("Old.", 3600);
  box.write(`${box.dirs.claude}/next-cycle.md`, "New.");
  assert.equal(await gate.fires(), true);
});

test("the three variables move the threshold, the age and the marker", async (box) => {
  const gate = alone(box);
  gate.say(reply(150_000));
  gate.handoff("x", 900);
  const env = { NEXT_CYCLE_THRESHOLD: "150k", NEXT_CYCLE_HANDOFF_MAX_AGE: "20m" };
  assert.equal(await gate.fires({}, env), true);
  assert.equal(await gate.fires({}, { ...env, NEXT_CYCLE_THRESHOLD: "16%" }), false);
  assert.equal(await gate.fires({}, { ...env, NEXT_CYCLE_HANDOFF_MAX_AGE: "800" }), false);
  assert.equal(await gate.fires({}, { ...env, NEXT_CYCLE_MARKER: "~/my marker" }), false);
  assert.equal(box.read(`${box.home}/my marker`), "77\n");
});

test("a subagent and claude -p are ignored, and so is a subagent's reply", async (box) => {
  const gate = alone(box);
  gate.handoff();
  gate.say(reply(310_000));
  assert.equal(await gate.fires({ agent_id: "a" }), false);
  assert.equal(await gate.fires({}, { CLAUDE_CODE_ENTRYPOINT: "sdk-cli" }), false);
  gate.say(reply(50_000), reply(310_000, { isSidechain: true }));
  assert.equal(await gate.fires(), false);
});

test("bad input has its cause named, creates nothing, and exits with 0", async (box) => {
  const gate = alone(box);
  const refuses = async (cause, event, options) => {
    const { code, stdout, stderr } = await gate.start(event, options);
    assert.deepEqual([code, stdout, fs.existsSync(box.marker)], [0, "", false], stderr);
    assert.match(stderr, cause);
    assert.match(stderr, /^next-cycle: .*\n$/);
  };
  gate.say(prompt("work"), reply(310_000));
  gate.handoff();
  await refuses(/standard input is empty/, {}, { input: "" });
  await refuses(/not a JSON object/, {}, { input: "{cut" });
  await refuses(/transcript .*gone\.jsonl is missing/, { transcript_path: `${box.root}/gone.jsonl` });
  await refuses(/NEXT_CYCLE_THRESHOLD.*30% or 0\.3%/, {}, { env: { NEXT_CYCLE_THRESHOLD: "0.3" } });
  await refuses(/NEXT_CYCLE_HANDOFF_MAX_AGE/, {}, { env: { NEXT_CYCLE_HANDOFF_MAX_AGE: "soon" } });
  await refuses(/NEXT_CYCLE_MARKER/, {}, { env: { NEXT_CYCLE_MARKER: "relative" } });
  await refuses(/no folder/, {}, { env: { NEXT_CYCLE_MARKER: `${box.root}/no folder/marker` } });
  gate.handoff(Buffer.from("\uFEFFThe handoff.", "utf16le"));
  await refuses(/next-cycle\.md .* must be UTF-8/);
});
