import { test } from "vitest";
import { holdsInModel, LONG } from "./shipped.ts";

test.each(LONG)("%s meets its expectations in the model", async (name) => void (await holdsInModel(name)));
