import { ProxyHost } from "./proxy.ts";

const BAD_CONFIG = "buckstop: bad config: ";

/** Loads a config into the built filter. Returns the errors as Envoy would log them; none for a good config. */
export function judgeConfig(text: string, module?: WebAssembly.Module): string[] {
  const proxy = new ProxyHost({ module });
  proxy.createVm().createPlugin(text);
  return proxy.log
    .filter(({ level, message }) => level === "error" && message.startsWith(BAD_CONFIG))
    .map(({ message }) => message);
}
