// Started, detached, by a hook: worker.ts LANE ID --config-dir=DIR --state-dir=DIR
import { dirsOf } from "../lib/core/dirs.ts";
import { args, env } from "../lib/core/sys.ts";
import { work } from "../lib/drivers/work.ts";

const [key, id] = args;
if (key && id) await work(dirsOf(env, args), key, id);
