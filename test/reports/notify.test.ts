import * as fs from "node:fs";
import { ours, sentence } from "../../lib/base/remedy.ts";
import { messageOfVerb } from "../../lib/notify/message.ts";
import { sendMessage } from "../../lib/notify/send.ts";
import { waitingAlerts } from "../../lib/state/outbox.ts";
import { serve } from "../harness/api.ts";
import { FULL, latch, model, NO_RETRIES, own } from "../harness/model.ts";
import { piped, reply } from "../harness/piped.ts";
import { processes, until } from "../harness/scratch.ts";
import { installed } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { entry, senders, server, telegram, webhook } from "./fixtures.ts";

const testMessage = (node) => messageOfVerb(node, "test", "doctor", "A test.");
const QUICK = { pauseMs: 1 };

test(
  "each target gets the events that it chose, with figures and no private text",
  { needs: ["tmux"] },
  async (box) => {
    const [dashboard, bot] = [await server(box), await server(box, [200, { ok: true }])];
    const command = ["sh", "-c", 'cat >> "$0"', `${box.root}/piped; $(x)`];
    const targets = [{ ...webhook(dashboard.url), events: ["reading"] }, { ...telegram(bot.url), chatId: -100 }];
    box.write(box.configPath, { notify: [...targets, { type: "command", command, events: ["report"] }] });
    const refuses = ({ news }) =>
      own(news).includes("FAIL") ? { status: 401, errorType: "authentication_error" } : undefined;
    const session = await installed(box, [], model(refuses, { tokens: 120_000, handoff: () => "PRIVATE" }), NO_RETRIES);
    await session.turn("/loop PRIVATE");
    session.send(`PRIVATE ${FULL}`);
    await session.event("cleared");
    await session.idle();
    session.send("FAIL PRIVATE");
    await session.until("the alerts", () => bot.got.length === 2 && box.read(command[3]));
    await until("the senders to end", () => waitingAlerts(box.dirs).length + senders(box).length === 0);

    const [{ url, headers, body }] = dashboard.got.sort((a, b) => a.body.tokens - b.body.tokens);
    assert.equal(dashboard.got.length, box.journal("stop").length);
    assert.deepEqual([url, headers.authorization, headers["content-type"]], [
      "/SECRET",
      "Bearer SECRET",
      "application/json",
    ]);
    assert.deepEqual([body.event, body.ctx_pct, body.tokens, body.window, body.reason], [
      "reading",
      12,
      120_000,
      1e6,
      "below",
    ]);
    assert.ok(Date.parse(body.ts));
    assert.equal(body.text, `${body.node} · project: The context is at 12% (120k of 1M), which is under 30%.`);
    assert.deepEqual(
      bot.got.map(({ url, body }) => [url, body.chat_id, body.disable_notification]),
      [true, undefined].map((isSilent) => ["/bot12:SECRET/sendMessage", "-100", isSilent]),
    );
    assert.ok(bot.got.some(({ body }) => body.text.endsWith("Cleared at 31% (310k of 1M).")));
    assert.equal(box.json(command[3]).reason, "api-error");
    assert.doesNotMatch(JSON.stringify([dashboard.got, bot.got]) + box.read(command[3]), /PRIVATE/);
  },
);

test("a server that hangs delays neither hook nor clear, and no secret is in the process list or the journal", async (box) => {
  const held = latch();
  const { url, got } = await server(box, held);
  box.write(box.configPath, { notify: [{ ...webhook(url), events: ["reading"] }] });
  const lane = piped(box);
  lane.say(reply(370_000));
  lane.handoff();
  await lane.stop();
  assert.ok(box.read(box.marker));
  await until("the request", () => got.length === 1);
  assert.deepEqual(senders(box).map(({ args }) => args.includes("SECRET")), [false]);
  held.open([400]);
  assert.match((await until("the failure", () => box.journal("notify")[0])).text, /target 1 \(webhook\): HTTP 400\.$/);
  assert.doesNotMatch(JSON.stringify(box.journal()), /SECRET/);
});

test("a fault in another setting still reaches the targets", async (box) => {
  const { url, got } = await server(box);
  box.write(box.configPath, { threshold: "150", notify: [webhook(url)] });
  await piped(box).stop();
  assert.match((await until("the report", () => got[0])).body.text, /could mean 150k/);
});

test("a slow or failing server is tried again until it recovers, and never after that", async (box) => {
  const { url, got } = await server(box, latch(), [503], [200]);
  assert.equal(await sendMessage(webhook(url), testMessage("n"), { ...QUICK, limitMs: 1000 }), undefined);
  assert.deepEqual([got.length, new Set(got.map(({ body }) => body.id)).size], [3, 1]);
});

test("retries are bounded; a message that is refused gets none, and no redirect is followed", async (box) => {
  const elsewhere = await server(box);
  for (
    const [answer, problem, tries] of [[[500], "HTTP 500, after 4 tries", 4], [[413], "HTTP 413", 1], [
      [307, {}, { location: elsewhere.url }],
      "HTTP 307, after 4 tries",
      4,
    ]]
  ) {
    const { url, got } = await server(box, answer);
    assert.deepEqual([await sendMessage(webhook(url), testMessage("n"), QUICK), got.length], [problem, tries]);
  }
  assert.deepEqual(elsewhere.got, []);
  const never = await server(box, latch());
  assert.equal(
    await sendMessage(webhook(never.url), testMessage("n"), { ...QUICK, tries: 2, limitMs: 50 }),
    "no answer came in time, after 2 tries",
  );
});

test("Telegram: retry_after is waited for, long text is cut to 4096, and an error gives its description", async (box) => {
  const { url, got } = await server(box, [429, { ok: false, parameters: { retry_after: 1 } }], [200, { ok: true }]);
  assert.equal(await sendMessage(telegram(url), { ...testMessage("n"), text: "😀".repeat(3000) }, QUICK), undefined);
  assert.ok(got[1].at - got[0].at >= 990);
  assert.ok(got[1].body.text.length <= 4096 && got[1].body.text.isWellFormed() && got[1].body.text.endsWith("…"));
  const refusing = await server(box, [400, { ok: false, description: "Bad Request: chat not found for 12:SECRET" }]);
  assert.equal(
    await sendMessage(telegram(refusing.url), testMessage("n"), QUICK),
    "HTTP 400, Bad Request: chat not found for …, after 4 tries",
  );
  assert.equal(
    await sendMessage(telegram((await server(box, [200, { ok: false }])).url), testMessage("n"), QUICK),
    "the answer was not ok, after 4 tries",
  );
});

test("an answer in Telegram's place that never ends is refused by its size", async (box) => {
  const url = await serve(box, (_request, _body, response) => {
    const flood = () => response.write("x".repeat(1 << 20));
    response.on("drain", flood);
    flood();
  });
  const problem = await sendMessage(telegram(url), testMessage("n"), { tries: 1, limitMs: 9000 });
  assert.equal(problem, "the answer was not ok, it is above the limit of 1 MB");
});

test("a command that is missing, fails or hangs is a named failure", async () => {
  const run = (...command) =>
    sendMessage({ type: "command", command }, testMessage("n"), {
      ...QUICK,
      tries: 2,
      limitMs: command[0] === "sleep" ? 50 : 9000,
    });
  assert.equal(await run("/no/such/SECRET"), "the command could not start (ENOENT), after 2 tries");
  assert.equal(await run("sh", "-c", "exit 3"), "the command exited with 3, after 2 tries");
  assert.equal(await run("sleep", "60"), "the command did not end in time, after 2 tries");
});

test("doctor --notify sends a test message, and names a target that fails", async (box) => {
  const [good, bad] = [await server(box), await server(box, [401, { description: "Unauthorized" }])];
  box.write(box.configPath, { notify: [webhook(good.url), telegram(bad.url)] }, { mode: 0o644 });
  await box.install();
  assert.equal((await box.cli(["doctor"])).stdout.includes("Others can read"), false);
  assert.equal(good.got.length, 0);
  const { code, stdout } = await box.cli(["doctor", "--notify"]);
  assert.deepEqual([code, good.got[0].body.event], [1, "test"]);
  assert.match(
    stdout,
    /Target 1 \(webhook\) took the test.*Target 2 \(telegram\) did not take the test: HTTP 401, Unauthorized/s,
  );
  assert.doesNotMatch(stdout, /SECRET/);
});

const notify = (box, ...entries) =>
  box.script("hooks/watcher.ts", [], { env: { NOTIFY_ENTRIES: JSON.stringify(entries) } });

test("only Telegram gets recovered unasked, nobody gets heartbeat unasked, and a bad target stops no other", async (box) => {
  const [program, bot, watchdog] = [await server(box), await server(box, [200, { ok: true }]), await server(box)];
  const asking = { ...webhook(watchdog.url), events: ["heartbeat", "recovered"] };
  box.write(box.configPath, { notify: [{ type: "pigeon" }, webhook(program.url), telegram(bot.url), asking] });
  await notify(box, entry(0, "recovered", { text: "It goes on." }), entry(0, "heartbeat"), entry(0, "closed"));
  assert.deepEqual(program.got, []);
  assert.deepEqual(bot.got.map(({ body }) => body.text.split(" · ")[1]), ["api: It goes on."]);
  assert.deepEqual(watchdog.got.map(({ body }) => body.event).sort(), ["heartbeat", "recovered"]);
});

test("a notification names node and project, and its remedy names node and lane", async (box) => {
  const { url, got } = await server(box);
  box.write(box.configPath, { notify: [webhook(url)] });
  box.write(`${box.dirs.data}/install.json`, { version: 1, node: "gpu" });
  await notify(box, entry(0, "report", sentence("Late.", ours("Run", "clear"))));
  assert.equal(
    got[0].body.text,
    "gpu · api: Late. Run `next-cycle clear --lane 7 --nodes gpu`.",
  );
});

test("a failure that cannot be journaled does not end another target's retries", async (box) => {
  const [refusing, slow] = [await server(box, [400]), await server(box, [503], [200])];
  box.write(box.configPath, { notify: [webhook(refusing.url), webhook(slow.url)] });
  box.write(box.dirs.state, "A file, where the folder should be.");
  await notify(box, entry(0, "report"));
  assert.deepEqual([refusing.got.length, slow.got.length], [1, 2]);
  fs.rmSync(box.dirs.state);
});

test("Retry-After may be a date, which is held against the server's clock", async (box) => {
  const date = "Mon, 01 Jan 2001 00:00:00 GMT";
  const { url, got } = await server(box, [503, {}, { date, "retry-after": "Mon, 01 Jan 2001 00:00:01 GMT" }], [200]);
  assert.equal(await sendMessage(webhook(url), testMessage("n"), QUICK), undefined);
  assert.ok(got[1].at - got[0].at >= 990);
  const distant = await server(box, [429, {}, { "retry-after": new Date(Date.now() + 3_600_000).toUTCString() }]);
  assert.deepEqual([await sendMessage(webhook(distant.url), testMessage("n"), QUICK), distant.got.length], [
    "HTTP 429",
    1,
  ]);
});

test("a Telegram group that has moved gets the message at its new id, which is named", async (box) => {
  const moved = [400, { ok: false, parameters: { migrate_to_chat_id: -1001234567890 } }];
  const { url, got } = await server(box, moved, [200, { ok: true }]);
  assert.match(
    await sendMessage(telegram(url), testMessage("n"), QUICK),
    /moved to chat -1001234567890, .* was sent there/,
  );
  assert.deepEqual(got.map(({ body }) => body.chat_id), ["-100", "-1001234567890"]);
});

test("what a command started ends with the time limit, and may finish until then", async (box) => {
  const run = (script, limitMs) =>
    sendMessage({ type: "command", command: ["sh", "-c", script, `${box.root}/out`] }, testMessage("n"), {
      tries: 1,
      limitMs,
    });
  assert.equal(await run('sleep 60 & echo $! >> "$0"; wait', 1000), "the command did not end in time");
  assert.equal(await run('sleep 60 & echo $! >> "$0"', 1000), undefined);
  const children = box.read("out").trim().split("\n").map(Number);
  assert.equal(children.length, 2);
  await until("the children to end", () => !processes().some(({ pid }) => children.includes(pid)));
  assert.equal(await run('(sleep 0.2; echo late > "$0") &', 3000), undefined);
  assert.equal(box.read("out"), "late\n");
});

test("Telegram is silent about what the user has just done, and sounds for the rest", async (box) => {
  const bot = await server(box, [200, { ok: true }]);
  box.write(box.configPath, { notify: [telegram(bot.url)] });
  const silent = ["ended stop", "ended exit", "ended goal-removed", "recovered dialog", "recovered loop-dropped"];
  const audible = ["report dialog", "ended loop", "ended goal-met", "recovered api-error"];
  const entryOf = (text) => entry(0, text.split(" ")[0], { reason: text.split(" ")[1], text });
  await notify(box, ...[...silent, ...audible].map(entryOf));
  const sent = (isSilent) =>
    bot.got.filter(({ body }) => body.disable_notification === isSilent).map(({ body }) => body.text.split(": ")[1]);
  assert.deepEqual([sent(true), sent(undefined)], [silent, audible]);
});
