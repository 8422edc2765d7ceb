import { ProxyState } from "./state.ts";
import { Vm } from "./vm.ts";

/** One Envoy process. */
export class ProxyHost extends ProxyState {
  /** Starts a worker: a new instance of the module. */
  createVm(): Vm {
    return new Vm(this);
  }
}
