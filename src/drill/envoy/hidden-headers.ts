/** Keeps the drill's own headers from the filter: they wait in the stream's metadata while the request passes it. */
import { TYPES } from "../../filter/listener.ts";
import { HIDDEN_HEADERS } from "../workload/identity.ts";

const NAMESPACE = "drill";

/** For an access log or a header: the value that a hidden header had. */
export function hiddenValue(header: string): string {
  return `%DYNAMIC_METADATA(${NAMESPACE}:${header})%`;
}

/** The HTTP filter that goes first. */
export const HIDE_HEADERS = {
  name: "drill-hide-headers",
  typed_config: {
    "@type": `${TYPES}.extensions.filters.http.header_to_metadata.v3.Config`,
    request_rules: HIDDEN_HEADERS.map((header) => ({
      header,
      remove: true,
      on_header_present: { metadata_namespace: NAMESPACE, key: header },
    })),
  },
};

/** The router puts them back. It adds no header whose value is empty. */
export function restoringHeaders(route: object): object {
  const request_headers_to_add = HIDDEN_HEADERS.map((key) => ({ header: { key, value: hiddenValue(key) } }));
  return { ...route, request_headers_to_add };
}
