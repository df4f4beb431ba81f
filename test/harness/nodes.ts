import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { dirname } from "node:path";
import { widthOf } from "../../lib/cli/wrap.ts";
import { readLanes } from "../../lib/state/lanes.ts";
import { BUN, CLAUDE, DENO, processes, scratch, until, which } from "./scratch.ts";

export const NEEDS_SSH = ["sshd", "ssh", "ssh-keygen"];

/** Where each of the five has its runtime, which is never on PATH. */
export const FIVE = {
  mac: [".bun/bin/bun", BUN],
  mini: [".deno/bin/deno", DENO],
  desk: [".local/share/mise/installs/bun/latest/bin/bun", BUN],
  gpu: [".linuxbrew/bin/deno", DENO],
  laptop: [".bun/bin/bun", BUN],
};

/** A TCP server on loopback that ends with the box; gives its port. */
export async function listen(box, onSocket = () => {}) {
  const sockets = [];
  const server = createServer((socket) => onSocket(sockets[sockets.push(socket.on("error", () => {})) - 1]));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => (sockets.forEach((socket) => socket.destroy()), server.close(resolve)));
  box.onClose(close);
  return { port: server.address().port, close };
}

/**
 * Starts an sshd for each node, with its own keys and scratch home. A forced command stands for the login: it empties
 * the environment and hands the command to the node's shell, after its `login` file, on a PATH of POSIX tools alone.
 * That file may set `shell`, and `more` variables.
 */
export async function startNodes(box, runtimes = FIVE) {
  const keygen = (
    path,
  ) => (execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path]),
    fs.readFileSync(`${path}.pub`, "utf8"));
  // sshd run by root needs this folder, which its service would make.
  if (userInfo().uid === 0 && fs.existsSync("/run")) fs.mkdirSync("/run/sshd", { recursive: true });
  // Without our config, ssh would look the nodes' names up on the network.
  box.write("bin/ssh", `#!/bin/sh\n[ "$1" = -F ] || exit 255\nexec ${which("ssh")} "$@"\n`, { mode: 0o755 });
  const nodes = {};
  await Promise.all(
    Object.entries(runtimes).map(async ([name, [runtime, binary] = []]) => {
      const node = nodes[name] = scratch({ claude: CLAUDE });
      box.onClose(node.close);
      if (runtime) {
        fs.mkdirSync(dirname(`${node.home}/${runtime}`), { recursive: true });
        fs.symlinkSync(binary, `${node.home}/${runtime}`);
      }
      for (const tool of ["sh", "tar", "mkdir", "rm"]) fs.symlinkSync(which(tool), `${node.root}/bin/${tool}`);
      const variables = `HOME=${node.home} PATH=${node.root}/bin TMPDIR=${node.env.TMPDIR} ` +
        `TMUX_TMPDIR=${node.env.TMUX_TMPDIR} NEXT_CYCLE_MARKER=${node.home}/marker $more`;
      node.write("login", "shell=/bin/sh\n");
      node.write(
        "enter",
        `. ${node.root}/login\ncd ${node.home}\nexec env -i ${variables} "$shell" -c "$SSH_ORIGINAL_COMMAND"\n`,
      );
      node.hostKey = keygen(`${node.root}/host_key`);
      node.write("authorized_keys", keygen(`${node.root}/user_key`));
      node.port = await freePort(box);
      const config = node.write(
        "sshd_config",
        `ListenAddress 127.0.0.1:${node.port}\nHostKey ${node.root}/host_key\nAuthorizedKeysFile ${node.root}/authorized_keys\n` +
          `PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\nSetEnv HOME=${node.home}\n` +
          `ForceCommand /bin/sh ${node.root}/enter\n`,
      );
      const sshd = node.start([which("sshd"), "-D", "-e", "-f", config]);
      await until("sshd to listen", () => sshd.stderr.includes("listening"), { context: () => sshd.stderr });
    }),
  );

  /** Writes the client's config; `extra` has more lines for some nodes. */
  const configure = (extra = {}) =>
    box.write(
      "ssh_config",
      Object.entries(nodes).map(([name, node]) =>
        `Host ${name}\n${
          extra[name] ?? ""
        }\nHostName 127.0.0.1\nPort ${node.port}\nHostKeyAlias ${name}\nIdentityFile ${node.root}/user_key\n`
      ).join("") +
        `Host *\nUser ${userInfo().username}\nIdentitiesOnly yes\nIdentityAgent none\nStrictHostKeyChecking yes\n` +
        `UserKnownHostsFile ${box.root}/known_hosts\nGlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\n`,
    );
  box.write("known_hosts", Object.entries(nodes).map(([name, { hostKey }]) => `${name} ${hostKey}`).join(""));
  return { nodes, configure, flags: ["--nodes", Object.keys(runtimes).join(), "--ssh-config", configure()] };
}

/**
 * The tmux server that `start` opens in a box, whose socket is in the box's TMUX_TMPDIR. It ends with the box. A command
 * gives what it printed, or undefined if it fails, as when no server runs.
 */
export function usualTmux(box) {
  const socket = `${box.env.TMUX_TMPDIR}/tmux-${userInfo().uid}/default`;
  const tmux = (...args) => {
    const { status, stdout } = spawnSync(which("tmux"), ["-u", "-S", socket, ...args], {
      env: box.env,
      encoding: "utf8",
    });
    return status === 0 ? stdout.trim() : undefined;
  };
  box.onClose(async () => {
    const pids = readLanes(box.dirs).map(({ key }) => key);
    tmux("kill-server");
    await until("Claude Code to exit", () => !processes().some(({ pid }) => pids.includes(`${pid}`)));
  });
  return tmux;
}

/** The lines that do not fit a phone. One word, such as a path or a quoted argument, stays whole so that it can be copied. */
export function tooWide(screen) {
  const isOneWord = (line) => /^ *(\S+|'[^']*')( \\)?$/.test(line);
  return screen.split("\n").filter((line) => widthOf(line) > 45 && !isOneWord(line));
}

/** A port that nothing uses now. */
async function freePort(box) {
  const server = await listen(box);
  await server.close();
  return server.port;
}

/** A port that refuses connections. It is the near end of a connection of ours, so no other test can listen on it. */
export async function closedPort(box) {
  const socket = connect((await listen(box)).port, "127.0.0.1").on("error", () => {});
  await new Promise((resolve) => socket.once("connect", resolve));
  box.onClose(() => socket.destroy());
  return socket.localPort;
}
