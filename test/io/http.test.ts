import { expect, test } from "vitest";
import { fetchText } from "../../src/io/http.ts";
import { serve } from "../support/http.ts";

test("a redirect is followed, unless that would hand a header of the user's to another server", async () => {
  const other = await serve((request, response) =>
    response.end(request.headers.authorization ?? "anonymous"),
  );
  const port = await serve((_, response) =>
    response.writeHead(307, { location: `http://127.0.0.1:${other}` }).end(),
  );
  const ask = (headers) =>
    fetchText(new URL(`http://127.0.0.1:${port}`), { maxMib: 1, timeoutSeconds: 60, headers });
  expect(await ask({ authorization: "Bearer x" })).toEqual({ status: 200, text: "anonymous" });
  expect(await ask({ "x-api-key": "x" })).toEqual({ status: 307, text: "" });
});
