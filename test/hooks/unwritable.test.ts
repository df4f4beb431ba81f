import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME, until, which } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const LIMITED = ["sh", "-c", 'trap "" XFSZ; ulimit -S -f 0; exec "$@"', "sh", ...RUN[RUNTIME]];

/** The box as a program sees it on a full disk: it can make a file, and put nothing in it. */
function withFullDisk(box) {
  const script = (name, args, options) => box.exec([...LIMITED, `${REPO}/${name}`, ...args], options);
  return { ...box, script };
}

async function requested(box) {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  assert.equal((await lane.loopStop()).action, "clear");
  return lane;
}

test("the handoff is injected at once though the disk is full, and the clear is counted when it is not", async (box) => {
  const lane = await requested(box);
  const full = piped(withFullDisk(box), { live: true });
  const { context, message } = await full.clear();
  assert.match(context, /<handoff>\nThe handoff\./);
  assert.match(message, /cannot be written/);
  assert.deepEqual(box.journal("cleared"), []);
  await lane.hook("user_prompt_submit", { session_id: full.session(), prompt: "tick" });
  assert.equal(box.journal("cleared").length, 1);
});

test("the handoff is injected once though the journal cannot be appended to", async (box) => {
  const lane = await requested(box);
  const journal = `${box.dirs.state}/journal.jsonl`;
  fs.rmSync(journal);
  fs.mkdirSync(journal);
  assert.match((await lane.clear()).context, /<handoff>\nThe handoff\./);
  assert.doesNotMatch((await lane.hook("user_prompt_submit", { prompt: "tick" })).context, /The handoff\./);
  assert.equal(box.lane(lane.key).clears.length, 1);
});

test("a state folder that cannot be written is notified once, and status shows the lane as stuck", async (box) => {
  const told = `${box.root}/told`;
  const command = ["sh", "-c", 'ulimit -S -f unlimited; cat >> "$0"', told];
  box.write(box.configPath, { notify: [{ type: "command", command }] });
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(100_000));
  await lane.stop({ session_crons: [] });

  const full = withFullDisk(box);
  for (let round = 0; round < 3; round++) {
    const { message, context } = await piped(full, { live: true }).stop({ session_crons: [] });
    assert.deepEqual([/did nothing/.test(message), context], [true, ""]);
  }
  const { stdout } = await full.script("cli.ts", ["status", "--json"]);
  assert.match(stdout, /"stuck": ?true/);
  assert.match(stdout, /cannot be written/);

  // A later message shows that the earlier ones have had their time.
  await lane.stop({ transcript_path: `${box.root}/missing.jsonl` });
  await until("both messages", () => /no-transcript/.test(box.read(told)) && /unwritable/.test(box.read(told)));
  assert.equal(box.read(told).match(/"unwritable"/g).length, 1);
});

test("a crash while the disk is full is shown, and is sent once there is room", { needs: ["prlimit"] }, async (box) => {
  const claude = box.start(["sleep", "600"]);
  const lane = piped(box, { pid: claude.child.pid });
  lane.say(prompt("work"), reply(100_000));
  await lane.loopStop();
  await killWorkersForGood(box);
  claude.child.kill("SIGKILL");
  await claude.done;

  const { stdout } = await withFullDisk(box).script("cli.ts", ["report"]);
  assert.match(stdout, /1 lane needs you.*has died.*cannot be written/s);
  fs.mkdirSync(box.dirs.config, { recursive: true });
  const worker = box.start([...LIMITED, `${REPO}/hooks/worker.ts`, lane.key, box.lane(lane.key).worker]);
  await until("the worker's try", () => fs.existsSync(`${box.dirs.config}/.unwritable`));
  await box.exec([which("prlimit"), `--pid=${worker.child.pid}`, "--fsize=unlimited:"]);
  await worker.done;
  assert.deepEqual(box.journal("report").map(({ reason }) => reason), ["crashed"]);
});
