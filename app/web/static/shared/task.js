import { redraw } from "./dom.js";

/** The state of a call to the server. Only its latest run counts. */
export class Task {
  value = null;
  error = null;
  /** The share of its upload that has gone. */
  sent = null;
  finished = Promise.resolve();
  #running = null;
  #work = null;

  get isBusy() {
    return this.#running !== null;
  }

  /** The earlier value stays until there is a new one. `work` gets options to pass on to the API. */
  run(work) {
    this.#running?.abort();
    const running = (this.#running = new AbortController());
    [this.error, this.sent, this.#work] = [null, null, work];
    const change = (state) => {
      if (running.signal.aborted) return;
      Object.assign(this, state);
      if (!("sent" in state)) this.#running = null;
      redraw();
    };
    this.finished = work({ signal: running.signal, onSent: (sent) => change({ sent }) }).then(
      (value) => change({ value }),
      (error) => change({ value: null, error }),
    );
    redraw();
    return this.finished;
  }

  again() {
    return this.run(this.#work);
  }

  clear() {
    this.#running?.abort();
    this.#running = this.value = this.error = null;
  }
}
