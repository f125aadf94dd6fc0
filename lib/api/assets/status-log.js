// The dialog that follows a log. Lines are only ever appended, so a reader's place and selection stay.

const followMs = 1000;
const logTimeoutMs = 20000;
const firstLines = 500;
const linesAtATime = 2000;
const keptChars = 1_000_000;
const lastWordsHeading = "podpool: the pod is gone; its last words were\n";
const stampedLine = /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d+))?(Z|[+-][\d:]{5}) (.*)$/s;

// The daemon repeats the whole second that is asked for. This tells its new lines from the old.
class LogCursor {
  second = null; // Of the newest line.
  nanos = 0;
  ties = 0; // How many lines have had that very time.
  lastText = "";

  get query() {
    if (this.second === null) return `timestamps=true&tail=${firstLines}`;
    return `timestamps=true&tail=${linesAtATime}&since=${new Date(this.second).toISOString().replace(".000", "")}`;
  }

  newLines(answer) {
    const lines = answer.split("\n");
    if (lines.at(-1) === "") lines.pop();
    const fresh = answer.startsWith(lastWordsHeading) ? this.#newLastWords(lines.slice(1)) : this.#newStamped(lines);
    this.lastText = fresh.findLast((line) => line.trim()) ?? this.lastText;
    return fresh;
  }

  // They have no times, and may begin with what was read while the pod was there.
  #newLastWords(lines) {
    const known = this.lastText.replace(terminalCodes, "").trim();
    return lines.slice(lines.findLastIndex((line) => known && line.replace(terminalCodes, "").trim() === known) + 1);
  }

  #newStamped(lines) {
    const read = { second: this.second, nanos: this.nanos, ties: this.ties };
    const fresh = lines.flatMap((line) => {
      const [stamped, whole, fraction = "", zone, text] = line.match(stampedLine) ?? [];
      if (!stamped) return line === this.lastText ? [] : [line]; // The kubelet's own remark.
      const time = { second: Date.parse(whole + zone), nanos: Number(fraction.padEnd(9, "0")) };
      const after = (other) => time.second - other.second || time.nanos - other.nanos;
      if (after(read) < 0 || (after(read) === 0 && read.ties-- > 0)) return [];
      if (after(this) > 0) Object.assign(this, time, { ties: 0 });
      if (after(this) === 0) this.ties++;
      return [text];
    });
    const hasGap = read.second !== null && fresh.length >= linesAtATime;
    return hasGap ? ["podpool: it writes faster than this page reads; lines are left out here", ...fresh] : fresh;
  }
}

const isAtEnd = (view) => view.scrollHeight - view.scrollTop - view.clientHeight < 8;
const isFull = (view) => view.textContent.length > keptChars;

function appendLines(view, lines) {
  if (lines.length === 0) return;
  const wasAtEnd = isAtEnd(view);
  view.append(`${lines.join("\n")}\n`.replace(terminalCodes, ""));
  if (!wasAtEnd) return;
  while (isFull(view) && view.childNodes.length > 1) view.firstChild.remove();
  view.scrollTop = view.scrollHeight;
}

// Returns `[words, tone, isOver]`.
async function readLog(path, cursor, view, closed) {
  // Making room would move the text under the reader.
  if (!isAtEnd(view) && isFull(view)) return ["Paused until you scroll to the end", "waiting"];
  try {
    const reply = await request(`${path}?${cursor.query}`, AbortSignal.any([closed, AbortSignal.timeout(logTimeoutMs)]));
    const answer = await reply.text();
    if (!closed.aborted) appendLines(view, cursor.newLines(answer));
    if (answer.startsWith(lastWordsHeading)) return ["The pod is gone; these were its last words", undefined, true];
    return [view.firstChild ? "Following" : "Following; it has written nothing yet", "good"];
  } catch (error) {
    if (error instanceof Throttled) return [error.message, "waiting"];
    if (error instanceof NeedsToken) return ["The token is no longer accepted", "fault", true];
    if (error.status !== 404) return [`Trying again: ${error.message}`, "fault"];
    if (view.firstChild) return ["The pod is gone", undefined, true];
    return ["No log: the pod is not there yet, or is gone", "waiting"];
  }
}

async function showLog(pool, pod) {
  const dialog = byId("log");
  const [state, view] = [byId("log-state"), dialog.querySelector("pre")];
  const closing = new AbortController();
  dialog.addEventListener("close", () => closing.abort(), { once: true });
  setText(dialog.querySelector("h2"), pod);
  setText(state, "Loading");
  view.replaceChildren();
  dialog.showModal();

  const path = `${poolPath(pool)}/workers/${encodeURIComponent(pod)}/logs`;
  for (const cursor = new LogCursor(); !closing.signal.aborted; await sleep(followMs)) {
    if (document.hidden) continue;
    const [words, tone, isOver] = await readLog(path, cursor, view, closing.signal);
    if (closing.signal.aborted) return;
    setText(state, words, tone);
    if (isOver) return;
  }
}
