/** Sources name one service in several ways: `cart`, `cart.shop`, `cart.shop.svc.cluster.local:80`. */

/** The host of an authority or of an Istio cluster. An IP address names no service, so it gives undefined. */
export function hostOf(address: string | undefined): string | undefined {
  const host = address
    ?.split("|")
    .at(-1)
    ?.replace(/(:\d+)?;?$/, "");
  return !host || /^(localhost|-|[\d.]+|.*:.*)$/.test(host) ? undefined : host;
}

/** The names under which a host may be known, the most exact first. */
export function namesOfHost(host: string): string[] {
  const [, name, namespace] = /^([^.]+)\.([^.]+)(?:\.svc(?:\..+)?)?$/.exec(host) ?? [];
  if (name === undefined) return [host];
  // `stripe.com` is not the service `stripe` in the namespace `com`.
  return host.includes(".svc") ? [host, `${name}.${namespace}`, name] : [host];
}
