// Draws the heat map and the lists from the embedded results. Text only ever enters the page
// through textContent, so nothing that a test printed is parsed as markup.
//
// The address after `#` holds the whole view, so every control changes the address and the page is
// drawn from that. Its keys are `search`, `folder`, `device` and `hide` for the filters, `test` with
// `column`, or `cause`, for a narrower list, and `result` for the open one. A bare id names a card.
"use strict";

const byId = (id) => document.getElementById(id);
const { verdicts, texts, columns, rows, suites, is_folded } = JSON.parse(byId("data").textContent);
const [TEST, CASE, COLUMN, VERDICT, COUNT, TIME, REASON, CAUSE, RUN, FACTS] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const PAGE = { tests: 200, results: 50, slowest: 15 };

// The verdict that a cell shows is the one that comes last here.
const BY_SEVERITY = "UNSUPPORTED PASS XFAIL FLAKYPASS SKIPPED XPASS UNRESOLVED TIMEOUT FAIL".split(" ");
const severity = verdicts.map((name) => BY_SEVERITY.indexOf(name));
const lowered = texts.map((text) => text.toLowerCase());
const boxes = [...document.querySelectorAll("#filters input[type=checkbox]")];
const shownColumns = columns.map((_, at) => at).sort((a, b) => columns[a].rank - columns[b].rank);
const positions = new Map(rows.map((row, at) => [row, at]));
let view = new URLSearchParams();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const total = (some) => some.reduce((sum, row) => sum + row[COUNT], 0);
const columnName = ({ id, driver }) => (driver ? `${id}, driver ${driver}` : id);

/** Fills `parent` a page at a time; `button` asks for the next. */
function paged(parent, button, items, size, draw) {
  let shown = 0;
  button.onclick = () => {
    parent.append(...items.slice(shown, (shown += size)).map(draw));
    button.hidden = shown >= items.length;
  };
  parent.replaceChildren();
  button.onclick();
}

/** The words of a search. A name may come with whatever a report prints around it. */
function searchWords(search) {
  const words = search.toLowerCase().replace(/\(\d+( cases)?\)|-->|::/g, " ").split(/[\s[\]@+]+/);
  const isSuite = (word) => suites.length === 1 && words.length > 1 && suites[0].toLowerCase() === word;
  return words.map((word) => word.replace(/:$/, "")).filter((word) => word && !isSuite(word));
}

/** A test for the rows that mention a word, or whose file it is the path of. */
function mentioning(word) {
  const hits = lowered.map((text) => text.includes(word));
  const path = word.replace(/(:\d+)+$/, "");
  const isFile = (text) => `/${path}`.endsWith(`/${text.split(" :: ").at(-1)}`);
  const onDevice = columns.map(({ id, key }) => `${id} ${key}`.toLowerCase().includes(word));
  return (row) =>
    [TEST, CASE, REASON, CAUSE, RUN].some((field) => hits[row[field]]) ||
    onDevice[row[COLUMN]] ||
    verdicts[row[VERDICT]].toLowerCase() === word ||
    isFile(lowered[row[TEST]]);
}

function filtered() {
  const { search, folder, device } = filters();
  const tests = searchWords(search).map(mentioning);
  return rows.filter(
    (row) =>
      boxes[row[VERDICT]].checked &&
      (device === "" || row[COLUMN] === Number(device)) &&
      texts[row[TEST]].startsWith(folder) &&
      tests.every((test) => test(row)),
  );
}

function addCopyButton(holder) {
  const text = holder.textContent;
  const button = element("button", "copy", "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that CI serves over plain HTTP has no clipboard.
      getSelection().setBaseAndExtent(holder, 0, holder, 1);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  holder.append(button);
}

function drawCell(test, column) {
  const inCell = test.rows.filter((row) => row[COLUMN] === column);
  if (inCell.length === 0) return element("td");
  const counts = verdicts.map(() => 0);
  for (const row of inCell) counts[row[VERDICT]] += row[COUNT];
  const present = verdicts.map((_, at) => at).filter((at) => counts[at] > 0);
  const worst = present.reduce((a, b) => (severity[b] > severity[a] ? b : a));
  const label = present.length > 1 ? `${counts[worst]} of ${total(inCell)}` : `${counts[worst]}`;
  const button = element("button", verdicts[worst], label);
  button.title = present.map((at) => `${counts[at]} ${verdicts[at]}`).join(", ");
  button.setAttribute("aria-label", button.title);
  const result = inCell.length === 1 ? positions.get(inCell[0]) : "";
  button.onclick = () => go({ ...filters(), test: test.name, column, result });
  return element("td", "", button);
}

function drawMap(some) {
  const tests = new Map();
  for (const row of some) {
    if (!tests.has(row[TEST])) tests.set(row[TEST], { name: texts[row[TEST]], worst: 0, rows: [] });
    const test = tests.get(row[TEST]);
    test.worst = Math.max(test.worst, severity[row[VERDICT]]);
    test.rows.push(row);
  }
  const chosen = view.get("device") ?? "";
  const visible = !columns[chosen] ? shownColumns : [Number(chosen)];
  const heading = ({ id, model, driver }) => {
    const cell = element("th", "", element("div", "", id), element("div", "faint", model), driver);
    cell.title = model;
    return cell;
  };
  const headings = visible.map((at) => heading(columns[at]));
  byId("map").tHead.replaceChildren(element("tr", "", element("th"), ...headings));
  const line = (test) =>
    element("tr", "", element("th", "", test.name), ...visible.map((at) => drawCell(test, at)));
  const sorted = [...tests.values()].sort((a, b) => b.worst - a.worst);
  paged(byId("map").tBodies[0], byId("more-tests"), sorted, PAGE.tests, line);
  byId("map-count").textContent = plural(tests.size, "test");
}

function drawFacts(row) {
  const facts = [["run", texts[row[RUN]]], ["reason", texts[row[REASON]]]];
  for (let at = FACTS; at < row.length; at += 2) facts.push([texts[row[at]], texts[row[at + 1]]]);
  const lines = facts.filter(([name, text]) => text && name !== "log");
  const list = lines.flatMap(([name, text]) => [element("dt", "", name), element("dd", name, text)]);
  list.filter((item) => item.className === "again").forEach(addCopyButton);
  const logs = facts.filter(([name]) => name === "log").map(([, log]) => element("pre", "", log));
  if (list.length + logs.length === 0) return [element("p", "faint", "Nothing more was recorded.")];
  return [element("dl", "", ...list), ...logs];
}

function drawResult(row) {
  const verdict = verdicts[row[VERDICT]];
  const name = texts[row[TEST]] + (row[CASE] ? ` [${texts[row[CASE]]}]` : "");
  const time = row[TIME] < 1000 ? `${row[TIME]} ms` : `${(row[TIME] / 1000).toFixed(1)} s`;
  const extent = row[COUNT] > 1 ? `${plural(row[COUNT], "result")}, up to ${time}` : time;
  const summary = element(
    "summary",
    "",
    element("span", `badge ${verdict}`, verdict),
    element("span", "name", name),
    element("span", "faint", [columnName(columns[row[COLUMN]]), texts[row[RUN]], extent].filter(Boolean).join(" · ")),
  );
  const details = element("details", "result", summary);
  const position = String(positions.get(row));
  const fill = () => details.children.length > 1 || details.append(...drawFacts(row));
  summary.onclick = () => {
    fill();
    if (details.open && view.get("result") !== position) return;
    remember({ ...Object.fromEntries(view), result: details.open ? "" : position });
  };
  if (view.get("result") === position) {
    fill();
    details.open = true;
    details.classList.add("chosen");
  }
  return details;
}

/** The rows that the list shows, and the words for that choice. */
function listed(some) {
  if (view.has("cause")) return [rows.filter((row) => texts[row[CAUSE]] === view.get("cause")), "with this cause"];
  const column = Number(view.get("column"));
  if (!view.has("test") || !columns[column]) return [some, ""];
  const inCell = (row) => texts[row[TEST]] === view.get("test") && row[COLUMN] === column;
  return [some.filter(inCell), `of ${view.get("test")} on ${columnName(columns[column])}`];
}

function drawResults(some, narrowing) {
  const worstFirst = [...some].sort((a, b) => severity[b[VERDICT]] - severity[a[VERDICT]]);
  // The result that the address names must be on the first page.
  const chosen = worstFirst.indexOf(rows[view.get("result")]);
  if (chosen >= PAGE.results) worstFirst.unshift(...worstFirst.splice(chosen, 1));
  paged(byId("results"), byId("more-results"), worstFirst, PAGE.results, drawResult);
  byId("result-count").textContent = `${plural(total(some), "result")} ${narrowing}`.trim();
}

function filters() {
  const hide = boxes.filter((box) => !box.checked).map((box) => box.value);
  return { search: byId("search").value, folder: byId("folder").value, device: byId("column").value, hide: hide.join(" ") };
}

/** Puts a view into the address, as a new entry for Back unless it `replaces` the last. */
function remember(wanted, replaces = false) {
  view = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value !== ""));
  history[replaces ? "replaceState" : "pushState"](null, "", `#${view}`);
}

function go(wanted, replaces) {
  remember(wanted, replaces);
  draw();
}

function draw() {
  view = new URLSearchParams(location.hash.slice(1));
  for (const [id, key] of [["search", "search"], ["folder", "folder"], ["column", "device"]]) {
    if (byId(id).value !== (view.get(key) ?? "")) byId(id).value = view.get(key) ?? "";
  }
  for (const box of boxes) box.checked = !(view.get("hide") ?? "").split(" ").includes(box.value);
  const some = filtered();
  drawMap(some);
  drawResults(...listed(some));
  const slowest = some.filter((row) => row[TIME] > 0).sort((a, b) => b[TIME] - a[TIME]);
  byId("slowest").replaceChildren(...slowest.slice(0, PAGE.slowest).map(drawResult));
  focusTarget();
}

/** Takes the reader, and the keyboard's focus, to what the address points at. */
function focusTarget() {
  const card = byId(location.hash.slice(1));
  const isNarrowed = view.has("test") || view.has("cause");
  const target = card ?? byId("results").querySelector(".chosen") ?? (isNarrowed && byId("results-heading"));
  if (!target) return;
  const summary = target.matches("details") && target.querySelector("summary");
  if (summary) target.open = true;
  else target.tabIndex = -1;
  (summary || target).focus({ preventScroll: true });
  target.scrollIntoView();
}

function folders() {
  const names = [...new Set(rows.map((row) => row[TEST]))].map((at) => texts[at]);
  const above = (name) => [...name.matchAll(/\/| :: /g)].map((end) => name.slice(0, end.index + end[0].length));
  return [...new Set(names.flatMap(above))].sort();
}

for (const verdict of new Set(rows.map((row) => row[VERDICT]))) boxes[verdict].parentElement.hidden = false;
for (const at of shownColumns) byId("column").add(new Option(columnName(columns[at]), at));
for (const folder of folders()) byId("folder").add(new Option(folder, folder));
for (const button of document.querySelectorAll("button[data-cause]")) {
  button.onclick = () => go({ ...filters(), cause: button.dataset.cause });
}
document.querySelectorAll("dd.again").forEach(addCopyButton);
// A search is one step for Back, however many keys it took.
byId("filters").oninput = (event) => go(filters(), event.target.id === "search" && view.has("search"));
byId("filters").onreset = () => go({});
byId("filters").onsubmit = (event) => event.preventDefault();
addEventListener("popstate", draw);
byId("folded").hidden = !is_folded;
byId("explorer").hidden = false;
draw();
