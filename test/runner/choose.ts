/** Which runs a test gets. Each runs under Bun; what repeats it at a cost of seconds waits for `--all`. */

const isLive = ({ file }) => file.startsWith("test/live/");
const usesSsh = ({ needs }) => needs.includes("sshd");

export const isSlow = (test) => isLive(test) || test.needs.length > 0;

/** Tests that differ only in their Claude Code have one subject, and all but the first repeat it. */
const subjectOf = ({ name }) => name.replace(/\bon 2\.\d+\.\d+/g, "");

/** Deno repeats a live or SSH test only if that asks for it, or is its file's first with SSH. */
function suitsDeno(test, ofFile) {
  if (test.everyRuntime) return true;
  return usesSsh(test) ? test === ofFile.find(usesSsh) : !isLive(test);
}

/** Of the tests that were listed under each runtime, those that a run with these flags takes. */
export function choose(tests, { all, deno }) {
  return tests.filter((test) => {
    const ofFile = tests.filter(({ file, runtime }) => file === test.file && runtime === test.runtime);
    const isRepeat = test.runtime === "deno" && !deno;
    if (test.unloadable) return true;
    if (isRepeat && !suitsDeno(test, ofFile)) return false;
    if (all || test.essential) return true;
    if (isRepeat) return !isSlow(test) && !test.file.startsWith("test/setup/");
    return !isSlow(test) || test === ofFile.find((other) => subjectOf(other) === subjectOf(test));
  });
}
