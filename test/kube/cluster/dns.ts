/** In place of CoreDNS: the IPv4 addresses of Services and of the registry. It forwards nothing. */
import { createSocket } from "node:dgram";
import { isIPv4 } from "node:net";
import { follow } from "./api.ts";
import { NODE_IP, REGISTRY } from "./layout.ts";

const HEADER_BYTES = 12;
const TYPE_A = 1;
const [FOUND, NO_SUCH_NAME] = [0x8580, 0x8583];
/** The question's name by pointer, type A, class IN, five seconds to live, four bytes of address. */
const RECORD = [0xc0, HEADER_BYTES, 0, TYPE_A, 0, 1, 0, 0, 0, 5, 0, 4];

function answer(query: Buffer, addresses: Map<string, string>) {
  const labels = [];
  let end = HEADER_BYTES;
  for (; query[end]; end += 1 + query[end]!)
    labels.push(query.toString("ascii", end + 1, end + 1 + query[end]!));
  const address = addresses.get(labels.join(".").toLowerCase());
  const record =
    address && query.readUInt16BE(end + 1) === TYPE_A ? [...RECORD, ...address.split(".").map(Number)] : [];

  const reply = Buffer.concat([query.subarray(0, end + 5), Buffer.from(record)]).fill(0, 6, HEADER_BYTES);
  reply.writeUInt16BE(address ? FOUND : NO_SUCH_NAME, 2);
  reply.writeUInt16BE(record.length > 0 ? 1 : 0, 6);
  return reply;
}

export function serveNames() {
  const addresses = new Map([[REGISTRY, NODE_IP]]);
  void follow("services", ({ metadata, spec }, deleted) => {
    const name = `${metadata.name}.${metadata.namespace}.svc.cluster.local`;
    if (!deleted && isIPv4(spec.clusterIP)) addresses.set(name, spec.clusterIP);
    else addresses.delete(name);
  });
  const socket = createSocket("udp4", (query, { port, address }) =>
    // The asker may be gone by now.
    socket.send(answer(query, addresses), port, address, () => {}),
  );
  socket.bind(53, NODE_IP);
}

export const resolverConfig = (namespace: string) =>
  `nameserver ${NODE_IP}\nsearch ${namespace}.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n`;
