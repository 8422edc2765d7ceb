/** Istio applies what stands in this namespace to the whole mesh, unless the mesh config names another. */
export const DEFAULT_ROOT_NAMESPACE = "istio-system";

export const STAT_TAGS_ANNOTATION = "sidecar.istio.io/extraStatTags";

/** Client-side `kubectl apply` copies an object into an annotation, and annotations may hold this much. */
export const APPLY_LIMIT_BYTES = 256 * 1024;

/** On an object, the one revision of Istio that reads it. On a pod or a namespace, the one that serves it. */
export const REVISION_LABEL = "istio.io/rev";

export const GATEWAY_NAME_LABEL = "gateway.networking.k8s.io/gateway-name";
