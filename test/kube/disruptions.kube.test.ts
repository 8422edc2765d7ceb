import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { podFolder, podKey } from "./cluster/layout.ts";
import { expectFilters, podsOf } from "./proxies.ts";
import { eventually, follow, sh } from "./shell.ts";
import { control, everywhere, probe, PROTOCOLS, resetShop, restartPods, SENT, startLoad } from "./shop.ts";

const scaleStock = (replicas: number) =>
  sh(`kubectl scale deployment stock --replicas ${replicas}; kubectl rollout status deployment stock`);

beforeAll(() => scaleStock(2));
afterAll(() => scaleStock(1));

/** Kills a pod of stock while a probe's requests wait behind it, in ledger. Resolves to how many were served. */
async function killDuringProbe(protocol: string) {
  const [ledger] = await podsOf("ledger");
  const id = randomUUID();
  await control(ledger!, "/hold");
  onTestFinished(async () => void (await control(ledger!, "/release")));
  const result = probe(protocol, "Work", { id, apps: ["ledger"] });
  await eventually(async () => expect(await control(ledger!, "/hold")).toBeGreaterThanOrEqual(SENT));

  const stock = await podsOf("stock");
  const waiting = await Promise.all(stock.map((pod) => control(pod, "/received", { probe: id })));
  const { name } = stock[waiting.indexOf(Math.max(...waiting))]!;
  await sh(`kubectl delete pod ${name} --force --grace-period 0
            while [ -d ${podFolder(podKey("shop", name))} ]; do sleep 0.1; done`);
  await control(ledger!, "/release");
  const { served, load } = await result;
  // The requests that the pod held were sent again.
  expect(load[0]).toBeGreaterThan(SENT);
  return served;
}

test.each(["with plain retries", "in enforce"])(
  "%s, a rolling deploy and a killed pod cost no request",
  async (arm) => {
    await resetShop();
    if (arm === "in enforce") {
      await follow("install", "Upgrade");
      await expectFilters(everywhere("enforce"));
    }
    const load = await startLoad({ pauseMs: 50 });
    await restartPods("stock");

    for (const protocol of PROTOCOLS) {
      expect(await killDuringProbe(protocol), protocol).toBe(SENT);
      await eventually(async () => expect(await podsOf("stock")).toHaveLength(2));
      await sh("kubectl wait --for condition=Ready --timeout 300s pod --selector app=stock");
    }
    await load.expectAllServed();
  },
);
