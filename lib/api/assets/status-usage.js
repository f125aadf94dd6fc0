// This month's usage. It is read from storage, so it is asked for far less often than the pools.

const usageRefreshMs = 60_000;
const usageRows = 200;

let usageDueAt = 0;

function usageRow({ owner, profile, podHours, cpuHours, memoryGiBHours, gpuHours }) {
  const hours = (value) => value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
  const cells = [owner || "(no user)", profile, ...[podHours, cpuHours, memoryGiBHours, gpuHours].map(hours)];
  return { key: `${profile}/${owner}`, cells };
}

function clearUsage() {
  usageDueAt = 0;
  fillSection(byId("usage"), []);
}

async function showUsage() {
  if (performance.now() < usageDueAt) return;
  usageDueAt = performance.now() + usageRefreshMs;
  const section = byId("usage");
  try {
    const { usage, since, problem } = await get("v1/usage");
    if (!heard) return;
    const largest = usage.toSorted((a, b) => b.podHours - a.podHours).slice(0, usageRows);
    fillSection(section, largest.map(usageRow));
    setText(byId("usage-period"), `since ${since}, UTC · ${usage.length > usageRows ? `largest ${usageRows} of ` : ""}${count(usage.length, "row")}`);
    setText(byId("usage-problem"), problem, "waiting");
  } catch (error) {
    if (!heard || error instanceof Throttled || error instanceof NeedsToken) return;
    setText(byId("usage-problem"), error.message, "waiting");
  }
  if (byId("usage-problem").textContent) section.hidden = false;
}
