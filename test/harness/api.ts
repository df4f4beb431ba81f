import { createServer } from "node:http";
import { startScriptedApi } from "./scripted_api.ts";

/** An HTTP server on loopback that ends with the box. `handle` gets the request, its parsed body and the response. */
export async function serve(box, handle) {
  const server = createServer((request, response) => {
    const parts = [];
    request.on("data", (part) => parts.push(part)).on("end", async () => {
      handle(request, JSON.parse(await new Blob(parts).text() || "{}"), response);
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  box.onClose(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A scripted Messages API that ends with the box. Its views and answers are those of `startScriptedApi`. */
export async function startApi(box, script, options) {
  const api = await startScriptedApi(script, options);
  box.onClose(api.close);
  return api;
}
