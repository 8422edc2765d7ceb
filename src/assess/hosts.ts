/** Sources name one service in several ways: `cart`, `cart.shop`, `cart.shop.svc.cluster.local:80`. */

export interface Address {
  host: string;
  port?: number;
}

/** From an authority or an Istio cluster. An IP address names no service, so it gives undefined. */
export function addressOf(text: string | undefined): Address | undefined {
  const parts = text?.split("|") ?? [];
  const [ending = "", written = parts[1]] = /\.?(?::(\d{1,5}))?;?$/.exec(parts.at(-1) ?? "") ?? [];
  const host = parts.at(-1)?.slice(0, -ending.length || undefined);
  if (!host || /^(localhost|-|[\d.]+|.*[:/].*)$/.test(host)) return undefined;
  return { host, port: Number(written) || undefined };
}

export function addressOfUrl(url: string | undefined): Address | undefined {
  return addressOf(/^[a-z][\w+.-]*:\/\/(?:[^/?#@]*@)?([^/?#]+)/i.exec(url ?? "")?.[1]?.toLowerCase());
}

/** The names under which a host may be known, the most exact first. */
export function namesOfHost(host: string): string[] {
  // Alone, `cart.shop` may be a domain too, so only a full name is also known by its short ones.
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc(?:\..+)?$/.exec(host) ?? [];
  return name === undefined ? [host] : [host, `${name}.${namespace}`, name];
}

/** What a service is called when only its host is known: `NAME.NAMESPACE`, as Istio would have it. */
export function nameOfHost(host: string): string {
  return namesOfHost(host)[1] ?? host;
}
