// There are no body callbacks: Envoy skips the module for a callback that it does not export.
export {
  proxy_abi_version_0_2_1,
  proxy_on_configure,
  proxy_on_context_create,
  proxy_on_delete,
  proxy_on_memory_allocate,
  proxy_on_request_headers,
  proxy_on_response_headers,
  proxy_on_response_trailers,
} from "./callbacks";
