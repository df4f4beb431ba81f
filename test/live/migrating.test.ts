// docs/migrating.md, step by step, under one running Claude Code.
import { readFileSync, rmSync } from "node:fs";
import { FULL, isAsk, model, own, steps, writeHandoff } from "../harness/model.ts";
import { REPO } from "../harness/scratch.ts";
import { installed, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { doctor, findingsIn, launcherOf } from "../setup/helpers.ts";

/** Writes the three home-made hooks, and gives the ways to take each out. */
function homeMadeNode(box) {
  const dir = `${box.dirs.claude}/hooks`;
  const ping = `#!/bin/sh\nevent=$(cat)\necho ping >>${box.root}/dashboard\n`;
  box.write(
    `${dir}/dashboard.sh`,
    `${ping}transcript=$(echo "$event" | sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')
tokens=$(grep -o '"cache_read_input_tokens":[0-9]*' "$transcript" | tail -n 1 | cut -d: -f2)
if [ "\${tokens:-0}" -ge 300000 ] && [ -n "$(find ~/.claude/next-cycle.md -mmin -10)" ]; then touch ${box.marker}; fi
`,
  );
  box.write(
    `${dir}/clear.sh`,
    `#!/bin/sh
[ -f ${box.marker} ] || exit 0
rm ${box.marker}
(sleep 1; tmux send-keys -t "$TMUX_PANE" /clear Enter; echo typed >>${box.root}/typed) >/dev/null 2>&1 &
echo due >>${box.root}/due
`,
  );
  box.write(
    `${dir}/inject.sh`,
    `#!/bin/sh\nrm -f ${box.marker}\necho 'Home-made injection:'\ncat ~/.claude/next-cycle.md\n`,
  );
  const group = (name) => ({ hooks: [{ type: "command", command: `sh ~/.claude/hooks/${name}` }] });
  box.write(box.settingsPath, {
    hooks: {
      Stop: [group("dashboard.sh"), group("clear.sh")],
      SessionStart: [{ matcher: "clear", ...group("inject.sh") }],
    },
  });
  return {
    removeGate() {
      box.write(`${dir}/dashboard.sh`, ping);
      rmSync(box.marker, { force: true });
    },
    removeHook(event, name) {
      const settings = box.json(box.settingsPath);
      settings.hooks[event] = settings.hooks[event].filter(({ hooks }) => !hooks[0].command.endsWith(name));
      box.write(box.settingsPath, settings);
    },
    /** Whether the clear script has typed every /clear that it set out to. */
    hasTyped: () => box.read("due")?.split("\n").length === box.read("typed")?.split("\n").length,
  };
}

/** Waits until the session has taken in settings.json as it now is, which a hook added last shows. */
async function settingsLoaded(box, session) {
  const flag = `${box.root}/loaded-${crypto.randomUUID()}`;
  const settings = box.json(box.settingsPath);
  (settings.hooks.UserPromptSubmit ??= []).push({ hooks: [{ type: "command", command: `touch ${flag}` }] });
  box.write(box.settingsPath, settings);
  await session.until("the new settings", async () => (await session.turn("ping"), box.read(flag) !== undefined));
}

const warnedOf = (findings) => [...findings.matchAll(/^warn other hook: .*?(\w+\.sh)/gm)].map(([, name]) => name);

test("a loop cycles with its handoff after every step of the move from home-made hooks", {
  needs: ["tmux"],
  together: true,
}, async (box) => {
  const node = homeMadeNode(box);
  let handoff;
  let promptWritesHandoff = true;
  const script = model((view) => {
    // The old prompt has the model write the shared file in each round.
    if (promptWritesHandoff && own(view.news).includes(FULL)) box.write(`${box.dirs.claude}/next-cycle.md`, handoff);
    if (isAsk(view)) return writeHandoff(view, handoff);
  });
  const session = await startSession(box, script);

  /** Runs a round that ends over the threshold, and gives the first request of the session that is left at the end. */
  async function cycle(name) {
    handoff = `The handoff ${name}.`;
    const clears = session.journal("cleared").length;
    session.send(`/loop work ${FULL}`);
    await session.until(`the clear ${name}`, () => session.journal("cleared")[clears] && node.hasTyped());
    // While the old gate is there, in the first cycle, the script clears too.
    const ended = () => session.journal().filter(({ reason }) => reason === "clear" || reason === "confirmed").length;
    await session.until("the script's clear", () => ended() >= clears + 2 && session.draft() === "");
    await session.idle();
    const next = await session.turn("the next round");
    assert.ok(
      next.first && next.all.includes(`<handoff>\n${handoff}\n</handoff>`),
      `${name}: ${next.all.slice(-3000)}`,
    );
    await session.until("one wake-up", () => session.loops().length === 1);
    return next;
  }
  const run = async (...args) => assert.equal((await box.exec([launcherOf(box), ...args])).code, 0);

  assert.deepEqual(warnedOf(findingsIn(await box.install(["--json"]))), ["dashboard.sh", "clear.sh", "inject.sh"]);
  session.send("/reload-plugins");
  await session.event("start");
  await doctor(box, 0, ["--live"]);
  await settingsLoaded(box, session);
  assert.match((await cycle("after the install")).all, /Home-made injection/);

  node.removeGate();
  await cycle("with no gate");

  node.removeHook("SessionStart", "inject.sh");
  promptWritesHandoff = false;
  await settingsLoaded(box, session);
  assert.doesNotMatch((await cycle("with no injector")).all, /Home-made injection/);

  await run("config", "driver", "marker");
  await cycle("with the script typing");
  assert.equal((await session.status()).driver, "marker");
  await run("config", "driver", "auto");

  node.removeHook("Stop", "clear.sh");
  await settingsLoaded(box, session);
  const pings = box.read("dashboard");
  await cycle("with no clear script");
  assert.notEqual(box.read("dashboard"), pings, "the gate's hook still does its other job");
  assert.deepEqual(warnedOf(await doctor(box, 0)), []);
  assert.deepEqual(session.journal("report"), []);
});

test(
  "a skill that runs next-cycle clear, under the guide's allow rule, clears with no dialog",
  { needs: ["tmux"] },
  async (box) => {
    const guide = readFileSync(`${REPO}/docs/migrating.md`, "utf8");
    box.write(box.settingsPath, JSON.parse(/\{ "permissions".*/.exec(guide)[0]));
    const script = model(steps("CLEAR NOW", [{ tool: "Bash", input: { command: "next-cycle clear" } }]));
    const env = { PATH: `${box.env.PATH}:${box.home}/.local/bin` };
    const session = await installed(box, [], script, { env, args: ["--permission-mode", "default"] });
    session.send("CLEAR NOW");
    assert.equal(box.read((await session.event("cleared")).handoff), "Handoff number 1.");
  },
);
