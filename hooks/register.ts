// The mod. Claude Code loads this file, and it lists all that the lane's owner hears. lib/mod/loop.ts does the acting.
import type { On, PromptSubmitInput } from "claude-code";
import { onAutoCompaction } from "../lib/lane/clearing.ts";
import { isWatched } from "../lib/lane/lane.ts";
import { GATE_GONE } from "../lib/lane/problems.ts";
import { beginDueStop } from "../lib/lane/settle.ts";
import { onExit } from "../lib/lane/succession.ts";
import {
  type Ending,
  isKeptBack,
  onKeptBack,
  onPrompt,
  onTurnEnded,
  type Prompt,
  startsWork,
} from "../lib/lane/turn.ts";
import { HANDOFF_TOOL, linesFor } from "../lib/lane/wording.ts";
import { askPlace, askUsage } from "../lib/mod/ask.ts";
import { readCalls } from "../lib/mod/calls.ts";
import { answerCompaction, followClear, leaveConversation, OUR_COMPACTION, PUT_OFF } from "../lib/mod/clear.ts";
import { keepLooking } from "../lib/mod/loop.ts";
import {
  type Api,
  current,
  expectVerdict,
  hear,
  logAndNotify,
  type Owner,
  publish,
  setCurrent,
  tellModel,
} from "../lib/mod/owner.ts";
import { isInConversation, isUsers, onRow } from "../lib/mod/rows.ts";
import { movedSessions, openLane, takeOverSession, takeOverWork } from "../lib/mod/take_over.ts";
import { followTools } from "../lib/mod/tools.ts";

const MOST_SKILLS = 20;

/** A person has typed, which lifts the guard that Claude Code puts up after Escape. */
function onTyping($: Api, owner: Owner): void {
  if (owner.lane.view.isEscaped) $.ui.status(undefined);
  owner.wasEscaped = owner.lane.view.isEscaped = undefined;
  hear(owner, ({ lane }) => lane.tries = {});
}

function promptOf({ text, command, origin }: PromptSubmitInput): Prompt {
  const by = isUsers(origin) ? "user" : origin.kind === "scheduled-trigger" ? "schedule" : "event";
  return { by, text, command, isRetry: origin.kind === "auto-continuation" };
}

/** Leaves out the words whose rows `action` takes out of the conversation, as `/rewind` does. */
async function followTakingBack<Result>($: Api, owner: Owner, action: () => Promise<Result>): Promise<Result> {
  const { context } = owner.lane;
  const lookUp = () => Promise.all(context.words.map(({ row }) => row ? isInConversation($, row) : false));
  const before = await lookUp();
  const result = await action();
  const after = await lookUp();
  context.words = context.words.filter((_, index) => after[index] || !before[index]);
  return result;
}

function followPrompts(on: On): void {
  on("prompt.submit", async ($, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    // Claude Code does not wait for the handler of a turn's end. That reads the calls too, and so is done after this.
    await readCalls($, owner);
    const { lane, settings, schedule } = owner;
    const isOurs = event.origin.kind === "plugin" && event.origin.name === "next-cycle";
    const prompt = (isOurs && owner.entering.findLast(({ command }) => command)) || promptOf(event);
    if (isUsers(event.origin)) onTyping($, owner);
    // Escape at an idle prompt cancels the wake-up, and no event tells of that.
    if (prompt.command?.name === "loop" && prompt.by === "user") owner.schedule = undefined;
    // An event that has waited for a turn's end comes before our next look.
    if (prompt.by === "event" && owner.entering.length === 0) hear(owner, beginDueStop);
    if (isKeptBack(lane, prompt, Date.now())) {
      owner.schedule = undefined;
      hear(owner, (change) => onKeptBack(change, prompt));
      return { drop: "next-cycle: the lane is stopped." };
    }
    // A durable cron is listed in every session of the project. One that fires here is this lane's.
    const fired = prompt.by === "schedule" && schedule?.find((cron) => cron.durable && cron.prompt === prompt.text);
    if (fired && !lane.crons.some(({ id }) => id === fired.id)) lane.crons.push(fired);
    if (lane.turn && isUsers(event.origin)) lane.turn.hasQueuedPrompt = true;

    const mayTakeOver = prompt.by === "user" && startsWork(prompt.command);
    const briefing = mayTakeOver ? await takeOverWork($, owner, prompt.text) : [];
    const lines = [...briefing, ...linesFor(lane, prompt, settings, Date.now())].filter(Boolean);
    if (isOurs) {
      await tellModel($, lines);
      return next(event);
    }
    owner.entering.push(prompt);
    if (event.turnId) await publish($, owner);
    const answer = await next({ ...event, context: [...event.context ?? [], ...lines] });
    if (answer.drop !== undefined) owner.entering = owner.entering.filter((other) => other !== prompt);
    return answer;
  });
  on("command.run", async ($, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    await readCalls($, owner);
    if (isUsers(event.origin)) onTyping($, owner);
    if (event.command === "clear") owner.isOthersClear = true;
    return next(event).finally(() => {
      owner.isOthersClear = undefined;
      if (event.command === "goal" && owner.goal !== undefined) hear(owner, () => owner.isGoalUnread = true);
    });
  });
  on("skill.prompt", (_$, event, next) => {
    const context = current()?.lane.context;
    const skill = `- ${event.skill}${event.path ? `, in ${event.path}` : ""}`;
    if (context && event.skill !== "loop") {
      context.skills = [...new Set([...context.skills, skill])].slice(-MOST_SKILLS);
    }
    return next(event);
  });
}

/** Claude Code calls it an answer also where a dialog or another tool's hook has ended the turn. */
function endingOf({ lane, repliedAt, wasRefused }: Owner, reason: "answer" | "aborted" | "error" | "refusal"): Ending {
  if (reason === "aborted" || (reason === "answer" && wasRefused)) return "interrupted";
  const hadStop = repliedAt !== undefined || Boolean(lane.turn?.stops.length);
  return reason === "answer" && !hadStop ? "hook" : reason;
}

/** The rows of tool calls are left out, as lib/mod/calls.ts reads those. A subagent's replies show that it makes progress. */
function followRows(on: On): void {
  on("session.append", { door: ["prompt", "command", "delivery", "note", "notice"] }, async ($, row, next) => {
    await onRow($, row);
    return next(row);
  });
  on("session.append", { door: "response", message: { content: { type: "text" } } }, async ($, row, next) => {
    await onRow($, row);
    return next(row);
  });
  on("session.append", { door: "attachment", message: { name: "goal_status" } }, async ($, row, next) => {
    await onRow($, row);
    return next(row);
  });
  on("session.append", { door: ["response", "tool-result"], agentId: /^./ }, async ($, row, next) => {
    await onRow($, row);
    return next(row);
  });
}

function followTurns(on: On): void {
  on("turn.start", (_$, event, next) => {
    const owner = current();
    if (!owner || event.agentId) return next(event);
    // No row has shown whose prompt this is, so it is not the user's.
    const prompt = owner.entering.find(({ by }) => by === "schedule" || by === "event") ?? { by: "event", text: "" };
    if (owner.lane.turn) return next(event);
    owner.entering = owner.entering.filter((other) => other !== prompt);
    hear(owner, (change) => onPrompt(change, prompt));
    return next(event);
  });
  on("turn.complete", async ($, event, next) => {
    const owner = current();
    if (!owner || event.agentId) return next(event);
    await readCalls($, owner);
    const { lane, repliedAt, errorRow } = owner;
    const ending = endingOf(owner, event.reason);
    const word = lane.context.words.findLast(({ at }) => at >= (lane.turn?.since ?? Infinity));
    if (ending === "answer" && repliedAt && isWatched(lane)) lane.noted["hooks-gone"] = GATE_GONE;
    if (ending === "error" && errorRow) owner.unreadErrors.push(errorRow);
    if (owner.goal !== undefined) owner.isGoalUnread = true;
    owner.schedule = owner.repliedAt = owner.errorRow = undefined;
    owner.calls.clear();
    hear(owner, (change) => onTurnEnded(change, ending, event.answer));
    // Escape before the first reply puts the prompt back in the input box.
    if (ending === "interrupted" && word?.row && !await isInConversation($, word.row)) {
      lane.context.words = lane.context.words.filter((other) => other !== word);
    }
    return next(event);
  });
  on("session.state", async ($, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    if (event.status === "waiting") {
      await readCalls($, owner);
      for (const call of owner.calls.values()) call.hadDialog = true;
    }
    hear(owner, () => owner.idleSince = undefined);
    return next(event);
  });
  on("session.stop", (_$, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    owner.wasEscaped = true;
    // Escape cancels a wake-up, too.
    hear(owner, () => owner.schedule = undefined);
    return next(event);
  });
  on("session.measure", (_$, event, next) => {
    const lane = current()?.lane;
    const { tokens } = event.context;
    if (lane?.view.reading && tokens) lane.view.reading.tokens = tokens;
    return next(event);
  });
}

function followClears(on: On): void {
  on("session.compact", async ($, event, next) => {
    const owner = current();
    if (event.instructions === OUR_COMPACTION) {
      return owner ? answerCompaction($, owner, event, () => next(event)) : PUT_OFF;
    }
    if (!owner || event.agentId || event.trigger === "precompute") return next(event);
    await askUsage($, owner);
    if (event.trigger === "auto") hear(owner, onAutoCompaction);
    if (owner.lane.clear?.waitsFor === "us") owner.lane.clear = undefined;
    return next(event);
  }).catch((_$, event, next) => event.instructions === OUR_COMPACTION ? PUT_OFF : next(event));
  // Other tools' hooks have run by now. Blocking keeps Claude Code from paying for a summary that we would not use.
  on("classic.PreCompact", async (_$, event, next) => {
    const answer = await next(event);
    return event.custom_instructions === OUR_COMPACTION ? { ...answer, block: "next-cycle clears instead." } : answer;
  });
  on("classic.UserPromptSubmit", (_$, event, next) => {
    const owner = current();
    if (owner) owner.lane.view.hearsHooks = true;
    return next(event);
  });
  on("classic.Stop", async ($, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    owner.lane.view.hearsHooks = true;
    // A turn may end with no text after its last call.
    if (owner.repliedAt === undefined) await readCalls($, owner);
    expectVerdict(owner);
    return next(event);
  });
  on("session.load", async ($, event, next) => {
    const owner = current();
    if (!owner) return next(event);
    if (!event.id && event.messages?.length === 0) {
      return followClear($, owner, owner.clearing !== undefined && !owner.isOthersClear, () => next(event));
    }
    const loaded = event.messages ? await followTakingBack($, owner, () => next(event)) : await next(event);
    if (!loaded.id) return loaded;
    owner.lane.place = await askPlace($, owner.lane.place);
    owner.schedule = owner.newestRow = owner.counted = undefined;
    if (owner.lane.handoff) owner.lane.handoff.isCurrent = false;
    hear(owner, ({ lane }) => lane.clear = undefined);
    if (event.messages) return loaded;
    await leaveConversation($, owner, "Someone opened another conversation.");
    await takeOverSession($, owner);
    return loaded;
  });
}

/** Called by Claude Code when it loads the mod. */
export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    if (!event.isInteractive) return next(event);
    const owner = setCurrent(await openLane($));
    await $.tool.register({ ...HANDOFF_TOOL, isDeferred: false });
    $.clock.after(1, () => keepLooking($, owner));
    return next(event);
  });
  on("session.end", async ($, event, next) => {
    const owner = current();
    if (!owner || ["clear", "resume", "unload"].includes(event.reason)) return next(event);
    const isMoved = (await movedSessions($)).some(({ from }) => from === event.sessionId);
    hear(owner, (change) => onExit(change, isMoved ? "moved" : event.reason === "other" ? "signal" : "exit"));
    await publish($, owner);
    await logAndNotify($, owner);
    return next(event);
  });
  followPrompts(on);
  followRows(on);
  followTurns(on);
  followTools(on);
  followClears(on);
}
