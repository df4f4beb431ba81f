/** A stand-in for the mod beside piped Stops. It writes the lane and takes the gate's verdicts, by the real rules. */
import * as fs from "node:fs";
import process from "node:process";
import { lanePaths } from "../../lib/base/paths.ts";
import { DEFAULTS } from "../../lib/config/settings.ts";
import { onHandoff, onVerdict } from "../../lib/lane/clearing.ts";
import { newLane } from "../../lib/lane/lane.ts";
import { onPrompt } from "../../lib/lane/turn.ts";
import { piped, reply } from "../harness/piped.ts";

const CRON = { id: "1", cron: "0 * * * *", prompt: "work", recurring: true };

/** A lane whose cron has begun a turn, with this process for its Claude Code. */
export function withMod(box) {
  const session = piped(box, { live: true, name: "modded" });
  const paths = lanePaths(box.dirs, session.key);
  const [transcript, { project }] = [session.transcript(), box];
  const place = { pid: process.pid, session: session.session(), transcript, project, cwd: project, variables: {} };
  const state = { ...newLane(session.key, { ...place, claudeDir: box.dirs.claude }), crons: [CRON] };
  state.view.at = Date.now();
  const change = (now = Date.now()) => ({ lane: state, settings: DEFAULTS, now, notes: [] });
  onPrompt(change(Date.now() - 60_000), { by: "schedule", text: "work" });

  return {
    ...session,
    state,
    paths,
    prompt: (text) => onPrompt(change(), { by: "user", text }),
    /** What the handoff tool does. */
    write(text, age) {
      box.write(paths.handoff, text, { age });
      onHandoff(change());
    },
    /**
     * Gives the hook's output, with the verdict that it left. With `isDeaf`, nobody takes that.
     * The turn ends in a reply with so many `tokens`, unless that is null.
     */
    async stop(event, env, { tokens = 310_000, isDeaf = false } = {}) {
      if (tokens !== null) session.say(reply(tokens));
      box.write(paths.lane, state);
      let verdict;
      const take = () => {
        if (isDeaf || !fs.existsSync(paths.verdict)) return;
        verdict = box.json(paths.verdict);
        onVerdict(change(), verdict);
        fs.rmSync(paths.verdict);
      };
      const timer = setInterval(take, 5);
      const input = JSON.stringify({ session_id: place.session, transcript_path: transcript, cwd: project, ...event });
      const { code, stdout, stderr } = await box.script("hooks/stop.ts", [], {
        input,
        env: { CLAUDE_PID: session.key, ...env },
      }).finally(() => clearInterval(timer));
      if (code !== 0) throw new Error(`The Stop hook exited with ${code}: ${stderr}`);
      const output = JSON.parse(stdout);
      return { output, verdict, asked: output.hookSpecificOutput?.additionalContext };
    },
  };
}
