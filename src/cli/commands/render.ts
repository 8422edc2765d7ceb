import type { Command } from "commander";
import { addRenderEnvoyGateway } from "./render/envoy-gateway.ts";
import { addRenderEnvoy } from "./render/envoy.ts";
import { addRenderIstio } from "./render/istio.ts";
import { addRenderStatTags } from "./render/stat-tags.ts";

export function addRenderCommand(program: Command): void {
  const render = program.command("render").description("print the config that installs the filter");
  addRenderIstio(render);
  addRenderEnvoy(render);
  addRenderEnvoyGateway(render);
  addRenderStatTags(render);
}
