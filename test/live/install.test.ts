import { FULL } from "../harness/model.ts";
import { enterShellMode, LEAVE_SHELL_MODE, pendingClear, startSession, workers } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

const noWorker = (box, session) => session.until("no worker", () => workers(box).length === 0);

test("installed while a session runs, the tmux driver clears it", { needs }, async (box) => {
  const session = await startSession(box);
  await session.turn("/loop work");
  await box.install();
  await session.until("the hooks to load", async () => (await session.turn("ping"), session.journal("stop")[0]));
  session.send(`more ${FULL}`);
  await session.event("cleared");
  assert.equal(session.journal("sent")[0].reason, "tmux");
});

test("an upgrade in mid-cycle lets the session finish its cycle", { needs, everyRuntime: true }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  const from = box.clone();
  box.write(`${from}/package.json`, { version: "9.0.0" });
  assert.match((await box.install([], { from })).stdout, /9\.0\.0\S+ is upgraded/);
  session.paste(LEAVE_SHELL_MODE);
  await session.event("cleared");
  assert.match((await session.turn("next")).all, /Handoff number 1/);
});

test("an upgrade that changes the mod in mid-cycle lets the session finish its cycle", { needs }, async (box) => {
  const from = box.clone();
  const mod = `${from}/hooks/mod/hooks/register.ts`;
  box.write(mod, box.read(mod).replace("? 30 :", "? 31 :"));
  const session = await pendingClear(box, () => box.install([], { from }), { flags: ["--driver", "mod"] });
  await session.event("cleared");
});

test("uninstalling withdraws a pending clear, as no hook would hand its handoff on", { needs }, async (box) => {
  const session = await pendingClear(box, enterShellMode);
  await box.install(["--uninstall"]);
  await noWorker(box, session);
  assert.equal(session.journal("withdrawn")[0].reason, "uninstall");
  assert.deepEqual(session.journal("sent"), []);
});
