// The filter looks names up by an enum's value, so each list must stay in its enum's order.

import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { packagePath } from "../../src/package.ts";

const source = (file: string) => readFileSync(packagePath(`assembly/${file}.ts`), "utf8");

function membersOf(file: string, name: string): string[] {
  const body = new RegExp(`enum ${name} {(.*?)^}`, "ms").exec(source(file))![1]!;
  return [...body.matchAll(/^ {2}(\w+),/gm)].map(([, member]) => member!);
}

const inSnakeCase = (member: string) => member.replace(/\B[A-Z]/g, "_$&").toLowerCase();

/** Members whose released name differs. */
const RENAMED: Record<string, string> = { gateway: "edge", edge_score: "edge_score_permille" };
const namesOf = (file: string, name: string) =>
  membersOf(file, name).map((member) => RENAMED[inSnakeCase(member)] ?? inSnakeCase(member));

it.each([
  ["config/config", "Role", "ROLE_NAMES"],
  ["config/config", "Mode", "MODE_NAMES"],
  ["policy/link-kind", "LinkKind", "LINK_KIND_NAMES"],
  ["policy/outcome", "Outcome", "OUTCOME_NAMES"],
  ["policy/verdict", "Reason", "REASON_NAMES"],
  ["policy/rest", "Wake", "WAKE_NAMES", "none"],
  ["state/metrics", "Mechanism", "MECHANISM_NAMES", "none"],
  ["state/metrics", "Cure", "CURE_NAMES"],
  ["state/metrics", "Metric", "DEFINITIONS"],
])("%s: %s is in the order of %s", (file, name, list, ...unnamed) => {
  const body = new RegExp(`${list}: StaticArray<string> = \\[(.*?)\\]`, "s").exec(source(file))![1]!;
  const names = [...body.matchAll(/"(\w+)[^"]*"/g)].map(([, word]) => word!.replace(/_total$/, ""));
  expect([...names, ...unnamed]).toEqual(namesOf(file, name));
});

it.each([
  ["preset", "Preset", []],
  ["absorb", "Absorb", []],
  ["mode", "Mode", ["inert"]],
])("the choices of %s are in the order of %s", (key, name, unnamed) => {
  const choices = new RegExp(`choice\\("${key}", "(.*?)"`).exec(source("config/parse"))![1]!;
  expect([...choices.split(" "), ...unnamed]).toEqual(namesOf("config/config", name));
});

it("every header has a name, and there are no more than a message can track", () => {
  const named = [...source("http/names").matchAll(/names\[Header\.(\w+)\] =/g)].map(([, member]) => member);
  expect(named).toEqual(membersOf("http/names", "Header"));
  expect(named.length).toBeLessThanOrEqual(64);
});
