// The `next-cycle` command. Run it with --help.
import { args } from "./lib/core/runtime.ts";
import { main } from "./lib/cli/main.ts";

await main(args);
