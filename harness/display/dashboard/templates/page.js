// The filters, and the details of any run. The page can be read without them.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const cellsOf = (element) => element.dataset.cells.split(" ").map(Number);

// See points.py for the other half.
async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { cells, numbers, rises, texts } = await new Response(stream).json();
  for (const [name, column] of Object.entries(rises)) {
    let sum = 0;
    numbers[name] = column.map((rise) => (sum += rise));
  }
  let count = 0;
  for (const cell of cells) {
    cell.first = count;
    count += cell.count;
  }
  const value = (name, at) => (name in texts ? texts[name][numbers[name][at]] : numbers[name][at]);
  const pointAt = (at) => Object.fromEntries(Object.keys(numbers).map((name) => [name, value(name, at)]));
  for (const cell of cells) {
    const codes = new Set(numbers.commit.slice(cell.first, cell.first + cell.count));
    cell.commits = [...codes].map((code) => texts.commit[code]);
  }
  return { cells, pointAt };
}

const figure = (value) =>
  value.toLocaleString("en", value >= 99.95 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

function result(point) {
  if (point.status !== "ok") return point.status;
  const { ops_per_sec: speed, ops_per_sec_low: low, ops_per_sec_high: high } = point;
  const unit = point.unit || "op";
  const counts = ["cycles", "instructions"].filter((name) => point[name]);
  return [
    point.answer,
    point.timing,
    speed && `${figure(speed)} ${unit}s/s${low < high ? ` (${figure(low)} to ${figure(high)})` : ""}`,
    counts.map((name) => `${point[name].toLocaleString("en")} ${name}`).join(" and ") +
      (counts.length && point.ops > 1 ? ` for ${figure(point.ops)} ${unit}s` : ""),
  ].filter(Boolean).join(", ");
}

function showPoint(inside, point) {
  const moment = new Date(point.started_at * 1000).toISOString().slice(0, 16).replace("T", " ");
  const facts = { ...point, run: `${moment} UTC, ${point.run_id}`, result: result(point) };
  for (const each of all("[data-fact]", inside)) {
    each.textContent = facts[each.dataset.fact];
    each.closest("div").hidden = !each.textContent;
  }
  return facts;
}

function followRuns(details, { cells, pointAt }) {
  const { first, count } = cells[details.dataset.cells];
  const [slider, chart, cursor] = ["input", ".chart", ".cursor"].map((each) => details.querySelector(each));
  if (!slider) return showPoint(details, pointAt(first));
  const choose = (run) => {
    slider.value = run; // which also keeps it in range
    const facts = showPoint(details, pointAt(first + slider.valueAsNumber));
    slider.ariaValueText = `${facts.run}: ${facts.result}`;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, `${(100 * slider.value) / (count - 1)}%`);
  };
  slider.hidden = false;
  slider.oninput = () => choose(slider.value);
  chart.onpointermove = chart.onpointerdown = (event) => {
    const box = chart.getBoundingClientRect();
    choose(Math.round(((event.clientX - box.left) / box.width) * (count - 1)));
  };
  choose(count - 1);
}

const hasWord = (cell, word) =>
  cell.words.includes(word) || (word.length >= 7 && cell.commits.some((commit) => commit.startsWith(word.replace("-dirty", ""))));

function filter(form, cells) {
  const { words, changed, ...names } = Object.fromEntries(new FormData(form));
  const listed = new Set(all(".alerts [data-cells]").flatMap(cellsOf));
  const shown = cells.map(
    (cell, number) =>
      words.toLowerCase().split(/\s+/).every((word) => hasWord(cell, word)) &&
      Object.entries(names).every(([name, wanted]) => !wanted || cell.key[name] === wanted) &&
      (!changed || listed.has(number)),
  );
  for (const each of all("[data-cells]")) {
    each.toggleAttribute("hidden", !cellsOf(each).some((number) => shown[number]));
  }
  for (const head of all(".matrix thead th")) {
    for (const row of head.closest("table").rows) row.cells[head.cellIndex].hidden = head.hidden;
  }
  form.querySelector("output").value = `${shown.filter(Boolean).length} of ${cells.length} cells`;
}

// The address holds the view: the filters in its query, and the open cell after the #.
function saveView(form, hash = location.hash) {
  const url = new URL(location);
  url.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  url.hash = hash;
  history.replaceState(null, "", url);
}

function loadView(form) {
  const query = new URLSearchParams(location.search);
  for (const field of all("[name]", form)) {
    const value = query.get(field.name) ?? "";
    if (field.type === "checkbox") field.checked = Boolean(value);
    else field.value = value;
    if (field.selectedIndex < 0) field.value = ""; // a name that the lab no longer has
  }
}

// A link wins over the filters that hide its cell.
function openLinked(hash, form, cells) {
  const linked = document.getElementById(hash.slice(1));
  if (!linked?.matches(".cell")) return;
  if (linked.hidden) {
    form.reset();
    filter(form, cells);
    saveView(form);
  }
  for (let fold = linked; fold; fold = fold.parentElement.closest("details")) fold.open = true;
  linked.scrollIntoView();
}

const TWO_DAYS = 2 * 24 * 3600 * 1000;
const old = document.getElementById("old");
old.hidden = Date.now() - Date.parse(old.dataset.made) < TWO_DAYS;

const data = await unpack(document.getElementById("points").textContent);
const form = document.getElementById("filters");
for (const details of all(".cell")) {
  followRuns(details, data);
  details.querySelector("summary").onclick = () => saveView(form, details.open ? "" : details.id);
}
for (const link of all("a[href^='#cell-']")) link.onclick = () => openLinked(link.hash, form, data.cells);
form.oninput = form.onchange = () => {
  filter(form, data.cells);
  saveView(form, document.getElementById(location.hash.slice(1))?.hidden ? "" : location.hash);
};
form.onsubmit = (event) => event.preventDefault();
form.hidden = false;
window.onhashchange = window.onpopstate = () => {
  loadView(form);
  filter(form, data.cells);
  openLinked(location.hash, form, data.cells);
};
window.onhashchange();
