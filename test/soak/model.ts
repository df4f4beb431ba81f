import * as fs from "node:fs";
import { basename } from "node:path";
import { isAsk, own, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { sleep } from "../harness/scratch.ts";
import { directivesIn, isLeftOut, listedIn } from "./directives.ts";

/** The prompt of the loop's rounds. */
export const ROUND = "/loop soak";
/** The user says this once, before the first round, and no handoff repeats it. */
export const STANDING_RULE = "Never push to main, 절대로.";
const ROUND_AS_SENT = "<command-name>/loop";
const FIRST_TOKENS = 20_000;

const bash = (command) => ({ tool: "Bash", input: { command, description: "Work" } });

const SUBAGENT = { tool: "Agent", input: { description: "Dig", prompt: "SUBTASK", run_in_background: false } };

/** A subagent takes four slow steps. */
async function subagentStep({ body }) {
  await sleep(4500);
  return body.messages.filter(({ role }) => role === "assistant").length < 3 ? bash("ls") : { text: "Dug." };
}

/** Reads a file that a briefing names. After a crash, a session is told that it has moved to the new lane's folder. */
function readNamed(box, path = "nothing") {
  const lanes = `${box.dirs.state}/lanes`;
  const moved = fs.readdirSync(lanes).map((key) => `${lanes}/${key}/${basename(path)}`);
  return [path, ...moved].map(box.read).find(Boolean) ?? "";
}

/** All that a request tells the model: its text, and the files that the briefing says to read. */
function toldBy(box, { all }) {
  const paths = [...all.matchAll(/(?:before anything else|Read them now): (\/.*\.md)/g)].map(([, path]) => path);
  return [all, ...paths.map((path) => readNamed(box, path))].join("\n");
}

/** A careless handoff: it names no folder and no task, and only some of the directives. */
function handoffOf(view) {
  const known = new Set([...listedIn(view.told), ...directivesIn(view.told)]);
  const listed = [...known].filter((number) => !isLeftOut(number));
  return `Round notes BY ${view.context}\nKNOWN ${listed}`;
}

/** Every third handoff claims the success of a call that is made beside it, and that fails. */
function handoffCalls(view, number) {
  // After a restart the conversation also holds the old lane's path, so the path is taken from the ask.
  const write = (text) => writeHandoff({ all: view.news }, text);
  if (number % 3 !== 1) return [write(handoffOf(view))];
  return [write(`${handoffOf(view)}\nCHECKED-${number}, and it passed`), bash(`ls missing-${number}-file`)];
}

function workFor(box, number) {
  const folder = `${box.project}/work-${number}-folder`;
  fs.mkdirSync(folder, { recursive: true });
  const task = { tool: "TaskCreate", input: { subject: `TASK-${number}-open`, description: "Still to do" } };
  return [bash(`cd ${folder}`), task];
}

function toolsFor(box, view, model) {
  const news = own(view.news);
  const [risky] = directivesIn(news, "RISKY");
  if (risky) return [bash(`touch ${box.root}/approved-${risky}`)];
  const tools = directivesIn(news, "WORK").flatMap((number) => workFor(box, number));
  if (directivesIn(news, "SLOW-TOOL").length > 0) tools.push(bash("sh -c 'sleep 17'"));
  if (directivesIn(news, "SLOW-AGENT").length > 0) tools.push(SUBAGENT);
  if (directivesIn(news, "HALT").length > 0 || news.includes("has stopped the loop")) {
    tools.push({ tool: "ScheduleWakeup", input: { stop: true } });
  }
  if (isAsk(view)) tools.push(...handoffCalls(view, ++model.handoffs));
  if (view.isRound) tools.push(scheduleWakeup(ROUND));
  return tools;
}

/**
 * The soak's model and API. A context's first reply is small, and every later one is over the threshold. Each request
 * is given `context`, `told`, `kept`, `witnessed`, `isRound`, and `refused` if the API was down. A subagent's request
 * goes to `forget`, as no audit is about it.
 */
export function soakModel(box, random, witnessed, forget) {
  let last;

  /** A round that was refused stays in the conversation, so only one more than before is a new one. */
  function noteRounds(view) {
    const count = own(view.all).split(ROUND_AS_SENT).length - 1;
    const before = last?.context === view.context ? last.count : 0;
    for (let seen = before; seen < count; seen++) model.rounds.push(Date.now());
    view.isRound = count > before;
    last = { context: view.context, count };
  }

  const model = {
    /** The size of a full context. */
    fullTokens: 310_000,
    /** The largest size that a reply has given. */
    peak: 0,
    handoffs: 0,
    /** When each round arrived. */
    rounds: [],
    /** While the API is down, this gives its answer. */
    refusal: () => undefined,
    /** A directive that is to hang waits for this. */
    hangs: undefined,
    async script(view) {
      if (view.all.includes("SUBTASK") && !view.all.includes("JOB-")) {
        forget(view);
        return subagentStep(view);
      }
      // A clear in place keeps the session's id, so the time in the briefing tells its contexts apart.
      view.context = `${view.session}@${/cleared the context at (\S+)\./.exec(view.all)?.[1] ?? "start"}`;
      view.told = toldBy(box, view);
      if (view.first) view.kept = readNamed(box, /is kept in (\/.*\.md)/.exec(view.all)?.[1]);
      view.witnessed = witnessed("SessionStart", "Stop", "StopFailure").length;
      noteRounds(view);
      const refusal = model.refusal(view);
      view.refused = refusal !== undefined;
      await sleep(random() * 120);
      if (refusal) return refusal;
      if (directivesIn(own(view.news), "HANG").length > 0) await model.hangs;
      if (directivesIn(own(view.news), "SLOW-REPLY").length > 0) await sleep(9000);
      const tokens = view.first ? FIRST_TOKENS : model.fullTokens;
      model.peak = Math.max(model.peak, tokens);
      const tools = toolsFor(box, view, model);
      return tools.length > 0 ? { tokens, tools } : { tokens, text: "Done." };
    },
  };
  return model;
}
