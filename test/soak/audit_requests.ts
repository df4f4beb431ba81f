// What the requests to the API show: how each directive was delivered, and what each new context was told.
import * as fs from "node:fs";
import { own } from "../harness/model.ts";
import { FOREIGN, STANDING_RULE } from "./model.ts";
import { directivesIn, isLeftOut, listedIn } from "./directives.ts";

/** So many of the newest directives must still be in the file that a briefing names. Its limit is far above that. */
const KEPT_DIRECTIVES = 100;

const countOf = (items, item) => items.filter((other) => other === item).length;

/** The requests of each context, in order. */
function contextsOf(requests) {
  let number = 0;
  const numberOf = ({ context }, index) => context === requests[index - 1]?.context ? number : ++number;
  return [...Map.groupBy(requests, numberOf).values()].map((views) => {
    const prompts = views.map(({ all }) => directivesIn(own(all)));
    return { id: views[0].context, views, prompts, directives: [...new Set(prompts.flat())] };
  });
}

/** Directives that never came, came mixed with other text, or came twice as a prompt. */
export function auditDelivery({ session: { requests }, directives }) {
  const faults = { lost: 0, fused: 0, twice: 0 };
  const contexts = contextsOf(requests);
  const news = requests.map((view) => `\n${own(view.news)}\n`);
  for (const [number, text] of directives) {
    const perContext = contexts.map(({ prompts }) => Math.max(...prompts.map((numbers) => countOf(numbers, number))));
    const deliveries = perContext.reduce((sum, count) => sum + count, 0);
    if (deliveries === 0) faults.lost++;
    if (deliveries > 1) faults.twice++;
    if (news.some((words) => words.includes(`JOB-${number} `) && !words.includes(`\n${text}\n`))) faults.fused++;
  }
  faults.fused += news.filter((words) => words.includes("DRAFT-")).length;
  return faults;
}

/** The tasks that Claude Code says it has made in a context. */
function tasksOf({ views }) {
  const made = views.flatMap(({ news }) => [...news.matchAll(/created successfully: (TASK-\d+-open)/g)]);
  return [...new Set(made.map(([, subject]) => subject))];
}

/** What Claude Code itself said at the clear that began a context, and at the end of the last turn before it. */
function clearBefore({ views }, { witnessed }) {
  const inputs = witnessed("SessionStart", "Stop", "StopFailure").slice(0, views[0].witnessed);
  const index = inputs.findLastIndex(({ source }) => source === "clear" || source === "compact");
  return { start: inputs[index], stop: inputs.slice(0, index).findLast(({ source }) => !source) };
}

/** The text of a session's task list, as Claude Code has it. */
function taskListOf({ box }, session) {
  const dir = `${box.dirs.claude}/tasks/${session}`;
  return fs.existsSync(dir) ? fs.readdirSync(dir).map((name) => box.read(`${dir}/${name}`)).join() : "";
}

/**
 * What each new context's first request should have told it, and did not. A directive that the model lists must be known
 * for good. One that it leaves out must be known word for word to the next context, and be in the named file after that.
 * A folder and a task must be told, unless the session has kept them.
 */
export function auditBriefings(stage) {
  const contexts = contextsOf(stage.session.requests);
  const faults = {
    noHandoff: 0,
    unknownFolders: 0,
    unknownTasks: 0,
    unknownFailures: 0,
    unknownRule: 0,
    carriedForeign: 0,
  };
  const checked = { leftOut: 0, folders: 0, tasks: 0, failedCalls: 0 };
  const delivered = [];
  const unknown = new Set();
  for (const [index, next] of contexts.slice(1).entries()) {
    const old = contexts[index];
    const { all: told, session } = next.views[0];
    const kept = next.views[0].kept ?? told;
    if (!told.includes(`BY ${old.id}`)) faults.noHandoff++;
    if (!told.includes(STANDING_RULE)) faults.unknownRule++;
    const carried = `${told}${kept}`.match(/<asked [^]*?<\/asked>/g) ?? [];
    if (carried.some((words) => words.includes(FOREIGN))) faults.carriedForeign++;

    const claim = /CHECKED-(\d+)/.exec(told)?.[1];
    if (claim) checked.failedCalls++;
    if (claim && !new RegExp(`<result>\\nFailed: [^<]*missing-${claim}-file`).test(told)) faults.unknownFailures++;

    delivered.push(...old.directives);
    const listed = new Set(listedIn(told));
    for (const number of delivered.filter((number) => !listed.has(number))) {
      const text = stage.directives.get(number);
      const mustBeTold = !isLeftOut(number) || old.directives.includes(number);
      const mustBeKept = delivered.slice(-KEPT_DIRECTIVES).includes(number);
      if ((mustBeTold && !told.includes(text)) || (mustBeKept && !kept.includes(text))) unknown.add(number);
    }
    checked.leftOut += old.directives.filter(isLeftOut).length;

    const { start, stop } = clearBefore(next, stage);
    if (stop.cwd !== stage.box.project) checked.folders++;
    if (stop.cwd !== start.cwd && !told.includes(stop.cwd)) faults.unknownFolders++;

    const tasks = tasksOf(old);
    const known = told + taskListOf(stage, session);
    checked.tasks += tasks.length;
    faults.unknownTasks += tasks.filter((subject) => !known.includes(subject)).length;
  }
  return { faults: { unknownDirectives: unknown.size, ...faults }, checked };
}
