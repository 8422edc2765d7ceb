import { type Command, InvalidArgumentError, Option } from "commander";
import { type Rule, RULES } from "../../check/finding.ts";
import { DEFAULT_GATEWAY_SELECTOR, DEFAULT_SELECTOR, ISTIO_APIS } from "../../deploy/defaults.ts";
import { MODES } from "../../filter/envoy-filter.ts";
import { DEFAULT_ROOT_NAMESPACE } from "../../mesh/istio.ts";
import { VERSION } from "../../package.ts";
import { examples } from "../output.ts";
import type { CheckFlags, ImageFlags, IstioFlags, RenderFlags } from "./deploy-actions.ts";

const actions = () => import("./deploy-actions.ts");

function toName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Give up to 63 lower-case letters, digits and dashes.");
}

function toPercent(text: string): number {
  if (/^\d+(\.\d+)?%?$/.test(text) && Number.parseFloat(text) <= 100) return Number.parseFloat(text);
  throw new InvalidArgumentError("Give a number from 0 to 100.");
}

function toRules(text: string, earlier: Rule[] = []): Rule[] {
  const named = text.split(",").map((name) => RULES.find((rule) => rule === name.trim()));
  if (named.every((rule) => rule !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(`The rules are: ${RULES.join(", ")}.`);
}

function addRenderCommand(render: Command, name: string): Command {
  return render
    .command(name)
    .addOption(new Option("--mode <mode>", "default: that of --config, else observe").choices(MODES))
    .option(
      "--enforce-percent <percent>",
      "enforce for this share of call trees, and observe the rest",
      toPercent,
    )
    .option("--config <file>", "a filter config in JSON or YAML, for every role")
    .option("--library-claims", "also honour claims from callees that have no sidecar")
    .option("--json", "print JSON");
}

function addRenderIstio(render: Command): void {
  addRenderCommand(render, "istio")
    .description("print manifests for kubectl apply")
    .addOption(new Option("--api <api>", "the kind of object").choices(ISTIO_APIS).default("envoyfilter"))
    .option(
      "-n, --namespace <name>",
      "Istio's root namespace reaches all others",
      toName,
      DEFAULT_ROOT_NAMESPACE,
    )
    .option("-l, --selector <labels>", "the pods whose sidecars run the filter", DEFAULT_SELECTOR)
    .option("--gateway-selector <labels>", "the gateways that run it", DEFAULT_GATEWAY_SELECTOR)
    .option("--no-gateway", "print nothing for gateways")
    .option("--name <name>", "of this installation, to keep several side by side", toName, "buckstop")
    .option("--module <file>", "the module to embed or pin (default: this package's)")
    .option("--image <reference>", "wasmplugin and trafficextension: the image to pull")
    .addOption(new Option("--url <url>", "or the module's address").conflicts(["image", "pullSecret"]))
    .option("--sha256 <digest>", "of that image or module (default: that of --module)")
    .option("--pull-secret <name>", "a Secret for the registry, in the same namespace")
    .addHelpText(
      "after",
      examples(
        "buckstop render istio | kubectl apply -f -",
        "buckstop render istio --config buckstop.json --mode enforce --enforce-percent 10 | kubectl apply -f -",
        `buckstop render istio --api wasmplugin --image registry.example.com/buckstop:${VERSION}`,
      ),
    )
    .action(async (flags: IstioFlags) => (await actions()).printIstio(flags));
}

function addRenderEnvoy(render: Command): void {
  addRenderCommand(render, "envoy")
    .description("print the filter entries and stats tags for plain Envoy")
    .option("--service <name>", "the name in claims and metrics (default: from Envoy's node)")
    .option("--module <path>", "where Envoy finds the module (default: in this package)")
    .addHelpText("after", examples("buckstop render envoy --mode enforce --module /etc/envoy/buckstop.wasm"))
    .action(async (flags: RenderFlags) => (await actions()).printEnvoy(flags));
}

export function addDeployCommands(program: Command): void {
  const render = program.command("render").description("print the config that installs the filter");
  addRenderIstio(render);
  addRenderEnvoy(render);

  program
    .command("image")
    .description("write the module as an OCI image, and print its digest")
    .argument("[folder]", "a new or empty folder", "buckstop-image")
    .option("--reference <reference>", "where you will push it", `registry.example.com/buckstop:${VERSION}`)
    .option("--module <file>", "the module (default: this package's)")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples(`buckstop image --reference registry.example.com/mesh/buckstop:${VERSION}`),
    )
    .action(async (folder: string, flags: ImageFlags) => (await actions()).printImage(folder, flags));

  program
    .command("check")
    .description("find what would keep the filter from working, and list each route's retry policy")
    .argument(
      "[sources...]",
      "filter configs, manifests, Envoy configs or dumps: files, folders, admin addresses (default: standard input)",
    )
    .option("--ignore <rules>", "leave out these rules, with commas; repeatable", toRules)
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      "\nExits with 0 when clean, 1 on an error or a warning, and 2 when an input cannot be read.\n" +
        examples(
          "buckstop check buckstop.json",
          "kubectl get envoyfilter,virtualservice,deployment -A -o yaml | buckstop check",
          "buckstop check localhost:15000",
        ),
    )
    .action(async (sources: string[], flags: CheckFlags) => (await actions()).printCheck(sources, flags));
}
