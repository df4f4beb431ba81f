// Alerts wait on disk until they are sent.
import * as fs from "node:fs";
import process from "node:process";
import { keepAlert, waitingAlerts } from "../../lib/notify/outbox.ts";
import { serve } from "../harness/api.ts";
import { latch } from "../harness/model.ts";
import { piped } from "../harness/piped.ts";
import { processes, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { doctor, placeRuntime } from "../setup/helpers.ts";
import { entry, output, server, webhook } from "./fixtures.ts";

const senders = (box, pattern = /hooks\/notify\.ts/) =>
  processes().filter(({ args }) => pattern.test(args) && args.includes(box.dirs.state));
const texts = ({ got }) => got.map(({ body }) => body.text.split(": ").at(-1));
const isEmpty = (box) => () => fs.readdirSync(`${box.dirs.state}/outbox`).length === 0;

/** Puts alerts with these texts on disk, and has a command start the sender. */
async function alert(box, ...words) {
  for (const text of words) keepAlert(box.dirs, entry(0, "report", { text }));
  await box.cli(["status"]);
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
  const [{ pid }] = senders(box);
  process.kill(pid, "SIGKILL");
  await until("another sender", () => senders(box).some((sender) => sender.pid !== pid));

  const [oldest] = waitingAlerts(box.dirs);
  fs.utimesSync(`${box.dirs.state}/outbox/${oldest}`, new Date(), new Date(Date.now() - 600_000));
  assert.match(await output(box.cli(["status"])), /Alerts that wait to be sent: 2, the oldest for 10 min\./);
  assert.match(await doctor(box, 1), /warn notify: Alerts that wait to be sent: 2/);
  const stored = fs.readdirSync(`${box.dirs.state}/outbox`).map((name) =>
    name + box.read(`${box.dirs.state}/outbox/${name}`)
  );
  assert.doesNotMatch(stored.join(), /SECRET/);

  const all = () => senders(box, /hooks\/notify\.ts|KEPT_SCRIPT/);
  for (const { pid } of all()) process.kill(pid, "SIGKILL");
  await until(
    "them to end",
    () => all().length === 0 && !fs.existsSync(`/proc/${parseInt(box.read(`${box.dirs.state}/outbox/sender.lock`))}`),
  );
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
  process.kill(senders(box)[0].pid, "SIGKILL");
  await until("an empty outbox", isEmpty(box));
  assert.deepEqual([texts(slow), texts(quick)], [["one", "one", "two"], ["one", "two"]]);
  assert.equal(slow.got[0].body.id, slow.got[1].body.id);
});

test("alerts are kept for a day and 500 at most; readings and heartbeats are not kept", async (box) => {
  const dead = await flaky(box);
  box.write(box.configPath, { notify: [{ ...webhook(dead.url), events: ["report", "reading"] }] });
  for (let count = 0; count < 502; count++) keepAlert(box.dirs, entry(count === 501 ? 1441 : 0, "report"));
  await piped(box).stop();
  await until("the limits", () => waitingAlerts(box.dirs).length === 499);
  await until("their lines", () => box.journal("notify").filter(({ text }) => /given up/.test(text)).length === 4);
  const kept = waitingAlerts(box.dirs).map((name) => box.json(`${box.dirs.state}/outbox/${name}`).event);
  assert.deepEqual(new Set(kept), new Set(["report"]));
});

test("a target that is not valid stops no clear and no other, and gets its alerts once it is mended", async (box) => {
  const [typo, good] = [await server(box), await server(box)];
  const configure = (events) =>
    box.write(box.configPath, { notify: [{ ...webhook(typo.url), events }, webhook(good.url)] });
  configure(["claered"]);
  const lane = piped(box, { live: true });
  lane.say({ type: "assistant", message: { model: "claude-opus-5", usage: { input_tokens: 310_000 } } });
  lane.handoff();
  assert.equal((await lane.stop()).action, "clear");
  await lane.clear();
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

test("a worker's alerts arrive after Homebrew has upgraded its runtime and removed the old one", async (box) => {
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
  const claude = box.start(["sleep", "600"]);
  const [{ command, args }] = box.json(box.settingsPath).hooks.UserPromptSubmit[0].hooks;
  const input = JSON.stringify({ session_id: "s", transcript_path: box.write("t.jsonl", ""), prompt: "/loop work" });
  await output(box.exec([command, ...args], { input, env: { CLAUDE_PID: `${claude.child.pid}` } }));
  await until("the worker's first look", () => box.lane(claude.child.pid).checkedAt);
  fs.rmSync(link);
  fs.symlinkSync(newer, link);
  fs.rmSync(`${box.root}/brew/Cellar/${runtime}/1.0`, { recursive: true });
  claude.child.kill("SIGKILL");
  assert.equal((await until("the alert", () => got[0])).body.reason, "crashed");
});
