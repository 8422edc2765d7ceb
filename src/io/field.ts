/** Where something stands in a user's input. */
export interface Place {
  /** A file's name, "standard input" or an address. */
  source: string;
  line?: number;
  /** Such as `spec.http[0].retries`. Empty for a whole document. */
  path: string;
}

export type Path = readonly (string | number)[];

/** The document that a field belongs to. */
export interface Origin {
  source: string;
  lineOf(path: Path): number | undefined;
}

export function formatPlace({ source, line, path }: Place): string {
  return `${source}${line === undefined ? "" : `:${line}`}${path === "" ? "" : ` (${path})`}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/**
 * A value in a document, which knows its place. Reading never throws: a field that is missing, or has
 * another type than the one asked for, reads as absent. Whether a manifest is valid is for Istio to say.
 */
export class Field {
  readonly value: unknown;
  private readonly origin: Origin;
  private readonly path: Path;

  constructor(value: unknown, origin: Origin, path: Path = []) {
    this.value = value ?? undefined;
    this.origin = origin;
    this.path = path;
  }

  get present(): boolean {
    return this.value !== undefined;
  }

  get place(): Place {
    const path = this.path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
    const line = this.origin.lineOf(this.path);
    return { source: this.origin.source, ...(line && { line }), path: path.replace(/^\./, "") };
  }

  /** A field further down. As in protobuf's JSON, `snake_case` and `camelCase` name the same field. */
  get(...keys: string[]): Field {
    return keys.reduce<Field>((field, key) => field.child(key), this);
  }

  /** This field if it is present, else the other. */
  or(other: Field): Field {
    return this.present ? this : other;
  }

  items(): Field[] {
    return Array.isArray(this.value) ? this.value.map((item, index) => this.below(index, item)) : [];
  }

  entries(): [key: string, field: Field][] {
    if (!isRecord(this.value)) return [];
    return Object.entries(this.value).map(([key, value]) => [key, this.below(key, value)]);
  }

  text(): string | undefined {
    const { value } = this;
    if (value instanceof Date) return value.toJSON();
    if (typeof value === "number" || typeof value === "boolean") return String(value);
    return typeof value === "string" ? value : undefined;
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  /** A mapping of texts, such as labels. */
  textMap(): Map<string, string> {
    return new Map(this.entries().map(([key, field]) => [key, field.text() ?? ""]));
  }

  number(): number | undefined {
    const number = Number.parseFloat(this.text() ?? "");
    return Number.isFinite(number) ? number : undefined;
  }

  isTrue(): boolean {
    return this.text() === "true";
  }

  /** Every field of this name at any depth, outermost first. Does not look inside a match. */
  find(key: string): Field[] {
    const found: Field[] = [];
    const names = spellings(key);
    const visit = (field: Field): void => {
      field.items().forEach(visit);
      for (const [name, child] of field.entries()) {
        if (names.includes(name)) found.push(child);
        else visit(child);
      }
    };
    visit(this);
    return found;
  }

  /** Another value at this place, for a document that is embedded as text. */
  holding(value: unknown): Field {
    return new Field(value, this.origin, this.path);
  }

  private child(key: string): Field {
    const record = isRecord(this.value) ? this.value : {};
    const name = Object.hasOwn(record, key) ? key : spellings(key).find((one) => Object.hasOwn(record, one));
    return name === undefined ? this.below(key, undefined) : this.below(name, record[name]);
  }

  private below(step: string | number, value: unknown): Field {
    return new Field(value, this.origin, [...this.path, step]);
  }
}

/** Most fields that are asked for are absent, and each miss tries both spellings. */
const SPELLINGS = new Map<string, string[]>();

function spellings(key: string): string[] {
  const both = SPELLINGS.get(key) ?? [
    key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
  ];
  SPELLINGS.set(key, both);
  return both;
}
