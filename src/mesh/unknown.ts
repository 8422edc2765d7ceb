import type { Field } from "../io/field.ts";
import { describeManifest, type Manifest } from "./manifests.ts";

/** Why a retry policy cannot be told. */
export interface Unknown {
  cause: "patch" | "template" | "operator" | "version" | "missing" | "unreadable" | "conflict";
  /** The object or the file, such as `EnvoyFilter istio-system/more-retries`. */
  what: string;
  /** A clause, such as "its delegate is not among the inputs". */
  reason: string;
  field?: Field;
}

export function unknownIn(
  manifest: Manifest,
  cause: Unknown["cause"],
  field: Field,
  reason: string,
): Unknown {
  return { cause, what: describeManifest(manifest), reason, field };
}
