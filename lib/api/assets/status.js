// The list of pools, and its refresh. assets.cpp serves status-*.js and this file as one module.

const refreshMs = 2000;
const typingPauseMs = 200;
const poolsAtATime = 50;
const poolsOpenAtFirst = 3;

const cards = new Map();
let heard = null; // The last list of pools, and when it came.
let poolsShown = poolsAtATime;

const poolCalled = (name) => heard?.pools.find((pool) => pool.name === name);

function showSummary(entries) {
  const troubled = entries.filter((entry) => entry.tone === "fault").length;
  const pools = entries.map((entry) => entry.pool);
  const calm = pools.length ? "No pool needs attention" : "There is no pool, or this token reaches none";
  const verdict = troubled ? `${count(troubled, "pool")} need${troubled === 1 ? "s" : ""} attention` : calm;
  const running = `${count(sum(pools, (pool) => pool.workers.running), "worker")} running`;
  const workers = join(", ", running, otherPods(pools), `${number(sum(pools, (pool) => pool.target))} wanted`);
  byId("summary").hidden = false;
  setText(byId("verdict"), verdict, troubled ? "fault" : "good");
  setText(byId("totals"), `${count(pools.length, "pool")} · ${workers}`);
  setText(byId("budget"), budgetText(heard.budget));
  setText(byId("reload-error"), heard.reloadError && `The new configuration was rejected, and the old one stays: ${heard.reloadError}`, "fault");
  const troubles = troubled + (heard.reloadError ? 1 : 0);
  if (!document.body.classList.contains("stale")) document.title = troubles ? `⚠ ${troubles} · podpool` : "podpool";
}

function showCards(entries) {
  const shown = entries.slice(0, poolsShown);
  const names = new Set(shown.map((entry) => entry.pool.name));
  for (const name of cards.keys()) if (!names.has(name)) cards.delete(name);
  const elements = shown.map(({ pool, state, tone }, i) => {
    const card = cards.get(pool.name) ?? addCard(pool.name);
    showHeading(card, pool, state);
    if (!card.dataset.chosen) card.open = entries.length <= poolsOpenAtFirst || (i === 0 && tone === "fault");
    return card;
  });
  arrange(byId("pools"), elements);
  byId("more").hidden = entries.length <= poolsShown;
  setText(byId("more"), `Show more of the other ${count(entries.length - shown.length, "pool")}`);
  return Promise.all(shown.map(({ pool }) => showDetails(cards.get(pool.name), pool)));
}

async function showFound(search) {
  const section = byId("found");
  const lookUp = () => get(`v1/workers?limit=${tableRows}&search=${encodeURIComponent(search)}`);
  const { workers, total, error } = search ? await lookUp().catch((error) => ({ workers: [], error })) : { workers: [] };
  if (byId("search").value.trim() !== search) return;
  if (!(error instanceof Throttled) || section.dataset.search !== search) fillSection(section, workers.map(foundRow));
  section.dataset.search = search;
  section.hidden = !search;
  if (search) setText(section.querySelector(".shown"), error?.message ?? `${howMany(workers.length, total)} matching`);
}

function show() {
  if (!heard) return;
  const entries = heard.pools
    .map((pool) => ({ pool, state: condition(pool) }))
    .map((entry) => ({ ...entry, tone: entry.state[1] }))
    .sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone));
  showSummary(entries);
  const search = byId("search").value.trim();
  const matches = ({ pool }) => [pool.name, pool.owner, pool.profile].some((text) => text?.toLowerCase().includes(search.toLowerCase()));
  return Promise.all([showCards(entries.filter(matches)), showFound(search)]);
}

function clear() {
  heard = null;
  byId("summary").hidden = byId("forget").hidden = true;
  document.title = "podpool";
  showCards([]);
  clearUsage();
}

async function askForToken(refusal) {
  sessionStorage.removeItem("token");
  clear();
  setText(byId("connection"), "Waiting for a token", "waiting");
  setText(byId("refusal"), refusal, "fault");
  const form = byId("sign-in");
  form.hidden = false;
  byId("token").focus();
  await new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
  sessionStorage.setItem("token", byId("token").value.trim());
  form.reset();
  form.hidden = true;
}

async function refresh() {
  try {
    heard = { ...(await get("v1/pools")), at: performance.now() };
    byId("forget").hidden = !sessionStorage.getItem("token");
    setText(byId("connection"), "Live", "good");
    document.body.classList.remove("stale");
    showUsage();
    await show();
  } catch (error) {
    if (error instanceof NeedsToken) return askForToken(error.message).then(refresh);
    const age = heard && `What is shown is ${span(performance.now() - heard.at)} old.`;
    if (error instanceof Throttled) return setText(byId("connection"), join(" ", `${error.message}.`, age), "waiting");
    setText(byId("connection"), join(" ", `No answer, trying again: ${error.message}.`, age), "fault");
    document.title = "⚠ no answer · podpool";
    document.body.classList.add("stale");
  }
}

byId("sign-in").addEventListener("submit", (event) => event.preventDefault());
// Each search asks anew for every open card, so it waits for a pause in the typing.
let typing;
byId("search").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(show, typingPauseMs);
});
byId("more").addEventListener("click", () => {
  poolsShown += poolsAtATime;
  show();
});
byId("forget").addEventListener("click", () => {
  sessionStorage.removeItem("token");
  location.reload();
});

// A tab in the background asks rarely, and only so that its title stays true.
for (;;) {
  if (!document.hidden || !heard || performance.now() - heard.at > 15 * refreshMs) await refresh();
  await sleep(refreshMs);
}
