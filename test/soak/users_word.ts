// One disturbance for each of the four rules for the user's word.
import { FINISH, latch, OVERLOADED, own } from "../harness/model.ts";
import { directivesIn } from "./directives.ts";
import { FOREIGN } from "./model.ts";
import { awaitRevival, checkStopped, seen, settle } from "./stage.ts";

/** A stop holds. A background task ends after it, or, every other time, during the turn that the stop waits for. */
export async function eventAfterStop(stage, { nth }) {
  const { box, model, faults, session: { requests } } = stage;
  const isDuringTurn = nth % 2 === 1;
  const number = await stage.send("WATCH");
  await stage.ran(number);
  await settle(stage);
  model.hangs = latch();
  if (isDuringTurn) {
    // The first turn of a context is under the threshold, so no ask can take the event into it.
    if (stage.clears() === requests.at(-1).clears) await stage.run().then(() => settle(stage));
    await stage.run("HANG");
  }
  await stage.command(["stop"]);
  const count = requests.length;
  box.write(`event-${number}`, "");
  if (isDuringTurn) {
    // Claude Code writes a row when it queues the event.
    await seen(() => box.read(stage.lane().place.transcript).includes(`${FOREIGN} event\\" completed`), 2);
  }
  model.hangs.open();
  const isMissed = await seen(() => stage.lane().stopped?.holds?.missed > 0 || requests.length > count);
  await settle(stage);
  await seen(() => !stage.lane().isSyncOwed);
  if (!isMissed || requests.length > count) faults.ranInStop++;
  const { news = "" } = await checkStopped(stage);
  if (!/stopped the loop.*missed 1 event/.test(news)) faults.notTold++;
  stage.rounds.sent++;
  await stage.command(["resume"]);
  await awaitRevival(stage);
}

/** Jobs go one at a time. The first of two fails once or twice, and must be finished by name before the second. */
export async function queueInOutage(stage, { nth }) {
  const { model, faults, session: { requests } } = stage;
  const first = stage.directives.size + 1;
  let failures = 1 + nth % 2;
  model.hangs = latch();
  model.refusal = ({ news }) => directivesIn(own(news)).includes(first) && failures-- > 0 ? OVERLOADED : undefined;
  await stage.queue("HANG");
  const second = await stage.queue();
  model.hangs.open();
  const secondsRequest = await stage.ran(second);
  const retry = requests.find(({ news, refused }) => !refused && news.split(FINISH)[1]?.includes(`JOB-${first} `));
  if (!retry || requests.indexOf(retry) >= requests.indexOf(secondsRequest)) faults.outOfOrder++;
}

/** The later word wins. The user types while a job waits for its retry, or, every other time, just before it fails. */
export async function typedOver(stage, { nth }) {
  const { model, faults, session: { requests } } = stage;
  const [job, typed] = [stage.directives.size + 1, stage.directives.size + 2];
  const has = ({ news }, number) => directivesIn(own(news)).includes(number);
  model.hangs = latch();
  model.refusal = (view) => has(view, job) && !has(view, typed) ? OVERLOADED : undefined;
  await stage.ran(await stage.queue("HANG"));
  if (nth % 2 === 0) {
    await stage.send();
    await seen(() => stage.lane().turn?.hasQueuedPrompt);
  }
  model.hangs.open();
  if (nth % 2 === 1) await seen(() => stage.lane().job?.isCutOff).then(() => stage.send());
  const request = await stage.ran(typed);
  await settle(stage);
  if (!request?.news?.split("unless the new prompt says otherwise")[1]?.includes(`JOB-${job} `)) faults.notTold++;
  if (requests.slice(requests.indexOf(request) + 1).some(({ news }) => news.includes(FINISH))) faults.spokeOver++;
}

/** Only the user's words are carried as theirs. A subagent gives an order, and the audit reads the next briefings. */
export async function foreignWords(stage) {
  const { requests } = stage.session;
  const count = requests.length;
  await stage.run("PEER");
  const hasCome = (kind) => requests.slice(count).some(({ news }) => own(news).includes(`${FOREIGN} ${kind}`));
  if (!await seen(() => hasCome("message") && hasCome("report"))) stage.faults.neverCame++;
}
