// The filters, and the particulars of any run. The page can be read without them.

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
    point.status,
    point.timing,
    speed && `${figure(speed)} ${unit}s/s${low < high ? ` (${figure(low)} to ${figure(high)})` : ""}`,
    counts.map((name) => `${point[name].toLocaleString("en")} ${name}`).join(" and ") +
      (counts.length && point.ops > 1 ? ` for ${figure(point.ops)} ${unit}s` : ""),
  ].filter(Boolean).join(", ");
}

function showPoint(inside, point) {
  const moment = new Date(point.started_at * 1000).toISOString().slice(0, 16).replace("T", " ");
  const facts = { ...point, run: `${moment} UTC, ${point.run_id}`, result: result(point) };
  for (const each of all("[data-fact]", inside)) each.textContent = facts[each.dataset.fact];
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

function filter(form, cells) {
  const { words, news, ...names } = Object.fromEntries(new FormData(form));
  const withNews = new Set(all("#news").flatMap(cellsOf));
  const shown = cells.map(({ key }, number) => {
    const text = Object.values(key).join(" ").toLowerCase();
    return (
      words.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
      Object.entries(names).every(([name, wanted]) => !wanted || key[name] === wanted) &&
      (!news || withNews.has(number))
    );
  });
  for (const each of all("[data-cells]")) each.hidden = !cellsOf(each).some((number) => shown[number]);
  for (const head of all(".matrix thead th")) {
    for (const row of head.closest("table").rows) row.cells[head.cellIndex].hidden = head.hidden;
  }
  form.querySelector("output").value = `${shown.filter(Boolean).length} of ${cells.length} cells`;
}

function openLinked(hash) {
  const details = document.getElementById(hash.slice(1))?.closest(".cell");
  if (details) details.open = true;
}

const TWO_DAYS = 2 * 24 * 3600 * 1000;
const old = document.getElementById("old");
old.hidden = Date.now() - Date.parse(old.dataset.made) < TWO_DAYS;

const data = await unpack(document.getElementById("points").textContent);
for (const details of all(".cell")) followRuns(details, data);
for (const link of all("a[href^='#cell-']")) link.onclick = () => openLinked(link.hash);
openLinked(location.hash);

const form = document.getElementById("filters");
form.oninput = form.onchange = () => filter(form, data.cells);
form.onsubmit = (event) => event.preventDefault();
form.hidden = false;
filter(form, data.cells);
