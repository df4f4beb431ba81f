// Captures the screens in test/screens.json again from both versions of Claude Code.
import { writeFileSync } from "node:fs";
import { model } from "./harness/model.ts";
import { CLAUDE, OLD_CLAUDE, REPO, scratch, sleep, versionOf } from "./harness/scratch.ts";
import { startSession } from "./harness/session.ts";

const question = {
  question: "Which?",
  header: "Pick",
  multiSelect: false,
  options: ["A", "B"].map((label) => ({ label, description: label })),
};
const script = model(({ news }) => {
  if (news.includes("SUGGESTION MODE")) return { text: "run the tests" };
  if (news.includes("RISKY")) return { tool: "Bash", input: { command: "touch /nowhere/x", description: "Touch" } };
  if (news.includes("QUESTION")) return { tool: "AskUserQuestion", input: { questions: [question] } };
  if (news.includes("RULES")) return { text: `\`\`\`\n${"─".repeat(40)}\n❯\u00a0\n${"─".repeat(40)}\n\`\`\`` };
});

const screens = [];
for (const [version, claude] of [[versionOf(), CLAUDE], [versionOf(OLD_CLAUDE), OLD_CLAUDE]]) {
  const box = scratch({ claude });
  const session = await startSession(box, script, { width: 50, env: { CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "1" } });
  const take = async (name, expected, ...inputs) => {
    for (const input of inputs) await (session.paste(input), sleep(1200));
    const [x, y] = session.tmux("display", "-p", "-t", session.pane, "#{cursor_x} #{cursor_y}").split(" ").map(Number);
    const capture = session.screen("-e").replaceAll(box.root.split("/").at(-1), "scratch-1").replaceAll(
      /\/tmp\//g,
      "/var/",
    );
    screens.push({ version, name, expected, cursor: { x, y }, capture });
  };
  await sleep(1000);
  await take("the banner at start", "empty");
  await take("ghost text", "empty", "hello\r", "again\r", "more\r");
  await take("a draft", "draft", "half typed");
  await take("a draft with the cursor at its start", "draft", "\x01");
  await take("one letter under the cursor", "draft", "\x0b", "x", "\x01");
  await take("spaces", "draft", "\x0b", "  ");
  await take("a draft from the second line", "draft", "\x15", "\x1b[200~\n둘째 줄\nthird\x1b[201~");
  await take("an empty box after a draft", "empty", "\x03");
  await take("shell mode", "none", "!");
  await take("the transcript view", "none", "\x7f", "\x0f");
  await take("a permission dialog", "none", "\x0f", "RISKY\r");
  await take("a question dialog", "none", "\x1b", "QUESTION\r");
  await take("the model picker", "none", "\x1b", "/model\r");
  await take("a reply that looks like the box, in the transcript view", "none", "\x1b", "RULES\r", "\x0f");
  await take("a named session", "empty", "\x0f", "/rename night shift\r");
  await box.close();
}
writeFileSync(`${REPO}/test/screens.json`, `[\n${screens.map((screen) => JSON.stringify(screen)).join(",\n")}\n]\n`);
