/** Which runs a test gets. Each runs once on the newest Claude Code, and `--all` adds what repeats it. */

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
    if (test.unloadable) return true;
    if (test.runtime === "deno" && !deno) return all && suitsDeno(test, ofFile);
    return all || !isSlow(test) || test === ofFile.find((other) => subjectOf(other) === subjectOf(test));
  });
}
