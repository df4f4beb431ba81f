// A session that was already running at the install has the gate at once, and the mod only after /reload-plugins.
import { serve } from "../harness/api.ts";
import { FULL, isAsk } from "../harness/model.ts";
import { run, startSession } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";

const needs = ["tmux"];

/** Starts a loop, installs, and waits until the session runs the gate. */
async function installedLate(box, flags = []) {
  const session = await startSession(box);
  await session.turn("A RULE");
  await session.turn("/loop work");
  const { stdout } = await box.install(flags);
  await session.until("the gate", async () => (await session.turn("ping"), session.journal("stop")[0]));
  return { session, stdout };
}

test("with no mod nothing types, one alert gives the remedy, and /reload-plugins makes it all work", {
  needs,
  together: true,
}, async (box) => {
  const alerts = [];
  const url = await serve(box, (_, body, response) => (alerts.push(body), response.end()));
  box.write(box.configPath, { notify: [{ type: "webhook", url, events: ["report", "recovered"] }] });
  const { session, stdout } = await installedLate(box);
  assert.match(stdout, /until it loads the mod[^]*[Tt]ype \/reload-plugins/);
  await session.turn(`more ${FULL}`);
  await session.until("the alert", () => alerts[0]);
  assert.match(alerts[0].text, /mod does not answer.*Type \/reload-plugins/);
  const refusals = await Promise.all(
    [["send", "JOB"], ["stop"], ["pause"], ["clear"]].map((verb) => run(box, verb, { code: 1 })),
  );
  for (const said of [...refusals, await run(box, ["status"]), await run(box, ["doctor"], { code: 1 })]) {
    assert.match(said, /\/reload-plugins/);
  }
  assert.deepEqual([session.requests.filter(isAsk), box.read(box.marker)], [[], undefined]);

  session.send("/reload-plugins");
  await session.event("recovered");
  session.send("and on");
  await session.event("cleared");
  await session.idle();
  assert.match((await session.turn("next")).all, /\nA RULE\n[^]*\n\/loop work\n[^]*Handoff number 1/);
  await session.until("the second alert", () => alerts[1]);
  assert.deepEqual([alerts.map(({ event, reason }) => `${event} ${reason}`), session.runs("JOB")], [[
    "report driver",
    "recovered driver",
  ], 0]);
  await session.end("SIGKILL");
  await session.told("report", ["driver", "crashed"]);
});

test("with no mod, driver marker still applies the base rule", { needs }, async (box) => {
  const { session } = await installedLate(box, ["--driver", "marker"]);
  await session.turn(`more ${FULL}`);
  assert.equal(box.read(box.marker), undefined);
  box.write(`${box.project}/next-cycle.md`, "By the user's own prompt.");
  await session.turn("again");
  assert.equal(box.read(box.marker), `${session.pid}\n`);
});
