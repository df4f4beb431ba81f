import * as fs from "node:fs";
import { isAsk, own, scheduleWakeup, writeHandoff } from "../harness/model.ts";
import { sleep } from "../harness/scratch.ts";
import { directivesIn, isLeftOut, listedIn } from "./directives.ts";

/** The prompt of the loop's rounds. */
export const ROUND = "/loop soak";
const ROUND_AS_SENT = "<command-name>/loop";
const FIRST_TOKENS = 20_000;

const bash = (command) => ({ tool: "Bash", input: { command, description: "Work" } });

/** All that a request tells the model: its text, and the files that the briefing says to read. */
function toldBy(box, { all }) {
  const paths = [...all.matchAll(/(?:before anything else|Read them now): (\/.*\.md)/g)].map(([, path]) => path);
  return [all, ...paths.map(box.read)].join("\n");
}

/** A careless handoff: it names no folder and no task, and only some of the directives. */
function handoffOf(view) {
  const known = new Set([...listedIn(view.told), ...directivesIn(view.told)]);
  const listed = [...known].filter((number) => !isLeftOut(number));
  return `Round notes BY ${view.session}\nKNOWN ${listed}`;
}

function workFor(box, number) {
  const folder = `${box.project}/work-${number}-folder`;
  fs.mkdirSync(folder, { recursive: true });
  const task = { tool: "TaskCreate", input: { subject: `TASK-${number}-open`, description: "Still to do" } };
  return [bash(`cd ${folder}`), task];
}

function toolsFor(box, view) {
  const news = own(view.news);
  const [risky] = directivesIn(news, "RISKY");
  if (risky) return [bash(`touch ${box.root}/approved-${risky}`)];
  const tools = directivesIn(news, "WORK").flatMap((number) => workFor(box, number));
  if (directivesIn(news, "HALT").length > 0) tools.push({ tool: "ScheduleWakeup", input: { stop: true } });
  // After a restart the conversation also holds the old lane's path, so the path is taken from the ask.
  if (isAsk(view)) tools.push(writeHandoff({ all: view.news }, handoffOf(view)));
  if (view.isRound) tools.push(scheduleWakeup(ROUND));
  return tools;
}

/**
 * The soak's model and API. A session's first reply is small, and every later one is over the threshold. Each request
 * is given `told`, `isRound`, and `refused` if the API was down.
 */
export function soakModel(box, random) {
  let last;

  /** A round that was refused stays in the conversation, so only one more than before is a new one. */
  function noteRounds(view) {
    const count = own(view.all).split(ROUND_AS_SENT).length - 1;
    const before = last?.session === view.session ? last.count : 0;
    for (let seen = before; seen < count; seen++) model.rounds.push(Date.now());
    view.isRound = count > before;
    last = { session: view.session, count };
  }

  const model = {
    /** The size of a full context. */
    fullTokens: 310_000,
    /** The largest size that a reply has given. */
    peak: 0,
    /** When each round arrived. */
    rounds: [],
    /** While the API is down, this gives its answer. */
    refusal: () => undefined,
    async script(view) {
      view.told = toldBy(box, view);
      noteRounds(view);
      const refusal = model.refusal(view);
      view.refused = refusal !== undefined;
      await sleep(random() * 120);
      if (refusal) return refusal;
      const tokens = view.first ? FIRST_TOKENS : model.fullTokens;
      model.peak = Math.max(model.peak, tokens);
      const tools = toolsFor(box, view);
      return tools.length > 0 ? { tokens, tools } : { tokens, text: "Done." };
    },
  };
  return model;
}
