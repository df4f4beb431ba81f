// Installs next-cycle here, or on the nodes that --nodes names. Run it with --help.
import { main } from "./lib/cli/main.ts";
import { args } from "./lib/base/runtime.ts";

await main(["install", ...args]);
