import * as fs from "node:fs";
import { dirname } from "node:path";
import { REPO, RUN, RUNTIME, snapshot } from "../harness/scratch.ts";
import { assert, test } from "../harness/test.ts";
import {
  assertHookClears,
  assertRefused,
  doctor,
  findingsIn,
  launcherOf,
  OTHER,
  placeRuntime,
  replaceProgram,
  stopHook,
} from "./helpers.ts";

for (
  const [manager, versioned, link, to, stable] of [
    [
      "Homebrew",
      `brew/Cellar/${RUNTIME}/1.2.3/bin/${RUNTIME}`,
      `brew/opt/${RUNTIME}`,
      `../Cellar/${RUNTIME}/1.2.3`,
      `brew/opt/${RUNTIME}/bin/${RUNTIME}`,
    ],
    [
      "mise",
      `mise/installs/${RUNTIME}/1.2.3/bin/${RUNTIME}`,
      `mise/installs/${RUNTIME}/latest`,
      "./1.2.3",
      `mise/installs/${RUNTIME}/latest/bin/${RUNTIME}`,
    ],
  ]
) {
  test(`a runtime at a versioned ${manager} path, off PATH, gets its stable path`, async (box) => {
    const program = placeRuntime(box, versioned);
    fs.mkdirSync(dirname(`${box.root}/${link}`), { recursive: true });
    fs.symlinkSync(to, `${box.root}/${link}`);
    const { code, stdout } = await box.exec([program, ...RUN[RUNTIME].slice(1), `${box.clone()}/install.ts`]);
    assert.equal(code, 0);
    assert.doesNotMatch(stdout, /may take away/);
    assert.equal(stopHook(box).args[0], `${box.root}/${stable}`);
    await assertHookClears(box);
  });
}

test("a runtime that does not work is found out during the install", async (box) => {
  box.write(`bin/${OTHER}`, "#!/bin/sh\nexit 0\n", { mode: 0o755 });
  await assertRefused(box, ["--runtime", OTHER], /failed its trial run.*Nothing was changed/);
});

test("a project's own runtime files and variables do not reach the hook, and nothing is written there", async (box) => {
  await box.install();
  box.write("project/.env", "NEXT_CYCLE_MODE=off\n");
  box.write("project/bunfig.toml", 'preload = ["./preload.ts"]\n');
  box.write("project/preload.ts", "process.exit(9);\n");
  box.write("project/deno.json", { imports: { "node:fs": "./preload.ts" }, nodeModulesDir: "auto", lock: true });
  box.write("project/package.json", { type: "commonjs", dependencies: { absent: "1" } });
  box.write("project/tsconfig.json", "{ broken");
  box.write("project/config/next-cycle/config.json", { mode: "off" });
  const before = snapshot(box.project);
  await assertHookClears(box, { XDG_CONFIG_HOME: `${box.project}/config`, XDG_STATE_HOME: `${box.project}/state` });
  assert.deepEqual(snapshot(box.project), before);
});

test("Deno's hooks get named permissions, no network and no prompt", async (box) => {
  await box.install([], { runtime: "deno" });
  const { args } = stopHook(box);
  assert.deepEqual(args.filter((arg) => /^(--allow|-A|--no-prompt)/.test(arg)), [
    "--no-prompt",
    "--allow-read",
    "--allow-write",
    "--allow-env",
    "--allow-run",
    "--allow-sys",
  ]);
});

test("a runtime that is too old is refused with the version needed, and fails doctor", async (box) => {
  const [old, needed] =
    { deno: ["deno 2.5.6 (stable)", /Deno 2\.5\.6.* 2\.6\.0/], bun: ["1.3.2", /Bun 1\.3\.2.* 1\.3\.3/] }[OTHER];
  const real = placeRuntime(box, `elsewhere/${OTHER}`, OTHER);
  const pretendOld = () => replaceProgram(box, OTHER, `[ "$1" = --version ] && exec echo '${old}'\nexec ${real} "$@"`);
  pretendOld();
  await assertRefused(box, ["--runtime", OTHER], needed);
  replaceProgram(box, OTHER, `exec ${real} "$@"`);
  await box.install(["--runtime", OTHER]);
  pretendOld();
  assert.match(await doctor(box, 1), needed);
});

/** Installs with a runtime that lies where nothing would look for it, and gives its path. */
async function installFromOddPlace(box) {
  const program = placeRuntime(box, `odd place/${OTHER}`, OTHER);
  assert.equal((await box.exec([program, ...RUN[OTHER].slice(1), `${REPO}/install.ts`])).code, 0);
  return program;
}

test("a recorded runtime off PATH is kept when the other one installs, and bin/next-cycle finds it", async (box) => {
  const program = await installFromOddPlace(box);
  assert.match((await box.install()).stdout, /is unchanged/);
  assert.equal(stopHook(box).args[0], program);
  assert.equal((await box.exec(["sh", `${REPO}/bin/next-cycle`, "doctor"])).code, 0);
});

test("when the recorded runtime is removed, the launcher finds another, and an install mends the hooks", async (box) => {
  fs.rmSync(await installFromOddPlace(box));
  const spare = placeRuntime(box, `home/.${RUNTIME}/bin/${RUNTIME}`);
  const findings = findingsIn(await box.exec([launcherOf(box), "doctor", "--json"]));
  assert.match(findings, /fail runtime: .*which is gone\. → Run: next-cycle install$/m);
  assert.equal((await box.exec([launcherOf(box), "install"])).code, 0);
  assert.equal(stopHook(box).args[0], spare);
  await assertHookClears(box);
});
