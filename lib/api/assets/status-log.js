// The dialog with a worker's log.

const logTimeoutMs = 20000;
const logLines = 500;

async function showLog({ pool, pod }, name) {
  const dialog = byId("log");
  const [title, text] = [dialog.querySelector("h2"), dialog.querySelector("pre")];
  setText(title, name);
  setText(text, "Loading");
  dialog.showModal();
  const path = `${poolPath(pool)}/workers/${encodeURIComponent(pod)}/logs?tail=${logLines}`;
  const shown = await request(path, AbortSignal.timeout(logTimeoutMs))
    .then(async (reply) => [(await reply.text()) || "It has written nothing."])
    .catch((error) => [error.message, "fault"]);
  if (title.textContent !== name) return;
  setText(text, ...shown);
  text.scrollTop = text.scrollHeight;
}
