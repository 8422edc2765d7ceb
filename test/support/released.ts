import { fileURLToPath } from "node:url";

/** The module of release 0.2.0, as commit 67f338d builds it: for mixed fleets, upgrades and control runs. */
export const MODULE_0_2_0 = fileURLToPath(new URL("../releases/0.2.0.wasm", import.meta.url));
