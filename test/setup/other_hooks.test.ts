import { assert, test } from "../harness/test.ts";
import { doctor, findingsIn } from "./helpers.ts";

const hook = (command) => [{ hooks: [{ type: "command", command }] }];
const warningsIn = (findings) => findings.split("\n").filter((line) => line.includes(" other hook: "));

const CLEAR_SCRIPT = '[ -f /tmp/do-session-clear ] && tmux send-keys -t "$TMUX_PANE" /clear Enter\n';

test("another hook's text never chooses the driver, and each script gets one warning that says what was seen", async (box) => {
  const cases = [
    [
      "gate.sh",
      'FLAG=/tmp/do-session-clear\nping_dashboard\n[ $pct -ge 30 ] && touch "$FLAG"\n',
      /creates the marker\./,
    ],
    ["gate.py", 'open("/tmp/do-session-clear", "w").close()\n', /creates the marker\./],
    ["my clear.sh", CLEAR_SCRIPT, /names the marker and has a line that types \/clear\./],
    ["own_flag.sh", "[ -f ~/mine ] && tmux send-keys /clear Enter\n", /\.sh has a line that types \/clear\./],
    ["retired.sh", `ping_dashboard\n# ${CLEAR_SCRIPT}`, /only in a comment/],
  ];
  const commands = cases.map(([name, text]) => {
    box.write(`${box.dirs.claude}/hooks/${name}`, text);
    return `TOKEN=SECRET run "$HOME/.claude/hooks/${name}"`;
  });
  box.write(`${box.dirs.claude}/next-cycle.md`, `Data, and no script: ${CLEAR_SCRIPT}`);
  box.write(`${box.dirs.claude}/hooks/lint.sh`, "tmux send-keys done Enter; rm -rf build/clear\n");
  box.write(box.settingsPath, {
    hooks: {
      Stop: [...commands, "~/.claude/hooks/lint.sh"].flatMap(hook),
      PostToolUse: hook(commands[0]),
      SessionStart: hook("TOKEN=SECRET cat ~/.claude/next-cycle.md"),
    },
  });

  for (const findings of [findingsIn(await box.install(["--json"])), await doctor(box, 0)]) {
    const warnings = warningsIn(findings);
    assert.equal(warnings.length, cases.length + 1, findings);
    for (const [name, , seen] of cases) assert.match(warnings.find((line) => line.includes(name)), seen);
    assert.match(
      warnings.at(-1),
      /SessionStart hook at hooks\.SessionStart\[0\].*names next-cycle\.md.*second handoff/,
    );
    assert.match(warnings[0], /^warn .*The Stop and PostToolUse hook .*keep whatever else it does/);
    assert.doesNotMatch(findings, /SECRET|Remove that hook/);
  }
  assert.deepEqual(box.json(box.configPath), { version: 1 });
});

test("a stored marker driver stays, and doctor warns until a script is seen to read the marker", async (box) => {
  await box.install(["--driver", "marker"]);
  const settings = box.json(box.settingsPath);
  settings.hooks.Stop.push(...hook("touch /tmp/do-session-clear"));
  box.write(box.settingsPath, settings);
  await box.install();
  assert.equal(box.json(box.configPath).driver, "marker");
  assert.match(await doctor(box, 0), /warn driver: .*no hook was seen to read.*run: next-cycle config driver auto$/m);

  box.write("project/clear.sh", CLEAR_SCRIPT);
  box.write("project/.claude/settings.json", { hooks: { Stop: hook('sh "$CLAUDE_PROJECT_DIR"/clear.sh') } });
  assert.match(await doctor(box, 0), /clear\.sh .*next-cycle relies on it\. → Keep it.*ok driver/s);
  const env = { NEXT_CYCLE_MARKER: `${box.root}/no folder/marker` };
  assert.match(await doctor(box, 1, [], { env }), /fail driver: .*no folder is missing/);
});
