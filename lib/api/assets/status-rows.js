// The rows of the tables, as `fillSection` takes them.

const stateTones = { running: "good", pending: "waiting", failed: "fault" };

const logLink = (pool, pod) => ({ text: pod, logOf: pool });
const stateCell = (state) => ({ text: state, tone: stateTones[state] });

function workerRow(worker) {
  const leaver = poolCalled(worker.pool)?.leaving.find(({ name }) => name === worker.name);
  const notes = join(
    ", ",
    leaver && `leaving (${leaver.reason})`,
    worker.busy && "busy",
    worker.outdated && "outdated",
    worker.variant && `variant ${worker.variant}`,
    worker.state === "running" && !worker.ready && "not ready",
    join(": ", worker.reason, worker.message),
  );
  const state = worker.stuckTerminating ? { text: "stuck terminating", tone: "fault" } : stateCell(worker.state);
  const cells = [logLink(worker.pool, worker.name), state, worker.ip, worker.node, span(since(worker.created)), notes];
  return { key: worker.name, cells };
}

// Pools in two namespaces can have pods of one name.
function foundRow(worker) {
  const { key, cells } = workerRow(worker);
  return { key: `${worker.pool}/${key}`, cells: cells.toSpliced(1, 0, worker.pool) };
}

function schedulerRow({ name, scheduler: { pod, state, address, reason, message } }) {
  return { key: "scheduler", cells: [pod && logLink(name, pod), stateCell(state), address, join(": ", reason, message)] };
}

function shortfallRow({ reason, workers, message }) {
  return { key: reason, cells: [{ text: reason, tone: reasonTone(reason) }, number(workers), message] };
}

function failureRow(pool, { name, time, reason, exitCode, message }) {
  const cells = [logLink(pool.name, name), `${span(since(time))} ago`, { text: reason, tone: "fault" }, exitCode, message];
  return { key: `${name} ${time}`, cells };
}

function leaverRow(pool, { name, reason, deadline, due }) {
  const when = join(", ", due ? "once it is idle" : "once its replacement works", deadline && `in ${span(-since(deadline))} at the latest`);
  return { key: name, cells: [logLink(pool.name, name), reason, when] };
}

function variantRow({ name, workers, max, reason, message }) {
  const room = reason ? { text: join(": ", reason, message), tone: "waiting" } : "none lacking";
  return { key: name, cells: [name, number(workers), number(max), room] };
}

function blockRow(pool, { id, state, pod, exitCode, reason }) {
  return { key: id, cells: [id, stateCell(state), logLink(pool.name, pod), exitCode, reason] };
}
