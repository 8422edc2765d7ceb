/** Sources name one service in several ways: `cart`, `cart.shop`, `cart.shop.svc.cluster.local:80`. */

/** The host of an authority or of an Istio cluster. An IP address names no service, so it gives undefined. */
export function hostOf(address: string | undefined): string | undefined {
  const host = address
    ?.split("|")
    .at(-1)
    ?.replace(/\.?(:\d+)?;?$/, "");
  return !host || /^(localhost|-|[\d.]+|.*:.*)$/.test(host) ? undefined : host;
}

/** The names under which a host may be known, the most exact first. */
export function namesOfHost(host: string): string[] {
  // Alone, `cart.shop` may be a domain too, so only a full name is also known by its short ones.
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc(?:\..+)?$/.exec(host) ?? [];
  return name === undefined ? [host] : [host, `${name}.${namespace}`, name];
}
