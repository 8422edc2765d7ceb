// schema/config.schema.json says the same as this file, and a test holds the two together.

import { Bytes, Char, indexOfWord, isName, isNameChar, words } from "../bytes";
import { METHOD_NAMES } from "../policy/naming";
import { FailureSet } from "../policy/outcome";
import { shareOf } from "../policy/scores";
import { MILLISECOND, Time } from "../policy/time";
import { Absorb, Config, Mode, NO_BUDGET, Preset, Role, Rule } from "./config";
import { defaultsTaken, Field, quoteEach } from "./field";
import { JsonReader } from "./json";

export const MAX_CONFIG_BYTES = 256 * 1024;
const MAX_ITEMS = 256;
const MAX_PINS = 1024;
const METHODS = words(METHOD_NAMES);

const KEYS =
  "role mode preset enforcePercent service failures endpoints nameByPath exempt pins external retryBudget \
ownership retryBucket lifts rest blameAbove calmBelow handUpUnreached sendToken linkByTime linkWindowMs \
timeoutGuard countAppRetries sendStopSignals obeyStopSignals absorb claimHeader headerPrefix $schema";

/** From code 1 on. */
const GRPC_STATUSES =
  "CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS PERMISSION_DENIED \
RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS \
UNAUTHENTICATED";
const DEFAULT_GRPC_FAILURES: StaticArray<i32> = [1, 2, 4, 8, 13, 14, 15];

const A_PATTERN = "1 to 256 printable characters";
const A_HEADER = "a name of a-z 0-9 . _ -";

/** The result is good only if no problem was added. */
export function parseConfig(text: Bytes, problems: string[]): Config {
  const config = new Config();
  defaultsTaken.length = 0;
  if (text.length > MAX_CONFIG_BYTES) {
    problems.push("longer than the limit of 256 KiB");
    return config;
  }
  const reader = new JsonReader(text);
  const root = new Field(reader.read(), "", problems);
  if (reader.expected != "") root.complain("not JSON: " + reader.place + ": expected " + reader.expected);
  else if (root.expectObject(KEYS)) readKeys(root, config);
  return config;
}

function readKeys(root: Field, config: Config): void {
  const role = root.choice("role", "inbound outbound edge relay");
  config.role = role > Role.Gateway ? Role.Relay : role;
  config.mode = root.choice("mode", "off observe enforce", Mode.Observe);
  config.enforcePercent = root.number("enforcePercent", 100, 100);
  config.service = root.text("service", isName, "1 to 100 of A-Z a-z 0-9 . _ -");
  config.naming.isBrief = root.get("nameByPath") == null;
  config.naming.byPath = config.naming.isBrief || root.flag("nameByPath");
  config.sendToken = root.flag("sendToken", false);
  config.ownership = root.flag("ownership");
  readPresetKeys(root, config);
  config.countAppRetries = root.flag("countAppRetries");
  config.sendStopSignals = root.flag("sendStopSignals");
  config.obeyStopSignals = root.flag("obeyStopSignals");
  config.claimHeader = root.text("claimHeader", isHeaderName, A_HEADER, "x-uber-error-claim");
  config.headerPrefix = root.text("headerPrefix", isHeaderName, A_HEADER, "x-envoy");

  const endpoints = root.list("endpoints", MAX_ITEMS);
  for (let i = 0; i < endpoints.length; i++)
    config.naming.templates.push(endpoints[i].asText(isTemplate, 'a template such as "GET /users/{id}"'));
  const external = root.list("external", MAX_ITEMS);
  for (let i = 0; i < external.length; i++) config.external.push(external[i].asText(isPattern, A_PATTERN));
  if (root.get("external") == null) config.external = words("PassthroughCluster AllowAnyDynamicDNSCluster");

  config.exempt = readRules(root.list("exempt", MAX_ITEMS), false);
  config.pins = readRules(root.list("pins", MAX_PINS), true);
  readFailures(root.get("failures"), config.failures);

  const budget = root.get("retryBudget");
  if (budget != null && budget.expectObject("percent")) {
    budget.require("percent", "a number from 0 to 100");
    config.budgetPercent = budget.number("percent", 100, NO_BUDGET);
  }
}

/** The keys whose defaults depend on `preset`. */
function readPresetKeys(root: Field, config: Config): void {
  const preset = root.choice("preset", "ownership adaptive uber", Preset.Adaptive);
  const isAdaptive = preset == Preset.Adaptive;
  config.switches.retryBucket = root.flag("retryBucket", isAdaptive);
  config.switches.lifts = root.flag("lifts", isAdaptive);
  config.rest = root.flag("rest", isAdaptive);
  config.linkWindow = <Time>root.number("linkWindowMs", 10_000, isAdaptive ? 2000 : 100) * MILLISECOND;

  const isUber = preset == Preset.Uber;
  config.blameAbove = shareOf(root.number("blameAbove", 1, isUber ? 0.8 : 0.5));
  config.calmBelow = shareOf(root.number("calmBelow", 1, isUber ? 0 : 0.1));
  config.handUpUnreached = root.flag("handUpUnreached", !isUber);
  config.linkByTime = root.flag("linkByTime", !isUber);
  config.switches.timeoutGuard = root.flag("timeoutGuard", !isUber);
  const absorb = isAdaptive ? Absorb.Repeats : isUber ? Absorb.Never : Absorb.Marked;
  config.absorb = root.choice("absorb", "never marked repeats", absorb);
}

function readRules(items: Field[], arePins: bool): Rule[] {
  const rules: Rule[] = [];
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    if (!item.expectObject("endpoint path method dependency" + (arePins ? " class" : ""))) continue;
    const rule = new Rule();
    rule.endpoint = item.text("endpoint", isPattern, A_PATTERN);
    rule.path = item.text("path", isPathPattern, "a pattern that starts with / or *");
    rule.dependency = item.text("dependency", isPattern, A_PATTERN);
    if (item.get("method") != null) rule.method = METHODS[max(0, item.choice("method", METHOD_NAMES))];
    if (arePins) rule.isFailClose = item.choice("class", "fail-open fail-close") == 1;
    if (!rule.namesRequest && !rule.namesDependency)
      item.reject("a rule with an endpoint, path, method or dependency");
    rules.push(rule);
  }
  return rules;
}

function readFailures(field: Field | null, failures: FailureSet): void {
  if (field != null && !field.expectObject("http grpc")) return;
  if (field != null && field.get("http") != null) {
    readHttpFailures(field.list("http", MAX_ITEMS), failures);
  } else {
    failures.addHttp(429, 429);
    failures.addHttp(500, 599);
  }
  if (field != null && field.get("grpc") != null) readGrpcFailures(field.list("grpc", MAX_ITEMS), failures);
  else for (let i = 0; i < DEFAULT_GRPC_FAILURES.length; i++) failures.addGrpc(DEFAULT_GRPC_FAILURES[i]);
}

function readHttpFailures(items: Field[], failures: FailureSet): void {
  for (let i = 0; i < items.length; i++) {
    const code = wholeNumber(items[i], 400, 599);
    if (code > 0) failures.addHttp(code, code);
    else if (items[i].json.text.is("4xx")) failures.addHttp(400, 499);
    else if (items[i].json.text.is("5xx")) failures.addHttp(500, 599);
    else items[i].reject('"4xx", "5xx", a code from 400 to 599');
  }
}

function readGrpcFailures(items: Field[], failures: FailureSet): void {
  const names = words(GRPC_STATUSES);
  for (let i = 0; i < items.length; i++) {
    const code = max(wholeNumber(items[i], 1, names.length), indexOfWord(items[i].json.text, names) + 1);
    if (code > 0) failures.addGrpc(code);
    else items[i].reject("a code from 1 to 16, " + quoteEach(names));
  }
}

/** 0 for anything else. */
function wholeNumber(field: Field, low: i32, high: i32): i32 {
  const number = field.json.number;
  return field.isBetween(low, high) && number == Math.floor(number) ? <i32>number : 0;
}

function isPattern(_text: Bytes): bool {
  return true;
}

function isPathPattern(text: Bytes): bool {
  return text.at(0) == Char.Slash || text.at(0) == Char.Star;
}

function isHeaderName(text: Bytes): bool {
  return isName(text) && text.toLowerCase().equals(text);
}

/** A template becomes a label's value as it is, so it keeps to characters that are safe there. */
function isTemplate(text: Bytes): bool {
  const pathStart = text.find(Char.Slash);
  const hasMethod = indexOfWord(text.slice(0, pathStart - 1), METHODS) >= 0 && text.hasAt(pathStart - 1, " ");
  if (pathStart == text.length || (pathStart > 0 && !hasMethod)) return false;
  const punctuation = Bytes.of("/{}*:~@%");
  for (let i = pathStart; i < text.length; i++) {
    if (!isNameChar(text.at(i)) && punctuation.find(text.at(i)) == punctuation.length) return false;
  }
  return true;
}
