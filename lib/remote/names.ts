import type { Dirs } from "../base/paths.ts";
import { array, peekJson, string } from "../base/files.ts";
import { makeDir } from "../base/runtime.ts";
import { applyEdit, differs } from "../setup/edits.ts";

export interface NodeList {
  nodes: string[];
  sshConfig?: string;
}

function listPath(dirs: Dirs): string {
  return `${dirs.config}/nodes.json`;
}

function remembered(dirs: Dirs): NodeList {
  const { version, nodes, sshConfig } = peekJson(listPath(dirs));
  if (Number(version) > 1) throw new Error(`${listPath(dirs)} is from a newer next-cycle. Use that one.`);
  return { nodes: array(nodes).map(string), sshConfig: string(sshConfig) || undefined };
}

/** The nodes that `--nodes` names. A name can hold nothing that ssh or a shell could take for more than a name. */
export function chooseNodes(dirs: Dirs, names: string, sshConfig?: string): NodeList {
  const known = remembered(dirs);
  const asked = names.split(",").map((name) => name.trim()).filter(Boolean);
  if (asked.includes("all") && known.nodes.length === 0) {
    throw new Error(`${listPath(dirs)} lists no nodes. Name them once: next-cycle install --nodes A,B`);
  }
  const nodes = [...new Set(asked.flatMap((name) => name === "all" ? known.nodes : name))];
  const bad = nodes.find((name) => !/^(?!-)(?:[\w.:-]|@(?!-)|[^\0-\xa0\s])+$/u.test(name));
  if (bad !== undefined || nodes.length === 0) {
    throw new Error(`${JSON.stringify(bad ?? names)} is not a node's name. Use SSH aliases, like --nodes mac,gpu`);
  }
  return {
    nodes,
    sshConfig: sshConfig ?? (nodes.some((node) => known.nodes.includes(node)) ? known.sshConfig : undefined),
  };
}

/** Adds nodes to those that `--nodes all` means. */
export function rememberNodes(dirs: Dirs, { nodes, sshConfig }: NodeList): void {
  const known = remembered(dirs);
  const list = { version: 1, nodes: [...new Set([...known.nodes, ...nodes])], sshConfig: sshConfig ?? known.sshConfig };
  const edit = { path: listPath(dirs), text: `${JSON.stringify(list, null, 2)}\n` };
  makeDir(dirs.config);
  if (differs(edit)) applyEdit(edit);
}
