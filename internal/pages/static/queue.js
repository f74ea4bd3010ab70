// Runs asynchronous tasks one at a time.

export class Queue {
  constructor() {
    /** @type {Promise<unknown>} Resolves when every task so far has ended. */
    this.idle = Promise.resolve();
  }

  /**
   * Runs a task after all the earlier ones, whether or not they succeed.
   * @template T
   * @param {() => Promise<T>} task
   * @returns {Promise<T>}
   */
  add(task) {
    const result = this.idle.then(task);
    this.idle = Promise.allSettled([result]);
    return result;
  }
}

/**
 * Returns a function that runs a task, but never twice at once. Each call resolves after a run that began later than
 * the call did, and all the calls that are waiting share one run.
 * @param {() => Promise<void>} task
 * @returns {() => Promise<void>}
 */
export function coalesce(task) {
  const queue = new Queue();
  /** @type {Promise<void> | undefined} */
  let nextRun;
  return () => {
    nextRun ??= queue.add(() => {
      nextRun = undefined;
      return task();
    });
    return nextRun;
  };
}
