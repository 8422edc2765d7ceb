/** A service that calls with got or axios-retry, each as it comes. */
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import axios from "axios";
import axiosRetry from "axios-retry";
import got from "got";

axiosRetry(axios);

const LIBRARIES = {
  got: ({ url, method, body, timeout }) => got(url, { method, body, timeout: { request: timeout } }),
  "axios-retry": ({ url, method, body, timeout }) => axios({ url, method, data: body, timeout }),
};

const server = createServer(async (request, response) => {
  const { headers, method, url } = request;
  try {
    await LIBRARIES[headers["app-library"]]({
      url: `http://${headers["app-next"]}${url}`,
      method,
      body: method === "POST" ? await buffer(request) : undefined,
      timeout: 1000 * headers["app-timeout"],
    });
    response.end();
  } catch (error) {
    const status = error.response?.statusCode ?? error.response?.status ?? error.code;
    response.writeHead(503).end(`${error.name} ${status}`);
  }
});
// Node would close an idle connection after 5 s, perhaps just as the sidecar uses it.
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port}`));
