/** The model of the live check: one round of a loop that ends over the threshold, then a small new context. */
import { wakeUpCall, writeCall } from "../../claude/no_account.ts";
import type { Script, View } from "./scripted_api.ts";

/** It is in tokens, and far below any model's window or auto-compaction. */
export const THRESHOLD = "50k";
/** The prompt that starts the loop. */
export const ROUND = "/loop check the cycle";
/** The prompt for the new context. */
export const NEXT_PROMPT = "Go on after the clear.";
/** What the model writes when it is asked. */
export const HANDOFF = "The live check's handoff.";

const OVER = 60_000;
const UNDER = 20_000;

/** Whether a request brings the Stop hook's ask. */
export function isAsk({ news }: View): boolean {
  return news.includes("no fresh handoff");
}

/** The script for a session whose state folder is `state`. It writes a handoff only when asked, and where it is told. */
export function loopModel(state: string): Script {
  return (view) => {
    if (view.all.includes(NEXT_PROMPT)) return { text: "Going on.", tokens: UNDER };
    if (view.first) return { ...wakeUpCall(ROUND), tokens: OVER };
    const inState = /^\/lanes\/\d+\/next-cycle\.md/.exec(view.news.split(state).at(-1) ?? "")?.[0];
    if (isAsk(view) && inState) return { ...writeCall(state + inState, HANDOFF), tokens: OVER };
    return { text: "Done.", tokens: OVER };
  };
}
