/** Claude Code's own words, in prompts and in errors. */

/** The slash command that a prompt is, with its input; no name for any other prompt. */
export function commandOf(prompt: string): { name?: string; args: string } {
  const [, name, args = ""] = /^\s*\/([\w:-]+)(?:\s+([\s\S]*))?$/.exec(prompt) ?? [];
  return { name, args };
}

/** Whether StopFailure's `error` may pass by itself: a 429, a 5xx or a lost connection. */
export function isPassingError(error: string): boolean {
  return error === "rate_limit" || error === "server_error" || error === "overloaded";
}

/** Whether a prompt is Claude Code's own news of a background task, such as a Monitor's event. */
export function isTaskEvent(prompt: string): boolean {
  return prompt.startsWith("<task-notification>");
}

/** Whether the API has refused the conversation itself, which it will then do again. It gives 400 for billing too. */
export function isRefusal(error: string, status: number | undefined): boolean {
  return (status === 400 || status === 413) && error !== "billing_error";
}
