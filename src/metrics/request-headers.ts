import { UserError } from "../errors.ts";

export const TOKEN_VARIABLE = "BUCKSTOP_PROMETHEUS_TOKEN";
export const HEADERS_VARIABLE = "BUCKSTOP_PROMETHEUS_HEADERS";

export const HEADER_HELP =
  `send this header to Prometheus, such as "X-Scope-OrgID: shop"; repeatable; ` +
  `${HEADERS_VARIABLE} may hold some, one a line`;

const HEADER = /^([\w!#$%&'*+.^`|~-]+):[ \t]*([\x21-\x7e][\t\x20-\x7e]*)$/;
/** The HTTP client sets these itself, and drops or refuses any other value. */
const RESERVED =
  /^(connection|content-length|content-type|expect|host|keep-alive|transfer-encoding|upgrade)$/;

/** Any part of a header may be a secret, so a bad one is named only by its position. */
function parseHeaders(lines: readonly string[], source: string): [string, string][] {
  return lines.map((line, index) => {
    const [, spelt, value] = HEADER.exec(line.trim()) ?? [];
    const which = lines.length > 1 ? `${source}, header ${index + 1}` : source;
    if (!spelt || !value) throw new UserError(`${which}: give "Name: value", in ASCII and on one line.`);
    const name = spelt.toLowerCase();
    if (RESERVED.test(name)) throw new UserError(`${which}: the header ${name} cannot be set.`);
    return [name, value];
  });
}

function bearer(token = ""): [string, string][] {
  if (/[^\x21-\x7e]/.test(token)) {
    throw new UserError("The Prometheus token holds a space, a line break or a character outside ASCII.");
  }
  return token ? [["authorization", `Bearer ${token}`]] : [];
}

/** The headers for Prometheus. Of two with one name, `--header` wins over the environment, and that over the token. */
export function requestHeaders(options: readonly string[]): Record<string, string> {
  const lines = (process.env[HEADERS_VARIABLE] ?? "").split("\n").filter((line) => line.trim() !== "");
  return Object.fromEntries([
    ...bearer(process.env[TOKEN_VARIABLE]?.trim()),
    ...parseHeaders(lines, HEADERS_VARIABLE),
    ...parseHeaders(options, "--header"),
  ]);
}

/** A server's words without the headers' values, which some servers quote when they refuse one. */
export function withoutValues(text: string, headers: Record<string, string>): string {
  const secrets = Object.values(headers).map((value) => value.replace(/^(Bearer|Basic) +/i, ""));
  return secrets.reduce((rest, secret) => {
    const literal = secret.replace(/\W/g, "\\$&");
    return rest.replace(new RegExp(`(?<![a-z\\d])${literal}(?![a-z\\d])`, "gi"), "[hidden]");
  }, text);
}
