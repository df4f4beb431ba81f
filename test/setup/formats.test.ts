// What a released version stored and wired, written out in full. A later version must open all of it.
import process from "node:process";
import { piped } from "../harness/piped.ts";
import { BUN } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { assertRefused } from "./helpers.ts";

test("format 1 of the config, lane state, journal and archive opens", async (box) => {
  const { state } = box.dirs;
  const archived = box.write(`${state}/archive/my2vnwmlvoodj/next-cycle.md`, "Archived.");
  box.write(`${state}/archive/.format`, { version: 1 });
  box.write(box.configPath, {
    version: 1,
    threshold: "25%",
    notify: [{ type: "command", command: ["true"], events: ["reading"] }],
  });
  const entry = {
    v: 1,
    ts: "2026-12-25T10:58:45.000Z",
    lane: "7",
    session: "s",
    project: "/api",
    event: "cleared",
    reason: "confirmed",
    text: "Cleared.",
    handoff: archived,
    tokens: 304000,
    window: 1000000,
    percent: 30.4,
  };
  box.write(`${state}/journal.jsonl`, `${JSON.stringify(entry)}\n`);
  box.write(
    `${state}/lanes/${process.pid}/12.json`,
    `{"v":1,"key":"${process.pid}","pid":${process.pid},"session":"one-1","transcript":"/t.jsonl","project":"/api",
    "claudeDir":"${box.dirs.claude}","variables":{},"pane":{"socket":"/s","id":"%1"},"promptAt":1,"stopAt":3,"noticeAt":0,
    "failures":0,"history":[0.4,1.2],"crons":[],"tasks":["shell b1: Build"],"clears":[],"unsaid":[],"reports":{},
    "memory":{"learnt":{"model":"claude-opus-5","window":1000000}},"busy":false,"born":false,"forced":false,"asks":1,
    "askedAt":2,"loop":"ended","driver":"tmux","reading":{"tokens":304000,"window":1000000,"windowSource":"event"},
    "request":{"id":"r1","phase":"sent","at":3,"since":2,"sends":1,"handoff":{"path":"/h","at":2,"text":"In flight."}}}`,
  );
  assert.deepEqual(JSON.parse((await box.cli(["log", "--json"])).stdout), entry);
  assert.equal((await box.cli(["log", "--handoff"])).stdout, "Archived.\n");
  const [{ tokens, threshold }] = JSON.parse((await box.cli(["status", "--json"])).stdout).nodes[0].lanes;
  assert.deepEqual([tokens, threshold], [304_000, 250_000]);
  assert.match((await piped(box, { live: true }).clear()).context, /In flight\..*shell b1: Build/s);
});

test("format 1 of the install record and the node list opens, and its hook command runs", async (box) => {
  const { config, state, data, claude } = box.dirs;
  const args = (
    root,
  ) => [
    "--no-env-file",
    "--no-install",
    "--config=/dev/null",
    "--cwd=/",
    `--preload=${root}/hooks/bun_cache.ts`,
    `${root}/hooks/stop.ts`,
    `--config-dir=${config}`,
    `--state-dir=${state}`,
  ];
  const { code, stderr } = await box.exec([BUN, ...args(box.clone())]);
  assert.ok(code === 0 && stderr.includes("standard input is empty"), stderr);

  const backup = box.write(`${state}/backups/settings.a.json`, '{"model":"opus"}');
  box.write(box.settingsPath, {
    model: "opus",
    hooks: { Stop: [{ hooks: [{ type: "command", command: BUN, args: args(`${data}/current`), timeout: 30 }] }] },
  });
  box.write(`${data}/install.json`, {
    version: 1,
    build: "0.1.0+0000000",
    runtime: { name: "bun", path: BUN },
    node: "mac",
    claude: { [claude]: backup },
  });
  box.write(`${config}/nodes.json`, { version: 1, nodes: ["local"] });
  const [{ before }] = JSON.parse((await box.cli(["uninstall", "--nodes", "all", "--json"])).stdout).nodes;
  assert.deepEqual([before, box.json(box.settingsPath)], ["0.1.0+0000000", { model: "opus" }]);
});

test("a config.json in UTF-16 is named by the installer before it changes anything", async (box) => {
  const saved = Buffer.from('\uFEFF{ "threshold": "20%" }', "utf16le");
  box.write(box.configPath, saved);
  await assertRefused(box, [], /config\.json is not UTF-8\. Save it as UTF-8/);
});
