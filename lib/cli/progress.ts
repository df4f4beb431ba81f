import process from "node:process";
import { columns, isTerminal, plain, print } from "./terminal.ts";
import { clip } from "./wrap.ts";

/** Shows what each node is doing. */
export interface Progress {
  onStep(node: string, text: string): void;
  end(): void;
}

/** On a terminal, a line for each node that is redrawn and at last removed. Otherwise a line for each step. */
export function showProgress(): Progress {
  if (!isTerminal) return { onStep: (node, text) => print(plain(`${node}: ${text}`)), end: () => print("") };
  const steps = new Map<string, string>();
  let drawn = 0;
  const draw = (lines: string[]): void => {
    // Line by line, since tmux keeps a screen that is erased from its top row as history.
    const erase = "\x1b[F\x1b[K".repeat(drawn);
    process.stdout.write(erase + lines.map((line) => `${line}\n`).join(""));
    drawn = lines.length;
  };
  return {
    onStep(node, text) {
      steps.set(node, clip(plain(`${node}: ${text}`), columns() - 1));
      draw([...steps.values()]);
    },
    end: () => draw([]),
  };
}
