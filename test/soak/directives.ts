// The numbered prompts that keep a soaked session working.

/** About 2 KB in 35 lines. `RISKY` leads to a dialog, `WORK` to a folder and a task, and `HALT` to no wake-up. */
export function directiveText(number, mark) {
  const title = [`JOB-${number}`, mark, "시작"].filter(Boolean).join(" ");
  const body = '배포 상태를 확인하고 "결과"를 보고해 주세요.\n'.repeat(33);
  return `${title}\n${body}END-${number}.`;
}

/** The number of each directive in a text, as often as it is there. With `mark`, only those that have it. */
export function directivesIn(text, mark = "") {
  return [...text.matchAll(new RegExp(`JOB-(\\d+) ${mark}`, "g"))].map(([, number]) => Number(number));
}

/** The model leaves two directives in three out of its handoffs. */
export function isLeftOut(number) {
  return number % 3 !== 0;
}

/** The directives that the handoffs in a text list. */
export function listedIn(text) {
  return [...text.matchAll(/KNOWN ([\d,]+)/g)].flatMap(([, list]) => list.split(",").map(Number));
}
