/** The note that the next session starts from. */
export interface Handoff {
  path: string;
  /** When it was written. */
  at: number;
  text: string;
}

/** A lane's decision to clear. Confirmed and withdrawn requests leave the lane, and live on in the journal. */
export interface Request {
  id: string;
  phase: "requested" | "sent";
  at: number;
  handoff: Handoff;
  /** Prompts seen after this time are carried over to the new session. */
  since: number;
  /** Clears sent for this session and not yet seen. Any of them may still come, and is ours when it does. */
  sends: number;
  /** The marker file, while it is ours to remove. */
  marker?: string;
}

export type Move =
  | { type: "request"; id: string; at: number; handoff: Handoff; again?: boolean }
  | { type: "send" | "unsend"; id: string }
  | { type: "withdraw" };

/**
 * The request's life. A move that does not apply gives back the same request.
 *
 *     none ──request──▶ requested ──send──▶ sent ──SessionStart──▶ none (confirmed)
 *       ▲──withdraw───────┘     ▲─────────────┘
 *                                unsend: nothing was typed; or request: the clear has not come, and there is a
 *                                newer handoff or the user asks again
 */
export function advance(request: Request | undefined, move: Move): Request | undefined {
  switch (move.type) {
    case "request": {
      const { id, at, handoff } = move;
      if (!request?.sends) return { id, at, handoff, phase: "requested", since: handoff.at, sends: 0 };
      if (request.phase === "sent" && request.handoff.at === handoff.at && !move.again) return request;
      return { ...request, id, at, handoff, phase: "requested", since: request.handoff.at };
    }
    case "send":
      if (request?.id !== move.id || request.phase !== "requested") return request;
      return { ...request, phase: "sent", sends: request.sends + 1 };
    case "unsend":
      if (request?.id !== move.id || request.phase !== "sent") return request;
      return { ...request, phase: "requested", sends: request.sends - 1 };
    case "withdraw":
      if (request?.phase !== "requested") return request;
      return request.sends > 0 ? { ...request, phase: "sent" } : undefined;
  }
}
