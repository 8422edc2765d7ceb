import { test } from "vitest";
import { holdsOnEnvoyAndInModel, SHORT } from "./shipped.ts";

test.each(SHORT)("%s meets its expectations on Envoy, and the model agrees", holdsOnEnvoyAndInModel);
