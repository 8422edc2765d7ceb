import { Status } from "./abi.ts";

export interface SharedEntry {
  /** Bytes, as a latin1 string. */
  readonly value: string;
  readonly cas: number;
}

/** The store that all VMs of a proxy share. As in Envoy, a key is never deleted. */
export class SharedData {
  private readonly entries = new Map<string, SharedEntry>();
  private lastCas = 0;

  get size(): number {
    return this.entries.size;
  }

  keys(): string[] {
    return [...this.entries.keys()];
  }

  entry(key: string): SharedEntry | undefined {
    return this.entries.get(key);
  }

  /** A copy of the value's bytes. */
  get(key: string): Buffer | undefined {
    const entry = this.entries.get(key);
    return entry && Buffer.from(entry.value, "latin1");
  }

  /** A `cas` of 0 overwrites. Any other must be the key's current one, unless the key is new. */
  set(key: string, value: string | Uint8Array, cas = 0): number {
    if (cas !== 0 && cas !== (this.entries.get(key)?.cas ?? cas)) return Status.casMismatch;
    const text = typeof value === "string" ? value : Buffer.from(value).toString("latin1");
    this.entries.set(key, { value: text, cas: ++this.lastCas });
    return Status.ok;
  }
}
