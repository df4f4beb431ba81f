/** The scripted model of the token benchmark. It works out each request's size from what the request holds. */
import assert from "node:assert/strict";
import { HANDOFF, isAsk, scheduleWakeup } from "../harness/model.ts";

export const ROUND = "/loop work";
const START_TOKENS = 30_000;
const ROUND_TOKENS = 12_000;
export const STEPS_A_ROUND = 4;
export const CHARS_A_TOKEN = 4;
export const NOTES_CHARS = 2000;

/** What the model keeps for the next context. A handoff and a compaction's summary are the same text. */
const NOTES = "The goal, what is done, what is next, and where to look. ".repeat(40).slice(0, NOTES_CHARS);
const WRITE_HANDOFF = { tool: HANDOFF, input: { text: NOTES } };
const ROUND_END = "The round is over.";
/** Claude Code puts a hook's text into one block with text of its own. */
const PIECE_START =
  /(?=<system-reminder>|\b\w+ hook additional context:|^# Environment$|^Today's date is|^# MCP Server|^The following skills)/m;

function blocksOf({ content }) {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function textOf(block) {
  if (block.type === "tool_use") return JSON.stringify(block.input);
  if (block.type === "tool_result") return blocksOf(block).map(textOf).join("\n");
  return block.text ?? "";
}

/** Whether a block is a step of the work itself, which makes the context a quarter of a round larger. */
function isStep(block) {
  return block.type === "tool_use" ? block.name !== HANDOFF : block.text === ROUND_END;
}

/** The text that is there only to keep the context small: lines, asks, handoffs, a briefing, a summary, our tool. */
function overheadOf(blocks, tools) {
  const pieces = blocks.flatMap((block) => textOf(block).split(PIECE_START));
  const text = pieces.filter((piece) => /next-cycle|<asked /.test(piece) || piece.includes(NOTES)).join("");
  assert.ok(!text.includes("Available agent types"), "Claude Code's own opening text was counted as ours");
  return text + JSON.stringify(tools.filter(({ name }) => name === HANDOFF));
}

function isCompaction({ news }) {
  return news.includes("summary of the conversation");
}

function tokensIn(text) {
  return Math.ceil(text.length / CHARS_A_TOKEN);
}

/** The replies of one round. If its line says so, the handoff is written in the same step as the wake-up. */
function planRound({ news }, file) {
  const read = { tool: "Read", input: { file_path: file } };
  const handoff = news.includes("Call the handoff tool") ? [WRITE_HANDOFF] : [];
  return [{ tools: [read] }, { tools: [read] }, { tools: [...handoff, scheduleWakeup(ROUND)] }, { text: ROUND_END }];
}

/**
 * A model that reads `file` twice, schedules its wake-up and ends the round. `contexts` gets the figures of each
 * context: a new one opens when a clear or a compaction has taken steps away.
 */
export function tokenModel(file) {
  const model = { contexts: [], rounds: 0, error: undefined, script };
  let plan = [];
  let stepsBefore = Infinity;

  function contextFor(view, steps) {
    if (steps < stepsBefore) {
      const counts = { tokens: 0, requests: 0, steps: 0, compactions: 0 };
      model.contexts.push({ ...counts, hasNotes: view.all.includes(NOTES) });
    }
    stepsBefore = steps;
    return model.contexts.at(-1);
  }

  function nextReply(view, context) {
    if (plan.length === 0) {
      assert.ok(view.news.includes("/loop") && !isAsk(view), `An unexpected request: ${view.news}`);
      plan = planRound(view, file);
    }
    const reply = plan.shift();
    context.steps++;
    if (reply.text === ROUND_END) model.rounds++;
    return reply;
  }

  function answer(view) {
    const blocks = view.body.messages.flatMap(blocksOf);
    const failed = blocks.find((block) => block.is_error);
    assert.ok(!failed, `A tool call failed: ${JSON.stringify(failed)}`);
    // A clear keeps the last reply, without the work that it stands for here.
    const briefingAt = blocks.findLastIndex(({ text }) => text?.includes("next-cycle cleared the context at"));
    const steps = blocks.slice(briefingAt + 1).filter(isStep).length;
    const tokens = START_TOKENS + steps * ROUND_TOKENS / STEPS_A_ROUND + tokensIn(overheadOf(blocks, view.body.tools));

    const context = contextFor(view, steps);
    context.tokens += tokens;
    context.requests++;
    context.lastTokens = tokens;
    if (!isCompaction(view)) return { tokens, ...nextReply(view, context) };
    context.compactions++;
    return { tokens, text: `<summary>${NOTES}</summary>` };
  }

  // An error in the API's handler would end the process with its sessions still running.
  function script(view) {
    try {
      return answer(view);
    } catch (error) {
      model.error ??= error;
      return { status: 400 };
    }
  }

  return model;
}
