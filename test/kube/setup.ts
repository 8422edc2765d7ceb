/** One cluster for the whole suite, with Istio, the stat tags, both releases' images and the shop. */
import { MODULE_0_2_0 } from "../support/released.ts";
import { startCluster } from "./cluster.ts";
import { expectInjection, installGateway, installGatewayApi, installIstio, linkCharts } from "./istio.ts";
import { follow, printed, sh } from "./shell.ts";
import { GATEWAY, IMAGE_0_2_0, openShop } from "./shop.ts";
import { installTools, type Tools } from "./tools.ts";

export async function furnish(tools: Tools) {
  await linkCharts(`${tools.istio}/charts`);
  await sh(`ln -s '${tools.envoyGateway}/gateway-helm' .; ln -s '${MODULE_0_2_0}' buckstop-0.2.0.wasm`);
  await installGatewayApi();
  await installIstio();
  await follow("install", "Label the metrics");
  await expectInjection("dependency", "sidecar.istio.io/inject=true");

  await sh(printed("install", "Other APIs")[0]!);
  await sh(`buckstop image --module buckstop-0.2.0.wasm old-image; crane push old-image ${IMAGE_0_2_0}`);
  await Promise.all([openShop(), installGateway(GATEWAY)]);
  await follow("gateways", "Ingress gateways");
}

export default async function setUp() {
  const tools = await installTools();
  const cluster = await startCluster(tools);
  process.env.BUCKSTOP_CLUSTER_PID = String(cluster.pid);
  try {
    await furnish(tools);
  } catch (error) {
    console.error(cluster.log());
    await cluster.stop();
    throw error;
  }
  return async () => void (await cluster.stop());
}
