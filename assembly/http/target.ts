import { Builder, Bytes } from "../host/bytes";
import { Headers } from "../host/headers";
import { routeName } from "../host/properties";
import { foldPath } from "./fold";
import { Header } from "./names";
import { Char, indexOfWord, isName, toName, words } from "./text";

const MAX_KEPT_PATH = 256;
const NO_PATH = new ArrayBuffer(0);
export const METHOD_NAMES = "GET POST PUT DELETE PATCH HEAD OPTIONS";
export const METHODS = words(METHOD_NAMES);

/**
 * What a request asks for. Request headers are gone by the time a response comes, so this is kept for every
 * request; the endpoint is named only for the few that need it.
 */
export class Target {
  private keptPath: ArrayBuffer = NO_PATH;
  private isGrpc: bool = false;
  private name: string | null = null;
  /** `OTHER` for an unusual one, since outsiders can make up any. */
  method: string = "OTHER";
  /** Whether the endpoint's name comes from config, and so is one of a fixed set. */
  isNamedByConfig: bool = false;

  keep(request: Headers): void {
    this.keptPath = request.get(Header.Path).slice(0, MAX_KEPT_PATH).keep();
    this.isGrpc = request.get(Header.ContentType).startsWith("application/grpc");
    const method = indexOfWord(request.get(Header.Method), METHODS);
    if (method >= 0) this.method = METHODS[method];
  }

  get path(): Bytes {
    return Bytes.kept(this.keptPath).before(Char.Question).before(Char.Hash);
  }

  endpoint(templates: string[]): Bytes {
    const known = this.name;
    if (known != null) return Bytes.of(known);
    const name = this.nameEndpoint(templates);
    this.name = name.toString();
    return name;
  }

  private nameEndpoint(templates: string[]): Bytes {
    const path = this.path;
    this.isNamedByConfig = true;
    for (let i = 0; i < templates.length; i++) {
      const template = Bytes.of(templates[i]);
      if (matchesTemplate(template, this.method, path)) return template;
    }

    const grpcMethod = path.slice(1);
    if (this.isGrpc && isName(grpcMethod.before(Char.Slash)) && isName(grpcMethod.after(Char.Slash))) {
      this.isNamedByConfig = false;
      return grpcMethod;
    }

    // Istio gives these two names to the routes that nobody named.
    const route = routeName();
    if (!route.isEmpty && !route.is("default") && !route.is("allow_any")) return toName(route);

    this.isNamedByConfig = false;
    const name = Builder.create().text(this.method).byte(Char.Space);
    foldPath(path, name);
    return name.finish();
  }
}

/** A template is `[METHOD ]/path`, in which `{name}` or `*` is one segment and a final `**` is the rest. */
function matchesTemplate(template: Bytes, method: string, path: Bytes): bool {
  if (template.at(0) != Char.Slash && !template.before(Char.Space).is(method)) return false;
  let wanted = template.after(Char.Slash);
  let given = path.after(Char.Slash);
  while (!wanted.isEmpty) {
    if (wanted.is("**")) return true;
    const part = wanted.before(Char.Slash);
    const segment = given.before(Char.Slash);
    const isVariable =
      part.is("*") || (part.at(0) == Char.OpenBrace && part.at(part.length - 1) == Char.CloseBrace);
    if (isVariable ? segment.isEmpty : !part.equals(segment)) return false;
    wanted = wanted.after(Char.Slash);
    given = given.after(Char.Slash);
  }
  return given.isEmpty;
}
