import * as fs from "node:fs";
import { OUR_BINDINGS } from "../../lib/claude/keys.ts";
import { assert, test } from "../harness/test.ts";
import { assertRefused, doctor, findingsIn } from "./helpers.ts";

const THEIRS = { context: "Chat", bindings: { "ctrl+e": "chat:externalEditor", "ctrl+s": null } };
const pathIn = (box) => `${box.dirs.claude}/keybindings.json`;

for (
  const [style, text] of [
    ["a BOM, CRLF and tabs", `\uFEFF${JSON.stringify({ bindings: [THEIRS] }, null, "\t").replaceAll("\n", "\r\n")}`],
    ["an empty list", '{ "$schema": "x", "bindings": [ ] }'],
    ["nothing in it", ""],
    ["no file at all", undefined],
  ]
) {
  test(`keybindings.json with ${style} gets our keys once, and is restored`, async (box) => {
    if (text !== undefined) box.write(pathIn(box), text);
    await box.install();
    assert.match((await box.install()).stdout, /is unchanged/);
    const { bindings } = JSON.parse(box.read(pathIn(box)).replace("\uFEFF", ""));
    assert.deepEqual(bindings, text?.includes("ctrl+e") ? [THEIRS, OUR_BINDINGS] : [OUR_BINDINGS]);
    await box.install(["--uninstall"]);
    assert.equal(box.read(pathIn(box)), text);
  });
}

test("a binding that the user adds to our group outlives the uninstall, and a link stays one", async (box) => {
  fs.symlinkSync(box.write("dotfiles/keys.json", { bindings: [] }), pathIn(box));
  await box.install();
  box.write(pathIn(box), {
    bindings: [{ context: "Chat", bindings: { ...OUR_BINDINGS.bindings, ...THEIRS.bindings } }],
  });
  await box.install(["--uninstall"]);
  assert.deepEqual([box.json(pathIn(box)), fs.lstatSync(pathIn(box)).isSymbolicLink()], [{ bindings: [THEIRS] }, true]);
});

test("a broken keybindings.json is refused by file, line and cause", async (box) => {
  box.write(pathIn(box), '{\n  "bindings": [],\n}');
  await assertRefused(box, [], /keybindings\.json, line 2: a trailing comma/);
  box.write(pathIn(box), { bindings: {} });
  await assertRefused(box, [], /"bindings" must be a list/);
});

test("a key of ours that the user has bound stays theirs, and doctor says when ours are missing", async (box) => {
  const theirs = { bindings: [{ context: "Global", bindings: { "Shift+Alt+Control+J": "app:redraw" } }] };
  box.write(pathIn(box), theirs);
  assert.match(findingsIn(await box.install(["--json"])), /warn tmux: It needs the key ctrl\+alt\+shift\+j/);
  assert.deepEqual(box.json(pathIn(box)), theirs);
  box.write(pathIn(box), { bindings: [] });
  await box.cli(["config", "driver", "tmux"]);
  assert.match(await doctor(box, 1), /fail driver: .*keybindings\.json lacks our keys\. → Run: next-cycle install/);
  await box.install();
  await doctor(box, 0);
});
