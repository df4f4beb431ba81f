/** Claude Code's own words, in prompts and in errors. */

/** The slash command that a prompt is, with its input; no name for any other prompt. An alias gives its command. */
export function commandOf(prompt: string): { name?: string; args: string } {
  const [, name, args = ""] = /^\s*\/([\w:-]+)(?:\s+([\s\S]*))?$/.exec(prompt) ?? [];
  return { name: name === "proactive" ? "loop" : name, args };
}

/** An API error as its row in the transcript has it. */
export interface ApiError {
  status?: number;
  /** When a subscription's usage limit is reset. */
  resetsAt?: number;
  isByPolicy?: boolean;
  /** What came was no answer of the API's, as a proxy's page. */
  isGarbled?: boolean;
}

/** Whether an API error is likely to pass by itself, is not, or is a refusal by policy. */
export type Outlook = "passing" | "lasting" | "policy";

const PASSING = ["rate_limit", "server_error", "overloaded", "max_output_tokens"];

/** The outlook of StopFailure's `error`, which is `unknown` for a 408 and for a proxy's page too. */
export function outlookOf(error: string, { status, isByPolicy, isGarbled }: ApiError): Outlook {
  if (isByPolicy) return "policy";
  return PASSING.includes(error) || status === 408 || isGarbled ? "passing" : "lasting";
}

/** Whether a prompt is Claude Code's own news of a background task, such as a Monitor's event. */
export function isTaskEvent(prompt: string): boolean {
  return prompt.startsWith("<task-notification>");
}

/** Whether the API has refused the conversation itself, which it will then do again. It gives 400 for billing too. */
export function isRefusal(error: string, status: number | undefined): boolean {
  return (status === 400 || status === 413) && error !== "billing_error";
}

/** A prompt without what the input box may do to it: it trims, turns tabs into spaces, and puts a long paste in tags. */
export function gistOf(prompt: string): string {
  return prompt.replace(/<\/?pasted_content id="\w+">|\s/g, "").normalize();
}
