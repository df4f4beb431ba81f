/** nodes.json, which holds the nodes that `--nodes all` means. */
import { peekJson, readUtf8, string } from "../core/runtime.ts";
import { quoted } from "../core/values.ts";
import { checkFields, checkVersion, parseEdited } from "../base/edited_json.ts";
import { type Dirs, recordPath } from "../base/paths.ts";
import { ours, RemedyError } from "../base/remedy.ts";
import { applyEdit, differs, jsonFile } from "../setup/edits.ts";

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
  const { version, nodes = [], sshConfig, ...others } = parseEdited(readUtf8(path), path);
  checkVersion(version, path);
  checkFields(others, ["version", "nodes", "sshConfig"], path);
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
    throw new RemedyError(
      "nodes.json lists no nodes yet.",
      ours("Name them once, as in", "install", "--nodes", "mac,gpu"),
    );
  }
  const nodes = [...new Set(asked.flatMap((name) => name === "all" ? known.nodes : name))];
  const bad = nodes.length === 0 ? names : nodes.find((name) => !NAME.test(name));
  if (bad !== undefined) {
    throw new Error(`${quoted(bad)} is not a node's name. Use SSH aliases, as in --nodes mac,gpu.`);
  }
  const anyKnown = nodes.some((node) => node !== "local" && known.nodes.includes(node));
  return { nodes, sshConfig: anyKnown ? known.sshConfig : undefined };
}

/** Adds nodes to those that `--nodes all` means, and takes those that are `gone` out. */
export function rememberNodes(dirs: Dirs, { nodes: named, sshConfig }: NodeList, gone: string[] = []): void {
  const known = readNodeList(dirs);
  const all = new Set([...known.nodes, ...named.filter((node) => node !== "local")]);
  if (named.length === 0 && !gone.some((node) => all.has(node))) return;
  const nodes = [...all].filter((node) => !gone.includes(node));
  const edit = jsonFile(listPath(dirs), { version: 1, nodes, sshConfig: sshConfig ?? known.sshConfig });
  if (differs(edit)) applyEdit(edit);
}
