import * as fs from "node:fs";
import { lanePaths } from "../../lib/base/paths.ts";
import { DEFAULTS } from "../../lib/config/settings.ts";
import { obey } from "../../lib/lane/commands.ts";
import { entryOf, nextAlertName } from "../../lib/lane/entry.ts";
import { newLane } from "../../lib/lane/lane.ts";
import { journal } from "../../lib/state/journal.ts";
import { serve } from "../harness/api.ts";
import { jsonl } from "../harness/piped.ts";
import { processes, REPO, RUN, RUNTIME } from "../harness/scratch.ts";
import { assert } from "../harness/test.ts";

export const CLI = [...RUN[RUNTIME], `${REPO}/cli.ts`];

/**
 * A looping lane with no Claude Code, for tests of what is shown. A `sleep` stands for its process. This process stands
 * for its mod: it keeps the lane's file fresh, and answers commands by the real rules.
 */
export function standIn(box, folder, place = {}) {
  const { child, done } = box.start(["sleep", "600"]);
  const [key, project] = [`${child.pid}`, `${box.root}/${folder}`];
  const paths = lanePaths(box.dirs, key);
  const where = { pid: child.pid, session: `s${key}`, project, cwd: project, claudeDir: box.dirs.claude };
  const lane = newLane(key, { ...where, transcript: "", variables: {}, ...place });
  lane.round = { prompt: "/loop work", at: Date.now() + 1_220_000 };
  fs.mkdirSync(paths.inbox, { recursive: true });

  const note = (...notes) => journal(box.dirs, notes.map((note) => entryOf(note, lane)));
  const save = () => {
    lane.view.at = Date.now();
    fs.renameSync(box.write(`${paths.lane}.new`, lane), paths.lane);
  };
  const timer = setInterval(() => {
    const names = fs.readdirSync(paths.inbox).filter((name) => name.endsWith(".json"));
    for (const name of names) {
      const change = { lane, settings: DEFAULTS, now: Date.now(), notes: [] };
      obey(change, box.json(`${paths.inbox}/${name}`));
      fs.rmSync(`${paths.inbox}/${name}`);
      note(...change.notes);
    }
    if (names.length > 0 || Date.now() - lane.view.at > 5000) save();
  }, 50);
  box.onClose(() => clearInterval(timer));
  save();
  return {
    key,
    lane,
    note,
    save,
    /** Ends a round at that size. */
    round(tokens, cost = 0) {
      lane.view.reading = { tokens, window: 1e6, windowSource: "event" };
      lane.history.push(tokens / 300_000);
      lane.cost += cost;
      note({ event: "stop", action: "pass", reason: "below", round: true, text: `It is at ${tokens / 1000}k.` });
      save();
    },
    handoff: (text, age) => box.write(paths.handoff, text, { age }),
    async crash() {
      clearInterval(timer);
      child.kill("SIGKILL");
      await done;
    },
  };
}

/** One lane that has been cleared once and is full again, and one in a project with a wide name. */
export function twoLanes(box) {
  const [api, wide] = [standIn(box, "api"), standIn(box, "한글🚀\x1b[2J")];
  for (const tokens of [50_000, 180_000, 310_000]) api.round(tokens, 1.5);
  const archived = box.write(`${box.dirs.state}/archive/1/next-cycle.md`, "# 인계\nThe used handoff.");
  api.lane.handoff = { at: Date.now() - 840_000, archived };
  api.lane.clears.push({ at: Date.now() });
  api.note({ event: "cleared", reason: "confirmed", text: "Cleared.", handoff: archived });
  for (const tokens of [40_000, 370_000]) api.round(tokens, 1.5);
  wide.round(120_000);
  return { api, wide };
}

const START = Date.now();

/** A journal entry from some minutes ago. */
export function entry(minutesAgo, event, fields = {}) {
  const ts = new Date(START - minutesAgo * 60_000).toISOString();
  const figures = { tokens: null, window: null, percent: null };
  return { v: 1, ts, lane: "7", session: "s", project: "/w/api", event, reason: "", text: ".", ...figures, ...fields };
}

export function writeJournal(box, entries) {
  box.write(`${box.dirs.state}/journal.jsonl`, jsonl(entries));
}

/** The output of a command that must exit with `code` and show no secret. */
export async function output(running, code = 0) {
  const result = await running;
  const text = result.stdout + result.stderr;
  assert.equal(result.code, code, text);
  assert.doesNotMatch(text, /SECRET/);
  return text;
}

export const json = async (running, code) => JSON.parse(await output(running, code));

/** A server that gives the answers in turn, the last one for ever. An answer is `[status, body]`, or a promise of one. */
export async function server(box, ...answers) {
  const got = [];
  const url = await serve(box, async ({ url, headers }, body, response) => {
    got.push({ url, headers, body, at: Date.now() });
    const [status, json = {}, extra] = await (answers[got.length - 1] ?? answers.at(-1) ?? [200]);
    response.writeHead(status, extra).end(JSON.stringify(json));
  });
  return { url, got };
}

export const webhook = (url) => ({
  type: "webhook",
  url: `${url}/SECRET`,
  headers: { Authorization: "Bearer SECRET" },
});
export const telegram = (baseUrl) => ({ type: "telegram", token: "12:SECRET", chatId: "-100", baseUrl });

/** Runs a command as if it were pasted into a shell that has the runtime on its PATH, and no next-cycle. */
export function paste(box, command) {
  box.write(`bin/${RUNTIME}`, `#!/bin/sh\nexec ${RUN[RUNTIME][0]} "$@"\n`, { mode: 0o755 });
  return box.exec(["sh", "-c", command]);
}

/** Puts an alert on disk, as the mod does. */
export function keepAlert(box, alert) {
  const dir = `${box.dirs.state}/outbox`;
  fs.mkdirSync(dir, { recursive: true });
  fs.renameSync(box.write("alert", alert), `${dir}/${nextAlertName(fs.readdirSync(dir))}`);
}

/** The watchers of the box that have no lane, and only send. */
export const senders = (box) =>
  processes().filter(({ args }) => args.includes("hooks/watcher.ts") && args.endsWith(box.dirs.state));
