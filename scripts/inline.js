/**
 * A step of the filter's build. Between two callbacks, Envoy's own work pushes the module out of the CPU's caches, so
 * each call of a small function costs a miss. The compiler inlines either almost none of them, or so many that the
 * module grows by half. This takes the smallest, which gives most of the gain.
 */
import { Transform } from "assemblyscript/transform";

/** In Binaryen's nodes. */
const SMALL = 12;
/** Envoy keeps the memory that it took to compile the largest function. */
const CALLED_ONCE = 80;

export default class extends Transform {
  afterCompile(module) {
    const { binaryen } = this;
    binaryen.setOptimizeLevel(3);
    binaryen.setShrinkLevel(1);
    binaryen.setOneCallerInlineMaxSize(CALLED_ONCE);
    // First, so that a function is judged by its final size.
    module.optimize();
    binaryen.setAlwaysInlineMaxSize(SMALL);
    module.runPasses(["inlining-optimizing"]);
  }
}
