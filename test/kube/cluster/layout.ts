/** Where things are, inside the cluster's own network and mount namespaces. */

/** In memory, and gone with the cluster's last process. */
export const STATE = "/run/cluster";
export const LOGS = `${STATE}/logs`;
/** One certificate serves the API server and the registry, and is its own authority. */
export const CERTIFICATE = `${STATE}/cluster.crt`;
export const KEY = `${STATE}/cluster.key`;
export const KUBECONFIG = `${STATE}/kubeconfig`;

export const NODE_NAME = "node";
export const NODE_IP = "10.200.0.1";
export const POD_RANGE = "10.200.0.0/16";
export const SERVICE_RANGE = "10.201.0.0/16";
export const API_SERVICE_IP = "10.201.0.1";
export const API_ORIGIN = `https://${NODE_IP}:6443`;
/** For polling, which would cost too much through kubectl. */
export const API_PROXY = "http://localhost:8001";
/** The docs' example of a registry. In the cluster, the name leads to one that runs on the node. */
export const REGISTRY = "registry.example.com";

/** Names a pod's folder and its network namespace. */
export const podKey = (namespace: string, name: string) => `${namespace}_${name}`;
export const podFolder = (key: string) => `${STATE}/pods/${key}`;
export const podNetwork = (key: string) => `/run/netns/${key}`;
