import type { Field } from "../../io/field.ts";

/** The fields of a `typed_config` if it has this type, also when it is wrapped in a TypedStruct. */
export function ofType(typedConfig: Field, type: string): Field | undefined {
  const wrapped = typedConfig.get("@type").text()?.endsWith(".TypedStruct");
  const actual = typedConfig.get(wrapped ? "type_url" : "@type").text();
  if (actual?.split("/").at(-1) !== type.split("/").at(-1)) return undefined;
  return wrapped ? typedConfig.get("value") : typedConfig;
}
