// The mod driver's hand inside Claude Code. It decides nothing: it carries out an order file, if no prompt came first.
import { STATE } from "./state.ts";

/** The part of the mods API that is used. */
interface Api {
  fs: {
    exists(path: string): Promise<boolean>;
    read(path: string): Promise<string>;
    write(path: string, text: string): Promise<unknown>;
    rename(from: string, to: string): Promise<void>;
  };
  clock: { after(ms: number, run: () => void): { cancel(): void } };
  session: { id(): Promise<string> };
  process: { hookEnv(): Promise<Record<string, string>> };
  command: { run(input: { command: string; args?: string }): Promise<unknown> };
  prompt: { submit(input: { text: string; asUser: boolean }): Promise<{ drop?: unknown }> };
  tool: { call(input: Record<string, unknown>): Promise<{ result?: { jobs?: Listed[] } }> };
}
type Event = { agentId?: string; trigger?: string; instructions?: string; isInteractive?: boolean };
type On = (name: string, handler: ($: Api, event: Event, next: (event: Event) => unknown) => unknown) => void;
type Cron = { id?: string; schedule: string; prompt: string; recurring: boolean; durable?: boolean };
type Listed = { id: string; cron: string; prompt: string; durable?: boolean };

interface Order {
  v: number;
  id: string;
  session: string;
  text: string;
  /** A prompt after this time cancels it. */
  after: number;
  /** It may be carried out while a turn runs. */
  ahead: boolean;
  until: number;
  /** Crons to make or delete, instead of submitting the text. With `all`, the wake-up and all of this session's go too. */
  crons?: { make?: Cron[]; delete?: Cron[]; all?: boolean };
  /** For a clear: the message that replaces the conversation, and what marks that compaction as ours. */
  swap?: { message: string; instructions: string };
}

let dir = "";
let running = false;
let promptAt = 0;
let obeying = false;
let broken = false;
/** This is `claude -p`, or the SDK. */
let isScripted = false;
let hasWorked = false;
let eagerUntil = 0;
let drafts = 0;
/** The clear whose compaction has been started and not answered, and whether another has come ahead of it. */
let swapping: Order | undefined;
let overtaken = false;
let timer: { cancel(): void } | undefined;

/** Reads a file and takes it away; undefined if it is missing or not `wanted`. */
async function take($: Api, name: string, wanted: (text: string) => Promise<boolean>): Promise<string | undefined> {
  if (!await $.fs.exists(`${dir}/${name}.json`)) return;
  try {
    const text = await $.fs.read(`${dir}/${name}.json`);
    if (!await wanted(text)) return;
    await $.fs.rename(`${dir}/${name}.json`, `${dir}/${name}.taken`);
    return text;
  } catch (error) {
    // Its writer may have taken it back just now.
    if (await $.fs.exists(`${dir}/${name}.json`)) throw error;
  }
}

function isAllowed(order: Order): boolean {
  return (order.ahead || !running) && promptAt <= order.after && Date.now() < order.until;
}

async function listCrons($: Api): Promise<Listed[]> {
  const jobs = (await $.tool.call({ tool: "CronList" })).result?.jobs;
  if (!jobs) throw new Error("The crons were not listed.");
  return jobs;
}

function isSameJob({ schedule, prompt }: Cron, job: Listed): boolean {
  return job.cron === schedule && job.prompt === prompt;
}

/** Someone may have made the same job again, and that one has another id. */
function isListedAs(cron: Cron, job: Listed): boolean {
  return isSameJob(cron, job) && (cron.id ?? job.id) === job.id;
}

/** A durable cron may be another session's, and goes only if it is named. */
async function deleteCrons($: Api, crons: Cron[], all = false): Promise<void> {
  const isDoomed = (job: Listed): boolean => (all && !job.durable) || crons.some((cron) => isListedAs(cron, job));
  if (all) await $.tool.call({ tool: "ScheduleWakeup", stop: true });
  for (const { id } of (await listCrons($)).filter(isDoomed)) await $.tool.call({ tool: "CronDelete", id });
  if ((await listCrons($)).some(isDoomed)) throw new Error("A cron was not deleted.");
}

async function missingCrons($: Api, crons: Cron[]): Promise<Cron[]> {
  const jobs = await listCrons($);
  return crons.filter((cron) => !jobs.some((job) => isSameJob(cron, job)));
}

async function restoreCrons($: Api, crons: Cron[]): Promise<void> {
  for (const { schedule, prompt, recurring, durable = false } of await missingCrons($, crons)) {
    await $.tool.call({ tool: "CronCreate", cron: schedule, prompt, recurring, durable });
  }
  if ((await missingCrons($, crons)).length > 0) throw new Error("A cron was not made.");
}

/** Writes a file in one step, as hooks may read it at any time. */
async function publish($: Api, name: string, text: string): Promise<void> {
  // A few names take turns, so that drafts do not pile up on a full disk.
  const draft = `${dir}/${name}.${++drafts % 4}`;
  await $.fs.write(draft, text);
  await $.fs.rename(draft, `${dir}/${name}`);
}

function tell($: Api, { id, session }: Order, outcome: "swapped" | "skipped" | "refused" | "done"): Promise<void> {
  return publish($, "outcome.json", JSON.stringify({ id, session, outcome, at: Date.now() }));
}

/** Submits an order's text. After Escape, Claude Code refuses that until someone types. */
async function submit($: Api, order: Order): Promise<void> {
  const { text } = order;
  const [, command, args] = /^\/(clear|loop|goal)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  const isRefused = command
    ? await $.command.run(args ? { command, args } : { command }).then(() => false, () => true)
    : "drop" in await $.prompt.submit({ text, asUser: true });
  if (isRefused) await tell($, order, "refused");
}

/** Starts a compaction for `answerCompaction` to answer. Where there is no such command, it runs the order's `/clear`. */
async function clearInPlace($: Api, order: Order, instructions: string): Promise<void> {
  swapping = order;
  overtaken = false;
  try {
    await $.command.run({ command: "compact", args: instructions });
  } catch (error) {
    if (!swapping) throw error;
    await (isAllowed(order) ? submit($, order) : tell($, order, "skipped"));
  } finally {
    swapping = undefined;
  }
}

/** Replaces the conversation, with no request to the model. Gives nothing for a compaction that is not ours. */
async function answerCompaction($: Api, { agentId, trigger, instructions }: Event): Promise<object | undefined> {
  const order = swapping;
  if (!order?.swap || agentId || trigger === "precompute") return;
  if (instructions !== order.swap.instructions) {
    overtaken = true;
    return;
  }
  swapping = undefined;
  const isCalledOff = overtaken || promptAt > order.after;
  const isTold = await tell($, order, isCalledOff ? "skipped" : "swapped").then(() => true, () => false);
  if (isCalledOff || !isTold) return { skip: "next-cycle has put the clear off." };
  return { messages: [{ role: "user", text: order.swap.message, toolUses: [] }] };
}

async function obey($: Api): Promise<void> {
  const text = await take($, "job", async (text) => {
    const order: Order = JSON.parse(text);
    return order.v === 2 && order.session === await $.session.id() && isAllowed(order);
  });
  if (text === undefined) return;
  const order: Order = JSON.parse(text);
  if (!isAllowed(order)) await tell($, order, "skipped");
  else if (order.swap) await clearInPlace($, order, order.swap.instructions);
  else if (order.crons) {
    if (order.crons.make) await restoreCrons($, order.crons.make);
    if (order.crons.delete) await deleteCrons($, order.crons.delete, order.crons.all);
    await tell($, order, "done");
  } else await submit($, order);
  eagerUntil = Date.now() + 2000;
}

/** A mod that cannot do its work must not look as if it could, so that the hooks take another driver. */
async function hide($: Api): Promise<void> {
  broken = true;
  timer?.cancel();
  if (dir) await $.fs.write(`${dir}/mod`, "");
}

/** Often just after a turn, when an order is likely, and seldom while idle, since each look costs milliseconds. */
function lookInterval(): number {
  if (Date.now() < eagerUntil) return 30;
  return running ? 1000 : 3000;
}

function watch($: Api): void {
  timer?.cancel();
  if (broken) return;
  timer = $.clock.after(lookInterval(), () => {
    watch($);
    if (obeying) return;
    obeying = true;
    obey($).catch(() => hide($)).catch(() => {}).finally(() => obeying = false);
  });
}

/** Tells the hooks that the mod is loaded in this session, once it has shown that it can take an order. */
async function show($: Api): Promise<void> {
  const { CLAUDE_PID: pid } = await $.process.hookEnv();
  if (!pid || isScripted || broken) return;
  if (!dir) {
    dir = `${STATE}/lanes/${pid}`;
    await $.fs.write(`${dir}/trial.json`, "{}");
    await take($, "trial", () => Promise.resolve(true));
  }
  watch($);
  await publish($, "mod", await $.session.id());
  hasWorked = true;
}

/** Escape can cut a turn's start short, which says nothing against a mod that has worked. */
async function showOrHide($: Api): Promise<void> {
  await show($).catch(() => hasWorked ? undefined : hide($)).catch(() => {});
}

/** Called by Claude Code when it loads the mod. */
export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    isScripted = event.isInteractive === false;
    await showOrHide($);
    return next(event);
  });
  on("session.compact", async ($, event, next) => await answerCompaction($, event) ?? next(event));
  on("prompt.submit", (_$, event, next) => {
    promptAt = Date.now();
    return next(event);
  });
  on("turn.start", async ($, event, next) => {
    if (!event.agentId) {
      running = true;
      promptAt = Date.now();
      await showOrHide($);
    }
    return next(event);
  });
  on("turn.complete", ($, event, next) => {
    if (!event.agentId) {
      running = false;
      eagerUntil = Date.now() + 2000;
      if (dir) watch($);
    }
    return next(event);
  });
}
