"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const FIRST_ROWS = 50;
const MORE_ROWS = 500;
const collator = new Intl.Collator(undefined, { numeric: true });

// Strings among the children become text nodes, so no text from a file is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function textColumn(key, title, show, style = "") {
  return { key, title, style, show, compare: (a, b) => collator.compare(a[key], b[key]) };
}

function numberColumn(key, title) {
  return { key, title, style: "number", show: (row) => [row[key][1]], compare: (a, b) => a[key][0] - b[key][0] };
}

// A table that searches, filters and sorts all rows, and draws only the first ones.
class List {
  constructor(id, rows, columns) {
    const section = document.getElementById(id);
    Object.assign(this, { section, rows, columns, filter: null, limit: FIRST_ROWS });
    this.part = (selector) => section.querySelector(selector);
    this.headers = columns.map((column) => element("th", column.style, element("button", "", column.title)));
    this.headers.forEach((header, index) => (header.onclick = () => this.sortBy(columns[index].key, true)));
    this.part("thead").append(element("tr", "", ...this.headers));
    this.part("input").oninput = () => this.draw(FIRST_ROWS);
    this.part(".more").onclick = () => this.draw(this.limit + MORE_ROWS);
    this.part(".clear").onclick = () => {
      this.part("input").value = "";
      this.filterBy(null);
    };
  }

  sortBy(key, toggles = false) {
    const index = this.columns.findIndex((column) => column.key === key);
    const { style, compare } = this.columns[index];
    const before = toggles && this.headers[index].ariaSort;
    const descending = before ? before === "ascending" : style === "number";
    this.headers.forEach((header) => (header.ariaSort = null));
    this.headers[index].ariaSort = descending ? "descending" : "ascending";
    this.rows.sort(descending ? (a, b) => compare(b, a) : compare);
    this.draw(FIRST_ROWS);
  }

  filterBy(button, accepts) {
    const previous = this.filter?.button;
    if (previous) previous.ariaPressed = "false";
    this.filter = button && button !== previous ? { button, accepts } : null;
    if (this.filter) button.ariaPressed = "true";
    this.draw(FIRST_ROWS);
  }

  matching() {
    const words = this.part("input").value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (row) => (row.text ??= Object.values(row).flat(2).join("\n").toLowerCase());
    const accepts = this.filter?.accepts ?? (() => true);
    return this.rows.filter((row) => accepts(row) && words.every((word) => textOf(row).includes(word)));
  }

  draw(limit) {
    const [found, all] = [this.matching(), this.rows];
    const [foundCount, allCount] = [found, all].map((rows) => rows.length.toLocaleString("en"));
    this.limit = limit;
    this.part("tbody").replaceChildren(...found.slice(0, limit).map((row) => this.line(row)));
    this.part(".count").textContent = found.length < all.length ? `${foundCount} of ${allCount}` : allCount;
    this.part(".clear").hidden = !this.filter && !this.part("input").value;
    this.part(".more").hidden = found.length <= limit;
    this.part("table").hidden = !found.length;
  }

  line(row) {
    const line = element("tr", "", ...this.columns.map((column) => element("td", column.style, ...column.show(row))));
    if (row.details) makeOpenable(line, row.details);
    return line;
  }
}

function makeOpenable(line, details) {
  let opened = null;
  const toggle = (event) => {
    if (event.target.closest("a")) return;
    opened ??= detailsLine(details, line.cells.length);
    if (opened.isConnected) opened.remove();
    else line.after(opened);
  };
  Object.assign(line, { className: "opens", tabIndex: 0, onclick: toggle });
  line.onkeydown = (event) => event.key === "Enter" && toggle(event);
}

function detailsLine(details, width) {
  const list = element("dl", "");
  for (const [label, phrase, aside] of details) {
    list.append(element("dt", "", label), element("dd", "", phrase, element("small", "", aside)));
  }
  return element("tr", "details", Object.assign(element("td", "prose", list), { colSpan: width }));
}

function nameOf(row) {
  const name = element(row.link ? "a" : "span", "", row.name);
  if (row.link) name.href = row.link;
  return [name, element("small", "", row.path === row.name ? "" : row.path)];
}

function outcomeOf(row) {
  return [element("span", `dot ${row.outcome}`, row.outcome), element("small", "", row.trouble)];
}

const trainings = new List("trainings", data.trainings, [
  textColumn("name", "Name", nameOf, "prose"),
  textColumn("outcome", "Outcome", outcomeOf, "brief"),
  textColumn("best", "Best metric", (row) => [row.best], "brief"),
  numberColumn("started", "Started"),
  numberColumn("steps", "Steps"),
  numberColumn("launches", "Launches"),
  numberColumn("stepsLost", "Steps lost"),
  numberColumn("timeLost", "Time lost"),
  numberColumn("spare", "Spare disk"),
]);
const omissions = new List("omissions", data.omissions, [
  textColumn("fate", "Status", (row) => [element("span", `dot ${row.fate}`, row.fate)]),
  textColumn("path", "Path", (row) => [row.path], "prose"),
  textColumn("reason", "Reason", (row) => [row.reason], "prose"),
]);

const actions = {
  sort: (key) => trainings.sortBy(key),
  outcome: (outcome, button) => trainings.filterBy(button, (row) => row.outcome === outcome),
  cause: (cause, button) => trainings.filterBy(button, (row) => row.causes.includes(cause)),
  fate: (fate, button) => omissions.filterBy(button, (row) => row.fate === fate),
};
for (const [name, act] of Object.entries(actions)) {
  for (const button of document.querySelectorAll(`[data-${name}]`)) {
    button.onclick = () => act(button.dataset[name], button);
  }
}
trainings.sortBy("started");
omissions.sortBy("fate");
