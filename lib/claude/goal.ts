import { object, string } from "../base/files.ts";
import { rowsOfContext } from "./rows_backward.ts";
import { lookBack } from "./turn.ts";
import { timeOf } from "./usage.ts";

/** The newest word on a session's `/goal`. `condition` is null once it has been met, given up or removed. */
export interface GoalStatus {
  condition: string | null;
  at: number;
}

/** Reads the newest `goal_status` row. Claude Code writes one when a goal is set or removed, and after each check. */
export function readGoal(path: string): GoalStatus | undefined {
  for (const row of rowsOfContext(path, /"goal_status"/, lookBack(path))) {
    const { type, met, failed, condition } = object(row.attachment);
    if (type === "goal_status") return { condition: met || failed ? null : string(condition), at: timeOf(row) };
  }
}
