/** The tags that set other people's words apart in what the model is told. */

/** The start of a tag of ours, or of the one in which Claude Code wraps a hook's output. */
const TAG_START = /<(?=\s*\/?\s*(handoff|prompt|answer|asked|call|result|system-reminder)(?![\w-]))/gi;

/** Someone else's words, which then cannot close or forge a tag. */
export function asText(words: string): string {
  return words.replace(TAG_START, "&lt;");
}

/** Someone else's words between a pair of tags. `attributes` are our own. */
export function tagged(name: string, words: string, attributes = ""): string {
  return `<${name}${attributes}>\n${asText(words)}\n</${name}>`;
}
