// Puts the daemon's answers into words, and touches no element.

const routineReasons = ["Starting", "Paced"];
const queueReasons = ["Budget", "Gated"];

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const join = (separator, ...parts) => parts.filter(Boolean).join(separator);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

const howMany = (shown, total) => (total > shown ? `first ${shown} of ` : "") + number(total);

function span(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "m"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return Math.floor(seconds / size) + unit;
}

// By the daemon's clock, since the viewer's may be wrong.
const since = (timestamp) => Date.parse(heard?.time) - Date.parse(timestamp);
const lastLine = (text) => text.trim().split("\n").at(-1);
const reasonTone = (reason) => ([...routineReasons, ...queueReasons].includes(reason) ? "waiting" : "fault");

// Each pod once. The status has leavers and lost workers in none of its counts, except that an
// evicted one is terminating.
function podCounts(pool) {
  const { running, pending, terminating } = pool.workers;
  const evicted = pool.leaving.filter((leaver) => leaver.reason === "Evicted").length;
  const leaving = pool.leaving.length - Math.min(evicted, terminating);
  const lost = pool.shortfall.find((entry) => entry.reason === "NotReady")?.workers ?? 0;
  return { running, pending, leaving, terminating, lost, pods: running + pending + leaving + terminating + lost };
}

// The pods of these pools that do not count as running.
function otherPods(pools) {
  const counts = pools.map(podCounts);
  const parts = Object.entries({ pending: "pending", leaving: "leaving", terminating: "terminating", lost: "on lost nodes" })
    .map(([key, words]) => [sum(counts, (each) => each[key]), words])
    .map(([total, words]) => total && `${number(total)} ${words}`);
  return join(", ", ...parts);
}

function stuckAdvice({ stuckTerminating, namespace }) {
  if (!stuckTerminating) return "";
  const fact = `${count(stuckTerminating, "pod")} outlasted the grace period, as happens on a dead node.`;
  return `${fact} Check the node; then clear a pod with: kubectl -n ${namespace} delete pod --force NAME`;
}

function demandText({ figure, ageSeconds, target }) {
  if (figure === null) return "no figure of demand yet";
  return `demand ${number(figure)}, ${span(ageSeconds * 1000)} ago, for ${count(target, "worker")}`;
}

function lastFailure({ failures: [latest] }) {
  return latest && join(": ", `The last pod to fail, ${span(since(latest.time))} ago`, latest.reason, lastLine(latest.message));
}

// The most pressing thing about a pool, as `[badge, tone, why]`.
function condition(pool) {
  const missing = pool.target - pool.workers.running;
  const causes = pool.shortfall.filter((entry) => !routineReasons.includes(entry.reason));
  const cause = causes.find((entry) => reasonTone(entry.reason) === "fault") ?? causes[0];
  const short = cause && [`${number(missing)} missing`, reasonTone(cause.reason), join(": ", cause.reason, lastLine(cause.message))];
  if (pool.held) return ["On hold", "fault", pool.problem];
  if (short?.[1] === "fault") return short;
  const waits = ["waiting", "pending"].includes(pool.scheduler?.state) && pool.scheduler;
  if (waits) return ["No scheduler yet", reasonTone(waits.reason), join(": ", waits.reason, lastLine(waits.message ?? ""))];
  if (pool.demand?.reason) return ["Demand unknown", "fault", pool.demand.message];
  if (pool.problem) return [pool.failing ? "Workers keep failing" : "Needs attention", "fault", lastLine(pool.problem)];
  if (pool.stuckTerminating) return [`${number(pool.stuckTerminating)} stuck terminating`, "fault", stuckAdvice(pool)];
  if (pool.deleting) return ["Being deleted", "waiting", pool.endReason === "Deleted" ? "" : join(": ", pool.endReason, pool.endDetail?.split("\n")[0])];
  if (pool.failedBlocks) return [`${count(pool.failedBlocks, "block")} failed`, "fault", lastFailure(pool)];
  if (short) return short;
  if (missing > 0) return ["Growing", "waiting", pool.shortfall[0]?.message];
  if (missing === 0) return ["At target", "good"];
  const why = pool.busy > pool.target ? `${number(pool.busy)} busy, and kept until idle` : "the surplus goes once shrinkDelay has passed";
  return ["Above target", "waiting", why];
}

function budgetText(budget) {
  const parts = Object.entries(budget).map(([resource, { used, limit, perUser }]) => {
    const amount = (value) => (resource === "memory" ? `${number(+(value / 2 ** 30).toFixed(1))} GiB` : number(value));
    const use = `${resource} ${amount(used)}${limit === null ? "" : ` of ${amount(limit)}`}`;
    return use + (perUser === null ? "" : ` (${amount(perUser)} for each user)`);
  });
  return parts.length ? `Budget: ${parts.join(" · ")}` : "";
}
