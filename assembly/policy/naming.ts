/** The methods that name endpoints and rules. Outsiders can make up any other. */
export const METHOD_NAMES = "GET POST PUT DELETE PATCH HEAD OPTIONS";

/** How much of a request's path its endpoint's label shows: `nameByPath` unset, `true` and `false`. */
export const enum Naming {
  StartOfPath,
  WholePath,
  NoPath,
}
