/** A prompt with this in it makes the context 31% full from then on. */
export const FULL = "ctx=310000";

/** A request's text without our briefing, which quotes the old session. */
export function own(text) {
  return text.replace(/<(prompt|handoff)>\n[\s\S]*?\n<\/\1>/g, "");
}

/** The path that an ask or a round's line names. */
export function pathIn(text) {
  return /(?:now to|the handoff) (\/[^\n]*?\/lanes\/\d+\/next-cycle\.md)/.exec(text)?.[1];
}

export function isAsk({ news }) {
  return news.includes("no fresh handoff");
}

export function writeHandoff(view, content) {
  return { tool: "Write", input: { file_path: pathIn(view.all), content } };
}

export function scheduleWakeup(prompt, delaySeconds = 3600) {
  return { tool: "ScheduleWakeup", input: { delaySeconds, prompt, reason: "The next round.", noop: false } };
}

/**
 * A model that schedules a wake-up for /loop, writes a handoff only when asked, and otherwise says "Done.". `first`
 * may answer instead. The context's size is the last `ctx=N` in the conversation.
 */
export function model(first = () => {}, { delaySeconds, handoff = (count) => `Handoff number ${count}.` } = {}) {
  let handoffs = 0;
  return async (view) => {
    const tokens = Number([...own(view.all).matchAll(/ctx=(\d+)/g)].at(-1)?.[1] ?? 20_000);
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

/** A promise and its resolver, to hold the model or a test at one point. */
export function latch() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}
