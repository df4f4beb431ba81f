/** What can be broken on purpose to show that the soak notices: a file, a text in it, and what replaces that. */
const BREAKS = {
  words: ["lib/mod/rows.ts", 'kind === "bridge"', 'kind === "task-notification"'],
  facts: [
    "lib/mod/keepsakes.ts",
    "return { words: await keepWords($, owner, lane), briefing,",
    'return { words: "", briefing: briefing.replace(/<result>[^]*/, "").replace(/The old session worked.*/, "").replace(/TASK-/g, ""),',
  ],
};

/** Breaks one thing in the copy of the product that lies in `folder`. */
export function breakCopy(box, folder, name) {
  if (!BREAKS[name]) throw new Error(`Cannot break ${name}. The choices are: ${Object.keys(BREAKS).join(", ")}`);
  const [file, whole, broken] = BREAKS[name];
  const source = box.read(`${folder}/${file}`);
  if (!source.includes(whole)) throw new Error(`${file} no longer has ${whole}`);
  box.write(`${folder}/${file}`, source.replace(whole, broken));
}
