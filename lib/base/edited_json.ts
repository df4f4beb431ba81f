/** JSON that a person may have edited. Its errors name the file, the line and the cause. */
import { type Json, MAX_DEPTH, object } from "../core/json.ts";
import { quoted } from "../core/values.ts";
import { nearest } from "./text.ts";

/** A JSON value and where it stands in its text. */
export interface Tree {
  start: number;
  end: number;
  /** The members of an object or the items of an array. */
  children: Child[];
}

interface Child {
  key: string | number;
  /** Where the key starts; for an array's item, where its value does. */
  start: number;
  value: Tree;
}

const MAX_CHARACTERS = 2 << 20;
// deno-lint-ignore no-control-regex
const STRING = /"(?:[^"\\\x00-\x1f]+(?![^"\\\x00-\x1f])|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"/y;
const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const SPACE = /[ \t\r\n]*/y;

/** Parses a strict JSON object, keeping positions. An error quotes none of the text, which may hold a secret. */
export function parseTree(text: string, path: string): Tree {
  if (text.length > MAX_CHARACTERS) throw new Error(`${path} is above the limit of 2 MB. Check what wrote it.`);
  let at = text.startsWith("\uFEFF") ? 1 : 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const refuse = (cause: string): never => {
    if (at >= text.length) cause = "the file is cut short";
    if (/^\/[/*]|^#/.test(text.slice(at))) cause = "a comment, which JSON does not allow";
    const line = text.slice(0, at).split("\n").length;
    throw new Error(`${path}, line ${line}: ${cause}. Mend that line, then try again.`);
  };
  const quoted = (otherwise: string): string =>
    take(STRING) ?? refuse(text[at] === '"' ? "a string that is cut short or has a bad escape" : otherwise);

  function value(depth = 0): Tree {
    if (depth >= MAX_DEPTH) refuse(`a value that is nested more than ${MAX_DEPTH} deep`);
    const start = at;
    const close = take(/[[{]/y)?.replace("[", "]").replace("{", "}");
    const children: Child[] = [];
    if (!close) take(LITERAL) ?? quoted("a value was expected");
    take(close ? SPACE : /(?:)/y);
    while (close && text[at] !== close) {
      if (children.length > 0) {
        const comma = at;
        take(/,[ \t\r\n]*/y) ?? refuse(`a comma or ${close} was expected`);
        if (text[at] === close) {
          at = comma;
          refuse("a trailing comma, which JSON does not allow");
        }
      }
      const child = { start: at, key: children.length as string | number };
      if (close === "}") {
        child.key = String(JSON.parse(quoted("a name in double quotes was expected")));
        take(/[ \t\r\n]*:[ \t\r\n]*/y) ?? refuse("a colon was expected");
      }
      children.push({ ...child, value: value(depth + 1) });
      take(SPACE);
    }
    if (close) at++;
    return { start, end: at, children };
  }

  take(SPACE);
  if (text[at] !== "{") refuse("the file must hold one JSON object");
  const tree = value();
  take(SPACE);
  if (at < text.length) refuse("text after the end of the object");
  return tree;
}

/** The object in a file's text; an empty one if there is no such file. */
export function parseEdited(text: string | undefined, path: string): Json {
  if (text === undefined) return {};
  // A save that failed must not bring the defaults back.
  if (!text.trim()) throw new Error(`${path} is empty. Mend it, or delete it.`);
  return object(JSON.parse(text.slice(parseTree(text, path).start)));
}

/** Throws unless a file's `version` is the one that we read and write. */
export function checkVersion(version: unknown, path: string): void {
  if (version === undefined || version === 1) return;
  if (typeof version === "number" && version > 1) throw new Error(`${path} is from a newer next-cycle. Use that one.`);
  throw new Error(`${path}: "version" must be the number 1, with no quotes, and is ${quoted(version)}. Mend it.`);
}

/** Throws if an object has a field that is not known, which is most likely a slip. `owner` names the object. */
export function checkFields(entry: Json, known: string[], owner: string): void {
  const name = Object.keys(entry).find((name) => !known.includes(name));
  if (name === undefined) return;
  throw new Error(`${owner} has the unknown field ${quoted(name)}. The nearest is "${nearest(name, known)}".`);
}
