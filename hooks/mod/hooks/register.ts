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
  prompt: { submit(input: { text: string; asUser: boolean }): Promise<unknown> };
  tool: { call(input: Record<string, unknown>): Promise<{ result?: { jobs?: { cron: string; prompt: string }[] } }> };
}
type Event = { agentId?: string };
type On = (name: string, handler: ($: Api, event: Event, next: (event: Event) => unknown) => unknown) => void;
type Cron = { schedule: string; prompt: string; recurring: boolean };

interface Order {
  v: number;
  session: string;
  text: string;
  /** A prompt after this time cancels it. */
  after: number;
  /** It may be carried out while a turn runs. */
  ahead: boolean;
  until: number;
  /** Crons to make, instead of submitting the text. */
  crons?: Cron[];
}

let dir = "";
let running = false;
let promptAt = 0;
let obeying = false;
let broken = false;
let eagerUntil = 0;
let drafts = 0;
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

async function missingCrons($: Api, crons: Cron[]): Promise<Cron[]> {
  const jobs = (await $.tool.call({ tool: "CronList" })).result?.jobs ?? [];
  return crons.filter(({ schedule, prompt }) => !jobs.some((job) => job.cron === schedule && job.prompt === prompt));
}

async function restoreCrons($: Api, crons: Cron[]): Promise<void> {
  for (const { schedule, prompt, recurring } of await missingCrons($, crons)) {
    await $.tool.call({ tool: "CronCreate", cron: schedule, prompt, recurring });
  }
  if ((await missingCrons($, crons)).length > 0) throw new Error("A cron was not made.");
}

async function obey($: Api): Promise<void> {
  const text = await take($, "order", async (text) => {
    const order: Order = JSON.parse(text);
    return order.v === 1 && order.session === await $.session.id() && isAllowed(order);
  });
  if (text === undefined) return;
  const order: Order = JSON.parse(text);
  if (!isAllowed(order)) return;
  const [, command, args] = /^\/(clear|loop|goal)(?:\s+([\s\S]*))?$/.exec(order.text) ?? [];
  if (order.crons) {
    await restoreCrons($, order.crons);
    await $.fs.write(`${dir}/order.done`, `${order.until}`);
  } else if (command) await $.command.run(args ? { command, args } : { command });
  else await $.prompt.submit({ text: order.text, asUser: true });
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
  const { CLAUDE_PID: pid, CLAUDE_CODE_SESSION_ATTENDED: attended } = await $.process.hookEnv();
  if (!pid || attended === "0" || broken) return;
  if (!dir) {
    dir = `${STATE}/lanes/${pid}`;
    await $.fs.write(`${dir}/trial.json`, "{}");
    await take($, "trial", () => Promise.resolve(true));
  }
  watch($);
  // The turn does not wait for this, so its hooks may read the file meanwhile, and the next turn may write it too.
  const draft = `${dir}/mod.${++drafts}`;
  await $.fs.write(draft, await $.session.id());
  await $.fs.rename(draft, `${dir}/mod`);
}

/** Called by Claude Code when it loads the mod. */
export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    await show($).catch(() => hide($)).catch(() => {});
    return next(event);
  });
  on("prompt.submit", (_$, event, next) => {
    promptAt = Date.now();
    return next(event);
  });
  on("turn.start", async ($, event, next) => {
    if (!event.agentId) {
      running = true;
      promptAt = Date.now();
      await show($).catch(() => hide($)).catch(() => {});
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
