// Whether the user was told of each stall that the soak made, once, and of nothing else.

const timeOf = ({ ts }) => Date.parse(ts);

function isAbout(report, stall, cycle) {
  const isInTime = timeOf(report) >= stall.from && timeOf(report) <= cycle.until;
  return isInTime && report.reason === stall.reason && stall.words.test(report.text);
}

/** Whether the next thing that the journal says of a report's reason is that it is over. */
function isClosed(report, journal) {
  const later = journal.slice(journal.indexOf(report) + 1);
  const next = later.find(({ event, reason }) => reason === report.reason && /^(report|recovered)$/.test(event));
  return next?.event === "recovered";
}

/** How many reports and recoveries the webhook has had more or less often than the journal. */
export function webhookGaps(journal, messages) {
  const balance = new Map();
  const add = ({ event, reason, ts }, step) => {
    const key = `${ts} ${event} ${reason}`;
    balance.set(key, (balance.get(key) ?? 0) + step);
  };
  for (const entry of journal.filter(({ event }) => event === "report" || event === "recovered")) add(entry, 1);
  for (const message of messages) add(message, -1);
  return [...balance.values()].filter((difference) => difference !== 0).length;
}

/** Gives the faults, and the reason of each stall that there was. */
export function auditStalls(cycles, journal, messages) {
  const reports = journal.filter(({ event }) => event === "report");
  const unexplained = new Set(reports);
  const faults = { untold: 0, toldTwice: 0 };
  const stalls = [];
  for (const cycle of cycles) {
    for (const stall of cycle.stalls) {
      const told = reports.filter((report) => isAbout(report, stall, cycle));
      stalls.push(...stall.certain ? [stall.reason] : told.map(({ reason }) => reason));
      if (stall.certain && told.length === 0) faults.untold++;
      if (stall.certain && told.length > 1) faults.toldTwice++;
      for (const report of told) unexplained.delete(report);
    }
  }
  faults.falseAlarms = unexplained.size;
  faults.neverClosed = reports.filter((report) => !isClosed(report, journal)).length;
  faults.webhookDiffers = webhookGaps(journal, messages);
  return { faults, stalls };
}
