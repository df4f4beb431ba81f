// Installs next-cycle here, or on the nodes that --nodes names. Run it with --help.
import { args } from "./lib/core/runtime.ts";
import { main } from "./lib/cli/main.ts";

await main(["install", ...args]);
