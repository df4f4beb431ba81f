// The `next-cycle` command. Run it with --help.
import { main } from "./lib/cli/main.ts";
import { args } from "./lib/base/runtime.ts";

await main(args);
