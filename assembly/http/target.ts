import { Builder, Bytes, Char, indexOfWord, isName, parseCount, scratch, toName, words } from "../bytes";
import { Headers } from "../host/headers";
import { routeName } from "../host/properties";
import { METHOD_NAMES, Naming } from "../policy/naming";
import { isGatewayRule } from "./cluster";
import { foldPath } from "./fold";
import { Header } from "./names";

const MAX_KEPT_PATH = 256;
const METHODS = words(METHOD_NAMES);

/** What a request asks for. The endpoint is named only for the few that need it. */
@unmanaged
export class Target {
  path: Bytes = Bytes.empty();
  private name: Bytes = Bytes.empty();
  /** In `METHODS`, plus one. */
  private methodNumber: i32 = 0;
  private isGrpc: bool = false;
  /** Whether the endpoint's name comes from config, and so is one of a fixed set. */
  isNamedByConfig: bool = false;
  private isNamedByPath: bool = false;

  /** In the room of an older one, if it fits. The question mark ends the path. */
  static keep(request: Headers, older: ArrayBuffer): ArrayBuffer {
    const bytes = Builder.create().byte(indexOfWord(request.get(Header.Method), METHODS) + 1);
    bytes.byte(request.get(Header.ContentType).startsWith("application/grpc") ? 1 : 0);
    bytes.bytes(request.get(Header.Path).slice(0, MAX_KEPT_PATH).before(Char.Question).before(Char.Hash));
    return bytes.byte(Char.Question).finish().keepIn(older);
  }

  static restore(kept: ArrayBuffer): Target {
    const bytes = Bytes.kept(kept);
    const target = scratch<Target>();
    target.name = Bytes.empty();
    target.methodNumber = bytes.at(0);
    target.isGrpc = bytes.at(1) == 1;
    target.path = bytes.slice(2).before(Char.Question);
    return target;
  }

  /** `OTHER` for an unusual one, since outsiders can make up any. */
  get method(): string {
    return this.methodNumber > 0 ? METHODS[this.methodNumber - 1] : "OTHER";
  }

  /** What rules match, and what edges are learned for. */
  endpoint(naming: Naming): Bytes {
    if (this.name.isEmpty) this.name = this.nameEndpoint(naming);
    return this.name;
  }

  /** What metrics show of the endpoint. */
  label(naming: Naming): Bytes {
    const name = this.endpoint(naming);
    return naming.isBrief && this.isNamedByPath ? foldPath(this.method, this.path, true) : name;
  }

  private nameEndpoint(naming: Naming): Bytes {
    const path = this.path;
    this.isNamedByConfig = true;
    for (let i = 0; i < naming.templates.length; i++) {
      const template = Bytes.of(naming.templates[i]);
      if (matchesTemplate(template, this.method, path)) return template;
    }

    const grpcMethod = path.slice(1);
    if (this.isGrpc && isName(grpcMethod.before(Char.Slash)) && isName(grpcMethod.after(Char.Slash))) {
      this.isNamedByConfig = false;
      return grpcMethod;
    }

    // Istio gives these two names to the routes that nobody named.
    const route = routeName();
    const isNamed = !route.isEmpty && !route.is("default") && !route.is("allow_any");
    if (isNamed && !(naming.byPath && isGenerated(route))) return toName(route);
    if (!naming.byPath) return Bytes.of("other");

    this.isNamedByConfig = false;
    this.isNamedByPath = true;
    return foldPath(this.method, path, false);
  }
}

/** For a Gateway API rule, Istio makes up NAMESPACE.ROUTE.N, which says less than the path does. */
function isGenerated(route: Bytes): bool {
  let last = route.after(Char.Dot).after(Char.Dot);
  while (last.contains(".")) last = last.after(Char.Dot);
  return parseCount(last) >= 0 || isGatewayRule(route);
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
    const isVariable = part.is("*") || (part.startsWith("{") && part.hasAt(part.length - 1, "}"));
    if (isVariable ? segment.isEmpty : !part.equals(segment)) return false;
    wanted = wanted.after(Char.Slash);
    given = given.after(Char.Slash);
  }
  return given.isEmpty;
}
