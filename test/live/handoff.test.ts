import * as fs from "node:fs";
import { FULL, isAsk, model, scheduleWakeup } from "../harness/model.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];

test("a model that only promises a handoff is asked twice, then reported once", { needs }, async (box) => {
  const promise = { text: "I will put it between <handoff> and </handoff> tags." };
  const session = await installed(box, [], model((view) => isAsk(view) ? promise : undefined));
  await session.turn(`/loop work ${FULL}`);
  assert.equal(session.requests.filter(isAsk).length, 2);
  await session.until("the report on screen", () => session.screen().includes("two asks"));
  await session.turn("another round");
  assert.equal(session.requests.filter(isAsk).length, 4);
  assert.deepEqual(session.journal("report").map(({ reason }) => reason), ["no-handoff"]);
  assert.deepEqual(session.journal("sent"), []);
});

test("without our permission hook only the tags are asked for, and no dialog opens", { needs }, async (box) => {
  await wire(box);
  const { hooks } = box.json(box.settingsPath);
  box.write(box.settingsPath, { hooks: { ...hooks, PreToolUse: [], PermissionRequest: [] } });
  const handoff = "FIRST. Next: parse <handoff> tags. LAST";
  const session = await startSession(box, model(undefined, { handoff: () => handoff }));
  session.send(`/loop work ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), `${handoff}\n`);
  assert.doesNotMatch(session.requests.find(isAsk).news, /next-cycle\.md/);
});

test("a turn that runs far past the threshold is told once", { needs }, async (box) => {
  let calls = 0;
  const script = model((view) => {
    if (view.first) return scheduleWakeup("/loop carry on");
    if (++calls < 8) return { tool: "Bash", input: { command: "sleep 0.1", description: "Work" } };
  });
  const session = await installed(box, [], script);
  session.send("/loop work ctx=350000");
  await session.event("cleared");
  assert.equal(session.requests.filter(({ news }) => news.includes("Reach a stopping point")).length, 1);
});

const AWKWARD = "목표: “끝내기” 'a' \"b\" `c` $(d) \\n \x1b[31mred\x1b[0m \x07 😀\n\t다음 단계";

test("Korean, quotes and escapes arrive unaltered, in a home with such a name", {
  needs,
  everyRuntime: true,
  homeName: "내 집's [1] (x) a\\b",
}, async (box) => {
  const script = model(undefined, { handoff: () => AWKWARD });
  const session = await installed(box, [], script, { args: ["--permission-mode", "default"] });
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.ok((await session.turn("next")).all.includes(AWKWARD));
});

test("a state folder behind a link opens no dialog", { needs }, async (box) => {
  fs.mkdirSync(`${box.root}/disk`);
  fs.symlinkSync(`${box.root}/disk`, `${box.home}/.local`);
  const session = await installed(box, []);
  session.send(`/loop work ${FULL}`);
  await session.event("cleared");
  assert.match((await box.cli(["doctor"])).stdout, /ok +handoff file/);
});

test("a handoff of 30,000 characters goes by a path that is read with no dialog", { needs }, async (box) => {
  const long = `${"A line of the handoff, 한글.\n".repeat(1200)}THE END`;
  const script = model(({ news }) => {
    const path = /before anything else: (.*\.md)/.exec(news)?.[1];
    return path && { tool: "Read", input: { file_path: path } };
  }, { handoff: () => long });
  const session = await installed(box, [], script);
  session.send(`/loop work ${FULL}`);
  assert.equal(box.read((await session.event("cleared")).handoff), long);
  await session.turn("next");
  assert.match(session.requests.at(-1).news, /THE END/);
});
