/** nodes.json, which holds the nodes that `--nodes all` means. */
import { makeDir, parseObject, readUtf8 } from "../core/runtime.ts";
import { parseTree } from "../base/parse_tree.ts";
import type { Dirs } from "../base/paths.ts";
import { ours, Trouble } from "../base/remedy.ts";
import { applyEdit, differs } from "../setup/edits.ts";

/** Some nodes, and the SSH config that knows them, if it is not the usual one. */
export interface NodeList {
  nodes: string[];
  sshConfig?: string;
}

/** Nothing that ssh or a shell could take for more than a name. */
const NAME = /^(?!-)(?:[\w.:-]|@(?!-)|[^\0-\xa0\s])+$/u;

function listPath(dirs: Dirs): string {
  return `${dirs.config}/nodes.json`;
}

/** The remembered nodes. A damaged file throws, so that it is never taken for an empty one and overwritten. */
export function readNodeList(dirs: Dirs): NodeList {
  const path = listPath(dirs);
  const text = readUtf8(path);
  if (text === undefined) return { nodes: [] };
  if (!text.trim()) throw new Error(`${path} is empty. Delete it, then name the nodes with --nodes A,B.`);
  parseTree(text, path);
  const { version, nodes, sshConfig } = parseObject(text);
  if (Number(version) > 1) throw new Error(`${path} is from a newer next-cycle. Use that one.`);
  if (!Array.isArray(nodes) || !nodes.every((name) => typeof name === "string" && NAME.test(name))) {
    throw new Error(`${path}: "nodes" must be a list of SSH aliases, like ["mac", "gpu"]. Mend it, then try again.`);
  }
  if (sshConfig !== undefined && typeof sshConfig !== "string") {
    throw new Error(`${path}: "sshConfig" must be a file's path. Mend it, then try again.`);
  }
  return { nodes, sshConfig: sshConfig || undefined };
}

/** The nodes that the value of `--nodes` names, with the remembered SSH config if one of them is remembered. */
export function chooseNodes(known: NodeList, names: string): NodeList {
  const asked = names.split(",").map((name) => name.trim()).filter(Boolean);
  if (asked.includes("all") && known.nodes.length === 0) {
    throw new Trouble("nodes.json lists no nodes yet.", ours("Name them once, like", "install", "--nodes", "mac,gpu"));
  }
  const nodes = [...new Set(asked.flatMap((name) => name === "all" ? known.nodes : name))];
  const bad = nodes.length === 0 ? names : nodes.find((name) => !NAME.test(name));
  if (bad !== undefined) {
    throw new Error(`${JSON.stringify(bad)} is not a node's name. Use SSH aliases, like --nodes mac,gpu`);
  }
  const anyKnown = nodes.some((node) => known.nodes.includes(node));
  return { nodes, sshConfig: anyKnown ? known.sshConfig : undefined };
}

/** Adds nodes to those that `--nodes all` means. */
export function rememberNodes(dirs: Dirs, { nodes, sshConfig }: NodeList): void {
  const known = readNodeList(dirs);
  const list = { version: 1, nodes: [...new Set([...known.nodes, ...nodes])], sshConfig: sshConfig ?? known.sshConfig };
  const edit = { path: listPath(dirs), text: `${JSON.stringify(list, null, 2)}\n` };
  makeDir(dirs.config);
  if (differs(edit)) applyEdit(edit);
}
