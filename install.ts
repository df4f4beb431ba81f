// Installs next-cycle here, or on the nodes that --nodes names. Run it with --help.
import process from "node:process";
import { main } from "./lib/cli/main.ts";

await main(["install", ...process.argv.slice(2)]);
