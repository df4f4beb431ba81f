// Alerts wait on disk until they are sent.
import * as fs from "node:fs";
import process from "node:process";
import { pin } from "../../lib/base/paths.ts";
import { isRunning } from "../../lib/base/processes.ts";
import { waitingAlerts } from "../../lib/state/outbox.ts";
import { serve } from "../harness/api.ts";
import { latch } from "../harness/model.ts";
import { piped, reply } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME, until } from "../harness/scratch.ts";
import { killWatchers, startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor, placeRuntime } from "../setup/helpers.ts";
import { entry, keepAlert, output, senders, server, telegram, webhook } from "./fixtures.ts";

const texts = ({ got }) => got.map(({ body }) => body.text.split(": ").at(-1));
const isEmpty = (box) => () => fs.readdirSync(`${box.dirs.state}/outbox`).length === 0;

/** Puts alerts with these texts on disk, and has a command start the sender. */
async function alert(box, ...words) {
  for (const text of words) keepAlert(box, entry(0, "report", { text }));
  await box.cli(["status"]);
}

async function killSenders(box) {
  const pids = senders(box).map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await until("them to be reaped", () => !pids.some(isRunning));
}

/** A webhook whose connections are cut for as long as it is `down`. */
async function flaky(box) {
  const hook = { down: true, tries: 0, got: [] };
  hook.url = await serve(box, (_request, body, response) => {
    hook.tries++;
    if (hook.down) return response.destroy();
    hook.got.push({ body });
    response.end();
  });
  return hook;
}

test("through an outage, a killed sender and a reboot, each target gets each alert once, in order", async (box) => {
  const [dead, alive] = [await flaky(box), await server(box)];
  box.write(box.configPath, { notify: [webhook(dead.url), webhook(alive.url)] });
  await alert(box, "one", "two");
  await until("the other target", () => alive.got.length === 2 && box.journal("notify")[0]);
  assert.match(box.journal("notify")[0].text, /target 1 \(webhook\): the connection failed\. It is kept/);
  await killSenders(box);
  await piped(box).stop();
  await until("another sender", () => senders(box).length > 0);

  const [oldest] = waitingAlerts(box.dirs);
  fs.utimesSync(`${box.dirs.state}/outbox/${oldest}`, new Date(), new Date(Date.now() - 600_000));
  assert.match(
    await output(box.cli(["status"])),
    /2 alerts could not be sent yet\. The oldest has waited for 10 min\./,
  );
  assert.match(await doctor(box, 1), /warn notify: 2 alerts could not be sent yet/);
  const stored = fs.readdirSync(`${box.dirs.state}/outbox`).map((name) =>
    name + box.read(`${box.dirs.state}/outbox/${name}`)
  );
  assert.doesNotMatch(stored.join(), /SECRET/);

  await killSenders(box);
  dead.down = false;
  await alert(box, "three");
  await until("an empty outbox", isEmpty(box));
  assert.deepEqual([texts(dead), texts(alive)], Array(2).fill(["one", "two", "three"]));
});

test("a target that hangs holds up no other, and an alert that was cut off comes again with its id", async (box) => {
  const [slow, quick] = [await server(box, latch(), [200]), await server(box)];
  box.write(box.configPath, { notify: [webhook(slow.url), webhook(quick.url)] });
  await alert(box, "one", "two");
  await until("the quick one", () => quick.got.length === 2 && slow.got.length === 1);
  await until("its marks", () => fs.readdirSync(`${box.dirs.state}/outbox`).length === 5);
  await killSenders(box);
  await box.cli(["status"]);
  await until("an empty outbox", isEmpty(box));
  assert.deepEqual([texts(slow), texts(quick)], [["one", "one", "two"], ["one", "two"]]);
  assert.equal(slow.got[0].body.id, slow.got[1].body.id);
});

test("alerts are kept for a day and 500 at most; readings and heartbeats are not kept", async (box) => {
  const dead = await flaky(box);
  box.write(box.configPath, { notify: [{ ...webhook(dead.url), events: ["report", "reading"] }] });
  for (let count = 0; count < 502; count++) keepAlert(box, entry(count === 501 ? 1441 : 0, "report"));
  await piped(box).stop();
  await until("the limits", () => waitingAlerts(box.dirs).length === 499);
  await until("their lines", () => box.journal("notify").filter(({ text }) => /given up/.test(text)).length === 3);
  const kept = waitingAlerts(box.dirs).map((name) => box.json(`${box.dirs.state}/outbox/${name}`).event);
  assert.deepEqual(new Set(kept), new Set(["report"]));
});

test("a target that is not valid stops no clear and no other, and gets its alerts once it is mended", async (box) => {
  const [typo, good] = [await server(box), await server(box)];
  const configure = (events) =>
    box.write(box.configPath, { notify: [{ ...webhook(typo.url), events }, webhook(good.url)] });
  configure(["claered"]);
  const lane = piped(box, { live: true });
  lane.say(reply(310_000));
  lane.handoff();
  assert.equal((await lane.stop()).action, "clear");
  keepAlert(box, entry(0, "cleared"));
  await box.cli(["status"]);
  await until("the good one", () => good.got.length === 1 && box.journal("notify")[0]);
  assert.match(await doctor(box, 1), /fail notify: Target 1 .* is not valid: "events" may hold/);
  configure([" Cleared "]);
  await until("an empty outbox", isEmpty(box));
  assert.deepEqual([typo, good].map(({ got }) => got.map(({ body }) => body.event)), [["cleared"], ["cleared"]]);
});

test("{node} in a URL is the node's name, and one heartbeat URL for several nodes is refused", async (box) => {
  const { url, got } = await server(box);
  const target = { type: "webhook", url: `${url}/ping`, events: ["heartbeat", "report"] };
  const add = (entry, ...flags) => box.cli(["notify", "add", ...flags], { input: JSON.stringify(entry) });
  const nowhere = ["--nodes", "a,b", "--ssh-config", box.write("ssh_config", "ProxyCommand false\n")];
  assert.match(await output(add(target, ...nowhere), 2), /hides one that is down\. Put \{node\} in the URL/);
  await output(add({ ...target, url: `${url}/ping/{node}` }));
  box.write(`${box.dirs.data}/install.json`, { version: 1, node: "학습" });
  await alert(box, "one");
  assert.equal((await until("the alert", () => got[0])).url, `/ping/${encodeURIComponent("학습")}`);
});

test("a command's relative path is made absolute when it is added", async (box) => {
  box.write(`${box.project}/page`, `#!/bin/sh\ncat > ${box.root}/paged\n`, { mode: 0o755 });
  await output(box.cli(["notify", "add"], { input: '{"type": "command", "command": ["./page"]}' }));
  await alert(box, "one");
  await until("the page", () => box.read("paged")?.includes("one"));
});

test(
  "a watcher's alerts arrive after Homebrew has upgraded its runtime and removed the old one",
  { needs: ["tmux"], together: true },
  async (box) => {
    const runtime = typeof Deno === "undefined" ? "bun" : "deno";
    const [old, newer] = ["1.0", "2.0"].map((version) =>
      placeRuntime(box, `brew/Cellar/${runtime}/${version}/bin/${runtime}`)
    );
    const link = `${box.root}/brew/bin/${runtime}`;
    fs.mkdirSync(`${box.root}/brew/bin`);
    fs.symlinkSync(old, link);
    const { url, got } = await server(box);
    box.write(box.configPath, { notify: [webhook(url)] });
    await output(box.exec([link, ...runtime === "deno" ? ["run", "-A"] : [], `${box.clone()}/install.ts`]));
    const session = await startSession(box);
    await session.turn("/loop work");
    await session.until("its watcher", () => watchers(box).length > 0);
    fs.rmSync(link);
    fs.symlinkSync(newer, link);
    fs.rmSync(`${box.root}/brew/Cellar/${runtime}/1.0`, { recursive: true });
    await killWatchers(box);
    await session.until("another watcher", () => watchers(box).length > 0);
    await session.end("SIGKILL");
    assert.equal((await until("the alert", () => got[0])).body.reason, "crashed");
  },
);

test("an alert waits while Telegram answers 400 for a chat that is not begun, and a late one says when", async (box) => {
  const notFound = [400, { ok: false, description: "Bad Request: chat not found" }];
  const bot = await server(box, notFound, notFound, [200, { ok: true }]);
  box.write(box.configPath, { notify: [telegram(bot.url)] });
  const late = entry(90, "report", { text: "Late." });
  keepAlert(box, late);
  keepAlert(box, { ...entry(0, "report", { text: "New." }), ts: new Date(Date.now() + 60_000).toISOString() });
  await box.cli(["status"], { env: { TZ: "UTC" } });
  await until("an empty outbox", isEmpty(box));
  assert.match(box.journal("notify")[0].text, /chat not found\. It is kept/);
  const [first, second, ...more] = bot.got.slice(2).map(({ body }) => body.text);
  assert.match(first, new RegExp(`: Late\\. \\(This happened at \\w+ \\d+\\D+${late.ts.slice(11, 16)} UTC\\.\\)$`));
  assert.deepEqual([second.split(": ")[1], more], ["New.", []]);
});

test("while no file can grow, as on a full disk, the alerts that wait are sent once the target is back", async (box) => {
  const dead = await flaky(box);
  box.write(box.configPath, { notify: [webhook(dead.url)] });
  const sender = [...RUN[RUNTIME], `${REPO}/hooks/watcher.ts`, ...pin(box.dirs)];
  // Deno needs room to fill its cache.
  await output(box.exec(sender));
  for (const text of ["one", "two"]) keepAlert(box, entry(0, "report", { text }));
  const withNoRoom = ["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", ...sender];
  const run = box.start(withNoRoom);
  await until("a fourth try", () => dead.tries >= 4, { context: () => run.stderr });
  // By now the lock, which names nobody, holds only because it is renewed. So a second sender ends at once.
  await output(box.exec(withNoRoom));
  dead.down = false;
  await output(run.done);
  assert.deepEqual([texts(dead), waitingAlerts(box.dirs), box.journal()], [["one", "two"], [], []]);
});

test("a file in the outbox that cannot be removed does not end the sender", async (box) => {
  const hook = await server(box);
  box.write(box.configPath, { notify: [webhook(hook.url)] });
  for (const text of ["one", "two"]) keepAlert(box, entry(0, "report", { text }));
  // A folder in the place of a target's mark stops even root from removing it.
  fs.mkdirSync(`${box.dirs.state}/outbox/${waitingAlerts(box.dirs)[0]}.abcdef`);
  await output(box.script("hooks/watcher.ts", pin(box.dirs)));
  assert.deepEqual([texts(hook), waitingAlerts(box.dirs)], [["one", "two"], []]);
});
