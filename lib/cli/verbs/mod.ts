/** Every verb. */
import type { Verb } from "../verb.ts";
import { config } from "./config.ts";
import { doctor } from "./doctor.ts";
import { install, uninstall } from "./install.ts";
import { log } from "./log.ts";
import { measureVerb, statusline } from "./measure.ts";
import { notify } from "./notify.ts";
import { report } from "./report.ts";
import { send } from "./send.ts";
import { show } from "./show.ts";
import { start } from "./start.ts";
import { status } from "./status.ts";
import { clear, pause, resume, stop } from "./steer.ts";

const LOOKING = { status, show, report, log, doctor, measure: measureVerb, statusline };
const STEERING = { start, send, stop, clear, pause, resume };
const SETTING_UP = { config, notify, install, uninstall };

/** They stand in the order of `--help`. */
export const VERBS = new Map<string, Verb>(Object.entries({ ...LOOKING, ...STEERING, ...SETTING_UP }));
