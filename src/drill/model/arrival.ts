/** What Envoy's connection manager does to a request before any filter sees it. */
import { getHeader, type HeaderList, withHeader } from "../../host/index.ts";
import { LOOPBACK } from "../net/wire.ts";
import { hex } from "../workload/identity.ts";

const FORWARDED_FOR = "x-forwarded-for";
const EXTERNAL_ADDRESS = "x-envoy-external-address";
const REQUEST_ID = "x-request-id";

function newUuid(random: () => number): string {
  const digits = hex(4, () => Math.floor(random() * 2 ** 32));
  const part = (from: number, to: number): string => digits.slice(from, to);
  return `${part(0, 8)}-${part(8, 12)}-4${part(13, 16)}-8${part(17, 20)}-${part(20, 32)}`;
}

export function arriveInMesh(request: HeaderList, random: () => number): HeaderList {
  return getHeader(request, REQUEST_ID) === undefined ? [...request, [REQUEST_ID, newUuid(random)]] : request;
}

/** A gateway trusts the address that one load balancer in front of it gives, and no id from outside. */
export function arriveAtGateway(request: HeaderList, random: () => number): HeaderList {
  const client = getHeader(request, FORWARDED_FOR);
  const forwarded = withHeader(request, FORWARDED_FOR, client ? `${client},${LOOPBACK}` : LOOPBACK);
  return withHeader(withHeader(forwarded, EXTERNAL_ADDRESS, client ?? LOOPBACK), REQUEST_ID, newUuid(random));
}

/** The property `source.address`. Away from a gateway, Envoy takes the last address that was forwarded. */
export function sourceAddress(request: HeaderList, atGateway: boolean): string {
  const addresses = getHeader(request, atGateway ? EXTERNAL_ADDRESS : FORWARDED_FOR) ?? LOOPBACK;
  return `${addresses.slice(addresses.lastIndexOf(",") + 1)}:0`;
}
