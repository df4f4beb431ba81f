// A night on two real nodes, played from the hub alone.
import { widthOf } from "../../lib/cli/wrap.ts";
import { FULL, isAsk, model, own, pathIn, scheduleWakeup } from "../harness/model.ts";
import { FIVE, NEEDS_SSH, startNodes } from "../harness/nodes.ts";
import { until } from "../harness/scratch.ts";
import { run, startSession, wrapperOf } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { server, webhook } from "../reports/fixtures.ts";

const JOB = `PRIVATE 배포를 "확인"해 주세요 $(touch pwned)\n${"다음 줄\n".repeat(30)}${FULL}`;

/** A model that writes its handoff in every turn, and that needs an approval from its job until it has one. */
function night(view) {
  if (view.afterTool) return;
  const isWaiting = /PRIVATE/.test(view.all) && !/APPROVED/.test(view.all);
  const content = `# 인수인계\n\n${
    isWaiting ? "Waiting.\n- **Needs you:** approve PR 42" : "Next: the billing tests"
  }\n`;
  const write = { tool: "Write", input: { file_path: pathIn(view.news), content } };
  if (own(view.news).includes("<command-name>/loop")) return { tools: [write, scheduleWakeup("/loop carry on")] };
  if (pathIn(view.news) || isAsk(view)) return write;
}

test("a night is run from the hub: a loop, a crash, a job across a clear, a need, a stop and the report", {
  needs: ["tmux", ...NEEDS_SSH],
  together: true,
  essential: true,
}, async (box) => {
  const { nodes: { mac, gpu }, flags } = await startNodes(box, { mac: FIVE.mac, gpu: FIVE.mac });
  const hub = (args, options) => run(box, [...args, "--nodes", "all"], options);
  const alerts = await server(box);
  const told = (reason) => alerts.got.map(({ body }) => body).filter((body) => body.reason === reason);
  await box.install();
  await box.install(flags);
  const target = { ...webhook(alerts.url), events: ["report", "recovered", "ended", "cleared"] };
  assert.match(await hub(["notify", "add"], { input: JSON.stringify(target) }), /local: .*\nmac: .*\ngpu: /);
  let billing = await startSession(mac, model(night), { args: ["--name", "billing"] });
  const search = await startSession(gpu, model(night), { args: ["--name", "search"] });
  await run(box, ["config", "relaunch", `'${wrapperOf(mac, billing)}'`, "--nodes", "mac"]);

  for (const lane of ["billing", "search"]) await hub(["send", "/loop work", "--lane", lane]);
  await billing.event("stop");
  await billing.end("SIGKILL");
  billing = await billing.successor();
  await billing.event("stop");

  await hub(["send", "--lane", "billing"], { input: JOB });
  await hub(["send", "AFTER", "--lane", "billing"]);
  const after = await billing.request("AFTER");
  assert.ok(after.first && after.all.includes("Needs you:** approve PR 42"));
  assert.equal(billing.requests.filter(({ news }) => own(news).includes(JOB)).length, 1);
  await billing.idle();
  assert.match(await hub(["report"]), /^Since .*: 1 lane needs you\.\nmac · billing \d+ needs you: approve PR 42\n/);
  assert.match(await hub(["log", "--handoff"]), /From mac · billing[^]*PR 42[^]*From gpu · search[^]*billing tests/);
  await hub(["send", "APPROVED", "--lane", "billing"]);
  await billing.until("the need to be met", () => !billing.lane().reports["needs-you"]);

  await hub(["stop", "2s", "--all"]);
  await until("both ends", () => told("stop").length === 2);
  const report = await hub(["report"], { env: { COLUMNS: "45" } });
  assert.deepEqual(report.split("\n").filter((line) => widthOf(line) > 45), []);
  const prose = report.replace(/\s+/g, " ");
  assert.match(prose, /^Since \S+ \S+ nothing needs you\. mac · billing \d+ 5 rounds · 1 clear · peak 310k /);
  assert.match(
    prose,
    /Next: the billing tests.*over after .*: Claude Code has died\. Trouble.*needs you\. \S+ \S+ The loop was stopped/,
  );
  assert.match(prose, /gpu · search \d+ 1 round · 0 clears.*The loop was stopped/);
  assert.doesNotMatch(prose, /--resume|reaches back/);
  assert.deepEqual([told("needs-you").length, told("crashed").map(({ event }) => event)], [1, ["report", "recovered"]]);
  assert.match(told("needs-you")[0].text, /^mac · billing: .*`next-cycle log --handoff --lane \d+ --nodes mac`/);
  assert.doesNotMatch(JSON.stringify(alerts.got), /PRIVATE|PR 42/);
  assert.deepEqual([mac.read(`${mac.project}/pwned`), search.lane().crons, billing.lane().crons], [undefined, [], []]);
});
