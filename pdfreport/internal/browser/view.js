// What the page shows, and the changes to it.

const view = { left: 0, top: 0, span: 1 }; // the visible square, in blocks
let sweep, metric, levels;
let cursor; // the block that is read out, if any
let finding = 0; // the number of the chosen one
let marked; // the cells of that finding, or of the search
let nextMatch = 0;
let frame = 0;
let loads = 0;

const wholeTopology = [...($("topology")?.childNodes ?? [])];

function redraw() {
  $("tip").hidden = true;
  canvas.classList.toggle("zoomed", view.span < sweep.Side);
  saveAddress();
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    draw();
  });
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const spanOf = (wanted) => clamp(wanted, 4, sweep.Side);

function moveTo(left, top, wanted) {
  const span = spanOf(wanted);
  Object.assign(view, { span, left: clamp(left, 0, sweep.Side - span), top: clamp(top, 0, sweep.Side - span) });
  redraw();
}

// zoom keeps in place what lies at shares x and y of the square; by default the cursor, or else the middle.
function zoom(factor, [x, y] = sharesOfCursor()) {
  const span = spanOf(view.span / factor);
  moveTo(view.left + x * (view.span - span), view.top + y * (view.span - span), span);
}

function sharesOfCursor() {
  const place = cursor && centerOf(cursor.row, cursor.column);
  return place && inSquare(place) ? place.map((at) => at / square.side) : [0.5, 0.5];
}

// CLOSE_SPAN is the most blocks a side of which each has its label.
const CLOSE_SPAN = 32;

function center(row, column, wanted = CLOSE_SPAN) {
  const span = spanOf(wanted);
  moveTo(column - span / 2, row - span / 2, span);
}

function endOf(block) {
  const [first, last] = [block * sweep.Block, Math.min((block + 1) * sweep.Block, content.Count) - 1];
  if (first < last) return `${nameAt(first)} … ${nameAt(last)}`;
  return cores[first] < 0 ? nameAt(first) : `${nameAt(first)} (core ${cores[first]})`;
}

function describe({ row, column }) {
  const lines = [`from ${endOf(row)}`, `to ${endOf(column)}`, ...figuresOf(sweep, row, column)];
  const at = row * sweep.Side + column;
  const retest = sweep.retests.get(at);
  if (retest && sweep.Block > 1) lines.push(`${nameAt(retest.Cell[0])} to ${nameAt(retest.Cell[1])}:`);
  if (retest) lines.push(...retestLines(sweep, retest));
  const isTestedCell = sweep.Block === 1 && sweep.layers.time.codes[at];
  const fault = isTestedCell && faultsIn(sweep.index).find((f) => covers(f, row, column));
  const number = content.Findings.indexOf(fault) + 1;
  if (number) lines.push(`Fault ${number}: ${summaryOf(number)}`);
  return lines.join("\n");
}

// point puts the cursor on a block, or takes it away.
function point(block) {
  const within = (at) => clamp(Math.floor(at), 0, sweep.Side - 1);
  cursor = block && { row: within(block.row), column: within(block.column) };
  $("cell").textContent = cursor ? describe(cursor) : "";
  redraw();
}

// walk moves the cursor, and the view as far as it must to keep up.
function walk(down, right) {
  const corner = { row: Math.ceil(view.top), column: Math.ceil(view.left) };
  point(cursor ? { row: cursor.row + down, column: cursor.column + right } : corner);
  const follow = (first, at) => clamp(first, at + 1 - view.span, at);
  moveTo(follow(view.left, cursor.column), follow(view.top, cursor.row), view.span);
}

function visit(block) {
  point(block);
  center(block.row + 0.5, block.column + 0.5);
}

const visitWorst = () => visit(worstAmong(metric, sweep.Side, [0, sweep.Side], [0, sweep.Side]));

// visitMatch goes to the next of the marked cells or ranks; of a pair of hosts, to the worst cell between them.
async function visitMatch() {
  if (!hasCells(marked)) return;
  if (marked.Sweep >= 0) await show(marked.Sweep, metric.name);
  const { Runs, Partners } = marked;
  const blocks = ([start, end]) => [blockOf(sweep, start), blockOf(sweep, end - 1) + 1];
  const cells = [...cellsOf(marked)];
  const turn = nextMatch++;
  if (Partners) {
    const [rows, columns] = turn % 2 ? [Partners, Runs] : [Runs, Partners];
    visit(worstAmong(metric, sweep.Side, blocks(rows[0]), blocks(columns[0])));
  } else if (cells.length) {
    const [row, column] = blockOfCell(cells[turn % cells.length], sweep.Block);
    visit({ row, column });
  } else {
    const [start, end] = blocks(Runs[turn % Runs.length]);
    center((start + end) / 2, (start + end) / 2, Math.max(3 * (end - start), CLOSE_SPAN));
  }
}

// loneCell returns the first block of a finding that has only a few, so that its retests are read out with it.
function loneCell() {
  if (!finding || !fewCells().length) return undefined;
  const [row, column] = blockOfCell(fewCells()[0], sweep.Block);
  return { row, column };
}

// goToMatrix brings the matrix into sight, with as much of its controls as fits, and gives it the keys.
function goToMatrix() {
  $("cells").scrollIntoView();
  $("frame").scrollIntoView({ block: "nearest" });
  revealReadout();
  canvas.focus({ preventScroll: true });
}

// revealReadout scrolls to the figures of a cell where they lie below the matrix, as on a phone.
function revealReadout() {
  const isBelow = $("cell").getBoundingClientRect().top >= canvas.getBoundingClientRect().bottom;
  if (cursor && isBelow) $("cell").scrollIntoView({ block: "nearest" });
}

// mark chooses a finding by its number, or else, for 0, what a text names.
function mark(number, text) {
  finding = content.Findings[number - 1] ? number : 0;
  const found = search(finding ? "" : text);
  if ($("search").value !== text) $("search").value = text;
  $("matches").textContent = found.words;
  [marked, nextMatch] = [content.Findings[finding - 1] ?? found.mark, 0];

  const article = $(`finding-${finding}`);
  document.querySelector("article[aria-current]")?.removeAttribute("aria-current");
  article?.setAttribute("aria-current", "true");
  $("chosen").hidden = !finding;
  const extent = hasCells(marked) ? `${extentOf(marked)} marked` : "which no cell shows";
  $("chosen").firstChild.textContent = finding ? `Finding ${finding}, ${extent}: ${summaryOf(finding)}` : "";
  const drawing = article?.querySelector("template")?.content.cloneNode(true);
  $("topology")?.replaceChildren(...(drawing ? [drawing] : wholeTopology));
  redraw();
}

function setBusy(busy) {
  canvas.setAttribute("aria-busy", busy);
  $("loading").hidden = !busy;
}

// show loads a sweep and a figure of it. It returns false if a later call has overtaken it.
async function show(index, name) {
  if (sweep?.index === index && metric.name === name) {
    loads++;
    setBusy(false);
    return true;
  }
  const load = ++loads;
  setBusy(true);
  const loaded = sweep?.index === index ? sweep : await loadSweep(index);
  if (load !== loads) return false;
  const scale = loaded.Side / (sweep?.Side ?? 1);
  sweep = loaded;
  const offered = Object.keys(METRICS).filter((name) => metricOf(sweep, name));
  metric = metricOf(sweep, offered.includes(name) ? name : "time");
  levels = pyramidOf(metric, sweep.Side);
  $("metric").replaceChildren(...offered.map((name) => new Option(METRICS[name], name)));
  [$("sweep").value, $("metric").value] = [index, metric.name];
  $("shown").textContent = `Sweep ${index}: ${sweep.Name}; ${METRICS[metric.name]}`;
  const empty = sweep.Measured ? [] : ["No connection of this sweep has a time."];
  $("warnings").textContent = [...(sweep.Warnings ?? []), ...empty].join("\n");
  const blocks = ` Each block holds the worst figures of ${sweep.Block} × ${sweep.Block} cells.`;
  $("axes").textContent = sweep.Axes + (sweep.Block > 1 ? blocks : "");
  fillLegend();
  moveTo(view.left * scale, view.top * scale, view.span * scale);
  point(cursor && { row: cursor.row * scale, column: cursor.column * scale });
  draw();
  setBusy(false);
  return true;
}
