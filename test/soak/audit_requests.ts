// What the requests to the API show: how each directive was delivered, and what each new session was told.
import { own } from "../harness/model.ts";
import { directivesIn, isLeftOut, listedIn } from "./directives.ts";

/** The product carries the newest 20 prompts, and the loop's own may be one of them. */
const CARRIED_DIRECTIVES = 19;

const countOf = (items, item) => items.filter((other) => other === item).length;

/** The requests of each session, in order. A resumed session keeps its id. */
function sessionsOf(requests) {
  return [...Map.groupBy(requests, ({ session }) => session)].map(([id, views]) => {
    const prompts = views.map(({ all }) => directivesIn(own(all)));
    return { id, views, prompts, directives: [...new Set(prompts.flat())] };
  });
}

/** Directives that never came, came mixed with other text, or came twice as a prompt. */
export function auditDelivery({ session: { requests }, directives }) {
  const faults = { lost: 0, fused: 0, twice: 0 };
  const sessions = sessionsOf(requests);
  const news = requests.map((view) => `\n${own(view.news)}\n`);
  for (const [number, text] of directives) {
    const perSession = sessions.map(({ prompts }) => Math.max(...prompts.map((numbers) => countOf(numbers, number))));
    const deliveries = perSession.reduce((sum, count) => sum + count, 0);
    if (deliveries === 0) faults.lost++;
    if (deliveries > 1) faults.twice++;
    if (news.some((words) => words.includes(`JOB-${number} `) && !words.includes(`\n${text}\n`))) faults.fused++;
  }
  faults.fused += news.filter((words) => words.includes("DRAFT-")).length;
  return faults;
}

/** The tasks that Claude Code says it has made in a session. */
function tasksOf({ views }) {
  const made = views.flatMap(({ news }) => [...news.matchAll(/created successfully: (TASK-\d+-open)/g)]);
  return [...new Set(made.map(([, subject]) => subject))];
}

/** The folder that Claude Code says a session's last turn ended in, unless that is the project's. */
function folderOf({ id }, { box, witnessed }) {
  const { cwd } = witnessed("Stop", "StopFailure").findLast(({ session_id }) => session_id === id);
  return cwd === box.project ? undefined : cwd;
}

/**
 * What each new session's first request should have told it, and did not. A directive that the model lists must be
 * known for good. One that it leaves out must be known word for word, to the next session and while it is carried.
 */
export function auditBriefings(stage) {
  const sessions = sessionsOf(stage.session.requests);
  const faults = { noHandoff: 0, unknownDirectives: 0, unknownFolders: 0, unknownTasks: 0 };
  const checked = { leftOut: 0, folders: 0, tasks: 0, slipped: 0 };
  const delivered = [];
  const unknown = new Set();
  for (const [index, next] of sessions.slice(1).entries()) {
    const old = sessions[index];
    const { told } = next.views[0];
    if (!told.includes(`BY ${old.id}`)) faults.noHandoff++;
    if (told.includes("<prompt>\n")) checked.slipped++;

    delivered.push(...old.directives);
    const listed = new Set(listedIn(told));
    const carried = delivered.slice(-CARRIED_DIRECTIVES);
    for (const number of delivered) {
      const isDue = !isLeftOut(number) || carried.includes(number);
      if (isDue && !listed.has(number) && !told.includes(stage.directives.get(number))) unknown.add(number);
    }
    checked.leftOut += old.directives.filter(isLeftOut).length;

    const folder = folderOf(old, stage);
    if (folder) checked.folders++;
    if (folder && !told.includes(folder)) faults.unknownFolders++;

    const tasks = tasksOf(old);
    checked.tasks += tasks.length;
    faults.unknownTasks += tasks.filter((subject) => !told.includes(subject)).length;
  }
  faults.unknownDirectives = unknown.size;
  return { faults, checked };
}
