import process from "node:process";
import { readStored } from "../../lib/state/lane_files.ts";
import { piped, prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

const DAMAGE = {
  "is empty": "",
  "is not as next-cycle wrote it": '{"v": 2, "key": 7}',
  "is from a newer next-cycle": '{"v": 3}',
};

for (const [cause, text] of Object.entries(DAMAGE)) {
  test(`a lane's file that ${cause} is named and kept, and costs neither another lane nor the handoff`, async (box) => {
    const other = piped(box, { pid: box.start(["sleep", "600"]).child.pid, name: "other", project: box.home });
    other.say(prompt("work"), reply(100_000));
    await other.stop({ session_crons: [] });
    const lane = piped(box, { live: true });
    lane.say(prompt("work"), reply(310_000));
    lane.handoff();
    await lane.stop({ session_crons: [] });
    const { number, lane: whole } = readStored(box.dirs, lane.key);
    // A running worker would mend the lane before status has looked at it.
    process.kill(whole.workerProcess.pid, "SIGSTOP");
    const path = box.write(`${box.dirs.state}/lanes/${lane.key}/lane-${number}.json`, text);

    const { stdout } = await box.cli(["status", "--json"]);
    const rows = JSON.parse(stdout).nodes[0].lanes;
    const rowOf = ({ key }) => rows.find((row) => row.lane === key);
    assert.deepEqual([rowOf(lane).stuck, rowOf(other).stuck, rowOf(other).tokens], [true, false, 100_000]);
    assert.ok(rowOf(lane).waitingFor.includes(path) && rowOf(lane).waitingFor.includes(cause), stdout);

    assert.match((await lane.clear()).context, /<handoff>\nThe handoff\./);
    assert.equal(box.read(`${path}.damaged`), text);
  });
}
