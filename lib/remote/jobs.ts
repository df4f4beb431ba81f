import { release } from "node:os";
import process from "node:process";
import { dirsOf } from "../base/paths.ts";
import { env, messageOf } from "../base/runtime.ts";
import type { DoctorOptions, DoctorReport } from "../setup/doctor.ts";
import type { LaneStatus } from "../cycle/lane_status.ts";
import type { InstallOptions, SetupReport } from "../setup/install.ts";

/** The verbs that can run on a node, and what each gives. */
export interface Reports {
  install: SetupReport;
  uninstall: SetupReport;
  doctor: DoctorReport;
  status: { installed: boolean; lanes: LaneStatus[] };
}

export interface Job<Verb extends keyof Reports = keyof Reports> {
  verb: Verb;
  options: InstallOptions & DoctorOptions;
}

/** One node's outcome: the verb's report, or the reason that there is none. */
export type NodeResult<Verb extends keyof Reports> =
  & { node: string; system?: string; error?: string }
  & Partial<Reports[Verb]>;

/** Marks our lines among whatever a login script prints. */
export const TAG = "@next-cycle@";

function system(): string {
  const name = process.platform === "darwin" ? "macOS" : /microsoft/i.test(release()) ? "WSL2" : "Linux";
  return `${name} ${process.arch}`;
}

/** Runs a job on this machine. It never throws. */
export async function runJob<Verb extends keyof Reports>(
  { verb, options }: Job<Verb>,
  step?: (text: string) => void,
): Promise<NodeResult<Verb>> {
  const { nodeName, readRecord } = await import("../setup/record.ts");
  const dirs = dirsOf(env);
  const verbs: { [V in keyof Reports]: () => Promise<Reports[V]> } = {
    install: async () => (await import("../setup/install.ts")).install(dirs, options, step),
    uninstall: async () => (await import("../setup/uninstall.ts")).uninstall(dirs, options),
    doctor: async () => (await import("../setup/doctor.ts")).doctor(dirs, options, step),
    status: async () => ({
      installed: Boolean(readRecord(dirs)),
      lanes: await (await import("../cycle/lane_status.ts")).status(dirs),
    }),
  };
  const base = { node: nodeName(dirs), system: system() };
  try {
    return { ...base, ...await verbs[verb]() };
  } catch (error) {
    return { ...base, error: messageOf(error) } as NodeResult<Verb>;
  }
}
