/**
 * The keys that the tmux driver sends. None of them can answer a dialog: text goes as a paste, and the two keys that act
 * are bound to the input box alone. Enter, a digit or a letter is never pressed.
 */
import { array, type Json, object, peekJson, stat } from "../core/runtime.ts";

/** Our group in the `bindings` list of Claude Code's keybindings.json. */
export const OUR_BINDINGS = {
  context: "Chat",
  bindings: { "ctrl+alt+shift+k": "command:clear", "ctrl+alt+shift+j": "chat:queueSubmit" },
};

const CLEAR = "\x1b[107;8u";
const SUBMIT = "\x1b[106;8u";
const BACKSPACE = "\x1b[127u";

/** A running Claude Code may take this long to load a changed keybindings.json. */
const LOADING_MS = 3000;

/** A paste of one line is shown in full, at least up to this length. */
const UNFOLDED_CHARACTERS = 200;

const MODIFIER_ALIASES: Record<string, string> = { control: "ctrl", opt: "alt", option: "alt", meta: "alt" };

/** Where the user's keys are bound. */
export function keybindingsPath(claudeDir: string): string {
  return `${claudeDir}/keybindings.json`;
}

/** One name for a key, however it is spelt. Of a sequence of keys, only the first counts. */
function keyName(spelt: string): string {
  const [first = ""] = spelt.trim().toLowerCase().split(/\s+/);
  return first.split("+").map((part) => MODIFIER_ALIASES[part] ?? part).sort().join("+");
}

/** What a keybindings.json binds a key to, in every context. */
function usesOf(file: Json, key: string): { context: unknown; action: unknown }[] {
  return array(file.bindings).map(object).flatMap(({ context, bindings }) =>
    Object.entries(object(bindings))
      .filter(([spelt]) => keyName(spelt) === keyName(key))
      .map(([, action]) => ({ context, action }))
  );
}

/** The first of our keys that a keybindings.json uses for something else. */
export function takenKey(file: Json): string | undefined {
  return Object.entries(OUR_BINDINGS.bindings).find(([key, ours]) =>
    usesOf(file, key).some(({ context, action }) => context !== OUR_BINDINGS.context || action !== ours)
  )?.[0];
}

/** Whether a keybindings.json binds our keys as we do, and to nothing else. */
export function bindsOurKeys(file: Json): boolean {
  return !takenKey(file) && Object.keys(OUR_BINDINGS.bindings).every((key) => usesOf(file, key).length > 0);
}

/** Whether our keys may be sent to a session with this config folder. */
export function hasOurKeys(claudeDir: string): boolean {
  return bindsOurKeys(peekJson(keybindingsPath(claudeDir)));
}

/** Whether a process that `started` then may not have loaded the file yet, as just after an install. */
export function areKeysLoading(claudeDir: string, started = 0): boolean {
  const changed = stat(keybindingsPath(claudeDir))?.mtime ?? 0;
  return changed > started && Math.abs(Date.now() - changed) < LOADING_MS;
}

/** Whether `text` goes through the input box. A bare `/clear` has a key of its own, which leaves a draft as it is. */
export function isTyped(text: string): boolean {
  return text !== "/clear";
}

/**
 * The keys that submit `text`. A command's name is pasted by itself, as a long paste is folded and is then no command.
 * The keys hold no newline, and no control character of the text's but tabs and line ends.
 */
export function keysFor(text: string): string {
  if (!isTyped(text)) return CLEAR;
  const plain = text.replace(/\r?\n/g, "\r").replace(/(?![\t\r])\p{Cc}/gu, "")
    // At the start of the box it would turn on shell mode.
    .replace(/^!/, " !");
  const [command = ""] = /^\/\w+ /.exec(plain) ?? [];
  const pastes = [command, plain.slice(command.length)].filter(Boolean);
  return pastes.map((part) => `\x1b[200~${part}\x1b[201~`).join("") + SUBMIT;
}

/** The keys that erase a draft, given by its lines, if it is our unsubmitted `text` and nothing else. */
export function keysToErase(draft: string[], text: string): string | undefined {
  const squeezed = (words: string): string => words.replace(/\s/g, "");
  const shown = squeezed(draft.join(""));
  const canFold = text.includes("\n") || text.length > UNFOLDED_CHARACTERS;
  const isFolded = canFold && /^(\/\w+)?\[Pastedtext#\d+(\+\d+lines)?\]$/.test(shown);
  // A line that the box has wrapped or broken stands for one character more.
  if (shown === squeezed(text) || isFolded) return BACKSPACE.repeat([...draft.join("\n")].length);
}
