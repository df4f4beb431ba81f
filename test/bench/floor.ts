// The least that a Stop hook can do: read the event, and parse the last 64 KB of its transcript.
import * as fs from "node:fs";

const { transcript_path: path } = JSON.parse(fs.readFileSync(0, "utf8"));
const fd = fs.openSync(path, "r");
const tail = new Uint8Array(65536);
fs.readSync(fd, tail, 0, tail.length, fs.fstatSync(fd).size - tail.length);
new TextDecoder().decode(tail).split("\n").slice(1, -1).map((line) => JSON.parse(line));
