/** Every verb. */
import type { Command } from "./command.ts";
import { command as clear } from "./commands/clear.ts";
import { command as config } from "./commands/config.ts";
import { command as doctor } from "./commands/doctor.ts";
import { command as install } from "./commands/install.ts";
import { command as log } from "./commands/log.ts";
import { command as measure } from "./commands/measure.ts";
import { command as notify } from "./commands/notify.ts";
import { command as pause } from "./commands/pause.ts";
import { command as report } from "./commands/report.ts";
import { command as resume } from "./commands/resume.ts";
import { command as send } from "./commands/send.ts";
import { command as show } from "./commands/show.ts";
import { command as start } from "./commands/start.ts";
import { command as status } from "./commands/status.ts";
import { command as statusline } from "./commands/statusline.ts";
import { command as stop } from "./commands/stop.ts";
import { command as uninstall } from "./commands/uninstall.ts";

/** They stand in the order of `--help`. */
export const VERBS = new Map<string, Command>(
  Object.entries({
    status,
    show,
    report,
    log,
    doctor,
    start,
    send,
    stop,
    clear,
    pause,
    resume,
    config,
    notify,
    measure,
    statusline,
    install,
    uninstall,
  }),
);
