/** Asking `ps` whether a Claude Code still lives. Pure, so that the mod can use it too. */

/** `ps` counts whole seconds, and a process starts some time before it says so. */
const START_SLACK_MS = 5000;

/** The arguments for `ps`. */
export function psArguments(pid: number): string[] {
  return ["-ww", "-o", "stat=,etime=,args=", "-p", `${pid}`];
}

/**
 * Whether the answer shows a process that is gone, or that is dead and waits for its parent, as tmux sometimes leaves
 * one. After a reboot a younger process may have the id. A step of the clock makes any process look younger, so that
 * one must be another program as well.
 */
export function showsExit(answer: string, startedBy = Infinity): boolean {
  const [state = "", age = "", ...command] = answer.trim().split(/\s+/);
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[-:]/).map(Number).reverse();
  const startedAt = Date.now() - (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000;
  const isAnother = startedAt > startedBy + START_SLACK_MS && !/claude/i.test(command.join(" "));
  return state === "" || state.startsWith("Z") || isAnother;
}
