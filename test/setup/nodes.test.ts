import * as fs from "node:fs";
import { connect } from "node:net";
import process from "node:process";
import { allNodes } from "../../lib/remote/node_list.ts";
import { FULL, own } from "../harness/model.ts";
import { closedPort, FIVE, listen, NEEDS_SSH, startNodes } from "../harness/nodes.ts";
import { BUN, DENO, REPO, RUNTIME, snapshot, until, which } from "../harness/scratch.ts";
import { startSession, watchers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = NEEDS_SSH;

async function json(running, code = 0) {
  const result = await running;
  assert.equal(result.code, code, result.stdout + result.stderr);
  assert.doesNotMatch(result.stdout + result.stderr, /SECRET/);
  return JSON.parse(result.stdout);
}
const column = ({ nodes }, name) => nodes.map((node) => node[name]);

function newer(box) {
  const from = box.clone();
  box.write(`${from}/package.json`, { version: "9.0.0" });
  return from;
}

async function assertCycles(node) {
  const session = await startSession(node);
  session.send(`/loop OLD-WORK ${FULL}`);
  await session.event("cleared");
  const { all } = await session.turn("next");
  assert.ok(all.includes("Handoff number 1") && !own(all).includes("OLD-WORK"));
}

test(
  "five nodes: dry run, install, a second run, drift, upgrade, doctor, status and uninstall",
  { needs },
  async (box) => {
    const { nodes, flags } = await startNodes(box);
    const all = Object.values(nodes);
    const homes = () => all.map((node) => snapshot(node.home));
    const five = (value) => Array(5).fill(value);
    for (const [name, node] of Object.entries(nodes)) {
      node.write(node.settingsPath, {
        env: { TOKEN: `SECRET-${name}` },
      });
    }
    const notify = [{ type: "webhook", url: "http://127.0.0.1:9/SECRET", events: [] }];
    nodes.gpu.write(nodes.gpu.configPath, { scope: "all", notify });

    const fresh = homes();
    assert.match((await box.install([...flags, "--dry-run"])).stdout, /Stop hook.*would be installed/s);
    assert.deepEqual(homes(), fresh);

    const { stdout } = await box.install([...flags, "--threshold", "25%", "--marker", "~/it's $(here) 여기"]);
    assert.match(
      stdout,
      /^mini: next-cycle 0\.\S+ is installed, and runs under deno\.$.*doctor --live --nodes mac,mini,desk,gpu,laptop/ms,
    );
    assert.deepEqual(nodes.gpu.json(nodes.gpu.configPath), {
      scope: "all",
      notify,
      threshold: "25%",
      marker: "~/it's $(here) 여기",
    });
    for (const [name, node] of Object.entries(nodes)) {
      assert.equal(node.json(node.settingsPath).env.TOKEN, `SECRET-${name}`);
      assert.deepEqual(fs.readdirSync(node.env.TMPDIR), []);
    }
    assert.equal(box.read(box.settingsPath), undefined, "this machine is not one of them");

    const installed = homes();
    const second = await json(box.script("install.ts", ["--nodes", "all", "--json"]));
    assert.deepEqual(column(second, "result"), five("unchanged"));
    assert.deepEqual(column(second, "runtime"), ["bun", "deno", "bun", "deno", "bun"]);
    assert.deepEqual(homes(), installed);

    const from = newer(box);
    await box.install(["--nodes", "mac"], { from });
    const { drift } = await json(box.cli(["doctor", "--nodes", "all", "--json"]));
    assert.deepEqual(drift.map(({ text }) => text.replace(/\+\w+/g, "").replace(/ 0\.\S+/, " old")), [
      "version differs: 9.0.0 on mac; old on mini, desk, gpu, laptop.",
      "scope differs: loops on mac, mini, desk, laptop; all on gpu.",
    ]);
    const upgrade = await json(box.script("install.ts", ["--nodes", "all", "--scope", "all", "--json"], { from }));
    assert.deepEqual(column(upgrade, "result"), ["updated", ...five("upgraded").slice(1)]);
    fs.symlinkSync(`${REPO}/bin/next-cycle`, `${box.root}/bin/next-cycle`);
    const brief = await box.cli(["doctor", "--nodes", "all"], { env: { COLUMNS: "45" } });
    assert.equal(brief.code, 0);
    assert.doesNotMatch(brief.stdout, /drift/);
    assert.equal(brief.stdout.match(/^ok /gm).length, 5);
    assert.match(brief.stdout, /^warn notify, on mac, mini, desk, laptop: No/m);
    assert.ok(brief.stdout.trimEnd().split("\n").length <= 24, brief.stdout);
    assert.match((await box.cli(["doctor", "--nodes", "mac", "--verbose"])).stdout, /^mac$.*^ok +hooks/ms);

    assert.match(
      (await box.cli(["status", "--nodes", "mac,local"])).stdout,
      /^mac +No lane is live\.$.*^local .*not installed/ms,
    );

    await box.cli(["uninstall", "--nodes", "gpu"]);
    assert.deepEqual(allNodes(box.dirs).nodes, ["mac", "mini", "desk", "laptop"]);
    assert.deepEqual(
      column(await json(box.cli(["uninstall", "--nodes", "all", "--json"])), "result"),
      five("uninstalled").slice(1),
    );
    for (const [name, node] of Object.entries(nodes)) {
      assert.deepEqual(node.json(node.settingsPath), {
        env: { TOKEN: `SECRET-${name}` },
      });
    }
    assert.deepEqual(column(await json(box.cli(["doctor", ...flags, "--json"]), 1), "ok"), five(false));
  },
);

test("a banner, and zsh or fish as the login shell, do no harm", { needs: [...needs, "zsh", "fish"] }, async (box) => {
  const { nodes, flags } = await startNodes(box, { zsh: FIVE.mac, fish: FIVE.mac });
  for (const [shell, node] of Object.entries(nodes)) {
    node.write("login", `shell=${which(shell)}\necho '{"result": "welcome"}'\necho 'mail' >&2\nprintf 'no newline'\n`);
  }
  assert.deepEqual(column(await json(box.script("install.ts", [...flags, "--json"])), "result"), [
    "installed",
    "installed",
  ]);
  assert.deepEqual(column(await json(box.cli(["status", ...flags, "--json"])), "installed"), [true, true]);
});

test(
  "nodes that are down, hang, lack a runtime, drop or are impostors keep their old install",
  { needs },
  async (box) => {
    const names = ["down", "hangs", "bare", "drops", "impostor", "good"];
    const { nodes, flags, configure } = await startNodes(
      box,
      Object.fromEntries(names.map((name) => [name, FIVE.mac])),
    );
    await box.install(flags);
    const cutting = await listen(box, (client) => {
      const server = connect(nodes.drops.port, "127.0.0.1").on("error", () => {});
      let passed = 0;
      server.pipe(client);
      client.on(
        "data",
        (data) => (passed += data.length) < 100_000 ? server.write(data) : (client.destroy(), server.destroy()),
      );
    });
    configure({ down: `Port ${await closedPort(box)}`, drops: `Port ${cutting.port}`, impostor: "HostKeyAlias good" });
    nodes.hangs.write("login", "while echo waiting; do sleep 1; done; exit\n");
    fs.renameSync(`${nodes.bare.home}/.bun`, `${nodes.bare.home}/.away`);

    const result = await json(
      box.script("install.ts", [...flags, "--json", "--timeout", "8s"], { from: newer(box) }),
      1,
    );
    const causes = [
      /It cannot be reached.*refused/,
      /It gave no answer within 8 s/,
      /neither Bun nor Deno/,
      /It cannot be reached/,
      /Host key verification failed/,
      /^upgraded$/,
    ];
    result.nodes.forEach((node, index) => assert.match(node.error ?? node.result, causes[index]));
    assert.match(
      (await box.cli(["status", "--nodes", "down,good"])).stdout,
      /^down +It cannot be reached.*\ngood +No lane is live/m,
    );

    fs.renameSync(`${nodes.bare.home}/.away`, `${nodes.bare.home}/.bun`);
    nodes.hangs.write("login", "shell=/bin/sh\n");
    configure();
    const doctor = await json(box.cli(["doctor", ...flags, "--json"]));
    assert.deepEqual(column(doctor, "build").map((build) => build.startsWith("9.")), [
      false,
      false,
      false,
      false,
      false,
      true,
    ]);
  },
);

test("a damaged nodes.json is named with its line and cause, and nothing is run or overwritten", async (box) => {
  box.write("bin/ssh", `#!/bin/sh\ntouch ${box.root}/ran\n`, { mode: 0o755 });
  const damaged = [
    ['{\n  "nodes": ["mac",]\n}', /nodes\.json, line 2: a trailing comma/],
    ['{"nodes": "mac"}', /nodes\.json: "nodes" must be a list/],
    ['{"nodes": ["mac"], "sshConfig": 1}', /nodes\.json: "sshConfig" must be/],
    ["", /nodes\.json is empty/],
  ];
  for (const [text, cause] of damaged) {
    const path = box.write(`${box.dirs.config}/nodes.json`, text);
    for (const names of ["all", "gpu"]) {
      const { code, stderr } = await box.script("install.ts", ["--nodes", names]);
      assert.match(stderr, cause);
      assert.deepEqual([code, box.read(path), box.read("ran")], [1, text, undefined]);
    }
  }
});

test("files of a user id above 2,097,151 arrive whole", { needs }, async (box) => {
  const { flags } = await startNodes(box, { mac: FIVE.mac });
  // GNU tar takes this for the owner of each file, which only root could really change.
  const env = { TAR_OPTIONS: "--owner=big:3000000 --group=big:3000000" };
  assert.deepEqual(column(await json(box.script("install.ts", [...flags, "--json"], { env })), "result"), [
    "installed",
  ]);
});

test("a node's name never becomes an option or a command", async (box) => {
  box.write("bin/ssh", `#!/bin/sh\ntouch ${box.root}/ran\n`, { mode: 0o755 });
  for (const name of ["-oProxyCommand=true", "a;b", "$(id)", "a b", "a@-b", "a`b`", "a\nb", ",", "all"]) {
    const { code, stderr } = await box.script("install.ts", [`--nodes=${name}`]);
    assert.equal(code, 2, name);
    assert.match(stderr, /not a node's name|lists no nodes/);
  }
  assert.equal(box.read("ran"), undefined);
});

test(
  "a Bun-only node that was installed over SSH runs a whole live cycle",
  { needs: [...needs, "tmux"] },
  async (box) => {
    const { nodes, flags } = await startNodes(box, { mac: FIVE.mac });
    await box.install(flags);
    await assertCycles(nodes.mac);
  },
);

for (const source of ["the tarball of npm pack", "a git URL"]) {
  test(
    `installed from ${source}, it holds the product only and runs a live cycle`,
    { needs: ["npm", "git", "tmux"] },
    async (box) => {
      const run = async (argv, cwd = box.root) => {
        const { code, stdout, stderr } = await box.exec([which(argv[0]), ...argv.slice(1)], {
          cwd,
          // Even with --offline, npm would ask the registry for a newer npm.
          env: { PATH: `${box.env.PATH}:${which("node").replace(/node$/, "")}`, npm_config_update_notifier: "false" },
        });
        assert.equal(code, 0, stderr);
        return stdout.trim();
      };
      const from = box.clone();
      fs.cpSync(`${REPO}/test/unit`, `${from}/test`, { recursive: true });
      let spec = `git+file://${from}`;
      if (source.includes("pack")) {
        spec = `${box.root}/${await run(["npm", "pack", "--silent", "--pack-destination", box.root], REPO)}`;
      } else {
        const commit = "-c user.name=test -c user.email=test@example.invalid commit -qm test";
        for (const words of ["init -q", "add .", commit]) await run(["git", ...words.split(" ")], from);
      }
      await run(["npm", "install", "--offline", "--allow-git=all", "--prefix", `${box.root}/app`, spec]);
      const held = fs.readdirSync(`${box.root}/app/node_modules/next-cycle`).filter((name) =>
        !/README|LICENSE/.test(name)
      );
      assert.deepEqual(held.sort(), ["bin", "cli.ts", "hooks", "install.ts", "lib", "package.json"]);

      fs.mkdirSync(`${box.home}/.${RUNTIME}/bin`, { recursive: true });
      fs.symlinkSync(RUNTIME === "bun" ? BUN : DENO, `${box.home}/.${RUNTIME}/bin/${RUNTIME}`);
      assert.equal(
        (await json(box.exec([`${box.root}/app/node_modules/.bin/next-cycle`, "install", "--json"]))).nodes[0].runtime,
        RUNTIME,
      );
      for (const dir of [from, `${box.root}/app`]) {
        fs.rmSync(dir, { recursive: true });
      }
      await assertCycles(box);
    },
  );
}

test("all includes the hub once it is installed, and never under two names", { needs }, async (box) => {
  const { nodes, flags } = await startNodes(box, { mac: FIVE.mac });
  const all = async () =>
    JSON.parse((await box.cli(["status", "--nodes", "all", "--json"])).stdout).nodes.map(({ node }) => node);
  await box.install(flags);
  assert.deepEqual(await all(), ["mac"]);
  await box.install();
  assert.deepEqual(await all(), ["local", "mac"]);
  nodes.mac.write(`${nodes.mac.dirs.config}/nodes.json`, { nodes: ["local", "mac", "gpu"] });
  assert.deepEqual(allNodes(nodes.mac.dirs).nodes, ["mac", "gpu"]);
});

test("a watcher that an install over SSH starts has the node's own DENO_DIR", { needs }, async (box) => {
  const { nodes: { mac }, flags } = await startNodes(box, { mac: FIVE.mac });
  const place = { pid: process.pid, session: "s", transcript: "/t", project: "/p", claudeDir: mac.dirs.claude };
  mac.write(`${mac.dirs.state}/lanes/${process.pid}/lane-1.json`, { v: 2, ...place, variables: {}, goal: "Done." });
  await box.install(flags);
  const { pid } = await until("the watcher", () => watchers(mac)[0]);
  // Deno takes an empty variable for none.
  assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/environ`, "utf8"), /DENO_DIR=[^\0]/);
});
