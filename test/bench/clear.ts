/** A live clear in place: in a new lane, in one that has had 200, and in that one with 300 MB of transcript. */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { readJournal } from "../../lib/state/journal.ts";
import { cronCreate, HANDOFF } from "../harness/model.ts";
import { jsonl, prompt, reply } from "../harness/piped.ts";
import { sleep } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { boxWith, closeBox } from "./boxes.ts";
import { median, spreadText, verdict } from "./figures.ts";

const RULE = "Never push.";
/** Claude Code saves its rows after 100 ms. A last reply that came sooner would be timed by when that wait had begun. */
const THINK_MS = 150;
const FLAGS = ["--max-clears-per-hour", "100000", "--min-growth", "0"];

/** A lane with a cron and a standing rule. Its model fills the context with each job, and writes a handoff. */
async function startLane(runtime) {
  const lane = { box: await boxWith("now", runtime, FLAGS), cycle: 0, offsets: new Map() };
  lane.session = await startSession(lane.box, async ({ afterTool }) => {
    if (lane.cycle === 0) return { tokens: 30_000, ...afterTool ? { text: "Done." } : cronCreate("work", "0 0 1 1 *") };
    const text = `Handoff ${lane.cycle}. ${"Notes. ".repeat(280)}`;
    if (afterTool !== HANDOFF) return { tokens: 30_000, tool: HANDOFF, input: { text } };
    await sleep(THINK_MS);
    lane.repliedAt = Date.now();
    return { tokens: 310_000, text: "Done." };
  });
  await lane.session.turn(RULE);
  return lane;
}

/**
 * Gives a job of 2,000 Korean characters, and the time from its last reply until the new context is ready. That holds
 * the gate and the mod, and what Claude Code does between them.
 */
async function timeClear(lane) {
  const { box, session, offsets } = lane;
  session.requests.length = 0;
  session.send(`JOB ${++lane.cycle} ${"긴 작업입니다. ".repeat(222)}`);
  const { ts } = await session.until("the clear", () => readJournal(box.dirs, offsets).find(isClear));
  await session.idle();
  const [{ all }] = session.requests;
  assert.equal(session.requests.length, 2);
  assert.ok(all.includes(RULE) && (lane.cycle === 1 || all.includes(`Handoff ${lane.cycle - 1}.`)), all);
  assert.equal(session.lane().view.fallback, undefined);
  return Date.parse(ts) - lane.repliedAt;
}

function isClear({ event }) {
  return event === "cleared";
}

/** Adds tool calls with their results to a lane's transcript, until it has so many megabytes. */
function growTranscript({ session }, megabytes) {
  const { transcript } = session.lane().place;
  const result = { type: "tool_result", tool_use_id: "old", content: "output ".repeat(500) };
  const rows = jsonl([reply(20_000, { age: 3600 }), prompt([result])]).repeat(250);
  while (fs.statSync(transcript).size < megabytes * 1e6) fs.appendFileSync(transcript, rows);
}

/** Sets clears of the old lane against first ones, in turns. A lane has only one first clear, so each takes a new lane. */
async function compare(title, old, runs, runtime) {
  const [first, later] = [[], []];
  for (let run = 0; run < runs; run++) {
    const young = await startLane(runtime);
    first.push(await timeClear(young));
    await closeBox(young.box);
    later.push(await timeClear(old));
  }
  console.log(`\nA clear ${title}, from the last reply until the new context is ready`);
  console.log(`  the old lane's      ${spreadText(later)}`);
  console.log(`  a new lane's first  ${spreadText(first)}`);
  verdict(`${title}, against the first`, median(later) / median(first), 1.5);
}

export async function clear({ quick, runtime }) {
  const [age, runs, megabytes] = quick ? [5, 1, 30] : [200, 5, 300];
  const old = await startLane(runtime);
  while (old.cycle < age - 1) await timeClear(old);
  await compare(`from cycle ${age} on`, old, runs, runtime);
  growTranscript(old, megabytes);
  await compare(`at ${megabytes} MB`, old, runs, runtime);
}
