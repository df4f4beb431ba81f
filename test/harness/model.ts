/** A prompt with this in it makes the context 31% full from then on. */
export const FULL = "ctx=310000";

/** A request's text without our briefing, which quotes the old session. */
export function own(text) {
  return text.replace(/<(prompt|handoff|asked|call|result|answer)( [^>]*)?>\n[\s\S]*?\n<\/\1>/g, "");
}

/** The name under which the model calls the handoff tool. */
export const HANDOFF = "mcp__next-cycle__handoff";

/** The path that the ask of an earlier release names. */
export function pathIn(text) {
  return /(?:now to|the handoff) (\/[^\n]*?\/lanes\/\d+\/next-cycle\.md)/.exec(text)?.[1];
}

export function isAsk({ news }) {
  return news.includes("no fresh handoff");
}

/** The call that writes a handoff: the tool's, unless an earlier release has named a path. */
export function writeHandoff(view, text, needs_you) {
  const path = pathIn(view.news ?? "");
  return path
    ? { tool: "Write", input: { file_path: path, content: text } }
    : { tool: HANDOFF, input: { text, needs_you } };
}

export function bash(command, more) {
  return { tool: "Bash", input: { command, description: "Work", ...more } };
}

export const STOP_LOOP = { tool: "ScheduleWakeup", input: { stop: true } };
export const OVERLOADED = { status: 529, errorType: "overloaded_error" };

/** The options of a session in which an API error ends the turn at once. */
export const NO_RETRIES = { env: { CLAUDE_CODE_MAX_RETRIES: "0" } };

/** What our prompt for a job that was cut off says. */
export const FINISH = "this job was cut off. Finish it, and";

export function isRound({ news, afterTool }) {
  return !afterTool && own(news).includes("<command-name>/loop");
}

export function scheduleWakeup(prompt, delaySeconds = 3600) {
  return { tool: "ScheduleWakeup", input: { delaySeconds, prompt, reason: "The next round.", noop: false } };
}

/**
 * A model that schedules a wake-up for /loop, writes a handoff only when asked, and otherwise says "Done.". `first`
 * may answer instead. The context's size is the last `ctx=N` in the conversation.
 */
export function model(
  first = () => {},
  { delaySeconds, tokens: usual = 20_000, handoff = (count) => `Handoff number ${count}.` } = {},
) {
  let handoffs = 0;
  return async (view) => {
    const tokens = Number([...own(view.all).matchAll(/ctx=(\d+)/g)].at(-1)?.[1] ?? usual);
    const isListing = !view.afterTool && own(view.news).includes("LIST THE CRONS");
    const answer = (isListing ? { tool: "CronList", input: {} } : await first(view)) ??
      (isAsk(view)
        ? writeHandoff(view, handoff(++handoffs))
        : isRound(view)
        ? scheduleWakeup("/loop carry on", delaySeconds)
        : { text: "Done." });
    return { tokens, ...answer };
  };
}

/** A tool call with more input. */
export function withInput(call, more) {
  return { ...call, input: { ...call.input, ...more } };
}

export function cronCreate(prompt, cron = "7 3 * * *") {
  return { tool: "CronCreate", input: { cron, prompt, recurring: true } };
}

/** A script that gives these answers in turn, starting at each prompt that holds `trigger`. */
export function steps(trigger, answers) {
  let left = [];
  return ({ news, afterTool }) => {
    if (!afterTool && own(news).includes(trigger)) left = [...answers];
    return left.shift();
  };
}

/** Answers the side request that checks a goal. */
export function goalChecker(isMet) {
  return (view) =>
    view.news.includes('"hook_event_name":"Stop"')
      ? { text: JSON.stringify({ ok: isMet(view), reason: "Checked." }) }
      : undefined;
}

/** The API's answer to a subscription that has reached a limit. */
export function usageLimit(resetsAt, kind = "five_hour") {
  const limit = {
    "status": "rejected",
    "reset": Math.ceil(resetsAt / 1000),
    "representative-claim": kind,
    "overage-status": "rejected",
  };
  const headers = Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, `${value}`]);
  return {
    status: 429,
    errorType: "rate_limit_error",
    headers: { ...Object.fromEntries(headers), "x-should-retry": "false" },
  };
}

/** A promise and its resolver, to hold the model or a test at one point. */
export function latch() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}

const QUESTION = {
  question: "Which?",
  header: "Pick",
  multiSelect: false,
  options: ["A", "B"].map((label) => ({ label, description: label })),
};

/** For each kind of dialog, a call that opens one in that box. */
export const DIALOGS = {
  permission: (box) => ({ tool: "Bash", input: { command: `touch ${box.root}/approved` } }),
  question: () => ({ tool: "AskUserQuestion", input: { questions: [QUESTION] } }),
};
