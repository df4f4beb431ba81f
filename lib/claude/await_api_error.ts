import { object } from "../base/files.ts";
import { sleep } from "../base/runtime.ts";
import { rowsBackward } from "./rows_backward.ts";
import { timeOf } from "./usage.ts";

const WAIT_MS = 1000;

/** Waits until a turn's API error is on disk. Gives its HTTP status, and for a usage limit when that is reset. */
export async function awaitApiError(path: string, notBefore: number): Promise<{ status?: number; resetsAt?: number }> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(10)) {
    const [row] = rowsBackward(path, /"type":\s*"assistant"/);
    if (!row?.isApiErrorMessage || timeOf(row) < notBefore) continue;
    const { status: quota, resetsAt } = object(row.quotaLimits);
    return {
      status: Number(row.apiErrorStatus) || undefined,
      resetsAt: quota !== "allowed" && typeof resetsAt === "number" ? resetsAt * 1000 : undefined,
    };
  }
  return {};
}
