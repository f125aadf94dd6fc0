// The card of one pool.

const tableRows = 100;
const blockOrder = ["failed", "pending", "running", "cancelled", "succeeded"];

function showHeading(card, pool, [badge, tone, why]) {
  const facts = join(
    " · ",
    join(", ", `${number(pool.workers.running)} running`, otherPods([pool])),
    pool.owner && `owner ${pool.owner}`,
    pool.profile ? `profile ${pool.profile}` : `namespace ${pool.namespace}`,
    pool.mode === "blocks" ? "blocks" : `min ${number(pool.min)}`,
    `max ${number(pool.max)}`,
    pool.goal && `goal ${number(pool.goal.minimum)} to ${number(pool.goal.maximum ?? pool.max)}`,
    pool.demand && demandText(pool.demand),
    pool.scheduler && `scheduler ${pool.scheduler.state}`,
    pool.spare && `spare room for ${number(pool.spare.placed)} of ${number(pool.spare.wanted)}`,
    pool.share !== null && `share ${number(pool.share)}`,
    pool.idleSeconds >= 60 && `idle for ${count(Math.floor(pool.idleSeconds / 60), "minute")}`,
  );
  setText(card.querySelector(".name"), pool.name);
  setText(card.querySelector(".badge"), badge, tone);
  setText(card.querySelector(".facts"), facts);
  setText(card.querySelector(".why"), why, tone);
}

function showStatus(card, pool) {
  const missing = Math.max(0, pool.target - pool.workers.running);
  const counts = { ...podCounts(pool), target: pool.target, busy: pool.busy + (pool.busyTerminating ?? 0), missing };
  const fill = (selector, rows) => fillSection(card.querySelector(selector), rows);
  setText(card.querySelector(".problem"), pool.problem, "fault");
  // The heading has it already, unless something more pressing has taken its place.
  const stuck = stuckAdvice(pool);
  setText(card.querySelector(".stuck"), stuck === condition(pool)[2] ? "" : stuck, "fault");
  for (const cell of card.querySelectorAll("[data-count]")) setText(cell, number(counts[cell.dataset.count]));
  fill(".scheduler", pool.scheduler ? [schedulerRow(pool)] : []);
  fill(".shortfall", pool.shortfall.map(shortfallRow));
  fill(".failures", pool.failures.toSorted((a, b) => b.time.localeCompare(a.time)).map((failure) => failureRow(pool, failure)));
  const evicted = pool.leaving.length - counts.leaving;
  setText(card.querySelector(".leaving h3 span"), join(", ", howMany(tableRows, pool.leaving.length), evicted && `${number(evicted)} counted as terminating`));
  fill(".leaving", pool.leaving.slice(0, tableRows).map((leaver) => leaverRow(pool, leaver)));
  fill(".variants", pool.variants.map(variantRow));
}

// The daemon cuts the list, so a pool's size costs the page nothing.
async function showWorkers(card, pool) {
  const { workers, total } = await get(`${poolPath(pool.name)}/workers?limit=${tableRows}`);
  setText(card.querySelector(".shown"), howMany(workers.length, total));
  fillSection(card.querySelector(".workers"), workers.map(workerRow));
}

async function showBlocks(card, pool) {
  const { blocks } = pool.mode === "blocks" ? await get(`${poolPath(pool.name)}/blocks`) : { blocks: [] };
  const shown = blocks.toSorted((a, b) => blockOrder.indexOf(a.state) - blockOrder.indexOf(b.state)).slice(0, tableRows);
  setText(card.querySelector(".blocks h3 span"), howMany(shown.length, blocks.length));
  fillSection(card.querySelector(".blocks"), shown.map((block) => blockRow(pool, block)));
}

// A pool that cannot answer yet says why in its status, and must not blank the others.
async function showDetails(card, pool) {
  if (!card.open) return;
  showStatus(card, pool);
  const chart = get(`${poolPath(pool.name)}/history`).then(({ points }) => drawChart(card.querySelector(".chart"), points));
  await Promise.all([chart, showWorkers(card, pool), showBlocks(card, pool)]).catch((error) => {
    if (!pool.problem && !(error instanceof Throttled)) setText(card.querySelector(".problem"), error.message, "fault");
  });
}

function addCard(name) {
  const card = byId("pool").content.firstElementChild.cloneNode(true);
  card.dataset.pool = name;
  for (const table of card.querySelectorAll(".blocks, .workers")) table.hidden = true;
  // A card that someone has touched no longer opens or closes by its place in the list.
  for (const event of ["click", "focusin"]) card.addEventListener(event, () => (card.dataset.chosen = "by hand"));
  card.addEventListener("toggle", () => {
    const pool = poolCalled(name);
    if (pool) showDetails(card, pool);
  });
  cards.set(name, card);
  return card;
}
