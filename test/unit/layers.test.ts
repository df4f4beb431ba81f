import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const FOLDERS = "core base config lane claude state notify gate mod watch setup remote cli".split(" ");

const sourcesIn = (folder) =>
  fs.readdirSync(`${REPO}/${folder}`, { recursive: true }).filter((path) => path.endsWith(".ts"))
    .map((path) => `${folder}/${path}`);

const read = (path) => fs.readFileSync(`${REPO}/${path}`, "utf8");

/** What a file imports: a path below the project, or a module's name. Without `types`, only what it loads. */
function importsOf(path, { types = true } = {}) {
  const source = types ? read(path) : read(path).replace(/^import type [^;]*;/gm, "");
  const names = [...source.matchAll(/\b(?:from |import |import\(|require\()"([\w.@][^"]*)"/g)];
  return names.map(([, name]) => name.startsWith(".") ? join(dirname(path), name) : name);
}

function reachableFrom(path, found = new Set()) {
  for (const name of path.endsWith(".ts") ? importsOf(path, { types: false }) : []) {
    if (!found.has(name)) reachableFrom(name, found.add(name));
  }
  return found;
}

const rank = (path) => FOLDERS.indexOf(path.split("/")[1]);

test("a folder imports only the folders before it, and no package", () => {
  for (const path of sourcesIn("lib")) {
    assert.ok(rank(path) >= 0, path);
    for (const name of importsOf(path).filter((name) => !/^(node:|claude-code$)/.test(name))) {
      assert.ok(name.startsWith("lib/") && rank(name) <= rank(path), `${path} imports ${name}`);
    }
  }
});

test("the mod reaches no module of a runtime, since Claude Code gives it none", () => {
  const reached = [...reachableFrom("hooks/register.ts")];
  assert.ok(reached.includes("lib/lane/steps.ts"));
  assert.deepEqual(reached.filter((name) => /^node:|core\/runtime/.test(name)), []);
});

test("the core imports nothing else, and the one hook nothing but the core", () => {
  for (const path of [...sourcesIn("lib/core"), "hooks/gate.ts"]) {
    assert.deepEqual(importsOf(path).filter((name) => !/^(lib\/core\/|node:)/.test(name)), [], path);
  }
});

test("no file loads itself, by any path", () => {
  for (const path of [...sourcesIn("lib"), ...sourcesIn("hooks")]) assert.ok(!reachableFrom(path).has(path), path);
});

test("the lane's rules read no clock and no file", () => {
  for (const path of sourcesIn("lib/lane")) {
    assert.doesNotMatch(read(path), /Date\.now|Math\.random|core\/runtime|base\/processes|node:/, path);
  }
});

test("the gate is an outline of at most 100 lines, and the core has at most 800", () => {
  const lines = (paths) => paths.map(read).join("").split("\n").length - 1;
  assert.ok(lines(["hooks/stop.ts"]) <= 100);
  assert.ok(lines(sourcesIn("lib/core")) <= 800);
});
