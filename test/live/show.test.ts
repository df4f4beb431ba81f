// `show` tells a phone what one lane is doing, what it needs, what it last answered and what waits there.
import { bash, DIALOGS, HANDOFF, model, steps } from "../harness/model.ts";
import { tooWide } from "../harness/nodes.ts";
import { until } from "../harness/scratch.ts";
import { installed, openDialog, run } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { server, webhook } from "../reports/fixtures.ts";

const needs = ["tmux"];
/** It would set the terminal's title, write its clipboard, erase its screen and turn the line round. */
const CONTROLS = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b[2J\x9b2J\r\u202e";
const OBEYED = /(?!\n)[\p{Cc}\u202e]/u;

const show = (box) => run(box, ["show"], { env: { COLUMNS: "45" } });
const prose = (text) => text.replace(/\s+/g, " ");
const rowOf = async (box) => JSON.parse(await run(box, ["show", "--json"])).nodes[0].lanes[0];

/** Checks that a screen fits a phone and holds only text, and gives its words. */
function onPhone(screen) {
  assert.doesNotMatch(screen, OBEYED);
  assert.deepEqual(tooWide(screen), []);
  return prose(screen);
}

test(
  "show gives the running call, the queue, the need and the last answer, as text that is cut and told nowhere else",
  {
    needs,
    everyRuntime: true,
  },
  async (box) => {
    const alerts = await server(box);
    box.write(box.settingsPath, { permissions: { allow: ["Bash"] } });
    const answer = `PRIVATE 답변 ${CONTROLS}\nsecond line\n${"가나다 ".repeat(2000)}THE-END`;
    const waiting = `until [ -e go ]; do sleep 0.1; done # PRIVATE ${"x".repeat(5000)} THE-END`;
    const handoff = { tool: HANDOFF, input: { text: "Waiting.", needs_you: `PRIVATE approve ${CONTROLS} PR 42` } };
    const [working, answering] = [steps("WORK", [bash(waiting)]), steps("ASK", [handoff, { text: answer }])];
    const session = await installed(box, [], model((view) => working(view) ?? answering(view)));
    await run(box, ["notify", "add"], { input: JSON.stringify(webhook(alerts.url)) });
    assert.match(onPhone(await show(box)), /^project \d+ It is idle, and its context is new\. $/);

    await session.turn("/loop carry on");
    await run(box, ["send", "WORK"]);
    await session.until("the call", () => session.lane().view.calls[0]);
    for (const job of ["first in line", "ASK"]) await run(box, ["send", job, "--wait", "0"], { code: 3 });
    const busy = onPhone(await show(box));
    assert.match(busy, /A turn has run for .*, and Bash is running\. The next round is in .*Bash is running: until \[/);
    assert.match(busy, /This is cut at \d+ characters\. The rest is in .*These jobs wait: 1\. first in line 2\. ASK $/);
    assert.doesNotMatch(busy, /THE-END/);
    const { phase, calls, queued, dialog } = await rowOf(box);
    assert.deepEqual([phase, calls[0].name, queued, dialog], ["working", "Bash", ["first in line", "ASK"], null]);

    box.write(`${box.project}/go`, "");
    await session.until("the answer", () => session.lane().answer?.text.startsWith("PRIVATE"));
    await session.idle();
    const idle = await show(box);
    assert.match(
      onPhone(idle),
      /It is idle.*It needs you: PRIVATE approve .* PR 42 Its last answer, .* ago: PRIVATE 답변/,
    );
    assert.match(idle, /\nsecond line\n/);
    assert.doesNotMatch(idle, /THE-END|is running|jobs wait/);
    const row = await rowOf(box);
    const [, kept, length, rest] = /^([^]*)…\n\(This is cut at (\d+) characters\. The rest is in (.*)\)$/.exec(
      row.answer,
    );
    assert.equal(kept, answer.slice(0, Number(length)));
    assert.match(box.read(rest), /가나다 THE-END/);
    assert.doesNotMatch(await run(box, ["show", "--json"]), OBEYED);

    await until("the alert", () => alerts.got.some(({ body }) => body.reason === "needs-you"));
    assert.doesNotMatch(JSON.stringify([alerts.got, box.journal()]), /PRIVATE|PR 42|가나다/);
  },
);

test("show gives a dialog's question and answers none, and after a crash says how to go on", { needs }, async (box) => {
  const question = DIALOGS.question();
  question.input.questions = [{ ...question.input.questions[0], question: `PRIVATE Which ${CONTROLS} database?` }];
  const script = steps("WORK", [question, DIALOGS.permission(box)]);
  const session = await installed(box, ["--stall-after", "1s"], model(script));
  session.send("/model");
  await openDialog(session);
  await session.until("a dialog of Claude Code's own", () => session.lane().view.dialog);
  assert.match(onPhone(await show(box)), /A dialog is open.*Its pane ends with: .*Sonnet/);
  session.keys("Escape");
  await session.idle();
  await session.turn("hello");

  await run(box, ["send", "WORK"]);
  await session.told("report", ["dialog"]);
  const asked = onPhone(await show(box));
  assert.match(asked, /A dialog is open.*tmux -S .* attach .*PRIVATE Which .* database\?.*\bA\b.*\bB\b/);
  assert.deepEqual([(await rowOf(box)).dialog, session.requests.length], ["input needed", 2]);

  await openDialog(session);
  session.keys("Enter");
  await session.until("the next dialog", () => session.lane().view.dialog === "permission prompt");
  assert.match(onPhone(await show(box)), /The dialog is about Bash: touch \S+\/approved/);
  assert.equal(box.read("approved"), undefined);

  await session.end("SIGKILL");
  await until("the crash", () => session.reasons().includes("crashed"));
  const crashed = onPhone(await show(box));
  assert.match(crashed, /Claude Code has died.*claude --resume.*These jobs wait: 1\. WORK/);
  assert.doesNotMatch(crashed, /dialog|is running/);
  assert.match(await run(box, ["send", "--cancel"]), /1 job was taken back: "WORK"/);
  assert.doesNotMatch(JSON.stringify(box.journal()), /PRIVATE|approved/);
});
