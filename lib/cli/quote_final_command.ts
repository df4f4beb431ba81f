import { shellWord } from "../base/remedy.ts";

/** The checks give a remedy as a sentence that ends in a colon and a command, with no full stop. */
const FINAL_COMMAND = /^([^`]*?): (?:sh bin\/(?=next-cycle))?((?:next-cycle|claude|chmod|cp|rm) [^`]*[^.`])$/;
/** A command that is not for this node: one for another machine, or one for a script. */
const ELSEWHERE = /(run there|run on each|from it)$/;

/**
 * Puts the command that ends a remedy in backticks, as every other sentence has it. `sshCommands` reach the nodes that
 * the remedy is for, if they are other machines. A program that has no `--nodes` is run through each of them.
 */
export function quoteFinalCommand(text: string, sshCommands: string[]): string {
  const [, lead, command] = FINAL_COMMAND.exec(text) ?? [];
  if (!lead || !command || ELSEWHERE.test(lead)) return text;
  const oursAt = command.search(/(?<=^| && )next-cycle /);
  const ours = oursAt < 0 ? "" : command.slice(oursAt);
  const others = oursAt < 0 ? command : command.slice(0, oursAt).replace(/ && $/, "");
  const overSsh = sshCommands.map((ssh) => `${ssh} ${shellWord(others)}`).join("; ");
  const steps = [others && (overSsh || others), ours].filter(Boolean);
  return `${lead}: ${steps.map((step) => `\`${step}\``).join(" and then ")}`;
}
