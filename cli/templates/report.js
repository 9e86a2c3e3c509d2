"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("filters");
const dialog = document.querySelector("dialog");
const tiles = document.querySelectorAll(".tiles button");
const rows = Array.from(byId("matrix").tBodies[0].rows, (row) => ({
  row,
  text: `${row.textContent} ${row.dataset.concerns}`.toLowerCase(),
}));

let standing = "";
let maxRows = Number(byId("matrix").dataset.firstRows);

function filter() {
  const { text, ...chosen } = { ...Object.fromEntries(new FormData(form)), standing };
  const words = text.toLowerCase().split(/\s+/);
  const columns = Object.entries(chosen).filter(([, value]) => value);
  let shown = 0;
  for (const { row, text } of rows) {
    const isMatch =
      words.every((word) => text.includes(word)) &&
      columns.every(([name, value]) => row.dataset[name] === value);
    row.toggleAttribute("hidden", !isMatch);
    shown += isMatch;
    row.classList.toggle("collapsed", shown > maxRows);
  }
  byId("shown").textContent = shown === rows.length ? shown : `${shown} of ${rows.length}`;
  byId("nothing").hidden = shown > 0;
  byId("show-all").hidden = shown <= maxRows;
  byId("show-all").textContent = `Show all ${shown}`;
  tiles.forEach((tile) => tile.setAttribute("aria-pressed", tile.dataset.standing === standing));
}

function showOnly(status, text) {
  form.reset();
  standing = status;
  form.elements.text.value = text;
  filter();
  byId("clusters").focus({ preventScroll: true });
  byId("clusters").scrollIntoView();
}

// The ids of the templates that led to the one in the dialog, which is last.
let openIds = [];

function show(ids) {
  openIds = ids;
  byId("detail").replaceChildren(byId(ids.at(-1)).content.cloneNode(true));
  byId("back").hidden = ids.length < 2;
  if (!dialog.open) dialog.showModal();
  byId("detail").focus();
  dialog.scrollTop = 0;
}

form.addEventListener("input", filter);
form.addEventListener("change", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.querySelector("[type=reset]").addEventListener("click", () => showOnly("", ""));
byId("show-all").addEventListener("click", () => {
  const next = document.querySelector("tr.collapsed:not([hidden]) button");
  maxRows = Infinity;
  filter();
  next.focus();
});
byId("back").addEventListener("click", () => show(openIds.slice(0, -1)));
byId("close").addEventListener("click", () => dialog.close());

document.addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  const data = target.closest("button")?.dataset ?? {};
  if (data.open) show(dialog.open ? [...openIds, data.open] : [data.open]);
  if (data.concern) showOnly("", data.concern);
  if (data.standing) showOnly(data.standing === standing ? "" : data.standing, "");
});

document.addEventListener("keydown", (event) => {
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const from = event.target.closest("#matrix tr");
  if (direction && from) {
    const shown = rows.map(({ row }) => row).filter((row) => !row.hidden);
    shown[shown.indexOf(from) + direction]?.querySelector("button").focus();
    event.preventDefault();
  } else if (event.key === "/" && !dialog.open && !event.target.matches("input")) {
    form.elements.text.focus();
    event.preventDefault();
  }
});

// Expand all sections before printing.
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((section) => (section.open = true)));

filter();
