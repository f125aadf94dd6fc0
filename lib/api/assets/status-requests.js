// Asks the daemon.

const requestTimeoutMs = 5000;
const usualPauseSeconds = 5;
const longestPauseSeconds = 300;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const poolPath = (name) => `v1/pools/${encodeURIComponent(name)}`;

class NeedsToken extends Error {}

class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

class Throttled extends Error {
  message = "Paused, as the daemon asks for fewer requests";
}

let pausedUntil = 0; // A 429 is about the caller, so it stops all of the page's requests.

function pauseFor(retryAfter) {
  const seconds = Math.min(Number(retryAfter) || usualPauseSeconds, longestPauseSeconds);
  pausedUntil = Math.max(pausedUntil, performance.now() + 1000 * seconds);
}

async function request(path, signal) {
  if (performance.now() < pausedUntil) throw new Throttled();
  const token = sessionStorage.getItem("token");
  const headers = { "Podpool-Passive": "true", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, { headers, cache: "no-store", signal });
  if (reply.ok) return reply;
  if (reply.status === 429) {
    pauseFor(reply.headers.get("Retry-After"));
    throw new Throttled();
  }
  const { detail = `HTTP ${reply.status}` } = await reply.json().catch(() => ({}));
  throw reply.status === 401 ? new NeedsToken(token ? detail : "") : new Refused(detail, reply.status);
}

const get = async (path) => (await request(path, AbortSignal.timeout(requestTimeoutMs))).json();
