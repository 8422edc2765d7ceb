/** The methods that name endpoints and rules. Outsiders can make up any other. */
export const METHOD_NAMES = "GET POST PUT DELETE PATCH HEAD OPTIONS";
