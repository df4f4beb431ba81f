import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const FOLDERS = [
  "core",
  "base",
  "config",
  "claude",
  "lane",
  "state",
  "drivers",
  "notify",
  "cycle",
  "setup",
  "remote",
  "cli",
];

const sourcesIn = (folder) =>
  fs.readdirSync(`${REPO}/${folder}`, { recursive: true }).filter((path) => path.endsWith(".ts"))
    .map((path) => `${folder}/${path}`);

const read = (path) => fs.readFileSync(`${REPO}/${path}`, "utf8");

/** What a file imports, in any way, types included: a path below the project, or a module's name. */
function importsOf(path) {
  const names = [...read(path).matchAll(/\b(?:from |import |import\(|require\()"([^"]+)"/g)];
  return names.map(([, name]) => name.startsWith(".") ? join(dirname(path), name) : name);
}

function reachableFrom(path, found = new Set()) {
  for (const name of path.endsWith(".ts") ? importsOf(path) : []) {
    if (!found.has(name)) reachableFrom(name, found.add(name));
  }
  return found;
}

const rank = (path) => FOLDERS.indexOf(path.split("/")[1]);

test("a folder imports only the folders before it, and no package", () => {
  for (const path of sourcesIn("lib")) {
    assert.ok(rank(path) >= 0, path);
    for (const name of importsOf(path).filter((name) => !name.startsWith("node:"))) {
      assert.ok(name.startsWith("lib/") && rank(name) <= rank(path), `${path} imports ${name}`);
    }
  }
});

test("hooks and the worker load no node: module, which would double their time under Deno", () => {
  for (const path of sourcesIn("hooks").filter((path) => path !== "hooks/notify.ts")) {
    assert.deepEqual([...reachableFrom(path)].filter((name) => name.startsWith("node:")), [], path);
  }
});

test("what a hook needs of the runtime, it gets through the two seams", () => {
  // The sender may be slow, the cache is for Bun alone, and the mod runs inside Claude Code.
  const hooks = sourcesIn("hooks").filter((path) => !/notify|bun_cache|mod\//.test(path));
  const reached = new Set(hooks.flatMap((path) => [path, ...reachableFrom(path)]));
  const direct = [...reached].filter((path) => /getBuiltinModule|\b(Deno|Bun|process)\.[a-z]/.test(read(path)));
  assert.deepEqual(direct.sort(), ["lib/base/processes.ts", "lib/core/runtime.ts"]);
});

test("the core imports nothing else, and the one hook nothing but the core", () => {
  for (const path of [...sourcesIn("lib/core"), "hooks/gate.ts"]) {
    assert.deepEqual(importsOf(path).filter((name) => !name.startsWith("lib/core/")), [], path);
  }
});

test("no file imports itself, by any path", () => {
  for (const path of [...sourcesIn("lib"), ...sourcesIn("hooks")]) assert.ok(!reachableFrom(path).has(path), path);
});

test("the lane's rules read no clock and no file, and only the store applies them", () => {
  for (const path of sourcesIn("lib/lane")) {
    assert.doesNotMatch(read(path), /Date\.now|Math\.random|core\/runtime|base\/processes|node:/, path);
  }
  const appliers = [...sourcesIn("lib"), ...sourcesIn("hooks")].filter((path) =>
    importsOf(path).includes("lib/lane/apply.ts")
  );
  assert.deepEqual(appliers, ["lib/state/store.ts"]);
});
