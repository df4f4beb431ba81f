/** The tool calls that the mod answers, or follows. */
import type { On } from "claude-code";
import { string } from "../core/json.ts";
import { HANDOFF_ROOM } from "../lane/briefing.ts";
import type { Change } from "../lane/lane.ts";
import { onCronMade, onWakeUpMade } from "../lane/schedule.ts";
import { maySchedule } from "../lane/turn.ts";
import { NO_SCHEDULING, USE_THE_TOOL } from "../lane/wording.ts";
import { addWord } from "../lane/words.ts";
import { saveHandoff } from "./calls.ts";
import { type Api, current, hear, type Owner, publish, read } from "./owner.ts";
import { DIRS } from "./site.ts";

/** As many lines as Claude Code's own Read gives at once. */
const WORDS_LINES = 2000;

/** The name of the file in a lane's folder that a path leads to. An old briefing may still name an earlier process's. */
function laneFile(path: unknown): string | undefined {
  const lanes = `${DIRS.state}/lanes/`;
  return string(path).startsWith(lanes) ? /^\d+\/([\w.-]+)$/.exec(string(path).slice(lanes.length))?.[1] : undefined;
}

function addDecision({ lane }: Owner, text: string): void {
  addWord(lane, { at: Date.now(), text, note: "dialog" });
}

/** Answers a Read of the lane's own words, which would open a dialog. To allow it at `tool.check` would slow every call. */
async function readWords($: Api, { paths }: Owner, { offset = 1, limit = WORDS_LINES }) {
  const all = (await read($, paths.words) ?? "").split("\n");
  const startLine = Math.max(1, offset);
  const lines = all.slice(startLine - 1, startLine - 1 + limit);
  const figures = { numLines: lines.length, startLine, totalLines: all.length };
  return { result: { type: "text" as const, file: { filePath: paths.words, content: lines.join("\n"), ...figures } } };
}

/** The model has changed its schedule. The gate may run next, and it reads the lane. */
async function hearSchedule($: Api, owner: Owner, rule: (change: Change) => void): Promise<void> {
  owner.schedule = undefined;
  hear(owner, rule);
  await publish($, owner);
}

/** Follows what the model schedules, and after a stop keeps it from that. */
function followScheduling(on: On): void {
  on("tool.call", { tool: "ScheduleWakeup" }, async ($, call, next) => {
    const owner = current();
    if (!owner) return next(call);
    if (!call.stop && !maySchedule(owner.lane)) return { deny: NO_SCHEDULING };
    const answer = await next(call);
    if (!answer.result || answer.isError) return answer;
    const at = answer.result.scheduledFor;
    if (call.stop) await hearSchedule($, owner, ({ lane }) => lane.round = undefined);
    else await hearSchedule($, owner, (change) => onWakeUpMade(change, call.prompt ?? "", at));
    return answer;
  });
  on("tool.call", { tool: "CronCreate" }, async ($, call, next) => {
    const owner = current();
    if (!owner) return next(call);
    if (!maySchedule(owner.lane)) return { deny: NO_SCHEDULING };
    const answer = await next(call);
    if (!answer.result || answer.isError) return answer;
    const { id, recurring, durable } = answer.result;
    const cron = { id, cron: call.cron, prompt: call.prompt, recurring, durable };
    await hearSchedule($, owner, (change) => onCronMade(change, cron));
    return answer;
  });
  on("tool.call", { tool: "CronDelete" }, async ($, call, next) => {
    const answer = await next(call);
    const owner = current();
    if (!owner || !answer.result || answer.isError) return answer;
    await hearSchedule($, owner, ({ lane }) => lane.crons = lane.crons.filter(({ id }) => id !== call.id));
    return answer;
  });
}

/** Registers the handlers for tool calls. */
export function followTools(on: On): void {
  followScheduling(on);
  on("tool.call", { tool: "mcp__next-cycle__handoff" }, async ($, call) => {
    const [owner, text] = [current(), string(call.text)];
    if (!owner || call.agentId) return { deny: "Only the main conversation has a handoff." };
    if (!text.trim() || text.length > HANDOFF_ROOM) {
      return { deny: `The text must have 1 to ${HANDOFF_ROOM} characters.` };
    }
    await saveHandoff($, owner, text, string(call.needs_you).trim().slice(0, 2000) || undefined);
    return { result: "Saved." };
  });
  // A conversation from before the tool was told to write a file in the lane's folder, which would open a dialog.
  on("tool.call", { tool: ["Write", "Edit", "Read"], file_path: /\/next-cycle[\w-]*\.md$/ }, async ($, call, next) => {
    const [owner, file] = [current(), laneFile(call.file_path)];
    if (!owner || !file || call.agentId) return next(call);
    if (call.tool === "Read" && file === "next-cycle-said.md") {
      // A rule of the user's has the last word.
      const { rule } = await $.tool.check({ tool: "Read", input: { file_path: owner.paths.words } });
      return rule ? next({ ...call, file_path: owner.paths.words }) : readWords($, owner, call);
    }
    if (call.tool !== "Write" || file !== "next-cycle.md") return { deny: USE_THE_TOOL };
    const { file_path: filePath, content } = call;
    await saveHandoff($, owner, content);
    const result = { type: "create" as const, filePath, content, structuredPatch: [], originalFile: null };
    return { result, context: [USE_THE_TOOL] };
  });
  on("tool.call", { tool: "AskUserQuestion" }, async (_$, call, next) => {
    const answer = await next(call);
    const owner = current();
    const answers = answer.result && !answer.isError ? Object.entries(answer.result.answers) : [];
    for (const [question, said] of answers) if (owner) addDecision(owner, `Asked "${question}", I said: ${said}`);
    return answer;
  });
  on("tool.call", { tool: "ExitPlanMode" }, async (_$, call, next) => {
    const answer = await next(call);
    const owner = current();
    const path = !answer.isError && !call.agentId && answer.result?.filePath;
    if (owner && path) addDecision(owner, `I approved the plan in ${path}`);
    return answer;
  });
}
