// Calls to the server. The token is kept for this tab only, and travels in a header, never in a URL.

export const session = {
  user: null, // whose token this is; null for the admin
  tokens: false,
  /** Whose audience the pages show, and who acts: the token's user, or whoever the admin last looked at. */
  get viewer() {
    return this.user ?? sessionStorage.getItem("viewer");
  },
};

async function send(path, query, { method = "GET", body, signal } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`, { method, headers, body, signal });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const get = async (path, query = {}) => (await send(path, query)).json();
export const post = async (path, query = {}, body) => (await send(path, query, { method: "POST", body })).json();
export const put = async (path, query, body) => (await send(path, query, { method: "PUT", body })).json();

/** Like `get`, within the viewer's audience. */
export const look = (path, query = {}) => get(path, { ...query, user: session.viewer });

/** Follows a list by server-sent events until the signal aborts. EventSource would do, but it cannot send a header. */
export async function follow(query, signal, onList, onState) {
  const visibilityChange = () => new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  while (!signal.aborted) {
    // A browser allows six connections to a server, so a tab that is out of sight gives its one up.
    if (document.hidden) await visibilityChange();
    const hidden = new AbortController();
    visibilityChange().then(() => hidden.abort());
    try {
      const response = await send("recommendations/stream", query, { signal: AbortSignal.any([signal, hidden.signal]) });
      onState("live");
      for await (const message of messages(response)) {
        if (message.startsWith("data: ")) await onList(JSON.parse(message.slice("data: ".length)));
      }
    } catch (error) {
      if (error.status) onState("stopped", error.message);
      if (error.status < 500) return;
      if (!error.status) onState("reconnecting");
    }
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (rest + chunk.value).split("\n\n");
    rest = parts.pop();
    yield* parts;
  }
}
