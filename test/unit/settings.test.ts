import { limitOf } from "../../lib/core/values.ts";
import { readingText } from "../../lib/base/format.ts";
import { parseSetting, settingsFrom } from "../../lib/config/settings.ts";
import { parseTarget } from "../../lib/config/targets.ts";
import { assert, test } from "../harness/test.ts";

const parse = (key, value) => parseSetting(key, value, key, "/home/me");

test("values work as people type them", () => {
  for (
    const [key, expected, ...values] of [
      ["threshold", { percent: 30 }, 30, "30", "30%", " 30 % ", "３０％", "30.0%"],
      ["threshold", { percent: 0.5 }, "0.5%"],
      [
        "threshold",
        { tokens: 150_000 },
        "150k",
        "150K",
        "150 k",
        "150,000",
        "150_000",
        "150 000",
        150_000,
        "0.15M",
        "150k tokens",
      ],
      ["window", 1e6, "1M", "1m", "1,000,000", "1000k"],
      ["window", undefined, "auto", null],
      ["handoffMaxAge", 600, 600, "600", "600s", "10m", "10 min", "10 Minutes", "9m60s"],
      ["minGrowth", 0, 0, "0"],
      ["driver", "clear", "CLEAR", " Clear "],
      ["marker", "/home/me/go now", "~/go now"],
      ["maxClearsPerHour", 12, 12, " 12 "],
    ]
  ) for (const value of values) assert.deepEqual(parse(key, value), expected, `${key} ${value}`);
});

test("an ambiguous or impossible value is refused, with what it could mean", () => {
  for (
    const [key, cause, ...values] of [
      ["threshold", /could mean 30% or 0\.3%/, 0.3, "0.3", ".3"],
      ["threshold", /could mean 150k or 150 tokens/, 150, "150"],
      ["threshold", /could mean 30% or 30k/, "30.000"],
      ["threshold", /above 0% and at most 100%/, "0", "0%", "150%"],
      ["threshold", /Write/, "", "-5", "lots", "30,5%", "1,5k", "1e5", "30%%"],
      ["window", /could mean 200k or 200 tokens/, "200"],
      ["minGrowth", /could mean 20k or 20 tokens/, "20"],
      ["handoffMaxAge", /like 600s/, "0", "-1", "soon", "10ms", "1.2.3"],
      ["driver", /did you mean clear/i, "claer"],
      ["driver", /Write clear in its place/, "tmux", " Tmux "],
      ["marker", /starts with \/ or ~\//, "relative", "~root/x", 5],
      ["maxClearsPerHour", /whole number/, "0", "1.5"],
    ]
  ) for (const value of values) assert.throws(() => parse(key, value), cause, `${key} ${value}`);
});

test("a fault in notify names the field, and never the value", () => {
  for (
    const [entry, cause] of [
      [{ type: "webhook", url: "SECRET" }, /"url" must be/],
      [{ type: "webhook", url: "https://me:SECRET@host/" }, /holds a login/],
      [{ type: "webhook", url: "https://host/SECRET", headers: { a: "SECRET\n" } }, /"headers"/],
      [{ type: "telegram", token: "1:SECRET", chat_id: 1 }, /nearest is "chatId"/],
      [{ type: "command", command: "echo SECRET" }, /list of strings/],
      [{ type: "command", command: ["x"], events: ["SECRET"] }, /"events" may hold/],
      ["SECRET", /"type" must be/],
    ]
  ) {
    assert.throws(
      () => parseTarget(entry),
      ({ message }) => cause.test(message) && !message.includes("SECRET"),
    );
    assert.equal(settingsFrom({ mode: "off", notify: [entry] }, "c.json", {}, "/").mode, "off");
  }
});

test("a percent threshold is exact, and a figure under it never prints as it", () => {
  for (let tenths = 1; tenths <= 1000; tenths++) assert.equal(limitOf({ percent: tenths / 10 }, 1e6), tenths * 1000);
  assert.equal(readingText({ tokens: 299_999, window: 1e6 }), "29.9% (299.9k of 1M)");
});
