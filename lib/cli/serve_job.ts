import { readFileSync } from "node:fs";
import process from "node:process";
import { type Reply, replyLine, type Request } from "../remote/protocol.ts";
import type { Channel } from "./command.ts";
import { runJob } from "./run_job.ts";
import { onOutputClosed, print } from "./terminal.ts";
import { loadCommand, VERBS } from "./verbs.ts";

function reply(message: Reply): void {
  process.stdout.write(replyLine(message));
}

/** `next-cycle node-job`, the other end of `--nodes`: reads a request from standard input, and answers it. */
export async function serveJob(): Promise<number> {
  reply({ step: "working", verbs: VERBS });
  const { verb, options, interruptible }: Request = JSON.parse(readFileSync(0, "utf8"));
  const job = (await loadCommand(verb))?.job;
  if (!job) {
    reply({ result: { error: `This copy of next-cycle cannot run ${verb} for another machine.` } });
    return 0;
  }
  // When ssh ends, nothing is signalled here. Only a write shows that the caller has gone.
  const probe = interruptible ? setInterval(() => print(""), 1000) : undefined;
  if (interruptible) onOutputClosed(() => process.kill(process.pid, "SIGINT"));
  const channel: Channel = { step: (step) => reply({ step }), part: (part) => reply({ part }) };
  reply({ result: await runJob(job, options as never, channel) });
  clearInterval(probe);
  return 0;
}
