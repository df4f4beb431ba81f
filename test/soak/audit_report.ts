// Whether `next-cycle report` agrees with what the soak has counted by itself.
import { own } from "../harness/model.ts";

/** The figures of a night, from Claude Code's own hook inputs, the API and the stalls that the soak made. */
export function ownCounts({ witnessed, model, rounds, clears, session }, stalls) {
  const finishing = session.requests.filter(({ news }) => own(news).includes("cut off the last job"));
  // A turn that a subagent's end begins is no round.
  const byEvents = session.requests.filter(({ news, afterTool }) =>
    !afterTool && own(news).includes("<task-notification>\n<task-id>") && !own(news).includes("JOB-")
  );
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
export function differences(counted, reportJson, { clearsInDoubt }) {
  const { lanes } = JSON.parse(reportJson).nodes[0];
  const [lane] = lanes;
  const reported = {
    ...lane,
    lanes: lanes.length,
    stalls: lane.stalls.map(({ reason }) => reason).sort().join(),
    peak: lane.peak?.tokens,
  };
  const mayBeRight = lane.clears > counted.clears && lane.clears <= counted.clears + clearsInDoubt;
  return Object.keys(counted)
    .filter((name) => reported[name] !== counted[name] && !(name === "clears" && mayBeRight))
    .map((name) => `${name}: report gives ${reported[name]}, and the soak counted ${counted[name]}`);
}
