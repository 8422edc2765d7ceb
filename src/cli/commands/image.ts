import type { Command } from "commander";
import { buildImage, writeImage } from "../../deploy/image.ts";
import { parseImage } from "../../deploy/remote-module.ts";
import { readModule } from "../../filter/module-file.ts";
import { forTerminal } from "../../io/escape.ts";
import { forShell } from "../../io/shell.ts";
import { VERSION } from "../../package.ts";
import { examples, printJson, printNote, printResult } from "../output.ts";

const JSON_VERSION = 1;

interface ImageFlags {
  module?: string;
  reference: string;
  json?: boolean;
}

async function printImage(folder: string, flags: ImageFlags): Promise<void> {
  const reference = parseImage(flags.reference);
  const image = buildImage(await readModule(flags.module));
  await writeImage(image, folder, flags.module);
  const path = folder.startsWith("-") ? `./${folder}` : folder;
  const push = {
    oras: `oras cp --from-oci-layout ${forShell(`${path}:${image.tag}`)} ${reference}`,
    crane: `crane push ${forShell(path)} ${reference}`,
  };
  if (flags.json)
    return printJson({ version: JSON_VERSION, folder, digest: image.digest, tag: image.tag, push });
  printResult(image.digest);
  const lines = [
    `Wrote an OCI layout to ${folder}. Push it with one of:`,
    `  ${push.oras}`,
    `  ${push.crane}`,
    "Then install it:",
    `  buckstop render istio --api wasmplugin --image ${reference}@${image.digest} | kubectl apply -f -`,
  ];
  printNote(lines.map(forTerminal).join("\n"));
}

export function addImageCommand(program: Command): void {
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
    .action(printImage);
}
