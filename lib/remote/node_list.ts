/** nodes.json, which holds the nodes that `--nodes all` means. */
import { makeDir, parseObject, peekJson, readUtf8, string } from "../core/runtime.ts";
import { quoted } from "../core/values.ts";
import { nearest } from "../base/format.ts";
import { parseTree } from "../base/parse_tree.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { ours, Trouble } from "../base/remedy.ts";
import { checkVersion } from "../config/settings.ts";
import { applyEdit, differs } from "../setup/edits.ts";

/** Some nodes, and the SSH config that knows them, if it is not the usual one. */
export interface NodeList {
  nodes: string[];
  sshConfig?: string;
}

/** Nothing that ssh or a shell could take for more than a name. */
const NAME = /^(?!-)(?:[\w.:-]|@(?!-)|[^\0-\xa0\s]){1,255}$/u;

function listPath(dirs: Dirs): string {
  return `${dirs.config}/nodes.json`;
}

/** The remembered nodes. A damaged file throws, so that it is never taken for an empty one and overwritten. */
function readNodeList(dirs: Dirs): NodeList {
  const path = listPath(dirs);
  const text = readUtf8(path);
  if (text === undefined) return { nodes: [] };
  if (!text.trim()) throw new Error(`${path} is empty. Delete it, then name the nodes with --nodes A,B.`);
  parseTree(text, path);
  const { version, nodes, sshConfig, ...others } = parseObject(text);
  checkVersion(version, path);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) {
    const meant = nearest(unknown, ["version", "nodes", "sshConfig"]);
    throw new Error(
      `${path} has the unknown field ${quoted(unknown)}. The nearest is "${meant}". Mend it, then try again.`,
    );
  }
  if (!Array.isArray(nodes) || !nodes.every((name) => typeof name === "string" && NAME.test(name.trim()))) {
    throw new Error(`${path}: "nodes" must be a list of SSH aliases, like ["mac", "gpu"]. Mend it, then try again.`);
  }
  if (sshConfig !== undefined && typeof sshConfig !== "string") {
    throw new Error(`${path}: "sshConfig" must be a file's path. Mend it, then try again.`);
  }
  return { nodes: nodes.map((name) => name.trim()), sshConfig: sshConfig?.trim() || undefined };
}

/** The nodes that `all` means: this machine too if it has an install, and by one name alone. */
export function allNodes(dirs: Dirs): NodeList {
  const { nodes, sshConfig } = readNodeList(dirs);
  const { build, node: alias } = peekJson(recordPath(dirs));
  if (nodes.includes(string(alias))) return { nodes: nodes.filter((node) => node !== "local"), sshConfig };
  return { nodes: build && !nodes.includes("local") ? ["local", ...nodes] : nodes, sshConfig };
}

/** The nodes that the value of `--nodes` names, with the remembered SSH config if one of them is remembered. */
export function chooseNodes(known: NodeList, names: string): NodeList {
  const asked = names.split(",").map((name) => name.trim()).filter(Boolean);
  if (asked.includes("all") && known.nodes.length === 0) {
    throw new Trouble("nodes.json lists no nodes yet.", ours("Name them once, as in", "install", "--nodes", "mac,gpu"));
  }
  const nodes = [...new Set(asked.flatMap((name) => name === "all" ? known.nodes : name))];
  const bad = nodes.length === 0 ? names : nodes.find((name) => !NAME.test(name));
  if (bad !== undefined) {
    throw new Error(`${quoted(bad)} is not a node's name. Use SSH aliases, like --nodes mac,gpu`);
  }
  const anyKnown = nodes.some((node) => node !== "local" && known.nodes.includes(node));
  return { nodes, sshConfig: anyKnown ? known.sshConfig : undefined };
}

/** Adds nodes to those that `--nodes all` means, and takes those that are `gone` out. */
export function rememberNodes(dirs: Dirs, { nodes: named, sshConfig }: NodeList, gone: string[] = []): void {
  const known = readNodeList(dirs);
  const nodes = [...new Set([...known.nodes, ...named.filter((node) => node !== "local")])];
  if (named.length === 0 && !nodes.some((node) => gone.includes(node))) return;
  const list = {
    version: 1,
    nodes: nodes.filter((node) => !gone.includes(node)),
    sshConfig: sshConfig ?? known.sshConfig,
  };
  const edit = { path: listPath(dirs), text: `${JSON.stringify(list, null, 2)}\n` };
  makeDir(dirs.config);
  if (differs(edit)) applyEdit(edit);
}
