import { peekJson, string } from "../base/files.ts";
import { list } from "../base/runtime.ts";

/** An item of Claude Code's task list, which `/clear` empties. */
export interface Task {
  subject: string;
  description: string;
  status: string;
}

/** The tasks of a session that are not done, in the order of their making. */
export function openTasks(claudeDir: string, session: string): Task[] {
  const dir = `${claudeDir}/tasks/${session.replace(/[^\w-]/g, "-")}`;
  const numbers = list(dir).filter((name) => /^\d+\.json$/.test(name)).map((name) => parseInt(name));
  return numbers.sort((a, b) => a - b)
    .map((number) => peekJson(`${dir}/${number}.json`))
    .filter(({ status }) => status === "pending" || status === "in_progress")
    .map((task) => ({
      subject: string(task.subject),
      description: string(task.description),
      status: `${task.status}`,
    }));
}
