// Two nights on two real nodes, played from the hub alone, on a phone's screen.
import * as fs from "node:fs";
import process from "node:process";
import { startApi } from "../harness/api.ts";
import { DIALOGS, FINISH, FULL, isAsk, isRound, model, own, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { FIVE, NEEDS_SSH, startNodes, tooWide, usualTmux } from "../harness/nodes.ts";
import { CLAUDE, until } from "../harness/scratch.ts";
import { claudeEnv, run } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { server, webhook } from "../reports/fixtures.ts";

const JOB = `PRIVATE 배포를 "확인"해 주세요 $(touch pwned)\n${"다음 줄\n".repeat(30)}${FULL}`;
const ANSWER = "PRIVATE: 테스트 14개 중 12개가 통과했습니다.";

/** A model that writes its handoff in every round and job, and that needs an approval from its job until it has one. */
function night(view) {
  const news = own(view.news);
  if (view.afterTool || news.includes(FINISH)) return;
  if (news.includes("How far")) return { text: ANSWER };
  if (news.includes("MIGRATE")) return DIALOGS.question();
  const isWaiting = /배포를/.test(view.all) && !/APPROVED/.test(view.all);
  const write = isWaiting
    ? writeHandoff(view, "# 인수인계\n\nWaiting for PR 42.\n", "approve PR 42")
    : writeHandoff(view, "# 인수인계\n\nNext: the billing tests\n");
  if (isRound(view)) return { tools: [write, scheduleWakeup("/loop carry on")] };
  if (isAsk(view) || /배포를|APPROVED/.test(news)) return write;
}

/** Gives a node a project and a scripted API, which its login names. No tmux server runs there yet. */
async function furnish(node, name) {
  const project = `${node.home}/${name}`;
  fs.mkdirSync(project);
  const { url, requests } = await startApi(node, model(night));
  const variables = Object.entries(claudeEnv(node, url, project)).map(([name, value]) => `${name}=${value}`);
  node.write("login", `shell=/bin/sh\nmore='${variables.join(" ")}'\n`);
  // Auto mode's check does not get through a scripted API.
  fs.rmSync(`${node.root}/bin/claude`);
  node.write("bin/claude", `#!/bin/sh\nexec '${CLAUDE}' --permission-mode acceptEdits "$@"\n`, { mode: 0o755 });
  usualTmux(node);
  const lane = () => node.lane(node.journal("start").at(-1).lane);
  const context = () => node.journal().map(({ ts, text }) => `${ts} ${text}`).join("\n");
  const wait = (what, look) => until(`${what} in ${name}`, look, { seconds: 60, context });
  return {
    project,
    requests,
    lane,
    wait,
    runs: (text) => requests.filter(({ news }) => own(news).includes(text)).length,
    crash: () => process.kill(lane().place.pid, "SIGKILL"),
    /** Waits until the loop has had that many rounds, and rests. */
    rests: (rounds) =>
      wait(`round ${rounds}`, () => requests.filter(isRound).length === rounds && lane()?.round?.at && !lane().turn),
  };
}

test("two nights are run from the hub at 45 columns, from the start of the sessions to a true report", {
  needs: ["tmux", ...NEEDS_SSH],
  together: true,
}, async (box) => {
  const { nodes: { mac, gpu }, flags } = await startNodes(box, { mac: FIVE.mac, gpu: FIVE.gpu });
  const [billing, search] = [await furnish(mac, "billing"), await furnish(gpu, "search")];
  /** Runs a command on the hub, checks that its answer fits the screen, and gives the words of that. */
  async function hub(args, options) {
    const screen = await run(box, args, { env: { COLUMNS: "45" }, ...options });
    assert.deepEqual(tooWide(screen), [], screen);
    return screen.replace(/\s+/g, " ").trim();
  }
  const alerts = await server(box);
  const told = (reason) => alerts.got.map(({ body }) => body).filter((body) => body.reason === reason);
  await box.install();
  await box.install(flags);
  const target = { ...webhook(alerts.url), events: ["report", "recovered", "ended", "cleared"] };
  const added = await hub(["notify", "add", "--nodes", "all"], { input: JSON.stringify(target) });
  assert.match(added, /local: .* mac: .* gpu: /);
  await hub(["config", "relaunch", "claude", "--nodes", "mac"]);

  // The first night: two loops, a question, a crash that mends itself, a job across a clear, and a need.
  const started = await hub(["start", "billing", "/loop work", "--nodes", "mac"]);
  assert.match(
    started,
    /^mac · billing \d+: Claude Code has started\. The model has it\..* ssh -t .*attach -t billing/,
  );
  await hub(["start", `${box.home}/search`, "/loop work", "--nodes", "gpu"]);
  const answered = await hub(["send", "How far are you?", "--answer", "--lane", "search"]);
  assert.ok(answered.endsWith(`The model has answered. ${ANSWER}`), answered);
  assert.ok((await hub(["show", "--lane", "search"])).endsWith(ANSWER));
  await billing.rests(1);
  billing.crash();
  await billing.rests(2);

  await hub(["send", "--lane", "billing"], { input: JOB });
  await hub(["send", "AFTER", "--answer", "--lane", "billing"]);
  const after = billing.requests.find(({ news }) => own(news).includes("AFTER"));
  assert.ok(after.first && after.all.includes("Waiting for PR 42"));
  assert.equal(billing.runs(JOB), 1);
  assert.match(await hub(["report"]), /^Since \S+ \S+ 1 lane needs you\. mac · billing \d+ needs you: approve PR 42 /);
  assert.match(await hub(["log", "--handoff"]), /From mac · billing.*PR 42.*From gpu · search.*billing tests/);
  await hub(["send", "APPROVED", "--answer", "--lane", "billing"]);
  await billing.wait("the need to be met", () => !billing.lane().reports["needs-you"]);

  await hub(["stop", "2s", "--all", "--nodes", "all"]);
  await until("both ends", () => told("stop").length === 2);
  const first = await hub(["report"]);
  assert.match(first, /^Since \S+ \S+ nothing needs you\. mac · billing \d+ .*5 rounds · 1 clear · peak 310k .*\$\d/);
  assert.match(first, /billing tests.*has died\. It was over after .*needs you\..* \S+ \S+ The loop was stopped/);
  assert.match(first, /gpu · search \d+ .*2 rounds · 0 clears.*The loop was stopped/);
  assert.doesNotMatch(first, /--resume|reaches back/);
  assert.deepEqual([told("needs-you").length, told("crashed").map(({ event }) => event)], [1, ["report", "recovered"]]);
  assert.match(told("needs-you")[0].text, /^mac · billing: .*`next-cycle show --lane \d+ --nodes mac`/);

  // The second night: a dialog, a job that is taken back, and a crash on the node that has no relaunch command.
  const evening = new Date().toISOString();
  await hub(["resume", "--all", "--nodes", "all"]);
  await Promise.all([billing.rests(3), search.rests(2)]);
  await hub(["send", "MIGRATE the index", "--lane", "search"]);
  await search.wait("the dialog", () => search.lane().view.dialog);
  const queued = await hub(["send", "DROP the index", "--wait", "0", "--lane", "search"], { code: 3 });
  assert.match(queued, /It is queued\. A dialog is open/);
  assert.match(
    await hub(["show", "--lane", "search"]),
    /^gpu · search.*dialog.*Which\? \(A \/ B\).*1\. DROP the index$/,
  );
  assert.match(await hub(["send", "--cancel", "--lane", "search"]), /1 job was taken back: "DROP the index"\.$/);

  search.crash();
  await until("the alert", () => told("crashed").length === 3);
  assert.match(
    await hub(["report"]),
    /^Since \S+ \S+ 1 lane needs you\. gpu · search \d+ .*crashed.*1 job that you sent/,
  );
  await hub(["config", "relaunch", "claude", "--nodes", "gpu"]);
  assert.match(await hub(["resume", "--lane", "search"]), /being started again/);
  await search.rests(3);
  assert.match(await hub(["status"]), /mac · billing.*gpu · search/);

  await hub(["stop", "--all", "--nodes", "all"]);
  await until("all four ends", () => told("stop").length === 4);
  const second = await hub(["report", "--since", evening]);
  assert.match(
    second,
    /^Since \S+ \S+ nothing needs you\. mac · billing \d+ .*1 round · 0 clears.*stopped\. gpu · search/,
  );
  assert.match(second, /gpu · search \d+ .*3 rounds · 0 clears.*has died.*over after.*stopped\..*again 1 time\./);
  assert.equal(second.match(/has died/g).length, 1);
  assert.deepEqual([search.runs("DROP"), search.runs(FINISH), mac.read(`${billing.project}/pwned`)], [0, 1, undefined]);
  for (const { lane } of [billing, search]) assert.deepEqual([lane().round, lane().crons], [undefined, []]);
  assert.doesNotMatch(JSON.stringify(alerts.got), /PRIVATE|PR 42|Which\?|the index/);
});
