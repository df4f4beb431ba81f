import { createHash } from "node:crypto";
import { configPath, type Dirs } from "../../base/paths.ts";
import { messageOf } from "../../base/runtime.ts";
import { readConfig } from "../../config/settings.ts";
import { parseTarget, type Target, targetEntries } from "../../config/targets.ts";

/** An entry of `notify` in config.json: a target, or what is wrong with it. */
export interface StoredTarget {
  /** Its place in the list, from 1. */
  number: number;
  id: string;
  target?: Target;
  problem?: string;
}

function shortHash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 6);
}

/** A name for where a target sends to, whatever its events. It is the same on every node, and gives no secret away. */
export function targetId(target: Target): string {
  if (target.type === "command") return shortHash(target.command);
  if (target.type === "telegram") return shortHash([target.baseUrl, target.token, target.chatId]);
  const headers = Object.entries(target.headers).map(([name, text]) => `${name.toLowerCase()}: ${text}`);
  return shortHash([target.url, ...headers.sort()]);
}

/** This node's targets. A fault in another setting, or in another target, keeps none of them from being used. */
export async function storedTargets(dirs: Dirs): Promise<StoredTarget[]> {
  const path = configPath(dirs);
  const { notify = [] } = await readConfig(path);
  return targetEntries(notify, path).map((entry, index) => {
    try {
      const target = parseTarget(entry);
      return { number: index + 1, id: targetId(target), target };
    } catch (error) {
      return { number: index + 1, id: shortHash(entry), problem: messageOf(error) };
    }
  });
}
