interface Cell {
  char: string;
  dim: boolean;
  inverse: boolean;
}

/** The cells of `capture-pane -p -e`, in which a style lasts across lines. */
function cellsOf(capture: string): Cell[][] {
  const lines: Cell[][] = [[]];
  let [dim, inverse] = [false, false];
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

/**
 * Reads Claude Code's input box, which lies between the last two rules and starts with `❯` and a no-break space. It is
 * empty if it is one line, holds the cursor at its start, and shows nothing but dim ghost text.
 */
export function readBox(capture: string, cursor: { x: number; y: number }): "empty" | "draft" | "none" {
  const lines = cellsOf(capture);
  const texts = lines.map((cells) => cells.map((cell) => cell.char).join(""));
  const [top, bottom] = texts.flatMap((text, index) => /^──.*─$/.test(text.trimEnd()) ? index : []).slice(-2);
  if (top === undefined || bottom === undefined || !texts[top + 1]?.startsWith("❯\u00a0")) return "none";
  const [first, ...rest] = lines[top + 1]?.slice(2) ?? [];
  const shown = rest.filter((cell) => cell.char.trim());
  const ghost = shown.length > 0 && (first?.inverse || first?.dim);
  if (bottom > top + 2 || shown.some((cell) => !cell.dim) || (first?.char.trim() && !ghost)) return "draft";
  // While a subagent is in view, the box sends to that agent.
  if (/^..Message @/u.test(texts[top + 1] ?? "") || cursor.y !== top + 1) return "none";
  return cursor.x === 2 ? "empty" : "draft";
}
