/** Giving a lane a command. It is a file in the lane's inbox, and the lane's writer answers with a receipt. */
import { makeDir, newId, remove, replaceFile, sleep } from "../core/runtime.ts";
import { type Dirs, lanePaths } from "../base/paths.ts";
import { ours, RemedyError } from "../base/remedy.ts";
import type { Order } from "../lane/commands.ts";
import type { Lane, Receipt } from "../lane/lane.ts";
import { NO_MOD } from "../lane/problems.ts";
import { ensureWatcher, isGone, readLanes } from "./lanes.ts";

/** A mod looks at its inbox every second, and one that is just being loaded takes a few more. */
const ANSWER_MS = 10_000;

/** A receipt, and the lane that holds it. After a crash that is the lane which has taken over. */
export interface Received {
  lane: Lane;
  receipt: Receipt;
}

/** Waits until the receipt of a command is as it should be, and gives it as it then is, also when the time is up. */
export async function awaitReceipt(dirs: Dirs, id: string, ms: number, isDone = (_: Received) => true) {
  let found: Received | undefined;
  for (const start = performance.now();; await sleep(30)) {
    const all = readLanes(dirs).flatMap((lane) => lane.receipts.map((receipt) => ({ lane, receipt })));
    found = all.find(({ receipt }) => receipt.id === id) ?? found;
    if ((found && isDone(found)) || performance.now() - start >= ms) return found;
  }
}

/** Gives a lane a command. If no mod takes it, it is taken back, so that it cannot be carried out hours later. */
export async function give(dirs: Dirs, lane: Lane, order: Order): Promise<Received> {
  const id = newId();
  const { inbox } = lanePaths(dirs, lane.key);
  makeDir(inbox);
  replaceFile(`${inbox}/${id}.json`, JSON.stringify({ ...order, id, at: Date.now() }));
  for (let waited = 0; waited < ANSWER_MS; waited += 1000) {
    if (lane.end || (waited > 0 && isGone(lane))) ensureWatcher(dirs, lane.key);
    const received = await awaitReceipt(dirs, id, 1000);
    if (received) return received;
  }
  if (remove(`${inbox}/${id}.json`)) throw new RemedyError(`Nothing was done. ${NO_MOD.cause}`, NO_MOD.fix);
  const late = await awaitReceipt(dirs, id, ANSWER_MS);
  if (late) return late;
  throw new RemedyError("The lane took the command and gave no answer.", ours("Before you try again, see", "show"));
}
