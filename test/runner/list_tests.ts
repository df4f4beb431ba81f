// Prints the tests of some files as one line of JSON, without running them: list_tests.ts FILE...
import process from "node:process";
import { REPO } from "../harness/scratch.ts";
import { declared } from "../harness/test.ts";

const tests = [];
for (const file of process.argv.slice(2)) {
  try {
    await import(`${REPO}/${file}`);
  } catch {
    // Running this entry fails in the same way, and shows why.
    declared.splice(0, Infinity, { name: "the file loads", options: {}, unloadable: true });
  }
  for (const [index, { name, options, unloadable }] of declared.splice(0).entries()) {
    tests.push({ file, index, name, unloadable, ...options });
  }
}
console.log(JSON.stringify(tests));
