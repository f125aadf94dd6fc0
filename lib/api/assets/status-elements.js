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

// A cell is a value, or `{text, tone}`, or `{text, logOf}` for a pod of that pool.
function fillCell(cell, content) {
  if (typeof content === "string" && content.includes("\n")) return fold(cell, content);
  if (!content?.logOf) return setText(cell, content?.text ?? content, content?.tone);
  const button = childOf(cell, "button");
  Object.assign(button, { className: "link", title: "Show its log", onclick: () => showLog(content.logOf, content.text) });
  setText(button, content.text);
}

// A node that is moved loses its focus and its scroll, so the others move round the one in use.
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  const inUse = parent.querySelector(":scope > :focus-within") ?? parent.querySelector(":scope > :hover");
  let next = parent.firstElementChild;
  for (const node of nodes) {
    if (node === next || node === inUse) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}

// Each row is `{key, cells}`. It keeps its element, and so its focus and folds, while its key lasts.
function fillSection(section, rows) {
  section.hidden = rows.length === 0;
  const body = section.querySelector("tbody");
  const headings = section.querySelectorAll("th");
  const unclaimed = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  const elements = rows.map(({ key, cells }) => {
    const row = unclaimed.get(key) ?? document.createElement("tr");
    unclaimed.delete(key);
    row.dataset.key = key;
    cells.forEach((content, c) => {
      const cell = row.cells[c] ?? row.insertCell();
      cell.dataset.heading = headings[c].textContent;
      fillCell(cell, content);
    });
    return row;
  });
  arrange(body, elements);
}
