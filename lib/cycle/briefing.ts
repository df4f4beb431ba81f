/** What a new session is told after our clear. */
import { cutText } from "../base/format.ts";
import type { Asked } from "../claude/asked_prompts.ts";
import type { Task } from "../claude/open_tasks.ts";
import type { Handoff, Lane } from "../lane/lane.ts";

/** Claude Code shrinks more than 10,000 characters to a preview. The rest is left for a round's line. */
const ROOM = 9_300;
/** What it takes to name the file with the parts that do not fit. */
const POINTER_ROOM = 500;

/** What next-cycle itself has recorded of the old session. */
export interface Keepsakes {
  /** The lane before the clear. */
  lane: Lane;
  handoff: Handoff;
  /** Where the handoff is kept, if it could be. */
  archived?: string;
  /** The shell's folder, if it is not the one that the new session starts in. */
  folder?: { path: string; branch?: string; startsIn: string };
  goal?: string;
  tasks: Task[];
  asked: Asked[];
  /** The prompts that the old session saw after its handoff. */
  late: { prompt: string; answer: string }[];
  /** What could not be read, and why. */
  gaps: string[];
}

/** A part that may go by path. */
interface Part {
  name: string;
  text: string;
}

/** The start of a tag of ours, or of the one in which Claude Code wraps a hook's output. */
const TAG_START = /<(?=\s*\/?\s*(handoff|prompt|answer|asked|system-reminder)(?![\w-]))/gi;

/** Someone else's words, which then cannot close or forge a tag. */
function asText(words: string): string {
  return words.replace(TAG_START, "&lt;");
}

function tagged(name: string, words: string, attributes = ""): string {
  return `<${name}${attributes}>\n${asText(words)}\n</${name}>`;
}

const timeText = (at: number): string => new Date(at).toISOString();

/** The briefing. `keep` stores what does not fit and gives its path, or undefined if it cannot. */
export function briefingOf(keepsakes: Keepsakes, keep: (text: string) => string | undefined): string {
  const parts = partsOf(keepsakes).filter((part) => part.text);
  const opening = asText([folderText(keepsakes), introText(keepsakes)].filter(Boolean).join("\n\n"));
  const shown = [opening, handoffText(keepsakes, ROOM - opening.length - (parts.length > 0 ? POINTER_ROOM : 0))];
  const whole = [...shown, ...parts.map((part) => part.text)].join("\n\n");
  if (whole.length <= ROOM) return whole;

  let room = ROOM - POINTER_ROOM - shown.join("\n\n").length;
  const left: Part[] = [];
  for (const part of parts) {
    const fits = part.text.length + 2 <= room;
    if (fits) room -= part.text.length + 2;
    if (fits) shown.push(part.text);
    else left.push(part);
  }
  const names = left.map((part) => part.name).join(", and ");
  const rest = left.map((part) => part.text).join("\n\n");
  const path = keep(rest);
  const pointer = path
    ? `There is no room here for ${names}. Read them now: ${path}`
    : `${cutText(rest, Math.max(0, room))}…\nThe rest of ${names} is in the old transcript.`;
  return cutText([...shown, pointer].join("\n\n"), ROOM);
}

function folderText({ folder }: Keepsakes): string {
  if (!folder) return "";
  const branch = folder.branch ? `, on the git branch ${folder.branch}` : "";
  return `The old session worked in ${folder.path}${branch}. This one starts in ${folder.startsIn}: go back there ` +
    "first, with cd.";
}

function introText({ lane, handoff }: Keepsakes): string {
  const when = timeText(handoff.at);
  const origin = handoff.foreign
    ? `The handoff below is the file ${handoff.path}, changed at ${when}. Nothing shows that the old session wrote ` +
      "it: it may have come from a merge, a script or another session."
    : `The old session wrote the handoff below at ${when}, to ${handoff.path}.`;
  return [
    `next-cycle cleared this session's context. ${origin}`,
    "The handoff is the last session's own account: check it before any step that cannot be undone.",
    `The old transcript, should you need a detail, is ${lane.transcript}.`,
    loopText(lane),
  ].filter(Boolean).join("\n");
}

function loopText({ loop, loopEnd, crons }: Lane): string {
  if (loop === "running" && crons.length > 0) {
    return "The loop's wake-up or cron was still scheduled when the last turn ended. Do not start a second loop.";
  }
  if (loop === "running") return "next-cycle starts the loop's next round. Do not start a second loop.";
  if (loop !== "ended") return "";
  if (loopEnd?.onPurpose) return "The loop has ended. Do not start it again.";
  return "No wake-up or cron was listed when the last turn ended, though Claude Code may still wake the loop once. " +
    "Do not start a loop unless you are asked to.";
}

function handoffText({ handoff, archived }: Keepsakes, room: number): string {
  const inline = tagged("handoff", handoff.text);
  if (inline.length + 2 <= room) return inline;
  return `The handoff is too long to show. Read all of it before anything else: ${archived ?? handoff.path}`;
}

function listed(heading: string, items: string[]): string {
  return items.length > 0 ? [heading, ...items].join("\n") : "";
}

/** The parts after the handoff, in the order in which they get room. */
function partsOf({ lane, goal, tasks, asked, late, gaps }: Keepsakes): Part[] {
  const lateItems = late.map(({ prompt, answer }) => {
    const outcome = answer ? tagged("answer", answer) : "It got no answer: check whether it was carried out.";
    return `${tagged("prompt", prompt)}\n${outcome}`;
  });
  const taskItems = tasks.map(({ subject, description, status }) => `- ${subject} (${status}): ${description}`);
  const cronItems = lane.crons.map(({ wakeUp, recurring, schedule, at, id, prompt = "" }) => {
    const when = recurring || !at ? `on the schedule ${schedule}` : `at ${timeText(at)}`;
    const words = prompt.length > 200 ? `${cutText(prompt, 200)}…` : prompt;
    return `- ${wakeUp ? "A wake-up" : `The cron ${id ?? ""}`.trim()}, ${when}: ${words}`;
  });
  const askedItems = asked.map(({ at, text }) => tagged("asked", text, ` at="${timeText(at)}"`));
  return [
    {
      name: "the prompts that came after the handoff",
      text: listed(
        "The old session also got these prompts just before the clear. Do not run an answered one again.",
        lateItems,
      ),
    },
    {
      name: "the goal",
      text: listed("The goal is not met, and next-cycle sets it again:", goal ? [asText(goal)] : []),
    },
    {
      name: "the open tasks",
      text: listed("The clear emptied the task list. These tasks were open:", taskItems.map(asText)),
    },
    { name: "the background tasks", text: listed("Background tasks that were still running:", lane.tasks.map(asText)) },
    {
      name: "what is scheduled",
      text: listed("Scheduled when the last turn ended, and kept by the clear:", cronItems.map(asText)),
    },
    { name: "what could not be read", text: asText(gaps.join("\n")) },
    {
      name: "the prompts that were delivered earlier",
      text: listed(
        "What this lane was asked, oldest first. All of it was already delivered: do not run it again, but check it " +
          "against the handoff for anything unfinished.",
        askedItems,
      ),
    },
  ];
}
