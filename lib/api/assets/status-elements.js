// Keeps elements up to date. Whatever comes from the daemon goes in as text, never as markup.

const tones = ["fault", "waiting", "good"]; // The most pressing first.
const terminalCodes = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)?)?/g;

const byId = (id) => document.getElementById(id);

// Leaves unchanged text alone, so that a selection survives the refresh.
function setText(element, value, tone) {
  const text = String(value ?? "").replace(terminalCodes, "");
  if (element.textContent !== text) element.textContent = text;
  for (const name of tones) element.classList.toggle(name, name === tone);
}

function childOf(parent, tag) {
  if (parent.firstElementChild?.localName !== tag) parent.replaceChildren(document.createElement(tag));
  return parent.firstElementChild;
}

// The cause of a crash is in its last line, which a long traceback would push out of sight.
function fold(cell, text) {
  const details = childOf(cell, "details");
  setText(childOf(details, "summary"), lastLine(text));
  setText(details.children[1] ?? details.appendChild(document.createElement("div")), text);
}

// A cell is a value, or `{text, tone}`, or `{text, logOf}` for a worker of that pool.
function fillCell(cell, content) {
  if (typeof content === "string" && content.includes("\n")) return fold(cell, content);
  if (!content?.logOf) return setText(cell, content?.text ?? content, content?.tone);
  const button = childOf(cell, "button");
  Object.assign(button, { className: "link", title: "Show its log", onclick: () => showLog(content.logOf, content.text) });
  setText(button, content.text);
}

function fillSection(section, rows) {
  section.hidden = rows.length === 0;
  const body = section.querySelector("tbody");
  const headings = section.querySelectorAll("th");
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((cells, r) => {
    const row = body.rows[r] ?? body.insertRow();
    cells.forEach((content, c) => {
      const cell = row.cells[c] ?? row.insertCell();
      cell.dataset.heading = headings[c].textContent;
      fillCell(cell, content);
    });
  });
}
