/** What the name of a service gives away, for inputs that say nothing else. */
import type { Protocol } from "./graph.ts";

/** What Brave, OpenTelemetry and Jaeger call a service that was given no name. */
const UNNAMED =
  /^(unknown|unknown_service(:.*)?|unknown-service(-name)?|missing-service-name|OTLPResourceNoServiceName)$/i;

const DATASTORE =
  /^(mysql|mariadb|postgres(ql)?|pgbouncer|mssql|sqlserver|jdbc|cockroach(db)?|redis|valkey|memcached?|mongo(db)?|cassandra|scylla(db)?|zookeeper)\d*$/;
const BROKER = /^(kafka|rabbitmq|amqp|activemq|jms|nats|pulsar)\d*$/;
/** `redis-api` stands in front of a datastore, and is none. */
const FRONT =
  /^(api|service|svc|app|web|http|grpc|rest|proxy|gateway|admin|ui|exporter|adapter|bridge|worker|producer|consumer)$/;

export function isUnnamed(service: string): boolean {
  return UNNAMED.test(service);
}

/** For `mysql`, `redis-cart.shop` or `kafka-0`. The namespace or domain does not count. */
export function protocolByName(service: string): Protocol | undefined {
  const words = service
    .toLowerCase()
    .split(".")[0]!
    .split(/[^a-z\d]+/);
  const has = (pattern: RegExp): boolean => words.some((word) => pattern.test(word));
  if (has(FRONT)) return undefined;
  if (has(BROKER)) return "queue";
  return has(DATASTORE) ? "datastore" : undefined;
}
