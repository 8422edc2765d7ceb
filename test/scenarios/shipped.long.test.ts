import { test } from "vitest";
import { holdsOnEnvoyAndInModel, LONG } from "./shipped.ts";

test.each(LONG)("%s meets its expectations on Envoy, and the model agrees", holdsOnEnvoyAndInModel);
