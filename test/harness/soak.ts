import process from "node:process";
import { isAsk, own, scheduleWakeup, writeHandoff } from "./model.ts";
import { processes, sleep, until } from "./scratch.ts";
import { startSession, workers } from "./session.ts";

/** Guards that can be broken on purpose, in a copy of the product, to show that the soak notices. */
export const BREAKS = {
  draft: ["lib/drivers/tmux.ts", 'box === "draft"', "false"],
};

function seeded(seed) {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return (Math.imul(seed ^ seed >>> 15, 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

const jobText = (number, risky) =>
  `JOB-${number}${risky ? " RISKY" : ""} 시작\n${
    '배포 상태를 확인하고 "결과"를 보고해 주세요.\n'.repeat(33)
  }END-${number}.`;

/** The jobs that a request tells the model of: in prompts, in the handoff, or in a file that the briefing names. */
function knownIn(box, { all }) {
  const files = [...all.matchAll(/(?:anything else|Read them now): (\/.*\.md)/g)].map(([, path]) => box.read(path));
  const text = [all, ...files].join("\n");
  const listed = [...text.matchAll(/KNOWN ([\d,]*)/g)].flatMap(([, list]) => list.split(",").filter(Boolean));
  return [...new Set([...listed, ...[...text.matchAll(/JOB-(\d+)/g)].map(([, number]) => number)].map(Number))];
}

/** Counts the faults that the requests to the API show. */
function audit(requests, jobs) {
  const faults = { lost: 0, fused: 0, twice: 0, unknown: 0, noHandoff: 0 };
  const ranIn = new Map();
  for (const [number, text] of jobs) {
    const runs = requests.filter(({ news }) => new RegExp(`JOB-${number}\\b`).test(own(news)));
    if (runs.length === 0) faults.lost++;
    if (runs.length > 1) faults.twice++;
    if (runs.some(({ news }) => !`\n${own(news)}\n`.includes(`\n${text}\n`))) faults.fused++;
    if (runs[0]) ranIn.set(number, requests.indexOf(runs[0]));
  }
  faults.fused += requests.filter(({ news }) => /DRAFT-/.test(own(news))).length;
  for (const [index, request] of requests.entries()) {
    const before = requests[index - 1]?.session;
    if (!before || before === request.session) continue;
    if (!request.all.includes(`BY ${before}`)) faults.noHandoff++;
    for (const [number, at] of ranIn) {
      if (at < index && !request.known.includes(number)) faults.unknown += ranIn.delete(number);
    }
  }
  return faults;
}

/**
 * Takes a real session through `cycles` clears. Each cycle aims one disturbance at a random moment between the ask and
 * the new session. The sender knows nothing of the product; it only avoids its own drafts and dialogs.
 */
export async function soak(box, { driver, cycles, seed, runtime, broken, only, progress = () => {} }) {
  const [random, delay] = [seeded(seed), seeded(seed + 1)];
  const from = box.clone();
  if (broken) {
    const [path, guard, stub] = BREAKS[broken];
    if (!box.read(`${from}/${path}`).includes(guard)) throw new Error(`${path} no longer has the guard ${guard}`);
    box.write(`${from}/${path}`, box.read(`${from}/${path}`).replace(guard, stub));
  }
  await box.install(["--driver", driver, "--scope", "all", "--max-clears-per-hour", "100000"], { from, runtime });

  const session = await startSession(box, async (view) => {
    view.known = knownIn(box, view);
    await sleep(delay() * 120);
    const tokens = view.first ? 20_000 : 310_000;
    const risky = /JOB-(\d+) RISKY/.exec(own(view.news))?.[1];
    if (risky) {
      return { tokens, tool: "Bash", input: { command: `touch ${box.root}/approved-${risky}`, description: "x" } };
    }
    if (isAsk(view)) return { tokens, ...writeHandoff(view, `BY ${view.session}\nKNOWN ${view.known}`) };
    if (view.first && view.news.includes("<command-name>/loop")) return { tokens, ...scheduleWakeup("/loop soak") };
    return { tokens, text: "Done." };
  });

  const jobs = new Map();
  const counts = { draftsChanged: 0, dialogsAnswered: 0, neverCame: 0 };
  const made = { calm: 0, directive: 0, draft: 0, dialog: 0, kill: 0 };
  const times = [];
  const seen = (look, seconds = 15) => until("", look, { seconds }).catch(() => false);
  const send = async (risky) => {
    const number = jobs.size + 1;
    jobs.set(number, jobText(number, risky));
    session.send(jobs.get(number));
    // Claude Code itself fuses two pastes that come within some tens of milliseconds.
    await sleep(150);
    return number;
  };
  const ran = (number) => seen(() => session.requests.some(({ news }) => news.includes(`END-${number}.`)));
  const atRest = () => seen(() => session.info()?.status === "idle");

  const disturbances = {
    calm: () => {},
    async directive() {
      do await send(); while (random() < 0.3 && await sleep(random() * 400).then(() => true));
      await ran(jobs.size);
    },
    async draft() {
      const text = `DRAFT-${made.draft} 쓰는 중`;
      random() < 0.5 ? session.keys("-l", text) : session.paste(`\x1b[200~${text}\x1b[201~`);
      await sleep(600 + random() * 900);
      if (!await seen(() => session.draft() === text, 5)) counts.draftsChanged++;
      session.keys("C-u");
      await seen(() => session.draft() === "");
    },
    async dialog() {
      const number = await send(true);
      const open = () => session.screen().includes("Do you want to proceed?");
      await seen(open);
      await sleep(400 + random() * 800);
      if (!open() || box.read(`approved-${number}`) !== undefined) return void counts.dialogsAnswered++;
      // Refusing ends the turn with no Stop, so it takes another prompt to gate again.
      session.keys("Escape");
      await seen(() => !open());
      await atRest();
      await sleep(300);
      await ran(await send());
    },
    async kill() {
      for (const { pid } of workers(box)) {
        try {
          process.kill(pid, "SIGKILL");
        } catch { /* It has just left. */ }
      }
      await ran(await send());
    },
  };

  await session.turn("/loop soak");
  const cleared = () => session.lane().clears.length;
  const kinds = only
    ? [only]
    : ["calm", "calm", "directive", "directive", "directive", "directive", "draft", "draft", "dialog", "kill"];
  for (let done = 0; cleared() < cycles && counts.neverCame < 3 && done < cycles * 3; done++) {
    const start = cleared();
    const kind = kinds[Math.floor(random() * kinds.length)];
    const [aimAtRequest, wait] = [kind === "kill" || random() < 0.7, random() * 450];
    await atRest();
    if (!session.lane().dueSince && !session.lane().reading) await ran(await send()).then(atRest);
    const aimed = seen(() => (aimAtRequest ? session.lane().request : session.lane().dueSince) || cleared() > start);
    if (!session.lane().dueSince) await Promise.race([send(), aimed]);
    await aimed;
    await sleep(wait + (aimAtRequest ? 0 : 150));
    made[kind]++;
    await disturbances[kind]();
    if (!await seen(() => cleared() > start, 20)) counts.neverCame++;
    else if (kind === "calm") {
      const [stop, clear] = ["stop", "cleared"].map((event) => Date.parse(session.journal(event).at(-1).ts));
      times.push(clear - stop);
    }
    // A disturbance that came after the clear may have brought the next one due already.
    await atRest();
    if (!await seen(() => !session.lane().dueSince, 20)) counts.neverCame++;
    progress(cleared());
  }
  await ran(await send());
  await atRest();

  const faults = { ...audit(session.requests, jobs), ...counts };
  const journal = session.journal();
  const events = Object.fromEntries(
    ["withdrawn", "unsent", "report"].map((event) => [event, session.journal(event).length]),
  );
  const slipped =
    session.requests.filter(({ first, all }) => first && /<prompt>|came after the handoff/.test(all)).length;
  const clears = cleared();
  session.tmux("kill-pane", "-t", session.pane);
  const left = () => processes().filter(({ args }) => args.includes(box.root) && !args.includes("tmux"));
  await seen(() => left().length === 0);
  faults.processesLeft = left().length;
  times.sort((a, b) => a - b);
  const figures = { clears, directives: jobs.size, ...made, ...events, slipped, medianMs: times[times.length >> 1] };
  return { faults, figures, journal, requests: session.requests };
}
