// The training that is under way. It is followed from every screen, through an outage and a reload.

import * as api from "../shared/api.js";
import { h, redraw } from "../shared/dom.js";
import { button, modelLink, progress } from "../shared/parts.js";

const JOB = "slopewise-job";
const STAGES = { held: "Starting", queued: "Waiting for its turn", running: "Training" };
const PAUSE_MS = 250;
const PATIENCE_MS = 15_000;
const SENDINGS = 5;

export const training = {
  /** In words. It is null unless a training is under way. */
  stage: null,
  share: null,
  error: null,
  /** The id of a model that the user has yet to look at. */
  model: null,
  wasTooLate: false,
};
let cancelling = new AbortController();
let onTrained = () => {};

export const whenTrained = (listener) => (onTrained = listener);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const cancelled = () =>
  api.failure({ detail: "Cancelled. Nothing was stored.", code: "cancelled" });

function tell(stage, share = null) {
  Object.assign(training, { stage, share });
  redraw();
}

/** `order` gives the request, or null. This gives the new model's id, if there is one. */
export function train(order) {
  return follow(async () => {
    tell("Reading");
    const request = await order();
    return request && send(...request);
  });
}

export function resumeTraining() {
  const id = sessionStorage.getItem(JOB);
  if (id) follow(async () => ({ id, state: "held" }));
}

/**
 * A request that is broken off may have arrived all the same. So the job is held until the page has
 * heard of it and starts it, which makes it safe both to cancel and to send again.
 */
async function send(path, options) {
  const { signal } = cancelling;
  const onSent = (share) => tell("Sending", share);
  for (let attempt = 1; ; attempt++) {
    try {
      onSent(0);
      return await api.json(path, {
        ...options,
        headers: { Prefer: "respond-async, hold" },
        signal,
        onSent,
      });
    } catch (error) {
      if (signal.aborted) throw cancelled();
      if (error.code !== "unreachable" || attempt === SENDINGS) throw error;
    }
    tell("Waiting for the server");
    await pause(1000 * attempt);
  }
}

async function follow(begin) {
  cancelling = new AbortController();
  Object.assign(training, { error: null, model: null, wasTooLate: false });
  try {
    let job = await begin();
    if (job) sessionStorage.setItem(JOB, job.id);
    while (job?.state in STAGES) job = await advance(job);
    if (job?.error) throw api.failure(job.error);
    if (job?.state === "cancelled") throw cancelled();
    training.model = job?.model;
  } catch (error) {
    training.error = error;
  }
  sessionStorage.removeItem(JOB);
  tell(null);
  if (training.model && !training.wasTooLate) onTrained(training.model);
  return training.model;
}

async function advance(job) {
  const cancels = cancelling.signal.aborted && !training.wasTooLate;
  const starts = !cancels && job.state === "held";
  if (!cancels && !starts) await pause(PAUSE_MS);
  try {
    const method = cancels ? "DELETE" : starts ? "POST" : "GET";
    job = await api.json(`jobs/${job.id}${starts ? "/start" : ""}`, {
      method,
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    tell(STAGES[job.state] ?? "Finishing", job.state === "running" ? job.progress : null);
  } catch (error) {
    if (error.status === 409) training.wasTooLate = true;
    else if (!api.isPassing(error)) throw error;
    tell("Waiting for the server");
    await pause(PAUSE_MS);
  }
  return job;
}

export function trainingProgress() {
  const stage = cancelling.signal.aborted ? "Cancelling" : training.stage;
  return [progress(stage, training.share), button("Cancel", () => cancelling.abort())];
}

/** For the other screens. */
export function trainingNotice() {
  const { stage, error, model, wasTooLate } = training;
  if (model && location.hash.startsWith(`#/models/${model}`)) training.model = null;
  const content = stage
    ? trainingProgress()
    : training.model
      ? h(
          "p",
          {},
          modelLink(model),
          wasTooLate ? " was stored before it could be cancelled." : " is ready.",
        )
      : error &&
        error.code !== "cancelled" &&
        h("p", {}, "The training did not go through. ", h("a", { href: "#/" }, "See why"));
  return content && h("div", { class: "note training", role: "status" }, content);
}
