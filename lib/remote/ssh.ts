/**
 * What ssh is asked to run. The two scripts are the only text that a node's shell reads. They hold nothing of the
 * user's, and no quote or backslash that zsh and fish would read differently.
 */
import { spawnSync } from "node:child_process";
import { env, newId } from "../core/runtime.ts";
import { ROOT } from "../base/processes.ts";
import { shellWord } from "../base/remedy.ts";
import { productFiles } from "../setup/copies.ts";

/** Which copy of the product answers on a node: one that is sent along and deleted afterwards, or its own. */
export type Copy = "sent" | "installed";

/** The exit code of a script whose tar did not arrive whole. */
export const CUT_SHORT = 97;
/** The exit code of a script that found no install. */
export const NOT_INSTALLED = 98;

const STARTER = "bin/next-cycle";

/** Its input is a line with the request, then the product as a tar. */
function sentScript(): string[] {
  return [
    `d=\${TMPDIR:-/tmp}/next-cycle-${newId()}`,
    `mkdir -m 700 "$d" && cd "$d" || exit 1`,
    `if read -r job && tar -xmof - && test -f ${STARTER}`,
    `then printf %s "$job" | USUAL_DENO_DIR="$DENO_DIR" DENO_DIR="$d/cache" sh ${STARTER} node-job; s=$?`,
    `else s=${CUT_SHORT}; fi`,
    `cd /; rm -rf "$d"; exit $s`,
  ];
}

/** The launcher knows the runtime and the folders of the install. Its path may hold a file of the user's instead. */
function installedScript(): string[] {
  return [
    `l=$HOME/.local/bin/next-cycle`,
    `test -f "$l" && { read -r stamp; read -r stamp; } <"$l"`,
    `case $stamp in "# Written by next-cycle"*) exec sh "$l" node-job;; esac`,
    `s=\${XDG_DATA_HOME:-$HOME/.local/share}/next-cycle/current/${STARTER}`,
    `test -f "$s" || exit ${NOT_INSTALLED}`,
    `exec sh "$s" node-job`,
  ];
}

/** This copy of the product as a tar. The starter comes last, so that its presence proves the tar whole. */
export function packProduct(): Uint8Array {
  const files = [...productFiles().filter((path) => path !== STARTER), STARTER];
  // pax holds any user id. The variable and --no-xattrs keep macOS from adding files and headers of its own.
  const argv = ["--format", "pax", "--no-xattrs", "-chf", "-", ...files];
  const options = { cwd: ROOT, env: { ...env, COPYFILE_DISABLE: "1" }, maxBuffer: 64 << 20 };
  const { status, stdout, error, stderr } = spawnSync("tar", argv, options);
  if (status !== 0) throw new Error(`Cannot pack next-cycle with tar: ${error?.message ?? stderr}`);
  return stdout;
}

/** What a person types to reach a node. */
export function sshToType(node: string, sshConfig?: string): string {
  return sshConfig ? `ssh -F ${shellWord(sshConfig)} ${node}` : `ssh ${node}`;
}

/** The command that runs `next-cycle node-job` on a node. */
export function sshCommand(node: string, copy: Copy, seconds: number, sshConfig?: string): string[] {
  const options = [
    "BatchMode=yes",
    `ConnectTimeout=${Math.ceil(Math.min(15, seconds))}`,
    "ServerAliveInterval=5",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
  ].flatMap((option) => ["-o", option]);
  const config = sshConfig ? ["-F", sshConfig] : [];
  const script = copy === "sent" ? sentScript() : installedScript();
  return ["ssh", ...config, "-T", ...options, "--", node, `sh -c '${script.join("; ")}'`];
}
