import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { REPO } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";

const INWARD = ["core", "lane", "drivers", "cycle", "setup", "reports", "nodes", "cli"];
const files = fs.readdirSync(`${REPO}/lib`, { recursive: true }).filter((path) => path.endsWith(".ts"));
const importsOf = (path) =>
  [...fs.readFileSync(`${REPO}/lib/${path}`, "utf8").matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => name);
const rank = (path) => INWARD.indexOf(path.split("/")[0]);

test("imports point inward, name no package, and what hooks load imports no node: module", () => {
  for (const path of files) {
    assert.ok(rank(path) >= 0, path);
    for (const name of importsOf(path)) {
      const allowed = name.startsWith(".")
        ? rank(join(dirname(path), name)) <= rank(path)
        : name.startsWith("node:") && rank(path) >= rank("setup");
      assert.ok(allowed, `${path} imports ${name}`);
    }
  }
});
