// The gate, which is the only hook in settings.json. At the end of each turn it measures the context and applies the
// rule. If a clear is due, the mod (or the user's own script) does the clearing.
import process from "node:process";
import { readEvent, runnerOf } from "../lib/core/input.ts";
import { env, type Json } from "../lib/core/runtime.ts";
import { dirsOf } from "../lib/base/processes.ts";
import { decide, mustEndTurn } from "../lib/lane/gate.ts";
import { isUnattended } from "../lib/lane/lane.ts";
import { NO_MOD } from "../lib/lane/problems.ts";
import { ASKS, END_OF_TURN } from "../lib/lane/wording.ts";
import { catchUp } from "../lib/state/lanes.ts";
import { hasLateScript, observe } from "../lib/gate/observe.ts";
import {
  closeFault,
  endsTurnForUpgrade,
  leaveVerdict,
  logDecision,
  logPassed,
  setMarker,
  tellFault,
  tellModless,
} from "../lib/gate/tell.ts";

const dirs = dirsOf(env, process.argv);

/** Gives the hook's output. `additionalContext` continues the turn, and only the user sees a `systemMessage`. */
async function gate(event: Json): Promise<object | undefined> {
  // A subagent and `claude -p` are left alone.
  if (runnerOf(event) !== "session") return logPassed(dirs, event);

  // Measure, look for a fresh handoff, and apply the rule.
  const stop = await observe(dirs, event);
  const { lane, settings, facts } = stop;
  let decision = decide(lane, facts, settings, Date.now());
  logDecision(dirs, stop, decision);

  // With `driver marker` the user's script clears. That is the base rule, and it needs no mod.
  const isOn = settings.mode === "on";
  const isMarked = setMarker(stop, decision);
  const markerMessage = `next-cycle: ${settings.marker} is created. Type /clear, unless a script does.`;
  const systemMessage = isMarked ? markerMessage : undefined;
  // A script that is a Stop hook beside ours has looked already, so the turn goes on to a second Stop.
  if (isMarked && hasLateScript(stop)) decision = { ...decision, action: "ask", reason: "marker" };

  // What is left over from earlier: a fault that has passed, dead lanes, and alerts that wait.
  closeFault(dirs, lane);
  catchUp(dirs);

  // Everything else is the mod's to do. The turn ends only once it has the verdict, so no round can come between.
  const isAsking = isOn && decision.action === "ask";
  const endsTurn = !isAsking && mustEndTurn(lane, decision, settings, Date.now());
  const hasMod = facts.hasMod && await leaveVerdict(dirs, lane, { ...stop.news, ...decision, endsTurn });
  if (!hasMod) {
    if (endsTurnForUpgrade(dirs, lane)) return { continue: false, stopReason: END_OF_TURN };
    const isMissed = isUnattended(lane) || decision.reason === "driver";
    const isTold = isMissed && settings.mode !== "off" && tellModless(dirs, lane);
    return { systemMessage: isTold ? `next-cycle: ${NO_MOD.text}` : systemMessage };
  }

  if (isAsking) {
    const additionalContext = ASKS[decision.reason as keyof typeof ASKS];
    return { hookSpecificOutput: { hookEventName: "Stop", additionalContext } };
  }
  return endsTurn ? { continue: false, stopReason: END_OF_TURN, systemMessage } : { systemMessage };
}

// Whatever goes wrong, the session is not harmed: the gate says why, decides nothing and exits with 0.
let event: Json | undefined;
try {
  event = await readEvent();
  console.log(JSON.stringify(await gate(event) ?? {}));
} catch (error) {
  console.log(JSON.stringify({ systemMessage: await tellFault(dirs, event, error) }));
}
