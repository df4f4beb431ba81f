import { serve } from "../harness/api.ts";
import { jsonl, piped, prompt, reply, WAKE_UP } from "../harness/piped.ts";
import { REPO, RUN, RUNTIME } from "../harness/scratch.ts";
import { assert } from "../harness/test.ts";

export const CLI = [...RUN[RUNTIME], `${REPO}/cli.ts`];

/** One lane that has been cleared once and is asked again, and one in a project with a wide name. */
export async function twoLanes(box) {
  const api = piped(box, { live: true, project: `${box.root}/api` });
  const wide = piped(box, {
    pid: box.start(["sleep", "600"]).child.pid,
    name: "two",
    project: `${box.root}/한글🚀\x1b[2J`,
  });
  const round = (lane, tokens) => {
    lane.say(prompt("work"), reply(tokens));
    return lane.stop({ session_crons: [{ ...WAKE_UP, next_fire_at: Date.now() + 1_210_000 }] });
  };
  for (const tokens of [50_000, 180_000]) await round(api, tokens);
  api.handoff("# 인계\nThe used handoff.");
  await round(api, 310_000);
  await api.clear();
  api.handoff("An old one.", 840);
  for (const tokens of [40_000, 370_000]) await round(api, tokens);
  await round(wide, 120_000);
  return { api, wide, round };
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
