import * as fc from "fast-check";
import { aimed, ours, remedyText, sentence, shellWord } from "../../lib/base/remedy.ts";
import { VERBS } from "../../lib/cli/verbs/mod.ts";
import { widthOf, wrap, wrapCommand } from "../../lib/cli/wrap.ts";
import { until } from "../harness/scratch.ts";
import { tmuxOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { CLI, twoLanes } from "./fixtures.ts";

for (const width of [45, 120]) {
  test(`on a terminal of ${width} columns, output fits and lines up; colour is there, but not under NO_COLOR`, {
    needs: ["tmux"],
  }, async (box) => {
    twoLanes(box);
    const tmux = tmuxOf(box);
    const show = async (args, ...variables) => {
      const command = ["sh", "-c", '"$@"; echo END; exec cat', "sh", "env", ...variables, ...CLI, ...args];
      const size = ["-x", `${width}`, "-y", "150"];
      const pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", ...size, ...command).trim();
      const capture = (...flags) => tmux("capture-pane", "-p", ...flags, "-t", pane);
      await until("the output", () => capture().includes("END"));
      // tmux joins the lines that it had to wrap. Only a path is left to it, so that it can be copied whole.
      const fitting = capture().split("\n").map((line) => line.trimEnd());
      const wrapped = capture("-J").split("\n").filter((line) => !fitting.includes(line.trimEnd()));
      assert.deepEqual(wrapped.filter((line) => !/^[\s→]*\S*\/\S+( \\)?\s*$/.test(line)), []);
      return capture("-e");
    };
    const verbs = [["log", "--lane", "한글🚀\x1b[2J"], ["doctor"], ["report"], ["config"], ["notify"], ["resume"]];
    for (const args of [...verbs, ["--help"], ["install", "--help"]]) await show(args);
    assert.ok((await show(["status"])).includes("\x1b["));
    const plain = await show(["status"], "NO_COLOR=1");
    assert.ok(!plain.includes("\x1b"));
    const starts = plain.split("\n").map((line) => line.replace(/[가-힣]|🚀/gu, "..").search(/CONTEXT|[█░]{6} /))
      .filter((at) => at >= 0);
    const headings = width === 45 ? 0 : 1;
    assert.deepEqual([starts.length, new Set(starts).size], [2 + headings, 1]);
  });
}

test("wrapping keeps every word, and fits every line that has a space to break at", async () => {
  const word = fc.string({ unit: fc.constantFrom("a", "/", "한", "🚀", "👩‍💻"), minLength: 1, maxLength: 20 });
  await fc.assert(fc.property(fc.array(word, { minLength: 1 }), fc.integer({ min: 20, max: 60 }), (words, width) => {
    const lines = wrap(words.join(" "), width);
    assert.equal(lines.join(" "), words.join(" "));
    assert.ok(lines.every((line) => widthOf(line) <= width || !line.includes(" ")));
  }));
});

test("a command that is broken over lines is the same command to a shell", async (box) => {
  const words = ["--lane", "학습", "--ssh-config", "/it's my/$(config) file", "--nodes", "mac,mini,desk"];
  const lines = wrapCommand(`printf '%s|' ${words.map(shellWord).join(" ")}`, 32);
  assert.ok(lines.length > 2 && lines.every((line) => widthOf(line) <= 32), lines.join("\n"));
  assert.equal((await box.exec(["sh", "-c", lines.join("\n")])).stdout, `${words.join("|")}|`);
});

test("a remedy gains the node and the lane exactly where its verb takes them", () => {
  const aim = (words) => aimed(words, { nodeFlags: "--nodes gpu", lane: "7" });
  // No remedy names the two verbs that take no --nodes.
  for (const [verb, { flags }] of [...VERBS].filter(([verb]) => verb !== "measure" && verb !== "statusline")) {
    const added = ("lane KEY" in flags ? " --lane 7" : "") + ("nodes A,B" in flags ? " --nodes gpu" : "");
    assert.equal(aim(sentence("Late.", ours("Run", verb))), `Late. Run \`next-cycle ${verb}${added}\`.`);
  }
  assert.equal(aim(sentence("", ours("See", "log", "--lane", "8"))), "See `next-cycle log --lane 8 --nodes gpu`.");
  const stored = "Late. Run `next-cycle doctor`.";
  assert.equal(aim({ text: stored }), stored);
});

test("a check's remedy runs other programs over ssh, and ours with --nodes", () => {
  const aim = (remedy) => remedyText(remedy, { nodeFlags: "--nodes a,b", ssh: ["ssh a", "ssh b"] });
  assert.equal(aim(ours("Run", "config", "mode", "on")), "Run `next-cycle config mode on --nodes a,b`.");
  assert.equal(aim({ ...ours("Run", "install"), where: "clone" }), "Run `sh bin/next-cycle install --nodes a,b`.");
  assert.equal(
    aim({ text: "Run", commands: [["rm", "~/x"], ["next-cycle", "install"]] }),
    "Run `ssh a 'rm ~/x'; ssh b 'rm ~/x'` and then `next-cycle install --nodes a,b`.",
  );
});
