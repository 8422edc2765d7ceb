import { UserError } from "../errors.ts";
import { readObject, refuseBadConfig, type SharedConfig, sharedKeys } from "../filter/filter-config.ts";
import { isRecord } from "../io/field.ts";
import { displayName } from "../io/text.ts";
import { NAME, NAME_RULE } from "./objects.ts";

/** Lists that a service adds to. Its entries go first, because the first pin or template that matches wins. */
const JOINED = ["pins", "exempt", "endpoints"];

const EXPECTED =
  'overrides are one object with a config for each name, such as {"cart": {"mode": "enforce"}}';

/** The whole config of each entry in a file of overrides, in the order of their names. */
export async function loadOverrides(
  path: string,
  mesh: SharedConfig,
  module: Uint8Array,
): Promise<Map<string, SharedConfig>> {
  const entries = await readObject(path, EXPECTED);
  const source = displayName(path);
  const configs = new Map<string, SharedConfig>();
  for (const name of Object.keys(entries).sort()) {
    const entry = entries[name];
    if (!isRecord(entry)) throw new UserError(`${source}: ${name}: ${EXPECTED}`);
    if (!NAME.test(name))
      throw new UserError(`${source}: "${name}" becomes a label's value: give ${NAME_RULE}.`);
    const own = sharedKeys(entry);
    // Alone first, so that a message counts a list's entries as the file does.
    refuseBadConfig(own, `${source}: ${name}`, module);
    const config = overridden(mesh, own);
    refuseBadConfig(config, `${source}: ${name}, with the mesh-wide config`, module);
    configs.set(name, config);
  }
  return configs;
}

function overridden(mesh: SharedConfig, own: Record<string, unknown>): SharedConfig {
  const config: SharedConfig = { ...mesh, ...own };
  for (const key of JOINED) {
    if (key in own && key in mesh) config[key] = [own[key], mesh[key]].flat();
  }
  // Whoever switches the mesh off means all of it.
  return mesh.mode === "off" ? { ...config, mode: "off" } : config;
}
