// The promises. The judge keeps its own account of what the user wants, from what they did and what the model was given.
import { assert } from "../../harness/test.ts";

const ASKS_FOR_A_HAND =
  /start it again with|Set it again|the job again|not tried again|Type any prompt|after that|was dropped/;

const namesIn = (text) => text.match(/(loop|cron|goal|job|typed)-\d+/g) ?? [];

/** The judge of one night. */
export function judgeOf(world) {
  const open = new Set();
  /** The loops, crons and goals that should run, the jobs that should be done, in order, and what is over for good. */
  let [work, jobs] = [new Set(), []];
  const over = new Set();
  /** Work that has ceased, of which the user was told. */
  const told = new Set();
  const words = [];
  let lastLoop, hadAlert, hasAnswered, stop, stopped, inHand, handoffAt, isRescue, isOverruled, isUsersTurn;
  let quiet = { since: world.now, steps: 0 };

  function end(name) {
    over.add(name);
    work.delete(name);
    jobs = jobs.filter((job) => job !== name);
    if (inHand?.name === name) inHand = undefined;
  }
  const endAll = (kind) => [...work].filter((name) => name.startsWith(kind)).forEach(end);
  const changed = () => quiet = { since: world.now, steps: 0 };

  const running = ({ schedule, turn, waiting, goal } = world.claude) =>
    namesIn(JSON.stringify([schedule, turn && [turn, goal], waiting]));
  const missing = () => [...work].filter((name) => !running().includes(name));
  const isClearAsked = (step) => step === "ask" && stopped?.isClearAsked;

  function beginStop() {
    stopped = { work: work.size > 0 ? work : stopped?.work ?? work, holds: true };
    [work, stop] = [new Set(), undefined];
    if (inHand) end(inHand.name);
  }

  function givenUsers({ text, jobId, lines, command }) {
    const [name] = namesIn(text);
    words.push(text);
    isUsersTurn = true;
    if (stopped) stopped.holds = false;
    if (jobId) assert.equal(jobs[0], jobId, "Jobs go one at a time, in order.");
    if (inHand?.isCutOff && !jobId) {
      if (inHand.isSent) {
        assert.ok(lines.includes(inHand.name), "The later prompt is told of the job that was cut off.");
      }
      world.saw("typed over", "job");
      end(inHand.name);
    }
    isOverruled = !jobId;
    if (command?.name === "goal") endAll("goal");
    // What was cut off is now this turn's to schedule or to drop.
    for (const cutOff of namesIn(lines)) work.delete(cutOff);
    if (command) work.add(name), stopped = undefined;
    else if (jobId || !inHand) inHand = { name, isSent: Boolean(jobId) };
  }

  return {
    changed,
    ended: endAll,
    replied: () => (changed(), hasAnswered = true),
    wroteHandoff: () => handoffAt = world.now,
    stepped(step) {
      world.saw("step", step);
      // Retries slow down to one in half an hour, and each may be tried three times, with a probe after it.
      const most = 30 + 4 * (world.now - quiet.since) / 1_800_000;
      assert.ok(++quiet.steps <= most, "Submissions are bounded.");
    },
    submitted({ text, step, jobId }) {
      assert.deepEqual(namesIn(text).filter((name) => over.has(name)), [], "Nothing that was ended starts again.");
      if (step === "finish" && inHand?.isSent) assert.ok(text.includes(inHand.name), "A retry names its job.");
      assert.ok(!(isOverruled && step === "round"), "Nothing is submitted over a later prompt.");
      assert.ok(jobId || isClearAsked(step) || !stopped?.holds, "Nothing is submitted during a stop.");
    },
    given(prompt) {
      world.saw("prompt", prompt.by, prompt.text);
      handoffAt = undefined;
      if (prompt.by === "user") return givenUsers(prompt);
      assert.ok(!stopped?.holds || isClearAsked(prompt.step), "A stop holds: nothing starts a turn.");
      const isStopped = namesIn(prompt.text).some((name) => stopped?.work.has(name) && !work.has(name));
      assert.ok(!isStopped, "What was stopped does not run.");
      if (prompt.isRetry && inHand) inHand.isCutOff = false, isUsersTurn = true;
    },
    scheduled(name) {
      assert.ok(!stopped || isUsersTurn, "After a stop, only a turn of the user's can schedule.");
      stopped = undefined;
      if (name.startsWith("loop")) work.delete(lastLoop), lastLoop = name;
      told.delete(name);
      over.delete(name);
      work.add(name);
    },
    turnEnded(ending) {
      world.saw("turn", ending);
      [isUsersTurn, hadAlert] = [false, open.size > 0];
      if (ending === "error") isOverruled = hasAnswered = false;
      // A model that leaves the old wake-up in place has chosen the old loop, and Escape is the user's own choice.
      if (ending === "interrupted" || (ending === "answer" && running().includes(lastLoop))) {
        missing().forEach((name) => /loop|cron/.test(name) && told.add(name));
      }
      if (inHand && ending === "error") inHand.isCutOff = true;
      else if (inHand && (!inHand.isCutOff || ending === "interrupted")) end(inHand.name);
    },
    crashed() {
      [isOverruled, isUsersTurn, hadAlert] = [false, false, true];
      if (inHand) inHand.isCutOff = true;
    },
    commanded({ verb, id, at, ms = 0 }, { ok, text }) {
      world.saw("command", verb, `${id} ${ms} ${text}`);
      if (verb === "pause" || /taken back: "\/loop/.test(text)) missing().forEach((name) => told.add(name));
      if (verb === "clear" && stopped) stopped.isClearAsked = true;
      if (verb === "send" && inHand?.isCutOff) world.saw("queued in", "an outage");
      if (verb === "send" && ok) jobs.push(id);
      if (/taken back: /.test(text)) namesIn(text).forEach(end);
      if (verb === "stop" && !/already/.test(text)) stop = { at: at + ms };
      if (text === "The stop is taken back.") stop = undefined;
      if (/^It is stopped\.|crashed lane was stopped/.test(text) && verb === "stop") beginStop();
      if (/^What was stopped|^The stop is over/.test(text)) {
        [work, stopped, isOverruled] = [new Set([...work, ...stopped?.work ?? []]), undefined, false];
      }
    },
    looked() {
      const { claude, lane, inbox, now } = world;
      // A job that was sent after the stop does not put that off.
      const isLater = ({ jobId }) => inbox.at[jobId] >= stop?.at;
      const isBusy = claude.turn || claude.waiting.some((prompt) => /^(user|us)$/.test(prompt.by) && !isLater(prompt));
      if (stop?.at <= now && !isBusy && !lane.end && jobs.every((id) => inbox.at[id] >= stop.at)) beginStop();
      // A job may leave with no answer only if that is reported.
      for (const { id, job, ok } of lane.receipts) {
        if (job !== "ended" || ok || !jobs.includes(id)) continue;
        assert.ok(
          hadAlert || open.size > 0 || lane.view.unsaid || lane.end,
          `No work is lost in silence: ${id} was dropped.`,
        );
        end(id);
      }
      const alerts = [...Object.values(lane.reports).map(({ text }) => text), lane.view.unsaid];
      if (alerts.some((text) => ASKS_FOR_A_HAND.test(text))) { for (const name of missing()) told.add(name); }
    },
    noted({ event, reason }) {
      world.saw(event, reason);
      if (event === "forced" && reason === "refused") {
        assert.notEqual(world.api, "account", "Only a conversation that the API refuses is given up.");
        isRescue = true;
      }
      if (event === "recovered" && reason === "api-error") assert.ok(hasAnswered, "A recovery is true.");
      if (event === "report") assert.ok(!open.has(reason), "An alert is not sent twice."), open.add(reason);
      if (event === "recovered" || event === "closed") assert.ok(open.delete(reason), "A recovery follows an alert.");
    },
    cleared(carried) {
      const { settings, lane, now } = world;
      const isFresh = now - handoffAt < settings.handoffMaxAge * 1000;
      assert.ok(isFresh || isRescue, "No clear comes without a fresh handoff, unless that is reported.");
      assert.ok(
        settings.mode === "on" && !(lane.pause?.until > now),
        "A lane that is paused or observed is not cleared.",
      );
      assert.doesNotMatch(carried, /event-|next-cycle:|Continue\./, "Only the user's words are carried as theirs.");
      const said = [...carried.matchAll(/">\n(.*)\n<\/asked>/g)].map(([, text]) => text).filter((t) => !/^I /.test(t));
      assert.deepEqual(new Set(said), new Set(words), "The user's words are carried whole, and no others.");
      [handoffAt, isRescue] = [undefined, false];
    },
    /** All has been well for hours, so whatever the user wants is running or done, or has an alert. */
    calm() {
      const { claude, lane } = world;
      assert.deepEqual(missing().filter((name) => !told.has(name)), [], "No work is lost in silence.");
      if (!claude.isEscaped) assert.deepEqual(jobs, [], "Every job is done in the end.");
      if (!claude.isEscaped && stopped) assert.deepEqual(running(), [], "What was stopped is no longer scheduled.");
      assert.deepEqual([...open].sort(), Object.keys(lane.reports).sort(), "Alerts and recoveries pair.");
      const passing = ["crashed", "no-progress", "overdue"].filter((code) => open.has(code));
      assert.deepEqual(passing, [], "A trouble that is over has its recovery.");
    },
  };
}
