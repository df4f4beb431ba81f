import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const FOLDERS = ["base", "config", "claude", "lane", "state", "drivers", "cycle", "setup", "remote", "cli"];

const sourcesIn = (folder) =>
  fs.readdirSync(`${REPO}/${folder}`, { recursive: true }).filter((path) => path.endsWith(".ts"))
    .map((path) => `${folder}/${path}`);

/** What a file imports, types and dynamic imports included: a path below the project, or a module's name. */
function importsOf(path) {
  const names = [...fs.readFileSync(`${REPO}/${path}`, "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)];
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

test("no file imports itself, by any path", () => {
  for (const path of [...sourcesIn("lib"), ...sourcesIn("hooks")]) assert.ok(!reachableFrom(path).has(path), path);
});

test("the lane's rules read no clock and no file, and only the store applies them", () => {
  for (const path of sourcesIn("lib/lane")) {
    assert.doesNotMatch(
      fs.readFileSync(`${REPO}/${path}`, "utf8"),
      /Date\.now|Math\.random|base\/(runtime|files)/,
      path,
    );
  }
  const appliers = [...sourcesIn("lib"), ...sourcesIn("hooks")].filter((path) =>
    importsOf(path).includes("lib/lane/apply.ts")
  );
  assert.deepEqual(appliers, ["lib/state/store.ts"]);
});
