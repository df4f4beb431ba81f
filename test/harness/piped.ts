/** Stop events piped into hooks/stop.ts or hooks/gate.ts, with no Claude Code, no mod and no install. */
import { appendFileSync } from "node:fs";
import process from "node:process";

const iso = (age) => new Date(Date.now() - age * 1000).toISOString();

export function reply(tokens, { text = "Done.", model = "claude-opus-5", age = 0, usage, content, ...row } = {}) {
  usage ??= {
    input_tokens: 5,
    cache_creation_input_tokens: 95,
    cache_read_input_tokens: tokens - 100,
    output_tokens: 900,
  };
  content ??= [{ type: "text", text }];
  return { type: "assistant", timestamp: iso(age), message: { role: "assistant", model, content, usage }, ...row };
}

export function prompt(content, age = 3600) {
  return { type: "user", timestamp: iso(age), message: { role: "user", content } };
}

export function queue(operation, content, { age = 0, ...row } = {}) {
  return { type: "queue-operation", operation, content, timestamp: iso(age), ...row };
}

export const jsonl = (rows) => rows.map((row) => `${typeof row === "string" ? row : JSON.stringify(row)}\n`).join("");

export const WAKE_UP = { id: "1", schedule: "0 0 1 1 *", recurring: false, prompt: "/loop work" };

/**
 * A session with the marker driver. Its lane has no file, since only the mod writes one.
 * With `live`, this process stands for its Claude Code.
 */
export function piped(
  box,
  { live = false, pid = live ? process.pid : undefined, name = "one", project = box.project } = {},
) {
  let count = 1;
  const lane = {
    key: `${pid ?? `s-${name}-1`}`,
    session: () => `${name}-${count}`,
    transcript: () => `${box.root}/${lane.session()}.jsonl`,
    say: (...rows) => appendFileSync(lane.transcript(), jsonl(rows)),
    handoff: (text = "The handoff.", age = undefined) => box.write(`${project}/next-cycle.md`, text, { age }),
    async hook(script, event = {}, env = {}) {
      const input = JSON.stringify({
        session_id: lane.session(),
        transcript_path: lane.transcript(),
        cwd: project,
        ...event,
      });
      const variables = { NEXT_CYCLE_DRIVER: "marker", CLAUDE_PID: pid && `${pid}`, ...env };
      const result = await box.script(`hooks/${script}.ts`, [], { input, env: variables });
      if (result.code !== 0) throw new Error(`${script} exited with ${result.code}: ${result.stderr}`);
      // Without a mod the gate may tell the user something, but it neither continues nor ends a turn.
      const { systemMessage = "", ...rest } = JSON.parse(result.stdout || "{}");
      if (Object.keys(rest).length > 0) throw new Error(`${script} decided something: ${result.stdout}`);
      return { ...result, message: systemMessage };
    },
    /** Gives the Stop's output with its journal entry. */
    async stop(event, env) {
      const result = await lane.hook("stop", event, env);
      return { ...box.journal("stop").at(-1), ...result };
    },
    loopStop: (event, env) => lane.stop({ session_crons: [WAKE_UP], ...event }, env),
    /** Goes on in a new session with an empty transcript, as after `/clear`. */
    clear: () => void count++,
  };
  return lane;
}
