/** What the shop's proxies run, read from their admin ports. */
import { basename } from "node:path";
import { expect } from "vitest";
import { parseExposition, select } from "../../src/metrics/exposition.ts";
import { API_PROXY, podKey, podNetwork } from "./cluster/layout.ts";
import { eventually, get, sh } from "./shell.ts";

export interface Pod {
  app: string;
  name: string;
  namespace: string;
  ip: string;
  annotations: Record<string, string>;
}

/** The pods that have an address and are not being deleted. */
export async function pods(selector: string): Promise<Pod[]> {
  const { items } = JSON.parse(
    await get(`${API_PROXY}/api/v1/pods?labelSelector=${encodeURIComponent(selector)}`),
  );
  return items
    .filter(({ metadata, status }: any) => !metadata.deletionTimestamp && status.podIP)
    .map(({ metadata, status }: any) => ({ ...metadata, app: metadata.labels.app, ip: status.podIP }));
}

export const podsOf = (...apps: string[]) => pods(`app in (${apps.join()})`);

export const askAdmin = ({ namespace, name }: Pod, path: string, port = 15000) =>
  sh(`nsenter --net=${podNetwork(podKey(namespace, name))} curl -fsS -m 60 'localhost:${port}/${path}'`);

/** For each HTTP filter chain of the active listeners, the extensions in it. Draining listeners do not count. */
export async function extensionsByChain(pod: Pod): Promise<string[][]> {
  const { configs = [] } = JSON.parse(await askAdmin(pod, "config_dump?resource=dynamic_listeners"));
  return configs
    .flatMap(({ active_state }: any) => active_state?.listener.filter_chains ?? [])
    .flatMap(({ filters }: any) => filters)
    .map(({ typed_config }: any) => typed_config.http_filters ?? [])
    .map((filters: any[]) => filters.filter((filter) => filter.config_discovery).map(({ name }) => name));
}

export const metricsOf = async (pod: Pod, port?: number) =>
  parseExposition(await askAdmin(pod, "stats/prometheus?filter=buckstop", port));

/** As `object mode version`. The gauge outlasts a filter, so only those in an active listener count. */
async function filtersOf(pod: Pod) {
  const attached = new Set((await extensionsByChain(pod)).flat());
  const reported = select(await metricsOf(pod), "buckstop_info").filter(({ value }) => value === 1);
  return [...attached].sort().map((extension) => {
    const [name = extension, role] = /[\w-]+-(inbound|outbound|edge|relay)/.exec(extension) ?? [];
    // Istio names the plugins that it makes after their extensions.
    const plugin = extension.includes("/") ? basename(extension).replace("~", "_") : `buckstop-${role}`;
    const states = reported.filter(({ labels }) => labels.filter === plugin);
    return `${name} ${states.map(({ labels }) => `${labels.mode} ${labels.version}`).join(", ") || "not loaded"}`;
  });
}

/** Waits until every pod of each app runs exactly these filters. */
export const expectFilters = (expected: Record<string, string[]>) =>
  eventually(async () => {
    const found = await podsOf(...Object.keys(expected));
    expect(new Set(found.map(({ app }) => app))).toEqual(new Set(Object.keys(expected)));
    await Promise.all(
      found.map(async (pod) => expect(await filtersOf(pod), pod.name).toEqual(expected[pod.app])),
    );
  });
