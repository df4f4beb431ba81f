// `start` opens Claude Code in tmux, where nothing runs yet. test/live/night.test.ts does the same over SSH.
import * as fs from "node:fs";
import { startApi } from "../harness/api.ts";
import { model, own } from "../harness/model.ts";
import { usualTmux } from "../harness/nodes.ts";
import { REPO, RUN, RUNTIME, which } from "../harness/scratch.ts";
import { claudeEnv, run } from "../harness/session.ts";
import { assert, test } from "../harness/test.ts";
import { wire } from "../harness/wire.ts";

const needs = ["tmux"];

/** An install, a scripted API, and a `start` whose shell has the variables for that API. */
async function prepare(box, project) {
  await wire(box);
  fs.mkdirSync(project, { recursive: true });
  const api = await startApi(box, model());
  const env = claudeEnv(box, api.url, project);
  const start = (args, options) => run(box, ["start", ...args], { ...options, env: { ...env, ...options?.env } });
  return { api, env, start, tmux: usualTmux(box) };
}

test("start opens a session, gives it the text and says how to attach; a second start names the live lane", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const name = "내 #{host} $(touch pwned); 'p'.v2;";
  const { api, start, tmux } = await prepare(box, `${box.root}/${name}`);
  const text = `배포 "확인" $(touch pwned)\n둘째 줄`;
  // Claude Code sets these for a command that the model runs, and a new session must not inherit them.
  const said = await start([name, text], { cwd: box.root, env: { CLAUDECODE: "1", CLAUDE_CODE_CHILD_SESSION: "1" } });
  assert.equal(api.requests.filter(({ news }) => own(news).includes(text)).length, 1);
  const [{ lane }] = box.journal("start");
  const { project, pane } = box.lane(lane).place;
  assert.equal(project, `${box.root}/${name}`);
  const [, socket, session] = /has started\. The model has it\. To attach, run `tmux -S (\S+) attach -t '?([^'`]+)/
    .exec(said);
  assert.deepEqual([socket, tmux("display", "-p", "-t", session, "#{pane_id}")], [pane.socket, pane.id]);
  assert.doesNotMatch(tmux("show-environment", "-g"), /CLAUDECODE|CHILD_SESSION/);

  fs.symlinkSync(project, `${box.root}/link`);
  assert.match(
    await start([`${box.root}/link`, "again"], { code: 1 }),
    RegExp(`already has a live lane: .* ${lane}\\b`),
  );
  assert.deepEqual([tmux("list-sessions", "-F", "#S"), box.read(`${project}/pwned`)], [session, undefined]);
});

test("start runs the relaunch command, beside a tmux session of the same name, and needs no text", {
  needs,
}, async (box) => {
  const { api, env, start, tmux } = await prepare(box, box.project);
  await run(box, ["config", "relaunch", "claude --name billing"]);
  await box.exec([which("tmux"), "new-session", "-d", "-s", "project", "cat"], { env });
  const { ok, nodes: [{ lanes: [row], fix }] } = JSON.parse(await start([".", "--json"]));
  assert.deepEqual([ok, row.name, row.project, api.requests], [true, "billing", box.project, []]);
  assert.deepEqual([fix.commands[0].at(-1), tmux("list-sessions", "-F", "#S")], ["project-2", "project\nproject-2"]);
});

test("a missing folder, a bad text or a command that fails gets a clear error, and leaves nothing behind", {
  needs,
  everyRuntime: true,
}, async (box) => {
  const { start, tmux } = await prepare(box, box.project);
  assert.match(await start(["nowhere", "work"], { code: 1 }), /There is no folder \S+\/project\/nowhere\./);
  assert.match(await start([`${box.write("file", "")}/below`], { code: 1 }), /There is no folder \S+\/file\/below\./);
  assert.match(await start([".", "/clear"], { code: 2 }), /only \/loop and \/goal/);
  assert.match(await start([".", "--nodes", "a,b"], { code: 2 }), /name only one/);
  assert.match(await start([""], { code: 2 }), /FOLDER is missing/);

  await run(box, ["config", "relaunch", "my-claude"]);
  assert.match(await start([".", "work"], { code: 1 }), /exit code 127[^]*my-claude: (command )?not found/);
  await run(box, ["config", "relaunch", "printf 'Log in first'; exit 7; claude"]);
  assert.match(await start([".", "work"], { code: 1 }), /exit code 7[^]*Log in first\n$/);
  assert.deepEqual([tmux("list-sessions"), box.journal(), fs.readdirSync(box.project)], [undefined, [], []]);
});

test("without tmux, start says so", { needs: [...needs, "unshare"] }, async (box) => {
  await wire(box);
  // tmux is also looked for outside PATH, so it is hidden in a mount namespace of this command's own.
  fs.rmSync(`${box.root}/bin/tmux`, { force: true });
  const hiding =
    'for path in /usr/bin/tmux /bin/tmux /usr/local/bin/tmux; do [ -f $path ] && mount --bind /dev/null $path; done; exec "$@"';
  const argv = ["unshare", "-rm", "sh", "-c", hiding, "sh", ...RUN[RUNTIME], `${REPO}/cli.ts`, "start", "."];
  const { code, stderr } = await box.exec(argv);
  assert.deepEqual([code, stderr], [1, "next-cycle: tmux was not found. Install it, and try again.\n"]);
});

test("at the dialog on trusting a folder, start prints the pane's last lines and answers nothing", {
  needs,
  together: true,
}, async (box) => {
  const { api, start, tmux } = await prepare(box, box.project);
  fs.mkdirSync(`${box.root}/new`);
  const said = await start([`${box.root}/new`, "work"], { code: 1 });
  assert.match(said, /nothing was sent.*attach -t new`[^]*Its pane ends with:[^]*trust this folder/);
  assert.match(tmux("capture-pane", "-p", "-t", "new"), /trust this folder/);
  assert.deepEqual([api.requests, box.journal()], [[], []]);
});
