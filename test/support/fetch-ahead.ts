/** Fills the cache for the suites that are named, as they would themselves. CI runs it while other suites run. */
import { installApps } from "../clients/install.ts";
import { buildPilot } from "../istio/pilot.ts";
import { installTools } from "../kube/tools.ts";

const NEEDS = { clients: installApps, istio: buildPilot, kube: installTools };

// One after another, since each Go build reuses the packages that the last one compiled.
for (const [suite, install] of Object.entries(NEEDS)) if (process.argv.includes(suite)) await install();
