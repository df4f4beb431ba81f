// The `next-cycle` command. Run it with --help.
import process from "node:process";
import { main } from "./lib/cli/main.ts";

await main(process.argv.slice(2));
