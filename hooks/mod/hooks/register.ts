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
  command: { run(input: { command: string }): Promise<unknown> };
  prompt: { submit(input: { text: string; asUser: boolean }): Promise<unknown> };
}
type Event = { agentId?: string };
type On = (name: string, handler: ($: Api, event: Event, next: (event: Event) => unknown) => unknown) => void;
type Order = { v: number; session: string; text: string; after: number; ahead: boolean; until: number };

let dir = "";
let running = false;
let promptAt = 0;
let obeying = false;
let eagerUntil = 0;
let timer: { cancel(): void } | undefined;

async function obey($: Api): Promise<void> {
  if (!await $.fs.exists(`${dir}/order.json`)) return;
  const order: Order = JSON.parse(await $.fs.read(`${dir}/order.json`));
  const allowed = (): boolean => (order.ahead || !running) && promptAt <= order.after && Date.now() < order.until;
  if (order.v !== 1 || order.session !== await $.session.id() || !allowed()) return;
  await $.fs.rename(`${dir}/order.json`, `${dir}/order.taken`);
  if (!allowed()) return;
  if (order.text === "/clear") await $.command.run({ command: "clear" });
  else await $.prompt.submit({ text: order.text, asUser: true });
  eagerUntil = Date.now() + 2000;
}

/** Looks often just after a turn, when an order is likely, and seldom while idle, since each look costs milliseconds. */
function watch($: Api): void {
  timer?.cancel();
  timer = $.clock.after(Date.now() < eagerUntil ? 30 : running ? 1000 : 3000, () => {
    watch($);
    if (obeying) return;
    obeying = true;
    // An order that is not taken is taken back by its writer, who reports a clear that never comes.
    obey($).catch(() => {}).finally(() => obeying = false);
  });
}

/** Tells the hooks that the mod is loaded in this session. */
async function show($: Api): Promise<void> {
  const { CLAUDE_PID: pid, CLAUDE_CODE_SESSION_ATTENDED: attended } = await $.process.hookEnv();
  if (!pid || attended === "0") return;
  dir = `${STATE}/lanes/${pid}`;
  await $.fs.write(`${dir}/mod`, await $.session.id());
  watch($);
}

export function register(on: On): void {
  on("session.start", async ($, event, next) => {
    await show($).catch(() => {});
    return next(event);
  });
  on("prompt.submit", (_$, event, next) => {
    promptAt = Date.now();
    return next(event);
  });
  on("turn.start", async ($, event, next) => {
    if (!event.agentId) {
      [running, promptAt] = [true, Date.now()];
      await show($).catch(() => {});
    }
    return next(event);
  });
  on("turn.complete", ($, event, next) => {
    if (!event.agentId) {
      [running, eagerUntil] = [false, Date.now() + 2000];
      if (dir) watch($);
    }
    return next(event);
  });
}
