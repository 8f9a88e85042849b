// Draws the matrix and answers the mouse and the keys.

const $ = (id) => document.getElementById(id);
const canvas = $("matrix");
const pen = canvas.getContext("2d");
const margin = { left: 170, top: 56, right: 120, bottom: 8 };
const colors = new Uint32Array(
  Uint8Array.from(["#ffffff", ...content.Palette].flatMap((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)).concat(255))).buffer,
);

// The visible square, in blocks.
const view = { left: 0, top: 0, span: 1 };
let ranks, hostOf, cores; // by position
let sweep, metric, levels, pixels;
let matches = []; // runs of positions whose host the search names
let nextMatch = 0;
let frame = 0;

const side = () => Math.max(Math.min(canvas.clientWidth - margin.left - margin.right, canvas.clientHeight - margin.top - margin.bottom), 40);
const numberAt = (position) => String(ranks[position]).padStart(String(content.Count - 1).length, "0");
const nameAt = (position) => `${content.Hosts[hostOf[position]]}.${numberAt(position)}`;

// level returns the finest level whose blocks are at least two pixels wide.
const level = () => Math.min(Math.max(Math.ceil(Math.log2((2 * view.span) / side())), 0), levels.length - 1);

function moveTo(left, top, span) {
  view.span = span;
  view.left = Math.min(Math.max(left, 0), sweep.Side - span);
  view.top = Math.min(Math.max(top, 0), sweep.Side - span);
  $("tip").hidden = true;
  frame ||= requestAnimationFrame(draw);
}

const spanOf = (wanted) => Math.min(Math.max(wanted, 4), sweep.Side);

// zoom keeps in place what lies at shares x and y of the square.
function zoom(factor, x = 0.5, y = 0.5) {
  const span = spanOf(view.span / factor);
  moveTo(view.left + x * (view.span - span), view.top + y * (view.span - span), span);
}

function center(row, column, wanted) {
  const span = spanOf(wanted);
  moveTo(column - span / 2, row - span / 2, span);
}

function draw() {
  frame = 0;
  const ratio = devicePixelRatio;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvas.clientHeight * ratio;
  drawCells(Math.round(side() * ratio), ratio);
  pen.scale(ratio, ratio);
  pen.translate(margin.left, margin.top);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawMatches();
  drawLabels();
  drawBar();
  canvas.setAttribute("aria-busy", "false");
}

function drawCells(size, ratio) {
  if (pixels?.width !== size) pixels = new ImageData(size, size);
  const out = new Uint32Array(pixels.data.buffer);
  const shift = level();
  const { side: count, shades } = levels[shift];
  const blocks = (first) => Int32Array.from({ length: size }, (_, i) => Math.min((first + ((i + 0.5) * view.span) / size) >> shift, count - 1));
  const [columns, rows] = [blocks(view.left), blocks(view.top)];
  for (let y = 0; y < size; y++) {
    if (y && rows[y] === rows[y - 1]) out.copyWithin(y * size, (y - 1) * size, y * size);
    else for (let x = 0, row = rows[y] * count; x < size; x++) out[y * size + x] = colors[shades[row + columns[x]]];
  }
  pen.putImageData(pixels, margin.left * ratio, margin.top * ratio);
}

function drawMatches() {
  const [size, scale] = [side(), side() / view.span];
  pen.save();
  pen.beginPath();
  pen.rect(0, 0, size, size);
  pen.clip();
  pen.beginPath();
  for (const { start, end } of matches.slice(0, 200)) {
    const length = ((end - start) / sweep.Block) * scale + 4;
    pen.rect(-4, (start / sweep.Block - view.top) * scale - 2, size + 8, length);
    pen.rect((start / sweep.Block - view.left) * scale - 2, -4, length, size + 8);
  }
  for (const [color, width] of [["#fff", 3], ["#181c23", 1]]) {
    [pen.strokeStyle, pen.lineWidth] = [color, width];
    pen.stroke();
  }
  pen.restore();
  pen.strokeStyle = "#5c636e";
  pen.strokeRect(0, 0, size, size);
}

function drawLabels() {
  const scale = side() / view.span;
  const stride = 2 ** Math.max(Math.ceil(Math.log2(14 / scale)), 0);
  const each = (first, put) => {
    for (let block = Math.ceil((first - 0.5) / stride) * stride; block + 0.5 < first + view.span; block += stride) {
      put(block * sweep.Block, (block + 0.5 - first) * scale);
    }
  };
  const fit = (text) => (text.length > 27 ? `${text.slice(0, 13)}…${text.slice(-13)}` : text);
  pen.fillStyle = "#181c23";
  pen.textAlign = "right";
  each(view.top, (position, y) => pen.fillText(fit(nameAt(position)), -6, y, margin.left - 8));
  pen.textAlign = "left";
  pen.rotate(-Math.PI / 2);
  each(view.left, (position, x) => pen.fillText(numberAt(position), 6, x));
  pen.rotate(Math.PI / 2);
}

function drawBar() {
  const [x, height] = [side() + 14, side() - 30];
  const shades = content.Palette.slice(0, -1);
  shades.forEach((color, i) => {
    pen.fillStyle = color;
    pen.fillRect(x, 0, 14, height * (1 - i / shades.length));
  });
  pen.fillStyle = content.Palette.at(-1);
  pen.fillRect(x, height + 16, 14, 14);
  pen.fillStyle = "#181c23";
  pen.fillText("failed", x + 20, height + 23);
  for (let i = 0; i <= 5; i++) pen.fillText(metric.print(valueAt(metric, i / 5), 4), x + 20, height * (1 - i / 5));
}

// sharesOf returns where in the square a pointer is, from 0 to 1.
const sharesOf = (event) => [(event.offsetX - margin.left) / side(), (event.offsetY - margin.top) / side()];
const inside = (shares) => shares.every((share) => share >= 0 && share < 1);

function endOf(block) {
  const [first, last] = [block * sweep.Block, Math.min((block + 1) * sweep.Block, content.Count) - 1];
  if (first < last) return `${nameAt(first)} … ${nameAt(last)}`;
  return cores[first] < 0 ? nameAt(first) : `${nameAt(first)} (core ${cores[first]})`;
}

function showTip({ row, column }, x, y) {
  const tip = $("tip");
  tip.textContent = [`from ${endOf(row)}`, `to ${endOf(column)}`, ...figuresOf(sweep, row, column)].join("\n");
  tip.hidden = false;
  tip.style.left = `${Math.max(Math.min(x + 16, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${y + 16 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 10 : y + 16}px`;
}

function hover(event) {
  const [x, y] = sharesOf(event);
  $("tip").hidden = true;
  if (!inside([x, y])) return;
  const shift = level();
  const corner = (at) => (at >> shift) << shift;
  const worst = worstWithin(metric, sweep.Side, corner(view.top + y * view.span), corner(view.left + x * view.span), 1 << shift);
  showTip(worst, event.clientX, event.clientY);
}

function showWorst() {
  const worst = worstWithin(metric, sweep.Side, 0, 0, sweep.Side);
  center(worst.row + 0.5, worst.column + 0.5, 32);
  const [box, scale] = [canvas.getBoundingClientRect(), side() / view.span];
  showTip(worst, box.left + margin.left + (worst.column + 0.5 - view.left) * scale, box.top + margin.top + (worst.row + 0.5 - view.top) * scale);
}

function search() {
  const text = $("search").value.trim().toLowerCase();
  const names = content.Hosts.map((host) => host.toLowerCase());
  // A whole name wins, so that node1 does not bring node10 along.
  const whole = (name) => name === text || name.startsWith(`${text}.`);
  const found = names.map(names.some(whole) ? whole : (name) => text !== "" && name.includes(text));
  [matches, nextMatch] = [[], 0];
  hostOf.forEach((host, position) => {
    if (!found[host]) return;
    if (matches.at(-1)?.end === position) matches.at(-1).end++;
    else matches.push({ start: position, end: position + 1 });
  });
  const count = found.filter(Boolean).length;
  $("matches").textContent = text && `${count} ${count === 1 ? "host" : "hosts"}`;
  zoom(1);
}

function visitMatch() {
  if (!matches.length) return;
  const { start, end } = matches[nextMatch++ % matches.length];
  const middle = (start + end) / 2 / sweep.Block;
  center(middle, middle, Math.max((3 * (end - start)) / sweep.Block, 32));
}

async function show() {
  canvas.setAttribute("aria-busy", "true");
  const index = $("sweep").selectedIndex;
  const loaded = sweep?.index === index ? sweep : await loadSweep(index);
  if (index !== $("sweep").selectedIndex) return;
  const scale = loaded.Side / (sweep?.Side ?? 1);
  sweep = loaded;
  for (const option of $("metric").options) option.disabled = !metricOf(sweep, option.value);
  if ($("metric").selectedOptions[0].disabled) $("metric").value = "time";
  metric = metricOf(sweep, $("metric").value);
  levels = pyramidOf(metric, sweep.Side);
  $("warnings").textContent = (sweep.Warnings ?? []).join("\n");
  $("blocks").textContent = sweep.Block > 1 ? `Each block holds the worst figures of ${sweep.Block} × ${sweep.Block} cells.` : "";
  moveTo(view.left * scale, view.top * scale, spanOf(view.span * scale));
}

function listen() {
  let grip;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    grip = { shares: sharesOf(event), ...view };
  };
  canvas.onpointerup = canvas.onpointercancel = () => (grip = null);
  canvas.onpointermove = (event) => {
    if (!grip) return hover(event);
    const [x, y] = sharesOf(event).map((share, i) => (grip.shares[i] - share) * view.span);
    moveTo(grip.left + x, grip.top + y, view.span);
  };
  canvas.onpointerleave = () => ($("tip").hidden = true);
  canvas.onwheel = (event) => {
    if (!inside(sharesOf(event))) return;
    event.preventDefault();
    zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 300)), ...sharesOf(event));
  };
  canvas.ondblclick = (event) => zoom(2, ...sharesOf(event));
  canvas.onkeydown = (event) => {
    const pan = (x, y) => () => moveTo(view.left + (x * view.span) / 8, view.top + (y * view.span) / 8, view.span);
    const closer = () => zoom(1.5);
    const keys = { ArrowLeft: pan(-1, 0), ArrowRight: pan(1, 0), ArrowUp: pan(0, -1), ArrowDown: pan(0, 1), "+": closer, "=": closer, "-": () => zoom(1 / 1.5) };
    if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  $("sweep").onchange = $("metric").onchange = show;
  $("search").oninput = search;
  $("search").onkeydown = (event) => {
    if (event.key === "Enter") visitMatch();
  };
  $("worst").onclick = showWorst;
  $("reset").onclick = () => moveTo(0, 0, sweep.Side);
  onresize = () => zoom(1);
}

function append(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function fillIn() {
  document.title = $("title").textContent = content.Title;
  $("date").textContent = content.Date;
  $("notices").textContent = (content.Notices ?? []).join("\n");
  content.Sweeps.forEach(({ Name }, i) => append($("sweep"), "option", { textContent: `${i}: ${Name}`, selected: i === content.Sweep }));
  content.Pages.forEach((src, i) => append($("pages"), "img", { src, alt: `Page ${i + 1}`, loading: "lazy", width: 595, height: 842, style: "height: auto" }));
  if (!content.Verdict) return;
  $("verdict").hidden = false;
  $("word").textContent = content.Verdict.verdict;
  $("word").style.background = content.VerdictColor;
  $("reason").textContent = content.Verdict.reason;
  for (const finding of content.Verdict.findings ?? []) {
    $("findings").hidden = false;
    const item = append($("findings").querySelector("ol"), "li");
    append(item, "strong", { textContent: `${finding.severity}: ${finding.summary}` });
    for (const textContent of [...(finding.evidence ?? []), finding.remedy]) append(item, "p", { textContent });
  }
  if (content.MoreFindings) append($("findings"), "p", { textContent: `linktest check prints ${content.MoreFindings} more.` });
}

async function start() {
  fillIn();
  [ranks, hostOf, cores] = await Promise.all([content.Ranks, content.HostOf, content.Cores].map((s) => unpack(s, new Int32Array(content.Count))));
  await show();
  listen();
}

start().catch((error) => ($("notices").textContent = `This browser cannot show the matrix: ${error}`));
