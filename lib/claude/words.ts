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
