import { replaceFile } from "../base/files.ts";
import { messageOf } from "../base/runtime.ts";
import type { Driver, Order, Result } from "./driver.ts";

/** Creates the marker file, which names its lane. The user's script types `/clear`. */
export const marker: Driver = {
  prepare: (order) => Promise.resolve({ act: () => Promise.resolve(create(order)) }),
};

function create({ lane, settings }: Order): Result {
  try {
    replaceFile(settings.marker, `${lane.key}\n`);
    return "sent";
  } catch (error) {
    throw new Error(`cannot create the marker ${settings.marker} (${messageOf(error)}); set marker to another path`);
  }
}
