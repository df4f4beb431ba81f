import { env, stat } from "./runtime.ts";

const IN_HOME = [".local/bin", ".bun/bin", ".deno/bin", ".claude/local"];
const IN_SYSTEM = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin", "/home/linuxbrew/.linuxbrew/bin"];

/** Every copy of a program: on PATH, then in the usual places, which a hook's or SSH's PATH often lacks. */
export function findPrograms(name: string): string[] {
  const dirs = [...env.PATH?.split(":") ?? [], ...IN_HOME.map((dir) => `${env.HOME}/${dir}`), ...IN_SYSTEM];
  return dirs.filter((dir) => dir.startsWith("/")).map((dir) => `${dir}/${name}`).filter((path) => {
    try {
      return stat(path);
    } catch {
      return false;
    }
  });
}

/** The first of `findPrograms`. */
export function findProgram(name: string): string | undefined {
  return findPrograms(name)[0];
}

/** What a program prints, or undefined if it fails or runs out of time. */
export function output(program: string, argv: string[], { input = "", limitMs = 10_000 } = {}): string | undefined {
  const { status, stdout } = process.getBuiltinModule("node:child_process")
    .spawnSync(program, argv, { encoding: "utf8", input, timeout: limitMs, stdio: ["pipe", "pipe", "ignore"] });
  return status === 0 ? stdout : undefined;
}
