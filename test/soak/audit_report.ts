// Whether `next-cycle report` agrees with what the soak has counted by itself.
import { FINISH, own } from "../harness/model.ts";
import { isEvent } from "./model.ts";

const IN_DOUBT = ["clears", "rounds"];

/** The figures of a night, from Claude Code's own hook inputs, the API and the stalls that the soak made. */
export function ownCounts({ witnessed, model, rounds, clears, session }, stalls) {
  // A retry that the API refused is still in the news of the prompt that follows it.
  const finishing = session.requests.map(({ news }) => own(news))
    .filter((news) =>
      news.lastIndexOf(FINISH) > Math.max(news.lastIndexOf("JOB-"), news.lastIndexOf("<command-name>"))
    );
  // A turn that an event begins is no round.
  const byEvents = session.requests.filter(isEvent);
  return {
    lanes: 1,
    rounds: witnessed("Stop").filter(({ stop_hook_active }) => !stop_hook_active).length - byEvents.length,
    clears: clears(),
    errors: witnessed("StopFailure").length,
    revivals: model.rounds.length - rounds.sent + finishing.length,
    stalls: stalls.toSorted().join(),
    peak: model.peak,
  };
}

/** A sentence for each figure of `report --json` that differs from the soak's. */
export function differences(counted, reportJson, { kills }) {
  const { lanes } = JSON.parse(reportJson).nodes[0];
  const [lane] = lanes;
  const reported = {
    ...lane,
    lanes: lanes.length,
    stalls: lane.stalls.map(({ reason }) => reason).sort().join(),
    peak: lane.peak?.tokens,
  };
  // A kill can fall between what the product notes and what the soak sees.
  const mayBeRight = (name) => IN_DOUBT.includes(name) && Math.abs(reported[name] - counted[name]) <= kills;
  return Object.keys(counted)
    .filter((name) => reported[name] !== counted[name] && !mayBeRight(name))
    .map((name) => `${name}: report gives ${reported[name]}, and the soak counted ${counted[name]}`);
}
