import { appendFileSync } from "node:fs";
import process from "node:process";
import { test as nodeTest } from "node:test";
import { scratch, which } from "./scratch.ts";

export { default as assert } from "node:assert/strict";

function tally(outcome) {
  if (process.env.TALLY) appendFileSync(process.env.TALLY, `${outcome}\n`);
}

/** Runs `body` with a scratch box, if it takes one. */
async function withBox(body, options) {
  const box = body.length > 0 ? scratch(options) : undefined;
  try {
    await body(box);
  } finally {
    await box?.close();
  }
}

/**
 * test(name, [options], body). `needs` lists programs: without one the test is skipped by name, and in CI it fails.
 * `ONLY=text` runs the tests whose names match.
 */
export function test(name, ...rest) {
  const [body, { needs = [], ...options } = {}] = rest.reverse();
  if (!new RegExp(process.env.ONLY ?? "").test(name)) return;
  const missing = needs.filter((program) => !which(program)).join(" and ");
  if (missing && !process.env.CI) {
    tally("skipped");
    return nodeTest(`${name} (skipped: no ${missing})`, { skip: true }, () => {});
  }
  let running;
  const start = () => running ??= withBox(body, options);
  if (options.together && !missing) waiting.push(start);
  nodeTest(name, { timeout: 600_000 }, async () => {
    try {
      if (missing) throw new Error(`CI may skip nothing, and ${missing} is missing.`);
      // Tests that mostly wait for Claude Code's clock all start with the first of them.
      if (options.together) { for (const start of waiting.splice(0)) start().catch(() => {}); }
      await start();
      tally("passed");
    } catch (error) {
      tally("failed");
      throw error;
    }
  });
}

const waiting = [];
