/** The prompts that a lane carries from one clear to the next: `prompts.json` in its folder, for its owner alone. */
import { array, object, peekJson, replaceFile, string } from "../base/files.ts";
import { type Dirs, laneDir } from "../base/paths.ts";
import type { Asked } from "../claude/asked_prompts.ts";

function pathOf(dirs: Dirs, key: string): string {
  return `${laneDir(dirs, key)}/prompts.json`;
}

/** The prompts that the lane's last clear carried, oldest first. */
export function readCarried(dirs: Dirs, key: string): Asked[] {
  const { v, prompts } = peekJson(pathOf(dirs, key));
  if (v !== 1) return [];
  return array(prompts).map(object).map(({ at, text }) => ({ at: Number(at) || 0, text: string(text) }));
}

/** Replaces the prompts that the lane carries. */
export function writeCarried(dirs: Dirs, key: string, prompts: Asked[]): void {
  replaceFile(pathOf(dirs, key), JSON.stringify({ v: 1, prompts }));
}
