import * as fs from "node:fs";
import { piped, prompt, reply } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME, until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const LIMITED = ["sh", "-c", 'trap "" XFSZ; ulimit -S -f 0; exec "$@"', "sh", ...RUN[RUNTIME]];

/** The box as a program sees it on a full disk: it can make a file, and put nothing in it. */
function withFullDisk(box) {
  const script = (name, args, options) => box.exec([...LIMITED, `${REPO}/${name}`, ...args], options);
  return { ...box, script };
}

function ripe(box) {
  const lane = piped(box, { live: true });
  lane.say(prompt("work"), reply(310_000));
  lane.handoff();
  return lane;
}

test("the base rule needs neither a journal nor a state folder", async (box) => {
  const lane = ripe(box);
  fs.mkdirSync(`${box.dirs.state}/journal.jsonl`, { recursive: true });
  for (const env of [{}, { XDG_STATE_HOME: box.write("a-file", "") }]) {
    const { message } = await lane.loopStop({}, env);
    assert.doesNotMatch(message, /did nothing/);
    assert.equal(box.read(box.marker), `${lane.key}\n`);
    fs.rmSync(box.marker);
  }
});

test("a full disk is notified once, and holds no turn up", async (box) => {
  const told = `${box.root}/told`;
  const command = ["sh", "-c", 'ulimit -S -f unlimited; cat >> "$0"', told];
  box.write(box.configPath, { notify: [{ type: "command", command }] });
  const lane = ripe(box);
  for (let round = 0; round < 3; round++) {
    assert.match((await piped(withFullDisk(box), { live: true }).stop()).message, /cannot create the marker/);
  }
  assert.deepEqual(fs.readdirSync(box.root).filter((name) => name.startsWith("marker")), []);

  // A later message shows that the earlier ones have had their time.
  await lane.loopStop();
  await until("both messages", () => /"driver"/.test(box.read(told)) && /unwritable/.test(box.read(told)));
  assert.equal(box.read(told).match(/"unwritable"/g).length, 1);
});

test("a damaged lane's file is left as it is, and costs no lane its marker", async (box) => {
  const [lane, other] = [ripe(box), piped(box, { name: "other" })];
  other.say(prompt("work"), reply(310_000));
  for (const text of ["", '{"v": 3, "key": 7}', '{"v": 4}']) {
    const path = box.write(`${box.dirs.state}/lanes/${lane.key}/lane.json`, text);
    for (const each of [lane, other]) {
      await each.stop();
      assert.equal(box.read(box.marker), `${each.key}\n`);
    }
    assert.equal(box.read(path), text);
  }
});

test("a lane's file that cannot be read is named, and the hook still exits with 0", async (box) => {
  const lane = ripe(box);
  fs.mkdirSync(`${box.dirs.state}/lanes/${lane.key}/lane.json`, { recursive: true });
  assert.match((await lane.stop()).message, /lane\.json is not a file/);
});
