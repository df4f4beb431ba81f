import * as fs from "node:fs";
import { widthOf } from "../../lib/cli/wrap.ts";
import { closedPort, FIVE, NEEDS_SSH, startNodes } from "../harness/nodes.ts";
import { released } from "../harness/release.ts";
import { processes, until } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { CLI, json, output, paste, server, standIn, telegram, webhook } from "./fixtures.ts";

const needs = [...NEEDS_SSH, "tmux"];

/** A lane on a node, in a project of that name, that has had one round. */
function laneOn(node, project) {
  const lane = standIn(node, project);
  lane.round(50_000);
  return lane;
}

test("every verb reaches five nodes: Bun with a live Claude Code, Deno, Bun, the release and one that is down", {
  needs,
}, async (box) => {
  const { nodes, configure } = await startNodes(box);
  const { mac, mini, desk, gpu } = nodes;
  const sshConfig = ["--ssh-config", configure({ laptop: `Port ${await closedPort(box)}` })];
  await output(box.script("install.ts", ["--nodes", "mac,mini,desk,laptop", ...sshConfig]), 1);
  await box.install(["--nodes", "gpu", ...sshConfig], { from: released(box, "0.3.0") });
  const session = await startSession(mac);
  await session.turn("/loop work");
  const [api, other] = [laneOn(mini, "학습"), laneOn(desk, "학습")];

  /** The three good nodes do their share, and the other two get a row with a remedy. */
  const onAll = async (args, options) => {
    const text = await output(box.cli([...args, "--nodes", "all"], options), 1);
    assert.match(text, /^laptop: It cannot be reached: .*refused\. Try `ssh -F \S+ laptop`\.$/m);
    assert.match(text, /^gpu: Its next-cycle is too old for \w+\. Run `\S+ install --nodes gpu`\.$/m);
    return text;
  };
  const paused = () => [session.lane(), mini.lane(api.key), desk.lane(other.key)].map((lane) => !!lane.pause);

  const status = await json(box.cli(["status", "--nodes", "all", "--json"]), 1);
  assert.deepEqual(status.nodes.map(({ lanes }) => lanes?.length), [1, 1, 1, undefined, undefined]);

  const refusal = await output(box.cli(["pause", "2h", "--lane", "학습", "--nodes", "all"]), 2);
  const choices = [...refusal.matchAll(/`(\S+ pause .*?)`/g)].map(([, command]) => command);
  assert.deepEqual([choices.length, paused()], [2, [false, false, false]]);
  assert.match(await output(paste(box, choices[1])), /^desk · 학습 \d+: It is paused for 2 h/);
  assert.deepEqual(paused(), [false, false, true]);
  await onAll(["pause", "--all"]);
  assert.deepEqual(paused(), [true, true, true]);
  await onAll(["resume", "--all"]);
  assert.deepEqual(paused(), [false, false, false]);

  await onAll(["clear", "--lane", "project"]);
  await session.event("cleared");
  assert.match(await onAll(["log", "--handoff"]), /^Handoff number 1\.$/m);
  api.round(60_000);
  const { stdout } = await box.cli(["log", "--nodes", "all", "--json"]);
  const entries = stdout.trim().split("\n").map((line) => JSON.parse(line));
  const times = entries.map(({ ts }) => ts);
  assert.deepEqual(times, times.toSorted());
  assert.deepEqual([...new Set(entries.map(({ node }) => node))].sort(), ["desk", "mac", "mini"]);

  await output(box.cli(["config", "threshold", "0.3", "--nodes", "all"]), 2);
  await onAll(["config", "threshold", "25%"]);
  assert.deepEqual([mac, mini, desk, gpu].map((node) => node.json(node.configPath).threshold), [
    "25%",
    "25%",
    "25%",
    undefined,
  ]);
  mini.write(mini.configPath, { threshold: 25, scope: "all" });
  assert.match(
    await onAll(["config"]),
    /^scope:\n +loops \(default, on mac, desk\)\n +all \(config\.json, on mini\)$.*differ in scope\./ms,
  );

  const bot = await server(box, [200, { ok: true }]);
  await output(
    box.cli(["notify", "add", "--nodes", "desk"], { input: JSON.stringify({ ...webhook(bot.url), events: [] }) }),
  );
  await onAll(["notify", "add"], { input: JSON.stringify(telegram(bot.url)) });
  assert.match(await onAll(["notify", "list"]), /^mac, mini\n +1 +telegram.*\ndesk\n +1 +webhook.*\n +2 +telegram/m);
  assert.match(await output(box.cli(["notify", "remove", "1", "--nodes", "all"]), 2), /not the same on every node/);

  assert.match(
    await onAll(["report", "--notify"]),
    /^mac +project +\d+ +2 +1 .*Handoff number 1\.$.*sent to 1 target\./ms,
  );
  assert.equal(bot.got.length, 1);
  assert.match(bot.got[0].body.text, /2 nodes need you.*^laptop: It cannot be reached.*^mini · 학습 \d+: 2 rounds/ms);
  const removal = await onAll(["notify", "remove", "2"]);
  assert.deepEqual([mac, mini, desk].map((node) => node.json(node.configPath).notify.length), [0, 0, 1]);

  await output(paste(box, /`(\S+ install --nodes gpu)`/.exec(removal)[1]));
  laneOn(gpu, "old");
  assert.match(
    await output(box.cli(["pause", "--nodes", "gpu"])),
    /^gpu · old \d+: It is paused\. .*`\S+ resume --lane \d+ --nodes gpu`/,
  );
});

test(
  "log --follow merges the nodes as they go, outlasts one that hangs, and leaves nothing running",
  { needs },
  async (box) => {
    const { nodes, flags } = await startNodes(box, { mac: FIVE.mac, mini: FIVE.mini, hangs: FIVE.mac });
    await box.install(flags.with(1, "mac,mini"));
    nodes.hangs.write("login", "while echo waiting; do sleep 1; done; exit\n");
    const lanes = [laneOn(nodes.mini, "api"), laneOn(nodes.mac, "web")];
    const run = box.start([...CLI, "log", "--follow", ...flags, "--timeout", "6s"]);
    const context = () => run.stdout + run.stderr;
    await until("the time limit", () => run.stderr.includes("hangs: It gave no answer within 6 s"), { context });
    lanes[0].round(61_000);
    lanes[1].round(62_000);
    await until("both rounds", () => /mini · api.*61k/.test(run.stdout) && /mac · web.*62k/.test(run.stdout), {
      context,
    });
    assert.equal(run.stdout.match(/50k/g).length, 2);

    const serving = () =>
      processes().filter(({ args }) =>
        /cli\.ts node-job/.test(args) && [nodes.mac, nodes.mini].some(({ root }) => args.includes(root))
      );
    assert.equal(
      serving().filter(({ args }) => args.includes("/next-cycle/current/")).length,
      2,
      "the installed copies",
    );
    run.child.kill("SIGINT");
    await until("the nodes to stop following", () => serving().length === 0);
  },
);

test(
  "a node with no install says so, and one whose launcher is not ours works",
  { needs },
  async (box) => {
    const { nodes, flags } = await startNodes(box, { bare: FIVE.mac, own: FIVE.mac });
    nodes.own.write(`${nodes.own.home}/.local/bin/next-cycle`, "#!/bin/sh\nexit 9\n", { mode: 0o755 });
    await box.install(flags.with(1, "own"));
    laneOn(nodes.own, "api");
    const text = await output(box.cli(["pause", "--all", ...flags]), 1);
    assert.match(
      text,
      /^own · api \d+: It is paused.*\nbare: next-cycle is not installed\. .*run `\S+ install --nodes bare --ssh-config \S+`/,
    );
    assert.equal(fs.existsSync(nodes.bare.dirs.state), false);
    const status = await json(box.cli(["status", ...flags, "--json"]));
    assert.deepEqual(status.nodes.map(({ installed, lanes }) => [installed, lanes.length]), [[false, 0], [true, 1]]);
    const { stdout } = await box.cli(["node-job"], { input: '{"verb":"status","options":{"node":"mac"}}' });
    assert.match(stdout, /Its next-cycle is newer than this one\. Upgrade this one\./);
  },
);

test("on a hub, what reads covers every node, and what changes reaches a node only by --nodes or --lane", {
  needs,
}, async (box) => {
  const { nodes, flags } = await startNodes(box, { mac: FIVE.mac, mini: FIVE.mac, desk: FIVE.mac, gpu: FIVE.mac });
  await box.install(flags.with(1, `local,${flags[1]}`));
  const folders = {
    local: ["hub"],
    mac: ["billing", "search"],
    mini: ["학습"],
    desk: ["web", "docs"],
    gpu: ["train", "eval"],
  };
  const lanes = {};
  for (const [node, names] of Object.entries(folders)) {
    for (const name of names) {
      const lane = lanes[name] = standIn(nodes[node] ?? box, name);
      for (let round = 1; round <= 24; round++) lane.round(round * 12_345, 1.37);
      for (let clear = 0; clear < 3; clear++) lane.note({ event: "cleared", reason: "confirmed", text: "Cleared." });
      lane.handoff("The parser is done, and its tests pass. The printer comes next.");
    }
  }
  const namesIn = ({ nodes }) => nodes.map(({ node }) => node);
  const paused = () => Object.keys(lanes).filter((name) => lanes[name].lane.pause);

  const screen = (await output(box.cli(["report"], { env: { COLUMNS: "45" } }))).trimEnd().split("\n");
  assert.ok(screen.length <= 40 && screen.every((line) => widthOf(line) <= 45), screen.join("\n"));
  assert.equal(screen.filter((line) => line.includes("$32.88")).length, 8);
  assert.match(screen.join("\n"), /nothing needs you\.\nlocal · hub /);
  assert.deepEqual(namesIn(await json(box.cli(["status", "--json"]))), Object.keys(folders));
  assert.deepEqual(namesIn(await json(box.cli(["report", "--json", "--nodes", "local"]))), ["local"]);
  assert.match(await output(box.cli(["log", "--lane", "train"])), /gpu · train \d+ +Cleared\./);

  await output(box.cli(["pause", "--all"]));
  await output(box.cli(["config", "threshold", "25%"]));
  assert.deepEqual([paused(), nodes.mac.json(nodes.mac.configPath).threshold], [["hub"], undefined]);
  assert.match(await output(box.cli(["pause", "--lane", "학습"])), /^mini · 학습 \d+: It is paused/);
  assert.deepEqual(paused(), ["hub", "학습"]);
  await output(box.cli(["pause", "--lane", "nowhere"]), 2);

  await lanes.eval.crash();
  assert.match(
    await output(box.cli(["report"])),
    /1 lane needs you\.\n.*\ngpu +eval .*crashed.*\n.*Claude Code has died/,
  );
  assert.match(await output(box.cli(["status"])), /gpu .* eval .*Claude Code has died/s);
  await output(box.cli(["status", "--nodes", "all"]), 1);

  // This login never ends by itself, so only the time limit can let the other rows through.
  nodes.desk.write("login", "while echo waiting; do sleep 1; done; exit\n");
  const { ok, nodes: rows } = await json(box.cli(["status", "--json", "--timeout", "8s"]));
  assert.deepEqual([ok, rows.map(({ lanes, errorCode }) => errorCode ?? lanes.length)], [false, [
    1,
    2,
    1,
    "timeout",
    2,
  ]]);
  await lanes.hub.crash();
  nodes.desk.write("login", "shell=/bin/sh\n");
  await output(box.cli(["status"]), 1);
});
