// Other tools, and other runs of ours, write the same files.
import { until } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import { output } from "../reports/fixtures.ts";
import { assertHookClears, doctor, SETTINGS, THEIRS } from "./helpers.ts";

const REWRITES = {
  "drops each hook's args": ({ args: _, ...hook }) => hook,
  "has left only the runtime of 0.2.0's hooks": ({ args }) => ({ type: "command", command: args[0] }),
  "joins each hook into one line": ({ args, command }) => ({ type: "command", command: [command, ...args].join(" ") }),
};

function rewrite(box, change) {
  const settings = box.json(box.settingsPath);
  for (const group of Object.values(settings.hooks).flat()) {
    group.hooks = group.hooks.map((hook) => hook.args ? change(hook) : hook);
  }
  box.write(box.settingsPath, settings);
}

for (const [what, change] of Object.entries(REWRITES)) {
  test(`when a tool ${what}, doctor fails, install mends and uninstall leaves none`, async (box) => {
    box.write(box.settingsPath, SETTINGS);
    await box.install();
    const whole = box.json(box.settingsPath);
    rewrite(box, change);
    assert.match(await doctor(box, 1), /fail hooks: .*lacks our Stop hook, or has it in another form/);
    await box.install();
    assert.deepEqual(box.json(box.settingsPath), whole);
    rewrite(box, change);
    await box.install(["--uninstall"]);
    assert.deepEqual(Object.values(box.json(box.settingsPath).hooks).flat(), [{ hooks: [THEIRS] }]);
  });
}

test("a hook with no args prints nothing, and the session's variables run no code in a hook", async (box) => {
  await box.install();
  assert.equal(await output(box.exec([`${box.dirs.data}/current/bin/hook`], { input: '{"prompt": "$(id)"}' })), "");
  const preload = box.write("x.cjs", "process.exit(1);");
  await assertHookClears(box, { NODE_OPTIONS: `--require ${preload}`, BUN_OPTIONS: `--preload=${preload}` });
});

test("two first installs, and settings that are changed meanwhile, all come about", async (box) => {
  const installs = [box.install(["--threshold", "25%"]), box.install(["--scope", "all"])];
  await until("an install to begin", () => box.read(`${box.dirs.config}/.lock`));
  const changes = { mode: "off", revive: "off", minGrowth: "1k", stallAfter: "1m" };
  const target = { type: "command", command: ["true"] };
  await Promise.all([
    ...installs,
    ...Object.entries(changes).map((change) => output(box.cli(["config", ...change]))),
    output(box.cli(["notify", "add"], { input: JSON.stringify(target) })),
  ]);
  assert.deepEqual(box.json(box.configPath), {
    version: 1,
    threshold: "25%",
    scope: "all",
    ...changes,
    notify: [target],
  });
  assert.match(await doctor(box, 0), /ok hooks/);
});

test("the lock of a command that was killed holds nobody up", async (box) => {
  const { child, done } = box.start(["true"]);
  await done;
  box.write(`${box.dirs.config}/.lock`, `${child.pid} x`);
  await output(box.cli(["config", "mode", "off"]));
  assert.equal(box.read(`${box.dirs.config}/.lock`), undefined);
});
