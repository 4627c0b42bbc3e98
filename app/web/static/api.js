// Calls to the API. Paths are relative, so the page also works under a proxy's prefix.

const KEY = "slopewise-key";
let asking = null;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

function askForKey(reason) {
  const dialog = document.getElementById("key");
  asking ??= new Promise((resolve) => {
    document.getElementById("key-reason").textContent = reason;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const form = dialog.querySelector("form");
      const key = form.elements.key.value.trim();
      // A header cannot hold other characters, and fetch would throw on every later call.
      if (dialog.returnValue) sessionStorage.setItem(KEY, key.replace(/[^ -~]/g, "?"));
      form.reset();
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

/** The response, or an error that carries the API's own sentence and code. */
export async function request(path, { json, headers = {}, ...options } = {}) {
  const body = json === undefined ? options.body : JSON.stringify(json);
  for (;;) {
    const key = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
    const method = options.method ?? (body ? "POST" : "GET");
    const response = await fetch(path, { ...options, method, body, headers: { ...headers, ...key } })
      .catch((error) => {
        throw new Error(error.name === "AbortError" ? "Cancelled." : "The server cannot be reached.");
      });
    if (response.ok) return response;
    const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
    const keyWouldHelp = response.status === 401 || (response.status === 403 && hasKey());
    if (!(keyWouldHelp && (await askForKey(problem.detail)))) throw failure(problem);
  }
}

export const failure = (problem) => Object.assign(new Error(problem.detail), { code: problem.code });
export const json = async (path, options) => (await request(path, options)).json();
export const blob = async (path, options) => (await request(path, options)).blob();
