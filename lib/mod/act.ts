/** Taking a step. Each throws if Claude Code refuses it. */
import { parseObject, string } from "../core/json.ts";
import type { Lane } from "../lane/lane.ts";
import { onProbed } from "../lane/outage.ts";
import { differences, roundCommand } from "../lane/schedule.ts";
import type { Step } from "../lane/steps.ts";
import type { Prompt } from "../lane/turn.ts";
import { ASKS, finishText, GO_ON, jobText, linesFor } from "../lane/wording.ts";
import { clear } from "./clear.ts";
import { type Api, apply, note, type Owner, tellModel } from "./owner.ts";

/** A command's prompt follows it within milliseconds. */
const ENTERING_MS = 5000;
const PROBE_MS = 15_000;

/** The `/loop` or `/goal` that a text is, if it is one. */
function commandIn(text: string): Prompt["command"] {
  const [, name, args = ""] = /^\/(loop|goal)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  return name ? { name, args } : undefined;
}

/** Submits a prompt, and waits until the model has it, so that the next look cannot submit it again. */
async function submit($: Api, owner: Owner, given: Prompt): Promise<void> {
  const prompt = { ...given, command: commandIn(given.text) };
  const { command, by, text } = prompt;
  owner.entering.push(prompt);
  try {
    if (command) await $.command.run({ command: command.name, args: command.args });
    else {
      await tellModel($, linesFor(owner.lane, prompt, owner.settings, Date.now()));
      // Only the user's own words are submitted as theirs.
      const { drop } = await $.prompt.submit(by === "user" ? { text: jobText(text), asUser: true } : { text });
      // The reason may quote the job, which the journal must not.
      if (drop !== undefined) throw new Error("a hook or Claude Code itself blocked the prompt.");
    }
    for (let waited = 0; owner.entering.includes(prompt) && waited < ENTERING_MS; waited += 10) await $.clock.sleep(10);
  } finally {
    owner.entering = owner.entering.filter((other) => other !== prompt);
  }
}

/** Makes and deletes crons, and ends a wake-up or a goal that is not wanted. None of that takes a request. */
async function sync($: Api, owner: Owner): Promise<void> {
  const { lane, schedule = [], goal } = owner;
  const { make, remove, endsGoal } = differences(lane, { schedule, goal });
  const answers = [];
  try {
    for (const { id } of remove) answers.push(await $.tool.call({ tool: "CronDelete", id }));
    for (const wanted of make) {
      const { cron, prompt, recurring = false, durable = false } = wanted;
      const made = await $.tool.call({ tool: "CronCreate", cron, prompt, recurring, durable });
      if (made.result && !made.isError) wanted.id = made.result.id;
      answers.push(made);
    }
    if (!lane.round && remove.length > 0) await $.tool.call({ tool: "ScheduleWakeup", stop: true });
  } finally {
    owner.schedule = undefined;
  }
  if (answers.some(({ deny, isError }) => deny || isError)) throw new Error("Claude Code refused to change a cron.");
  if (make.length > 0) note(owner, { event: "restored", reason: "crons", text: "The crons were made again." });
  if (!endsGoal) return;
  owner.goal = undefined;
  await $.command.run({ command: "goal", args: "clear" }).catch((error) => {
    owner.goal = goal;
    throw error;
  });
}

async function probe($: Api, owner: Owner): Promise<void> {
  const request = { model: await $.session.model(), prompt: "Say OK.", maxTokens: 16, timeoutMs: PROBE_MS };
  const answer = await $.model.complete(request).catch(() => undefined);
  apply(owner, (change) => onProbed(change, Boolean(answer?.isAnswered || answer?.reason === "empty-reply")));
}

/** A `/loop` or a `/goal` that was sent and cut off is simply run again, unless it has made its cron. */
function retryOf(lane: Lane): Prompt {
  const text = lane.job?.text ?? "";
  const hasCron = lane.crons.some(({ prompt }) => text.includes(prompt));
  return { by: "us", text: commandIn(text) && !hasCron ? text : finishText(lane), isRetry: true };
}

/** Takes a step. */
export async function act($: Api, owner: Owner, step: Step): Promise<void> {
  const { lane, paths } = owner;
  switch (step) {
    case "sync":
      return sync($, owner);
    case "probe":
      return probe($, owner);
    case "clear":
      return clear($, owner);
    case "send": {
      const jobId = lane.queue[0]?.id;
      const { text } = parseObject(await $.fs.read(`${paths.inbox}/${jobId}.taken`));
      return submit($, owner, { by: "user", text: string(text), jobId });
    }
    case "finish":
      return submit($, owner, retryOf(lane));
    case "round":
      return submit($, owner, { by: "us", text: roundCommand(lane.round?.prompt ?? "") });
    case "goal":
      return submit($, owner, { by: "us", text: `/goal ${lane.goal}` });
    case "ask":
      return submit($, owner, { by: "us", text: ASKS["not-fresh"] });
    case "go-on":
      return submit($, owner, { by: "us", text: GO_ON });
  }
}
