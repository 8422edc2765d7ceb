import { describe, expect, test } from "vitest";
import { MapType, MetricType } from "../../src/host/abi.ts";
import { hostCalls } from "../../src/host/host-calls.ts";
import { type HostCall, judgeConfig, ProxyHost, Status, toHeaderRecord } from "../../src/host/index.ts";

const REQUEST = { ":method": "GET", ":path": "/", ":authority": "cart" };
const INBOUND = { role: "inbound", mode: "enforce" };

function fail(proxy: ProxyHost, vm = proxy.createVm()) {
  const stream = vm.createPlugin(INBOUND).createStream();
  stream.requestHeaders(REQUEST);
  const response = toHeaderRecord(stream.responseHeaders({ ":status": "503" }));
  stream.close();
  return { stream, response };
}

describe("shared data", () => {
  test("refuses a stale cas, lets 0 overwrite, and creates a new key under any cas", () => {
    const { sharedData } = new ProxyHost();
    expect(sharedData.set("key", "first", 0xffffffff)).toBe(Status.ok);
    expect(sharedData.set("key", "racer", 0xffffffff)).toBe(Status.casMismatch);
    const { cas } = sharedData.entry("key")!;
    expect(sharedData.set("key", "second", cas)).toBe(Status.ok);
    expect(sharedData.set("key", "stale", cas)).toBe(Status.casMismatch);
    expect(sharedData.set("key", Uint8Array.of(0, 255))).toBe(Status.ok);
    expect(sharedData.get("key")).toEqual(Buffer.of(0, 255));
  });
});

describe("metrics", () => {
  test("a counter refuses an increment of 0, and a gauge wraps below 0", () => {
    const { metrics } = new ProxyHost();
    expect(metrics.increment(metrics.define(MetricType.counter, "a.count"), 0)).toBe(Status.badArgument);
    metrics.increment(metrics.define(MetricType.gauge, "a.level"), -1);
    expect(metrics.sum("a_level")).toBe(2 ** 64 - 1);
  });

  test("add up over VMs, and are found by their Prometheus name and labels", () => {
    const proxy = new ProxyHost({ node: { cluster: "cart" } });
    fail(proxy);
    fail(proxy);
    expect(proxy.metrics.sumBy("buckstop_verdicts_total", "reason", { workload: "cart" })).toEqual({
      own: 2,
    });
  });
});

describe("host calls", () => {
  /** Plays the module's part, in the first bytes of its memory, which it leaves unused. */
  function guest() {
    const vm = new ProxyHost().createVm();
    const bytes = Buffer.from(vm.callbacks.memory.buffer);
    return { vm, bytes, env: hostCalls(vm).env as any };
  }

  test("an empty value comes with a null pointer and a cas", () => {
    const { vm, bytes, env } = guest();
    vm.proxy.sharedData.set("k", "");
    bytes.fill("k", 0, 16);
    expect(env.proxy_get_shared_data(0, 1, 4, 8, 12)).toBe(Status.ok);
    expect([4, 8, 12].map((at) => bytes.readUInt32LE(at))).toEqual([0, 0, 1]);
  });

  test("a range outside the module's memory is refused", () => {
    const { bytes, env } = guest();
    expect(env.proxy_set_shared_data(bytes.length - 1, 2, 0, 0, 0)).toBe(Status.invalidMemoryAccess);
  });

  test("each callback sees only its own header map", () => {
    const { vm, env } = guest();
    const stream = vm.createPlugin(INBOUND).createStream();
    let visible = new Set<string>();
    vm.proxy.beforeHostCall = () => {
      for (const [name, type] of Object.entries(MapType)) {
        if (env.proxy_remove_header_map_value(type, 0, 1) === Status.ok) visible.add(name);
      }
    };
    const during = (callback: () => unknown) => ((visible = new Set()), callback(), [...visible]);
    expect(during(() => stream.requestHeaders(REQUEST))).toEqual(["requestHeaders"]);
    expect(during(() => stream.responseHeaders({ ":status": "200" }))).toEqual(["responseHeaders"]);
    expect(during(() => stream.close())).toEqual([]);
  });

  test("repeated headers and bytes above 127 pass through the module unchanged", () => {
    const stream = new ProxyHost().createVm().createPlugin(INBOUND).createStream();
    const { headers } = stream.requestHeaders({ ...REQUEST, cookie: ["a=\xff", ""] });
    expect(headers.filter(([name]) => name === "cookie").map(([, value]) => value)).toEqual(["a=\xff", ""]);
  });

  test("the hook sees each call, and can make it fail", () => {
    const proxy = new ProxyHost();
    const seen: HostCall[] = [];
    proxy.beforeHostCall = (call) => {
      seen.push(call);
      return call.key === "x-uber-error-claim" ? Status.internalFailure : undefined;
    };
    expect(fail(proxy).response).not.toHaveProperty("x-uber-error-claim");
    expect(seen).toHaveLength(proxy.crossings.hostCalls);
    expect(fail(new ProxyHost()).response).toHaveProperty("x-uber-error-claim", "true");
  });

  test("the hook can run another VM in the middle of a callback", () => {
    const proxy = new ProxyHost();
    const [first, second] = [proxy.createVm(), proxy.createVm()];
    let interruptions = 0;
    proxy.beforeHostCall = ({ name }) => {
      if (name === "proxy_set_shared_data" && interruptions++ === 0) fail(proxy, second);
    };
    expect(fail(proxy, first).stream.filterState.get("wasm.buckstop.reason")).toBe("own");
    expect(proxy.metrics.sum("buckstop_verdicts_total")).toBe(2);
  });
});

describe("judgeConfig", () => {
  test("finds nothing in a good config", () => {
    expect(judgeConfig(JSON.stringify(INBOUND))).toEqual([]);
  });

  test("returns the filter's own words for a bad one", () => {
    expect(judgeConfig('{"role": "inbound", "mdoe": "enforce"}')).toEqual([
      'buckstop: bad config: mdoe: unknown key; did you mean "mode"?',
    ]);
  });
});
