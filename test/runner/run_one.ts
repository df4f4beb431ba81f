// Runs one test, and exits with 0 if it passed: run_one.ts FILE INDEX
import process from "node:process";
import { REPO, scratch } from "../harness/scratch.ts";
import { declared } from "../harness/test.ts";
import { PASSED, TEST_SECONDS } from "./outcome.ts";

const [file, index] = process.argv.slice(2);
await import(`${REPO}/${file}`);
const { options, body } = declared[index];

const errors = [];
const { promise: cutShort, resolve: stopWaiting } = Promise.withResolvers();
function fail(error) {
  errors.push(error);
  stopWaiting();
}
process.on("uncaughtException", fail);
process.on("unhandledRejection", fail);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => fail(`Stopped by ${signal}.`));
setTimeout(() => fail(`Not done after ${TEST_SECONDS} s.`), TEST_SECONDS * 1000);

const box = body.length > 0 ? scratch(options) : undefined;
await Promise.race([Promise.resolve(box).then(body).catch(fail), cutShort]);
await box?.close().catch(fail);

for (const error of errors.flatMap((error) => error?.cause ? [error, error.cause] : [error])) {
  console.error(error?.stack?.includes(error.message) ? error.stack : error);
}
if (errors.length === 0) console.log(PASSED);
process.exit(errors.length === 0 ? 0 : 1);
