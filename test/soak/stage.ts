import { serve } from "../harness/api.ts";
import { own } from "../harness/model.ts";
import { sleep, until } from "../harness/scratch.ts";
import { startSession } from "../harness/session.ts";
import { breakCopy } from "./breaks.ts";
import { directiveText } from "./directives.ts";
import { soakModel } from "./model.ts";
import { seeded } from "./random.ts";
import { clearsIn, wireWitness } from "./witness.ts";

/** The `stallAfter` setting, which is also the wait before the first try after an API error. */
export const STALL_MS = 1000;

const FLAGS = ["--scope", "all", "--max-clears-per-hour", "100000", "--stall-after", `${STALL_MS / 1000}s`];
const ENV = { CLAUDE_CODE_MAX_RETRIES: "0", CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" };

/** Waits until `look` gives something. Gives false if it never does, which the caller or an audit counts. */
export function seen(look, seconds = 20) {
  return until("", look, { seconds }).catch(() => false);
}

function isIdle({ session }) {
  return /idle|shell/.test(session.info()?.status);
}

/** Waits until no turn runs and no clear is due. False if that never comes. */
export async function settle(stage) {
  return await seen(() => {
    const { turn, clear, queue, job, start } = stage.lane();
    return !turn && !clear && !job && !start && queue.length === 0 && isIdle(stage);
  });
}

/** Makes a loopback webhook the target of reports, and gives the list that its messages go into. */
async function addWebhook(box) {
  const messages = [];
  const url = await serve(box, (_request, message, response) => {
    messages.push(message);
    response.end();
  });
  box.write(box.configPath, { notify: [{ type: "webhook", url, events: ["report", "recovered"] }] });
  return messages;
}

/** Installs a copy of the product and starts Claude Code. Gives all that a soak acts on and looks at. */
export async function setStage(box, { driver, seed, runtime, broken }) {
  const from = box.clone();
  if (broken) breakCopy(box, from, broken);
  const witnessed = wireWitness(box);
  const messages = await addWebhook(box);
  await box.install(["--driver", driver, ...FLAGS], { from, runtime });
  const allow = ["Bash(sh -c 'sleep 17')", `Bash(sh ${box.project}/watch.sh:*)`];
  box.write(`${box.project}/.claude/settings.json`, { permissions: { allow } });
  box.write(
    `${box.project}/watch.sh`,
    `while [ -d '${box.root}' ] && [ ! -f "${box.root}/event-$1" ]; do sleep 0.1; done\n`,
  );
  const model = soakModel(box, seeded(seed + 1), witnessed, (view) => {
    stage.session.requests.splice(stage.session.requests.indexOf(view), 1);
  });

  const stage = {
    box,
    model,
    witnessed,
    messages,
    random: seeded(seed),
    /** The running Claude Code. A crash replaces it. */
    session: await startSession(box, model.script, { env: ENV, subscription: true }),
    /** The text of each directive that was sent, by its number. */
    directives: new Map(),
    /** How many rounds the soak has submitted itself, and how many the product has had to. */
    rounds: { sent: 0, owed: 0 },
    /** How often Claude Code was killed. */
    kills: 0,
    /** The faults that only show while the soak runs. */
    faults: {
      draftsChanged: 0,
      dialogsAnswered: 0,
      neverCame: 0,
      notRevived: 0,
      duringLimit: 0,
      notOneLoop: 0,
      notStopped: 0,
      ranInStop: 0,
      outOfOrder: 0,
      spokeOver: 0,
      notTold: 0,
    },

    lane: () => stage.session.lane(),
    clears: () => clearsIn(witnessed),
    atRest: () => seen(() => isIdle(stage)),
    async submit(text) {
      stage.session.send(text);
      // Claude Code itself fuses two pastes that come within some tens of milliseconds.
      await sleep(150);
    },
    command: (args, input) => box.cli(args, { runtime, input }),
    /** Gives the text of the next directive. */
    next(mark) {
      const number = stage.directives.size + 1;
      stage.directives.set(number, directiveText(number, mark));
      return stage.directives.get(number);
    },
    /** Pastes the next directive, and gives its number. */
    async send(mark) {
      const number = stage.directives.size + 1;
      await stage.submit(stage.next(mark));
      return number;
    },
    /** Gives the next directive to `next-cycle send`, and gives its number. */
    async queue(mark) {
      await stage.command(["send", "--wait", "0"], stage.next(mark));
      return stage.directives.size;
    },
    /** Waits until the API has had a directive. */
    ran: (number) => seen(() => stage.session.requests.findLast(({ news }) => own(news).includes(`END-${number}.`))),
    /** Sends the next directive, and waits until the API has had it. */
    run: async (mark) => stage.ran(await stage.send(mark)),
  };
  return stage;
}

/** Notes a stall that must be reported. */
export function mustTell(cycle, reason, words) {
  const stall = { reason, words, from: Date.now(), certain: true };
  cycle.stalls.push(stall);
  return stall;
}

/** Notes a hindrance that is a stall only if it lasts for `stallAfter`. */
export function mayTell(cycle, reason, words, since = Date.now()) {
  const stall = { reason, words, from: since + STALL_MS, certain: false };
  cycle.stalls.push(stall);
  return stall;
}

/** Whether the webhook has had the report of a stall. */
export function isTold({ messages }, { reason, from }) {
  return messages.some((sent) => sent.event === "report" && sent.reason === reason && Date.parse(sent.ts) >= from);
}

/** Waits until the API has had every round that is due, and the last one has ended. */
export async function awaitRevival(stage) {
  const { model, rounds, session } = stage;
  if (!await seen(() => model.rounds.length >= rounds.sent + rounds.owed)) stage.faults.notRevived++;
  await seen(() => session.requests.at(-1).afterTool && !stage.lane()?.outage);
}

/** Runs a directive after a stop, and gives its request. Claude Code's own list at that turn's Stop must be empty. */
export async function checkStopped(stage) {
  const count = stage.witnessed("Stop").length;
  const request = await stage.run();
  const stop = await seen(() => stage.witnessed("Stop")[count]);
  if (stop.session_crons?.length !== 0) stage.faults.notStopped++;
  await settle(stage);
  return request;
}
