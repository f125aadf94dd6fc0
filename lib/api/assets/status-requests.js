// Asks the daemon.

const requestTimeoutMs = 5000;

const poolPath = (name) => `v1/pools/${encodeURIComponent(name)}`;

class NeedsToken extends Error {}

async function request(path, timeoutMs) {
  const token = sessionStorage.getItem("token");
  const reply = await fetch(path, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(timeoutMs),
  });
  if (reply.ok) return reply;
  const { detail = `HTTP ${reply.status}` } = await reply.json().catch(() => ({}));
  throw reply.status === 401 ? new NeedsToken(token ? detail : "") : new Error(detail);
}

const get = async (path) => (await request(path, requestTimeoutMs)).json();
