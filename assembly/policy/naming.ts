/** The methods that name endpoints and rules. Outsiders can make up any other. */
export const METHOD_NAMES = "GET POST PUT DELETE PATCH HEAD OPTIONS";

/** The keys of the config that name endpoints. */
export class Naming {
  templates: string[] = [];
  byPath: bool = true;
  /** Whether a label shows only the start of a path. It does unless `nameByPath` is written. */
  isBrief: bool = true;
}
