// Input past its limit gets a quick refusal that names the cause, under a cap on memory and time.
import * as fs from "node:fs";
import { newLane } from "../../lib/lane/lane.ts";
import { piped, reply } from "../harness/piped.ts";
import { REPO, RUNTIME } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { CLI, output } from "../reports/fixtures.ts";
import { replaceProgram } from "./helpers.ts";

const needs = ["time"];
const DEEP = `{"a": ${"[".repeat(20_000)}${"]".repeat(20_000)}}`;

/** Runs a command with 10 s of processor time, and checks its exit code, its memory and that it says little. */
async function capped(box, args, code, redirection = "") {
  const script = `ulimit -t 10; exec /usr/bin/time -o ${box.root}/peak -f %M "$@" ${redirection}`;
  const text = await output(box.exec(["sh", "-c", script, "sh", ...CLI, ...args]), code);
  assert.ok(Number(box.read("peak").trim().split("\n").at(-1)) < 400_000, `${args}: ${box.read("peak")} KB`);
  assert.ok(text.length < 3000, text.slice(0, 500));
  return text;
}

test("standard input that never ends is refused", { needs }, async (box) => {
  assert.match(await capped(box, ["notify", "add"], 2, "< /dev/zero"), /limit of 1 MB/);
  assert.match(await capped(box, ["send"], 2, "< /dev/zero"), /limit of 1 MB/);
});

test("a file that is too deep, too large or no file is named, with the cause", { needs }, async (box) => {
  const files = [
    [box.configPath, ["config"]],
    [`${box.dirs.config}/nodes.json`, ["status", "--nodes", "all"]],
    [`${box.dirs.data}/install.json`, ["install"]],
    [box.settingsPath, ["install"]],
  ];
  for (const [path, args] of files) {
    box.write(path, DEEP);
    assert.ok((await capped(box, args, 1)).includes(`${path}, line 1: a value that is nested more than 100 deep`));
    fs.truncateSync(path, 2 ** 30);
    assert.ok((await capped(box, args, 1)).includes(`${path} is above the limit of 16 MB`));
    fs.rmSync(path);
  }
  box.write(box.configPath, `{"a": [${"0,".repeat(2 ** 21)}0]}`);
  assert.match(await capped(box, ["config"], 1), /config\.json is above the limit of 2 MB/);
});

test("a journal or a launcher of 1 GB is not read", { needs }, async (box) => {
  const [journal, launcher] = [`${box.dirs.state}/journal.jsonl`, `${box.home}/.local/bin/next-cycle`];
  for (const path of [journal, launcher]) fs.truncateSync(box.write(path, ""), 2 ** 30);
  for (const verb of ["log", "report"]) {
    assert.match(await capped(box, [verb], 1), /journal\.jsonl is above the limit of 16 MB/);
  }
  fs.rmSync(journal);
  await capped(box, ["install"], 0);
  assert.equal(fs.statSync(launcher).size, 2 ** 30);
});

test("a deep lane is damaged, a deep line of the journal is passed over, and a long value is not quoted whole", async (box) => {
  const lane = piped(box, { live: true });
  lane.say(reply(1000));
  await lane.stop();
  const state = `${box.dirs.state}/lanes/${lane.key}/lane.json`;
  box.write(state, newLane(lane.key, { pid: Number(lane.key) }));
  assert.ok(box.lane(lane.key));
  box.write(state, box.read(state).replace('"v": 3', `"v": 3, "x": ${DEEP}`));
  assert.equal(box.lane(lane.key), undefined);
  const journal = `${box.dirs.state}/journal.jsonl`;
  fs.appendFileSync(journal, box.read(journal).replace('"v":1', `"v":1,"x":${DEEP}`));
  await output(box.cli(["status"]));
  assert.equal((await output(box.cli(["log", "--json"]))).trim().split("\n").length, 1);
  box.write(box.configPath, { threshold: "9".repeat(140_000), notify: [{ type: "command", command: ["true"] }] });
  const { message } = await lane.stop();
  assert.ok(/threshold in .*: "9+… is above the limit/.test(message) && message.length < 1000, message.slice(0, 500));
});

test("a version in quotes, and a field in other letters, are named", async (box) => {
  box.write(box.configPath, { version: "1" });
  assert.match(await output(box.cli(["config"]), 1), /"version" must be the number 1, with no quotes/);
  box.write(`${box.dirs.config}/nodes.json`, { nodes: ["a"], sshconfig: "/x" });
  assert.match(
    await output(box.cli(["status", "--nodes", "all"]), 1),
    /unknown field "sshconfig"\. The nearest is "sshConfig"/,
  );
});

test(
  "a node that floods, hangs after a part or is a Windows shell fails alone, and 30d is a limit",
  { needs },
  async (box) => {
    const answers = {
      flood: "tr '\\0' x < /dev/zero",
      hang: `echo '@next-cycle@{"part":{}}'; exec sleep 600`,
      windows: `echo "'sh'은(는) 내부 또는 외부 명령이 아닙니다." >&2; exit 1`,
      well: `echo '@next-cycle@{"protocol":99,"result":{"installed":true,"lanes":[]}}'`,
    };
    const cases = Object.entries(answers).map(([node, script]) => `*"-- ${node} "*) ${script};;`);
    replaceProgram(box, "ssh", `case "$*" in ${cases.join("\n")} esac`);
    const text = await capped(box, ["status", "--nodes", "flood,windows,well", "--timeout", "30d"], 1);
    assert.match(text, /flood .*limit of 32 MB.*\nwindows .*Point it at the sshd inside WSL.*\nwell .*No lane is live/);
    assert.match(
      await capped(box, ["status", "--nodes", "hang", "--timeout", "1s"], 1),
      /It gave no answer within 1 s/,
    );
  },
);

test("a full disk leaves no draft behind", async (box) => {
  const script = box.write(
    "write.ts",
    `import { replaceFile } from "${REPO}/lib/core/runtime.ts"; replaceFile("${box.project}/file", "x".repeat(2 ** 22));`,
  );
  const command = [...CLI.slice(0, -1), ...RUNTIME === "deno" ? ["--no-code-cache"] : [], script];
  assert.match(
    await output(box.exec(["sh", "-c", 'trap "" XFSZ; ulimit -f 2048; exec "$@"', "sh", ...command]), 1),
    /too large/i,
  );
  assert.deepEqual(fs.readdirSync(box.project), []);
});
