// What a soak does to a session. Each gets the stage and its cycle, and notes in `cycle.stalls` what is to be reported.
import { latch, usageLimit } from "../harness/model.ts";
import { sleep } from "../harness/scratch.ts";
import { killWatchers, openDialog, wrapperOf } from "../harness/session.ts";
import { ROUND } from "./model.ts";
import { awaitRevival, checkStopped, isTold, mayTell, mustTell, seen, settle, STALL_MS } from "./stage.ts";
import { eventAfterStop, foreignWords, queueInOutage, typedOver } from "./users_word.ts";

const API_ERRORS = [
  { status: 529, errorType: "overloaded_error" },
  { status: 500, errorType: "api_error" },
  { status: 429, errorType: "rate_limit_error" },
  { drop: true },
];

/** Every third draft and dialog, from the first on, is left there: a draft until the clear, a dialog until it is reported. */
function isLeftOpen(cycle) {
  return cycle.nth % 3 === 1;
}

async function directive(stage) {
  const { random } = stage;
  while (true) {
    await stage.send(random() < 0.25 ? "WORK" : undefined);
    if (random() >= 0.3) break;
    await sleep(random() * 400);
  }
  await stage.ran(stage.directives.size);
}

async function draft(stage, cycle) {
  const { session, random } = stage;
  const text = `DRAFT-${cycle.nth} 쓰는 중`;
  if (random() < 0.5) session.keys("-l", text);
  else session.paste(`\x1b[200~${text}\x1b[201~`);
  await sleep(300 + random() * 600);
  if (isLeftOpen(cycle) && !await seen(() => stage.clears() > cycle.clearsBefore)) stage.faults.neverCame++;
  if (!await seen(() => session.draft() === text, 5)) stage.faults.draftsChanged++;
  session.keys("C-u");
  await seen(() => session.draft() === "");
}

async function dialog(stage, cycle) {
  const { box, session } = stage;
  const stall = mayTell(cycle, "dialog", /permission dialog/);
  const number = await stage.send("RISKY");
  const isOpen = () => session.screen().includes("Do you want to proceed?");
  await seen(isOpen);
  await openDialog(session);
  stall.certain = isLeftOpen(cycle);
  if (stall.certain) await seen(() => isTold(stage, stall));
  if (!isOpen() || box.read(`approved-${number}`) !== undefined) {
    stage.faults.dialogsAnswered++;
    return;
  }
  // Refusing ends the turn with no Stop, so it takes another prompt to gate again.
  session.keys("Escape");
  await seen(() => !isOpen());
  await stage.atRest();
  await sleep(300);
  await stage.run();
}

/** The API leaves a directive's request unanswered until that has been reported. */
async function hang(stage, cycle) {
  const stall = mustTell(cycle, "no-progress", /A turn is under way/);
  stage.model.hangs = latch();
  await stage.run("HANG");
  await seen(() => isTold(stage, stall), 40);
  stage.model.hangs.open();
}

/** Healthy work that takes longer than a turn may be silent, which is no stall. */
async function slow(stage, cycle) {
  const { requests } = stage.session;
  const count = requests.length;
  const mark = ["SLOW-TOOL", "SLOW-AGENT", "SLOW-REPLY"][cycle.nth % 3];
  await stage.run(mark);
  if (mark === "SLOW-AGENT") await seen(() => requests.slice(count).some(({ news }) => news.includes("Dug.")), 60);
  await seen(() => !stage.lane().turn && stage.session.info()?.status === "idle", 60);
}

/** The mod starts another watcher, and no alert is lost or sent twice. */
function kill({ box }) {
  return killWatchers(box);
}

/** Submits a round as a wake-up would, and has the API fail `count` rounds. A job that they cut off can be finished. */
async function failRounds(stage, count, refusal) {
  const { model, rounds } = stage;
  const lastToFail = model.rounds.length + count;
  model.refusal = (view) => view.isRound && model.rounds.length <= lastToFail ? refusal(view) : undefined;
  rounds.sent++;
  rounds.owed += count;
  await stage.submit(ROUND);
}

function anyError({ random }) {
  const error = API_ERRORS[Math.floor(random() * API_ERRORS.length)];
  return () => error;
}

/** The first or the second try succeeds, so nothing is to be reported. */
async function shortOutage(stage) {
  await failRounds(stage, stage.random() < 0.5 ? 1 : 2, anyError(stage));
  await awaitRevival(stage);
}

/** A directive finds the API working. The round that was cut off is then that turn's to schedule, and no longer owed. */
async function overrule(stage) {
  stage.model.refusal = () => undefined;
  stage.rounds.owed--;
  const { news = "" } = await stage.run();
  if (!news.includes("this round was cut off")) stage.faults.notTold++;
}

/** The round and three tries fail. Every other time, a directive then finds the API working before the fourth does. */
async function longOutage(stage, cycle) {
  const stall = mustTell(cycle, "api-error", /Turn after turn/);
  await failRounds(stage, 4, anyError(stage));
  await seen(() => isTold(stage, stall));
  if (cycle.nth % 2 === 1) {
    await overrule(stage);
  } else await awaitRevival(stage);
}

/** The reset is an hour away. When a try would be long overdue, the user types. */
async function limit(stage, cycle) {
  const { model } = stage;
  const stall = mustTell(cycle, "usage-limit", /usage limit is reached/);
  const roundsBefore = model.rounds.length;
  await failRounds(stage, 1, () => usageLimit(Date.now() + 3_600_000));
  await seen(() => isTold(stage, stall));
  await sleep(STALL_MS * (1 + stage.random()));
  if (model.rounds.length > roundsBefore + 1) stage.faults.duringLimit++;
  await overrule(stage);
}

/** Directives go through `next-cycle send`, and so wait for the turn and the clear. */
async function sent(stage, cycle) {
  for (let left = 1 + cycle.nth % 3; left > 0; left--) await stage.queue();
  await stage.ran(stage.directives.size);
}

/** The loop is stopped, which a Stop's own list must bear out, and is then started again. */
async function stop(stage) {
  await stage.command(["stop"]);
  const isDone = await seen(() => stage.lane().stopped && !stage.lane().isSyncOwed);
  await settle(stage);
  if (!isDone) stage.faults.notStopped++;
  await checkStopped(stage);
  stage.rounds.sent++;
  await stage.command(["resume"]);
  await awaitRevival(stage);
}

/** After three relaunches in an hour it takes `resume`. */
async function relaunch(stage, cycle) {
  await stage.command(["config", "relaunch", `'${wrapperOf(stage.box, stage.session)}'`]);
  await crash(stage, cycle, async () => {
    if (cycle.nth > 3 && !stage.lane().end.relaunch) await stage.command(["resume"]);
    return stage.session.successor();
  });
  await stage.command(["config", "relaunch", "none"]);
}

async function crash(stage, cycle, restart = () => stage.session.restart()) {
  const { box, directives } = stage;
  // A prompt that Claude Code has not yet saved dies with it, whatever the product does.
  const isSaved = ({ transcript_path }) => box.read(transcript_path)?.includes(`END-${directives.size}.`);
  await stage.ran(directives.size);
  await seen(() => stage.witnessed("SessionStart").slice(-2).some(isSaved));

  const stall = mustTell(cycle, "crashed", /has died/);
  await stage.session.end("SIGKILL");
  stage.kills++;
  stage.model.isRestarted = true;
  await seen(() => isTold(stage, stall));
  stage.rounds.owed++;
  stage.session = await restart();
  await awaitRevival(stage);
}

/**
 * Each kind of disturbance, and its share of the cycles. A round that fails needs reviving only if no wake-up
 * is pending, as after one has fired, so the directive before it has the `mark` that makes the model cancel that.
 */
export const DISTURBANCES = {
  calm: { share: 14, make: () => {} },
  sent: { share: 8, make: sent },
  directive: { share: 16, make: directive },
  draft: { share: 7, make: draft },
  dialog: { share: 3, make: dialog },
  kill: { share: 2, make: kill },
  hang: { share: 1, make: hang },
  slow: { share: 1, make: slow },
  shortOutage: { share: 2, make: shortOutage, mark: "HALT" },
  longOutage: { share: 1, make: longOutage, mark: "HALT" },
  limit: { share: 1, make: limit, mark: "HALT" },
  crash: { share: 2, make: crash },
  relaunch: { share: 1, make: relaunch },
  stop: { share: 2, make: stop },
  eventAfterStop: { share: 2, make: eventAfterStop },
  queueInOutage: { share: 2, make: queueInOutage },
  typedOver: { share: 2, make: typedOver },
  foreignWords: { share: 2, make: foreignWords },
};
