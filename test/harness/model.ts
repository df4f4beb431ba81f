/** A prompt with this in it makes the context 31% full from then on. */
export const FULL = "ctx=310000";

/** A request's text without our briefing, which quotes the old session. */
export function own(text) {
  return text.replace(/<(prompt|handoff|asked|call|result|answer)( [^>]*)?>\n[\s\S]*?\n<\/\1>/g, "");
}

/** The path that an ask or a round's line names. */
export function pathIn(text) {
  return /(?:now to|the handoff) (\/[^\n]*?\/lanes\/\d+\/next-cycle\.md)/.exec(text)?.[1];
}

export function isAsk({ news }) {
  return news.includes("no fresh handoff");
}

export function writeHandoff(view, content) {
  return { tool: "Write", input: { file_path: pathIn(view.news ?? "") ?? pathIn(view.all), content } };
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
    const answer = await first(view) ??
      (isAsk(view)
        ? pathIn(view.news)
          ? writeHandoff(view, handoff(++handoffs))
          : { text: `<handoff>${handoff(++handoffs)}</handoff>` }
        : own(view.news).includes("<command-name>/loop") && !view.afterTool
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

/** A model that does as it is told by the prompts that end a loop, and that make crons again. */
export function obedient({ all, news, afterTool }) {
  const [, last = ""] = /[^]*(next-cycle: (?:the user has stopped|these crons are to run)[^]*)/.exec(own(all)) ?? [];
  if (!afterTool && own(news).includes("the user has stopped the loop")) {
    return { tools: [{ tool: "CronList", input: {} }, { tool: "ScheduleWakeup", input: { stop: true } }] };
  }
  if (!afterTool && own(news).includes("these crons are to run again")) {
    return { tools: last.match(/^\{"cron".*\}$/gm).map((input) => ({ tool: "CronCreate", input: JSON.parse(input) })) };
  }
  const ids = afterTool === "CronList" ? news.match(/^[\da-f]{8}(?= — .*\(recurring\))/gm) : undefined;
  if (ids) return { tools: ids.map((id) => ({ tool: "CronDelete", input: { id } })) };
}
