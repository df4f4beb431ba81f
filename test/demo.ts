// The whole cycle, three times, on the real Claude Code in a scratch home. It needs no account, key or tmux.
import process from "node:process";
import { readingText } from "../lib/base/format.ts";
import { startApi } from "./harness/api.ts";
import { isAsk, scheduleWakeup, writeHandoff } from "./harness/model.ts";
import { scratch, sleep, until } from "./harness/scratch.ts";
import { claudeEnv } from "./harness/session.ts";

const ROUND = "/loop tend the garden";
const began = Date.now();
const box = scratch();
process.on("SIGINT", () => box.close().then(() => process.exit(130)));

try {
  console.log("Installing into a scratch home, and starting Claude Code with a scripted model.");
  console.log("The model only reschedules, and each round adds 95k tokens. A real wake-up takes a minute");
  console.log("or more, so the demo starts each round itself. It never types /clear.\n");
  await box.install();

  let round = 0;
  const api = await startApi(box, (view) => {
    const tokens = 30_000 + 95_000 * view.all.match(/<command-name>\/loop/g).length;
    if (isAsk(view)) return { tokens, ...writeHandoff(view, `Tended the garden up to round ${round}.`) };
    return { tokens, ...view.afterTool ? { text: "Done." } : scheduleWakeup(ROUND) };
  });
  let screen = "";
  const claude = Bun.spawn([`${box.root}/bin/claude`, "--permission-mode", "acceptEdits"], {
    cwd: box.project,
    env: claudeEnv(box, api.url),
    terminal: { cols: 100, rows: 30, data: (_, bytes) => screen += new TextDecoder().decode(bytes) },
  });
  box.onClose(async () => (claude.kill("SIGKILL"), await claude.exited, claude.terminal.close()));
  const wait = (what, look) => until(what, look, { context: () => screen.slice(-2000) });
  await wait("Claude Code to start", () => screen.includes("❯") && box.journal("start")[0]);

  for (let clears = 0; clears < 3;) {
    await sleep(600);
    const [stops, requests] = [box.journal("stop").length, api.requests.length];
    round++;
    claude.terminal.write(`\x1b[200~${ROUND}\x1b[201~\r`);
    const stop = await wait("the round to end", () => box.journal("stop")[stops]);
    const handed = api.requests[requests].first && /<handoff>\n(.*)/.exec(api.requests[requests].all)?.[1];
    if (handed) console.log(`          the new context starts from: "${handed}"`);
    console.log(`round ${`${round}`.padEnd(3)} ${"█".repeat(stop.percent).padEnd(32, "░")} ${readingText(stop)}`);
    if (stop.action !== "ask") continue;
    console.log("          over 30%: the model is asked for a handoff");
    clears++;
    await wait("the clear", () => box.journal("cleared")[clears - 1]);
    console.log("          cleared in place\n");
  }
  console.log(`Three clears in ${Math.round((Date.now() - began) / 1000)} s.`);
} finally {
  await box.close();
}
