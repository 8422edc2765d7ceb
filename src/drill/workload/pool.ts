/** A fixed number of workers behind a bounded first-in, first-out queue. */
export class WorkerPool {
  #busy = 0;
  #dispatching = false;
  /** A set keeps the order of insertion, and lets a task leave from the middle. */
  readonly #waiting = new Set<() => void>();
  /** These go first, and take no place in the queue. */
  readonly #urgent = new Set<() => void>();

  constructor(
    private readonly workers: number,
    private readonly queue: number,
  ) {}

  get full(): boolean {
    return this.#busy >= this.workers && this.#waiting.size >= this.queue;
  }

  /** Starts the task when a worker is free. The task must call `release` when it is over. */
  submit(task: () => void): void {
    this.#waiting.add(task);
    this.#dispatch();
  }

  /** As `submit`, but ahead of the queue, however full that is. */
  submitUrgent(task: () => void): void {
    this.#urgent.add(task);
    this.#dispatch();
  }

  /** True if the task was still waiting. */
  withdraw(task: () => void): boolean {
    return this.#waiting.delete(task) || this.#urgent.delete(task);
  }

  release(): void {
    this.#busy--;
    this.#dispatch();
  }

  #dispatch(): void {
    // A task that ends at once releases from within this loop. Recursion would overflow on a long queue.
    if (this.#dispatching) return;
    this.#dispatching = true;
    while (this.#busy < this.workers) {
      const tasks = this.#urgent.size > 0 ? this.#urgent : this.#waiting;
      const task = tasks.values().next().value;
      if (!task) break;
      tasks.delete(task);
      this.#busy++;
      task();
    }
    this.#dispatching = false;
  }
}
