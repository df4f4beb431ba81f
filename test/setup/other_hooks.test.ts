import { assert, test } from "../harness/test.ts";
import { doctor, findingsIn } from "./helpers.ts";

const hook = (command) => [{ hooks: [{ type: "command", command }] }];
const warningsIn = (findings) => findings.split("\n").filter((line) => line.includes(" other hook: "));

const CLEAR_SCRIPT = '[ -f /tmp/do-session-clear ] && tmux send-keys -t "$TMUX_PANE" /clear Enter\n';

test("each script, skill or CLAUDE.md that names the marker gets one warning, and chooses no driver", async (box) => {
  const scripts = {
    "gate.sh": 'FLAG=/tmp/do-session-clear\nping_dashboard\n[ $pct -ge 30 ] && touch "$FLAG"\n',
    "gate.py": `open("${box.marker}", "w").close()\n`,
    "my clear.sh": CLEAR_SCRIPT,
    "lint.sh": "tmux send-keys done Enter; rm -rf build/clear\n",
  };
  const commands = Object.entries(scripts).map(([name, text]) => {
    box.write(`${box.dirs.claude}/hooks/${name}`, text);
    return `TOKEN=SECRET run "$HOME/.claude/hooks/${name}"`;
  });
  box.write(`${box.dirs.claude}/next-cycle.md`, `Data, and no script: ${CLEAR_SCRIPT}`);
  box.write(`${box.dirs.claude}/skills/session-clear/SKILL.md`, "Run: touch /tmp/do-session-clear");
  box.write(`${box.dirs.claude}/skills/deploy/SKILL.md`, "Clear the cache.");
  box.write(`${box.dirs.claude}/CLAUDE.md`, "Above 30%, run /session-clear.");
  box.write(box.settingsPath, {
    hooks: {
      Stop: commands.flatMap(hook),
      PostToolUse: hook(commands[0]),
      SessionStart: [...hook("cat ~/.claude/next-cycle.md"), ...hook("TOKEN=SECRET rm -f /tmp/do-session-clear")],
    },
  });

  const named = ["gate.sh", "gate.py", "my clear.sh", "hooks.SessionStart[1]", "session-clear/SKILL.md", "CLAUDE.md"];
  for (const findings of [findingsIn(await box.install(["--json"])), await doctor(box, 0)]) {
    const warnings = warningsIn(findings);
    assert.deepEqual(warnings.map((line) => named.find((name) => line.includes(name))), named, findings);
    assert.match(warnings[0], /^warn .* names do-session-clear\. .*docs\/migrating\.md/);
    assert.doesNotMatch(findings, /SECRET/);
  }
  assert.deepEqual(box.json(box.configPath), { version: 1 });
});

test("a stored marker driver stays, and doctor says to keep the clear script", async (box) => {
  await box.install(["--driver", "marker"]);
  await box.install();
  assert.equal(box.json(box.configPath).driver, "marker");
  box.write("project/clear.sh", CLEAR_SCRIPT);
  box.write("project/.claude/settings.json", { hooks: { Stop: hook('sh "$CLAUDE_PROJECT_DIR"/clear.sh') } });
  assert.match(await doctor(box, 0), /clear\.sh names .* → Keep it.*next-cycle config driver auto/s);
  const env = { NEXT_CYCLE_MARKER: `${box.root}/no folder/marker` };
  assert.match(await doctor(box, 1, [], { env }), /fail marker: .*no folder cannot be written to/);
});
