import { CONTINUE, MapType } from "./abi.ts";
import { type HeaderInput, type HeaderList, toHeaderList } from "./headers.ts";
import { isGrpc, type LocalReply, localReplyHeaders } from "./local-reply.ts";
import type { Context, Guest } from "./state.ts";

const FIRST_SERVICE = "xds.cluster_metadata.filter_metadata.istio.services.0.host".replaceAll(".", "\0");

/** What Envoy's route table chose for a request. */
export interface Route {
  /** `xds.cluster_name`; NotFound if absent. */
  cluster?: string;
  /** `xds.route_name`; empty if absent. */
  name?: string;
  /** The host of the Service that Istio names in an inbound cluster's metadata. */
  service?: string;
  /** `source.address`, as ADDRESS:PORT; NotFound if absent. */
  source?: string;
}

/** What Envoy's router knows of a stream. */
export interface StreamInfo {
  /** `upstream.request_attempt_count` */
  attempts: number;
  /** `response.flags`: a union of `Flag` bits. */
  flags: number;
  /** `response.code_details` */
  details: string | undefined;
}

export interface RequestResult {
  /** The request as the filter left it. */
  headers: HeaderList;
  /** The filter held the request back. */
  stopped: boolean;
  /** The filter's own reply, after its response callback has seen it. Nothing goes upstream then. */
  localReply: HeaderList | undefined;
}

/** The plugin that a stream passes through. */
interface Parent extends Context {
  readonly id: number;
  readonly vm: Guest;
}

/** One HTTP stream through one filter, driven callback by callback. */
export class Stream implements Context {
  readonly id: number;
  readonly info: StreamInfo = { attempts: 0, flags: 0, details: undefined };
  /** By the names that an access log uses, such as `wasm.buckstop.reason`. */
  readonly filterState = new Map<string, string>();
  readonly maps: (HeaderList | undefined)[] = [undefined, undefined, undefined, undefined];
  /** The last reply that the filter asked for, as it gave it. */
  localReply: LocalReply | undefined;
  private request: HeaderList = [];

  constructor(
    readonly plugin: Parent,
    private readonly route: Route,
  ) {
    this.id = plugin.vm.nextContextId();
    plugin.vm.run(this, (guest) => guest.proxy_on_context_create(this.id, plugin.id));
  }

  requestHeaders(input: HeaderInput, endOfStream = true): RequestResult {
    const given = this.open(MapType.requestHeaders, input);
    const action = this.plugin.vm.run(this, (guest) =>
      guest.proxy_on_request_headers(this.id, given.length, Number(endOfStream)),
    );
    const stopped = action !== CONTINUE;
    // Envoy takes the map away once the request has moved on.
    const headers = (this.request = this.take(MapType.requestHeaders));
    if (stopped) this.maps[MapType.requestHeaders] = headers;

    const reply = this.localReply;
    const localReply =
      reply &&
      this.responseHeaders(
        localReplyHeaders(reply, headers),
        { attempts: 0, details: reply.details },
        reply.body === "" || isGrpc(headers),
      );
    return { headers, stopped, localReply };
  }

  /** Returns the headers as the filter left them. `info` defaults to an upstream's answer to one attempt. */
  responseHeaders(input: HeaderInput, info: Partial<StreamInfo> = {}, endOfStream = false): HeaderList {
    this.update({ attempts: 1, details: "via_upstream", ...info });
    const given = this.open(MapType.responseHeaders, input);
    const earlierReply = this.localReply;
    this.plugin.vm.run(this, (guest) =>
      guest.proxy_on_response_headers(this.id, given.length, Number(endOfStream)),
    );
    this.maps[MapType.requestHeaders] = undefined;
    const headers = this.take(MapType.responseHeaders);
    const reply = this.localReply;
    return reply && reply !== earlierReply ? localReplyHeaders(reply, this.request) : headers;
  }

  /** Returns the trailers as the filter left them. */
  responseTrailers(input: HeaderInput): HeaderList {
    const given = this.open(MapType.responseTrailers, input);
    this.plugin.vm.run(this, (guest) => guest.proxy_on_response_trailers(this.id, given.length));
    return this.take(MapType.responseTrailers);
  }

  /** Ends the stream. `info` gives what became known late: a body cut short, a caller that left. */
  close(info: Partial<StreamInfo> = {}): void {
    this.update(info);
    this.maps[MapType.requestHeaders] = undefined;
    this.plugin.vm.run(this, (guest) => guest.proxy_on_delete(this.id));
  }

  reply(reply: LocalReply): void {
    this.localReply = reply;
  }

  property(path: string): string | undefined {
    switch (path) {
      case "xds\0cluster_name":
        return this.route.cluster;
      case "xds\0route_name":
        return this.route.name ?? "";
      case "source\0address":
        return this.route.source;
      case FIRST_SERVICE:
        return this.route.service;
      case "response\0flags":
        return littleEndian(this.info.flags);
      case "response\0code_details":
        return this.info.details;
      case "upstream\0request_attempt_count":
        return littleEndian(this.info.attempts);
      default:
        return this.filterState.get(`wasm.${path}`) ?? this.plugin.property(path);
    }
  }

  private update({ attempts, flags, details }: Partial<StreamInfo>): void {
    this.info.attempts = attempts ?? this.info.attempts;
    this.info.flags = flags ?? this.info.flags;
    this.info.details = details ?? this.info.details;
  }

  private open(type: number, input: HeaderInput): HeaderList {
    return (this.maps[type] = toHeaderList(input));
  }

  private take(type: number): HeaderList {
    const headers = this.maps[type] ?? [];
    this.maps[type] = undefined;
    return headers;
  }
}

/** A 32-bit value as the 8 bytes in which Envoy passes integers. */
function littleEndian(n: number): string {
  return String.fromCharCode(n & 0xff, (n >>> 8) & 0xff, (n >>> 16) & 0xff, n >>> 24, 0, 0, 0, 0);
}
