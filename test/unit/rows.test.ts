import * as fc from "fast-check";
import { readUsage, rowsBackward } from "../../lib/core/transcript.ts";
import { prompt, reply } from "../harness/piped.ts";
import { assert, test } from "../harness/test.ts";

const text = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.string({ unit: fc.constantFrom("a", "한", "😀", "\n", '"', "\\", '"type":"assistant"', "\u2028") }),
  },
  fc.integer({ min: 500, max: 3000 }).map((count) => "긴".repeat(count)),
);
const tokens = fc.integer({ min: 100, max: 999_999 });
const whole = fc.oneof(
  fc.tuple(tokens, text).map(([size, text]) => reply(size, { text })),
  fc.tuple(tokens, text).map(([size, text]) => reply(size, { text, isSidechain: true })),
  tokens.map((size) => reply(size, { model: "<synthetic>" })),
  tokens.map((size) => ({ type: "progress", data: reply(size) })),
  text.map((text) => prompt(text)),
  fc.option(tokens, { nil: undefined }).map((postTokens) => ({
    type: "system",
    subtype: "compact_boundary",
    compactMetadata: { postTokens },
  })),
).map((row) => JSON.stringify(row));
const line = fc.oneof(
  { weight: 5, arbitrary: whole },
  fc.tuple(whole, fc.nat()).map(([row, at]) => row.slice(0, at % row.length).toWellFormed()),
  fc.constantFrom("", "null", "[]", "not JSON", '"type":"assistant"'),
);
const transcript = fc.tuple(fc.array(line, { maxLength: 8 }), fc.constantFrom("\n", "\r\n"), fc.boolean(), fc.boolean())
  .map(([lines, end, closed, bom]) => (bom ? "\uFEFF" : "") + lines.join(end) + (closed ? end : ""));

/** The plain reader: the whole file, forwards. */
function plainRows(content) {
  return content.replace(/^\uFEFF/, "").split("\n").flatMap((line) => {
    try {
      const row = JSON.parse(line);
      return row.type && !row.isSidechain ? row : [];
    } catch {
      return [];
    }
  });
}

function plainTokens(content) {
  let tokens = null;
  for (const { type, subtype, message, compactMetadata } of plainRows(content)) {
    if (subtype === "compact_boundary") tokens = compactMetadata.postTokens ?? null;
    if (type !== "assistant" || message.model === "<synthetic>") continue;
    tokens = message.usage.input_tokens + message.usage.cache_creation_input_tokens +
      message.usage.cache_read_input_tokens;
  }
  return tokens;
}

function compare(box, content, chunks) {
  const path = box.write("t.jsonl", content);
  for (const chunk of chunks) {
    assert.equal(readUsage(path, chunk).tokens, plainTokens(content), `chunk ${chunk}`);
    const rows = [...rowsBackward(path, /"type"/, { chunk })].filter((row) => row.type);
    assert.deepEqual(rows.reverse(), plainRows(content), `chunk ${chunk}`);
  }
}

test("the backward reader agrees with a whole-file reader on generated transcripts", async (box) => {
  const chunk = fc.integer({ min: 8, max: 4000 });
  await fc.assert(fc.property(transcript, chunk, (content, size) => compare(box, content, [size, 65536])), {
    seed: 1,
    numRuns: 400,
  });
});

test("the backward reader agrees wherever a chunk's boundary falls", async (box) => {
  const short = transcript.filter((content) => content.length > 300 && content.length < 800);
  const everySize = (content) =>
    Array.from({ length: new TextEncoder().encode(content).length + 1 }, (_, index) => index + 1);
  await fc.assert(fc.property(short, (content) => compare(box, content, everySize(content))), { seed: 2, numRuns: 12 });
});
