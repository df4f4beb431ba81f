/** How text is typed into Claude Code's input box, and how it looks there if it was not submitted. */

/** Text that can go as plain keys: short, on one line, and with no `@` or `\`, which the box acts on. */
const PLAIN = /^[ -?A-[\]-~]{1,200}$/;

/**
 * The keys that submit `text`, even if another sender's text follows in the same read. A carriage return in a long read
 * is a line break, so Enter and Backspace go as escape sequences. "i" and Backspace leave vim's normal mode, and undo
 * each other anywhere else. A paste is submitted late and may take another sender's text in, so it is used only for
 * text that needs it. The keys hold no newline, and no control character of the text's but tabs and line ends.
 */
export function keysFor(text: string): string {
  if (PLAIN.test(text)) return `i\x1b[127u${text}\x1b[13u`;
  const [command = ""] = /^\/\w+ /.exec(text) ?? [];
  const pasted = text.slice(command.length).replace(/\r?\n/g, "\r").replace(/(?![\t\r])\p{Cc}/gu, "");
  return `i\x1b[127u${command}\x1b[200~${pasted}\x1b[201~\x1b[13u`;
}

/** What is left of our escape sequences where they are not understood. */
const BEFORE = /^(i(\^\[)?(\[127u)?)?/;
const PASTE_MARKS = /(\^\[)?\[20[01]~/g;
const AFTER = /^(\^\[)?(\[13u)?/;

/** Whether a draft, given by its lines, is our `text` and nothing else. */
export function isOurDraft(lines: string[], text: string): boolean {
  const squeezed = (words: string): string => words.replace(/\s|\^M/g, "");
  const shown = squeezed(lines.join("")).replace(BEFORE, "").replace(PASTE_MARKS, "");
  const folded = PLAIN.test(text) ? undefined : /^(\/\w+)?\[Pastedtext#\d+(\+\d+lines)?\]/.exec(shown)?.[0];
  const ours = folded ?? squeezed(text);
  return shown.startsWith(ours) && shown.slice(ours.length).replace(AFTER, "") === "";
}

/** How many characters at the start of a line are our `text`, where someone has typed on after it; else 0. */
export function ourLengthIn(line: string, text: string): number {
  const before = BEFORE.exec(line)?.[0] ?? "";
  if (!PLAIN.test(text) || !line.startsWith(text, before.length)) return 0;
  const after = AFTER.exec(line.slice(before.length + text.length))?.[0] ?? "";
  return before.length + text.length + after.length;
}
