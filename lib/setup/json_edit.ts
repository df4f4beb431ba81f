/** Edits of JSON text that leave every other byte alone, and write new parts in the file's own style. */
import { array, object } from "../core/json.ts";
import { parseTree, type Tree } from "../base/edited_json.ts";
import { readExact } from "./edits.ts";

/** The keys and indexes that lead to a value. */
type Path = (string | number)[];

function find(text: string, path: Path): Tree | undefined {
  let tree: Tree | undefined = parseTree(text, "");
  for (const key of path) tree = tree?.children.findLast((child) => child.key === key)?.value;
  return tree;
}

/** The value at `path`; undefined if there is none. */
export function get(text: string, path: Path): unknown {
  const tree = find(text, path);
  return tree && JSON.parse(text.slice(tree.start, tree.end));
}

/** A file's text, checked at the places that are written to; an empty object if it is absent or blank. */
export function readEditable(path: string, places: { objects: Path[]; lists: Path[] }): string {
  const found = readExact(path) ?? "";
  const bom = found.startsWith("\uFEFF") ? "\uFEFF" : "";
  const text = found.trim() ? found : `${bom}{}\n`;
  parseTree(text, path);
  const demand = (at: Path, kind: string, coerce: (value: unknown) => unknown): void => {
    const value = get(text, at);
    if (value === undefined || coerce(value) === value) return;
    throw new Error(`${path}: "${at.join(".")}" must be ${kind}. Mend it first.`);
  };
  for (const at of places.objects) demand(at, "an object", object);
  for (const at of places.lists) demand(at, "a list", array);
  return text;
}

/** `value` as text, for the line that holds position `at`. A file on one line stays on one line. */
function render(text: string, at: number, value: unknown): string {
  const oneLine = !text.trim().includes("\n") && text.includes(":");
  const unit = oneLine ? "" : /\n([ \t]+)"/.exec(text)?.[1] ?? "  ";
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", at) + 1))?.[0];
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  return JSON.stringify(value, null, unit).replaceAll("\n", `${lineEnd}${indent}`);
}

/** Sets the value at `path`, making its parents. A number past an array's end appends. */
export function set(text: string, path: Path, value: unknown): string {
  const old = find(text, path);
  if (old) return text.slice(0, old.start) + render(text, old.start, value) + text.slice(old.end);
  const key = path.at(-1) ?? "";
  const parentPath = path.slice(0, -1);
  const last = find(text, parentPath)?.children.at(-1);
  if (!last) return set(text, parentPath, typeof key === "number" ? [value] : { [key]: value });
  const before = text.slice(0, last.start);
  const gap = before.slice(before.trimEnd().length);
  const rendered = gap.includes("\n") ? render(text, last.start, value) : JSON.stringify(value);
  const name = typeof key === "number" ? "" : `${JSON.stringify(key)}:${gap ? " " : ""}`;
  return `${text.slice(0, last.value.end)},${gap}${name}${rendered}${text.slice(last.value.end)}`;
}

/** Removes the value at `path`, with its comma. */
export function unset(text: string, path: Path): string {
  const parent = find(text, path.slice(0, -1));
  const index = parent?.children.findLastIndex((child) => child.key === path.at(-1)) ?? -1;
  const [before, child, after] = [-1, 0, 1].map((step) => parent?.children[index + step]);
  if (!parent || !child) return text;
  if (before) return text.slice(0, before.value.end) + text.slice(child.value.end);
  if (after) return text.slice(0, child.start) + text.slice(after.start);
  return text.slice(0, parent.start + 1) + text.slice(parent.end - 1);
}
