/** The rows of a result: a label, and the names of its figures or faults. */
const ROWS = [
  ["Clears", "clears"],
  ["Directives, and those left out of the handoff", "directives", "leftOut"],
  ["Changed folders, open tasks, calls that failed after the handoff", "folders", "tasks", "failedCalls"],
  ["Drafts, dialogs, killed watchers", "draft", "dialog", "kill"],
  ["Hung turns, slow but healthy turns", "hang", "slow"],
  ["Short outages, long outages, usage limits, crashes", "shortOutage", "longOutage", "limit", "crash"],
  ["Cycles with send, with stop and resume, with a relaunch", "sent", "stop", "relaunch"],
  ["Rounds, API errors, revivals, stalls", "rounds", "errors", "revivals", "stalls"],
  ["Events after a stop, queues in an outage", "eventAfterStop", "queueInOutage"],
  ["Prompts over a job that was cut off, subagents that gave orders", "typedOver", "foreignWords"],
  ["Clears called off, steps that failed", "withdrawn", "unsent"],
  ["Turns during a stop, jobs out of order", "ranInStop", "outOfOrder"],
  ["Retries over a later prompt, turns not told what they had to be", "spokeOver", "notTold"],
  ["Contexts given another's words as the user's", "carriedForeign"],
  ["Directives lost, fused, delivered twice", "lost", "fused", "twice"],
  ["Directives, folders, tasks unknown to the next context", "unknownDirectives", "unknownFolders", "unknownTasks"],
  ["Failed calls unknown to it, contexts without the standing rule", "unknownFailures", "unknownRule"],
  ["Drafts changed, dialogs answered", "draftsChanged", "dialogsAnswered"],
  ["Clears without a handoff, clears that never came", "noHandoff", "neverCame"],
  ["Rounds not revived, revived during a limit, run in excess", "notRevived", "duringLimit", "extraRounds"],
  ["Cycles that did not end with exactly one loop, stops that failed", "notOneLoop", "notStopped"],
  ["Stalls untold, told twice, never closed", "untold", "toldTwice", "neverClosed"],
  ["False alarms, messages that the webhook missed or got twice", "falseAlarms", "webhookDiffers"],
  ["Figures of `report` that differ from the soak's", "reportDiffers"],
  ["Processes left", "processesLeft"],
  ["Undisturbed cycles, and their median ms from verdict to new context", "calm", "medianMs"],
  ["Seconds in all", "seconds"],
];

/** A soak's result as text: its figures and faults, then what `next-cycle report` said. */
export function summaryOf({ figures, faults, details, reportText }) {
  const values = { ...figures, ...faults };
  const width = Math.max(...ROWS.map(([label]) => label.length));
  const rows = ROWS.map(([label, ...names]) => `${label.padEnd(width)}  ${names.map((n) => values[n]).join(", ")}`);
  return [...rows, ...details, "", "$ next-cycle report", reportText].join("\n");
}

/** The faults that a soak found, each with its count. */
export function faultsOf({ faults }) {
  return Object.entries(faults).filter(([, count]) => count > 0).map(([name, count]) => `${name}: ${count}`);
}
