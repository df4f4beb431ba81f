/** Gathering what an old context would take with it. What cannot be written, as on a full disk, costs no briefing. */
import { newId, object, parseObject, string, textOf } from "../core/json.ts";
import { archivePath, archiveStamp } from "../base/paths.ts";
import { briefingOf, carriedWords, type Keepsakes, type Message } from "../lane/briefing.ts";
import type { Lane, Place } from "../lane/lane.ts";
import { merged, parseWords, type Word, wordsFile } from "../lane/words.ts";
import { type Api, list, type Owner, publish, read, remove, replaceFile } from "./owner.ts";
import { isInConversation } from "./rows.ts";
import { DIRS } from "./site.ts";

/** Adds the context's words to the lane's file of them, and gives them as a new context is to get them. */
export async function keepWords($: Api, { lane, paths }: Owner, from: Lane = lane): Promise<string> {
  const all = merged(parseWords(await read($, paths.words) ?? ""), from.context.words);
  if (all.length > 0) await replaceFile($, paths.words, wordsFile(all)).catch(() => {});
  return carriedWords(all, from, paths.words);
}

const CHUNK_BYTES = 1 << 20;
const MOST_CHUNKS = 32;

/** What the user typed in this context before the mod was loaded, as the transcript has it. */
export async function earlierWords($: Api, transcript: string): Promise<Word[]> {
  const size = await $.fs.stat(transcript).then(({ size }) => size, () => 0);
  const lines = new Set<string>();
  for (let end = size, count = 0; end > 0 && count < MOST_CHUNKS; end -= CHUNK_BYTES, count++) {
    // The chunks overlap, so that a row which one of them cuts is whole in another.
    const text = await $.fs.read(transcript, { offset: Math.max(0, end - CHUNK_BYTES), length: 2 * CHUNK_BYTES });
    for (const line of text.split("\n")) if (/"origin":\{"kind":"(human|plugin)"/.test(line)) lines.add(line);
    if (text.includes('"subtype":"compact_boundary"')) break;
  }
  const words = [];
  for (const { uuid, timestamp, message, attachment, origin, isMeta } of [...lines].map(parseObject)) {
    const typed = textOf(object(message).content ?? object(attachment).prompt);
    const [, name, args = ""] =
      /<command-name>(.*)<\/command-name>(?:\s*<command-args>([^]*)<\/command-args>)?/.exec(typed) ?? [];
    // Of a plugin's prompts, only the jobs that an earlier release has sent are the user's.
    const isOthers = object(origin).kind === "plugin" &&
      (object(origin).name !== "next-cycle" || /^(<|next-cycle:)/.test(typed));
    if (!typed || isMeta || isOthers || !await isInConversation($, string(uuid))) continue;
    words.push({ at: Date.parse(string(timestamp)), text: name ? `${name} ${args}`.trim() : typed, row: string(uuid) });
  }
  return words.sort((a, b) => a.at - b.at);
}

/** Moves the lane's handoff to the archive, or copies a shared one there, and gives its path. */
export async function archiveHandoff($: Api, owner: Owner, source = owner.paths.handoff): Promise<string | undefined> {
  const text = await read($, source);
  if (text === undefined) return;
  const path = archivePath(DIRS, newId());
  try {
    await $.fs.write(path, text);
    await $.fs.write(...archiveStamp(DIRS));
  } catch {
    return source;
  }
  // The lane must name the copy before the file goes, or a reload or a crash in between would lose the handoff.
  if (owner.lane.handoff) owner.lane.handoff.archived = path;
  await publish($, owner);
  await remove($, owner.paths.handoff);
  return path;
}

/** The branch that a lane's shell was on, if it had left the project's folder. */
export async function branchOf($: Api, { cwd, project }: Place): Promise<string | undefined> {
  if (cwd === project) return;
  const argv = ["git", "-C", cwd, "symbolic-ref", "--short", "--quiet", "HEAD"];
  return await $.process.run(argv, { cwd: "/", timeoutMs: 2000 }).then(({ stdout }) => stdout.trim(), () => undefined);
}

/** The tasks of a session that are not done. They are read from its files, since the session may be a dead one. */
async function openTasks($: Api, { claudeDir, session }: Place): Promise<string[]> {
  const dir = `${claudeDir}/tasks/${session}`;
  const numbers = (await list($, dir)).map(({ name }) => parseInt(name)).filter(Boolean).sort((a, b) => a - b);
  const tasks = await Promise.all(
    numbers.map(async (number) => parseObject(await read($, `${dir}/${number}.json`) ?? "")),
  );
  return tasks.filter(({ status }) => status === "pending" || status === "in_progress")
    .map(({ subject, status, description }) => `- ${string(subject)} (${status}): ${string(description)}`);
}

/** The user's words and the briefing for the context that follows that of `lane`, and its handoff's place in the archive. */
export async function gather(
  $: Api,
  owner: Owner,
  occasion: Keepsakes["occasion"],
  asked: readonly Message[] | { deny: string },
  lane: Lane = owner.lane,
) {
  const messages = "deny" in asked ? [] : asked;
  const foreign = lane.clear?.foreign;
  const archived = await archiveHandoff($, owner, foreign) ?? lane.handoff?.archived;
  const text = archived && await read($, archived);
  const at = Date.now();
  const handoff = text ? { at: foreign ? at : lane.handoff?.at ?? at, text, foreign } : undefined;
  const isNewSession = occasion !== "in-place";
  const branch = isNewSession ? await branchOf($, lane.place) : undefined;
  const tasks = isNewSession ? await openTasks($, lane.place) : [];
  const briefing = briefingOf({ occasion, at, lane, handoff, messages, branch, tasks });
  return { words: await keepWords($, owner, lane), briefing, archived };
}
