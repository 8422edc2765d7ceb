/** One header line. Each character stands for one byte (latin1). Names are in lower case, as Envoy keeps them. */
export type Header = readonly [name: string, value: string];

/** Header lines in order; a name may repeat. The functions here return new lists and change none. */
export type HeaderList = readonly Header[];

/** A list, or an object in which an array gives one line for each item and `undefined` gives none. */
export type HeaderInput = HeaderList | Readonly<Record<string, string | readonly string[] | undefined>>;

export function toHeaderList(input: HeaderInput): HeaderList {
  if (Array.isArray(input)) return input as HeaderList;
  const lines: Header[] = [];
  for (const [name, values] of Object.entries(input as Exclude<HeaderInput, HeaderList>)) {
    if (typeof values === "string") lines.push([name, values]);
    else for (const value of values ?? []) lines.push([name, value]);
  }
  return lines;
}

/** For assertions. The values of a repeated name are joined with commas. */
export function toHeaderRecord(headers: HeaderList): Record<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of headers) {
    joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  }
  return Object.fromEntries(joined);
}

/** The first value of a header. */
export function getHeader(headers: HeaderList, name: string): string | undefined {
  for (const header of headers) if (header[0] === name) return header[1];
  return undefined;
}

export function withoutHeader(headers: HeaderList, name: string): Header[] {
  return headers.filter((header) => header[0] !== name);
}

/** Replaces every line of this name with a single one. */
export function withHeader(headers: HeaderList, name: string, value: string): HeaderList {
  const edited = withoutHeader(headers, name);
  edited.push([name, value]);
  return edited;
}
