import { until } from "../harness/scratch.ts";
import { tmuxOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { CLI, json, output, telegram, webhook } from "./fixtures.ts";

const URL = "http://127.0.0.1:9";
const add = (box, target) => box.cli(["notify", "add"], { input: JSON.stringify(target) });

test("notify adds a target once, lists it with no secret, and removes it by number or id", async (box) => {
  box.write(box.configPath, '{"threshold": "25%"}');
  assert.match(await output(add(box, telegram(URL))), /is added/);
  assert.match(await output(add(box, { ...telegram(`${URL}/`), chatId: -100 })), /was there already\./);
  await output(add(box, webhook(URL)));
  assert.match(await output(add(box, { ...webhook(URL), events: ["heartbeat"] })), /now has these events/);
  assert.deepEqual(box.json(box.configPath).notify, [telegram(URL), { ...webhook(URL), events: ["heartbeat"] }]);
  assert.match(
    await output(box.cli(["notify", "list"])),
    /^ +1 +telegram \w{6}, chat -100: cleared, report, recovered, ended\n +2 +webhook \w{6}: heartbeat\n$/,
  );
  await output(box.cli(["notify", "remove", "3"]), 2);
  const [{ id, type }] = (await json(box.cli(["notify", "remove", "1", "--json"]))).nodes[0].targets;
  assert.equal(type, "webhook");
  await output(box.cli(["notify", "remove", id]));
  assert.equal(box.read(box.configPath), '{"threshold": "25%","notify":[]}');
});

test("a bad target is refused by its cause and never by its text, and one in the file can be removed", async (box) => {
  const refusals = [
    ["", /standard input is empty/],
    ['{"type": "telegram", "token": SECRET}', /standard input, line 1: a value was expected/],
    ['{"type": "webhook", "url": "SECRET"}', /"url" must be an http/],
  ];
  for (const [input, cause] of refusals) assert.match(await output(box.cli(["notify", "add"], { input }), 2), cause);
  assert.match(await output(box.cli(["notify", "add", "http://SECRET"]), 2), /standard input/);
  assert.equal(box.read(box.configPath), undefined);

  box.write(box.configPath, { notify: [{ type: "webhook", url: "SECRET" }, telegram(URL)] });
  assert.match(await output(box.cli(["notify", "list"])), /1 +\w{6} is not valid: "url"/);
  await output(box.cli(["notify", "remove", "1"]));
  assert.deepEqual(box.json(box.configPath).notify, [telegram(URL)]);
});

test("on a terminal, notify add asks for the fields and does not show the token", { needs: ["tmux"] }, async (box) => {
  const tmux = tmuxOf(box);
  const command = ["sh", "-c", '"$@"; echo "END $?"; exec cat', "sh", ...CLI, "notify", "add"];
  const pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "45", "-y", "40", ...command).trim();
  const screen = () => tmux("capture-pane", "-p", "-t", pane);
  for (const [index, answer] of ["telegram", "12:SECRET", "-100", "report, heartbeat"].entries()) {
    await until("a question", () => screen().match(/^>/gm)?.length > index, { context: screen });
    tmux("send-keys", "-t", pane, "-l", "--", `${answer}\r`);
  }
  await until("the end", () => screen().includes("END 0"), { context: screen });
  assert.doesNotMatch(screen(), /SECRET/);
  assert.deepEqual(box.json(box.configPath).notify, [
    { type: "telegram", token: "12:SECRET", chatId: "-100", events: ["report", "heartbeat"] },
  ]);
});
