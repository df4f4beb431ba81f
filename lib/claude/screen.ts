interface Cell {
  char: string;
  dim: boolean;
  inverse: boolean;
}

/** The cells of `capture-pane -p -e`, in which a style lasts across lines. */
function cellsOf(capture: string): Cell[][] {
  const lines: Cell[][] = [[]];
  let dim = false;
  let inverse = false;
  // deno-lint-ignore no-control-regex
  for (const [token, style] of capture.matchAll(/\x1b\[([\d;:]*)m|\x1b\].*?(?:\x1b\\|\x07)|[\s\S]/gu)) {
    if (token === "\n") lines.push([]);
    else if (!token.startsWith("\x1b")) lines.at(-1)?.push({ char: token, dim, inverse });
    // A colour's own numbers are not styles.
    for (const code of style?.replace(/(?<=^|;)[345]8;(5;\d+|2;\d+;\d+;\d+)/g, "39").split(";").map(Number) ?? []) {
      if (code === 0 || code === 2 || code === 22) dim = code === 2;
      if (code === 0 || code === 7 || code === 27) inverse = code === 7;
    }
  }
  return lines;
}

/** A rule of the input box. The upper one holds the session's name, which in a narrow pane leaves one dash of it. */
const LOWER_RULE = /^──.*─$/;
const UPPER_RULE = /^(─.*| .* )─$/;

/** The lines of Claude Code's input box, which lies between two rules and starts with `❯` and a no-break space. */
function findBox(capture: string): { top: number; lines: Cell[][] } | undefined {
  const lines = cellsOf(capture);
  const texts = lines.map((cells) => textOf(cells).trimEnd());
  const bottom = texts.findLastIndex((text) => LOWER_RULE.test(text));
  const top = texts.slice(0, Math.max(0, bottom)).findLastIndex((text) => UPPER_RULE.test(text));
  const box = lines.slice(top + 1, bottom);
  return top >= 0 && textOf(box[0] ?? []).startsWith("❯\u00a0") ? { top, lines: box } : undefined;
}

function textOf(cells: Cell[]): string {
  return cells.map((cell) => cell.char).join("");
}

/** The hint that an empty box shows after an API error. With colours off, as under NO_COLOR, it is not dim. */
const RETRY_HINT = "❯\u00a0Send a message to try again";

/** The input box is empty if it is one line, holds the cursor at its start, and shows nothing but ghost text. */
export function readBox(capture: string, cursor: { x: number; y: number }): "empty" | "draft" | "none" {
  const box = findBox(capture);
  if (!box) return "none";
  const [line = []] = box.lines;
  const [first, ...rest] = line.slice(2);
  const shown = rest.filter((cell) => cell.char.trim());
  const isDim = shown.length > 0 && shown.every((cell) => cell.dim) && (first?.inverse || first?.dim);
  const isGhost = isDim || textOf(line).trimEnd() === RETRY_HINT;
  const hasText = shown.length > 0 || first?.char.trim();
  if (box.lines.length > 1 || (hasText && !isGhost)) return "draft";
  // While a subagent is in view, the box sends to that agent.
  if (/^..Message @/u.test(textOf(line)) || cursor.y !== box.top + 1) return "none";
  return cursor.x === 2 ? "empty" : "draft";
}

/** The lines of the draft in the input box, without their margin and without dim hints. */
export function readDraft(capture: string): string[] {
  return findBox(capture)?.lines.map((cells) => textOf(cells.slice(2).filter((cell) => !cell.dim)).trimEnd()) ?? [];
}
