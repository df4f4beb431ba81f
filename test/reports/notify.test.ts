import { send, testMessage } from "../../lib/cycle/send.ts";
import { serve } from "../harness/api.ts";
import { latch } from "../harness/model.ts";
import { piped, prompt, reply } from "../harness/piped.ts";
import { processes, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

/** A server that gives the answers in turn, the last one for ever. An answer is `[status, body]`, or a promise of one. */
async function server(box, ...answers) {
  const got = [];
  const url = await serve(box, async ({ url, headers }, body, response) => {
    got.push({ url, headers, body, at: Date.now() });
    const [status, json = {}, extra] = await (answers[got.length - 1] ?? answers.at(-1) ?? [200]);
    response.writeHead(status, extra).end(JSON.stringify(json));
  });
  return { url, got };
}

const webhook = (url) => ({ type: "webhook", url: `${url}/SECRET`, headers: { Authorization: "Bearer SECRET" } });
const telegram = (baseUrl) => ({ type: "telegram", token: "12:SECRET", chatId: "-100", baseUrl });
const QUICK = { pauseMs: 1 };
const senders = (box) => processes().filter(({ args }) => args.includes("hooks/notify.ts") && args.includes(box.root));

test("each target gets the events that it chose, with figures and no private text", async (box) => {
  const [dashboard, bot] = [await server(box), await server(box, [200, { ok: true }])];
  const command = ["sh", "-c", 'cat >> "$0"', `${box.root}/piped; $(x)`];
  box.write(box.configPath, {
    notify: [{ ...webhook(dashboard.url), events: ["reading"] }, { ...telegram(bot.url), chatId: -100 }, {
      type: "command",
      command,
      events: ["report"],
    }],
  });
  const lane = piped(box, { live: true });
  lane.say(prompt("PRIVATE"), reply(120_000));
  await lane.loopStop();
  lane.say(reply(370_000));
  lane.handoff("PRIVATE");
  await lane.loopStop();
  await lane.clear();
  await lane.hook("stop_failure", { error: "rate_limit", last_assistant_message: "PRIVATE" });
  await until("the senders to end", () => senders(box).length === 0);

  const [{ url, headers, body }] = dashboard.got.sort((a, b) => a.body.tokens - b.body.tokens);
  assert.deepEqual([dashboard.got.length, url, headers.authorization, headers["content-type"]], [
    2,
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
  assert.ok(Date.parse(body.ts) && body.text === `${body.node} · project: 12% (120k of 1M) is under 30%: passed.`);
  assert.deepEqual(
    bot.got.map(({ url, body }) => [url, Object.keys(body), body.chat_id]),
    Array(2).fill(["/bot12:SECRET/sendMessage", ["chat_id", "text"], "-100"]),
  );
  assert.ok(bot.got.some(({ body }) => body.text.endsWith("Cleared at 37% (370k of 1M).")));
  assert.equal(box.json(command[3]).reason, "api-error");
  assert.doesNotMatch(JSON.stringify([dashboard.got, bot.got]) + box.read(command[3]), /PRIVATE/);
});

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
  held.open([403]);
  assert.match((await until("the failure", () => box.journal("notify")[0])).text, /target 1 \(webhook\): HTTP 403\.$/);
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
  assert.equal(await send(webhook(url), testMessage("n"), { ...QUICK, limitMs: 1000 }), undefined);
  assert.deepEqual([got.length, new Set(got.map(({ body }) => body.id)).size], [3, 1]);
});

test("retries are bounded; a refusal and a redirect get none", async (box) => {
  const elsewhere = await server(box);
  for (
    const [answer, problem, tries] of [[[500], "HTTP 500, after 4 tries", 4], [[404], "HTTP 404", 1], [
      [307, {}, { location: elsewhere.url }],
      "HTTP 307",
      1,
    ]]
  ) {
    const { url, got } = await server(box, answer);
    assert.deepEqual([await send(webhook(url), testMessage("n"), QUICK), got.length], [problem, tries]);
  }
  assert.deepEqual(elsewhere.got, []);
  const never = await server(box, latch());
  assert.equal(
    await send(webhook(never.url), testMessage("n"), { ...QUICK, tries: 2, limitMs: 50 }),
    "no answer in time, after 2 tries",
  );
});

test("Telegram: retry_after is waited for, long text is cut to 4096, and an error gives its description", async (box) => {
  const { url, got } = await server(box, [429, { ok: false, parameters: { retry_after: 1 } }], [200, { ok: true }]);
  assert.equal(await send(telegram(url), { ...testMessage("n"), text: "😀".repeat(3000) }, QUICK), undefined);
  assert.ok(got[1].at - got[0].at >= 990);
  assert.ok(got[1].body.text.length <= 4096 && got[1].body.text.isWellFormed() && got[1].body.text.endsWith("…"));
  const refusing = await server(box, [400, { ok: false, description: "Bad Request: chat not found for 12:SECRET" }]);
  assert.equal(
    await send(telegram(refusing.url), testMessage("n"), QUICK),
    "HTTP 400, Bad Request: chat not found for …",
  );
  assert.equal(
    await send(telegram((await server(box, [200, { ok: false }])).url), testMessage("n"), QUICK),
    "the answer was not ok",
  );
});

test("a command that is missing, fails or hangs is a named failure", async () => {
  const run = (...command) =>
    send({ type: "command", command }, testMessage("n"), {
      ...QUICK,
      tries: 2,
      limitMs: command[0] === "sleep" ? 50 : 9000,
    });
  assert.equal(await run("/no/such/SECRET"), "the command could not start (ENOENT)");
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
  assert.match(stdout, /Target 1 \(webhook\) took the test.*Target 2 \(telegram\): HTTP 401, Unauthorized/s);
  assert.doesNotMatch(stdout, /SECRET/);
});
