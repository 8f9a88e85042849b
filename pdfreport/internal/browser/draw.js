// Draws the matrix on its canvas.

const canvas = $("matrix");
const pen = canvas.getContext("2d");
const [INK, MUTED, RED, WHITE] = ["#181c23", "#5c636e", "#c4161c", "#ffffff"];
const FONT = "12px system-ui, sans-serif";

const hexOf = [WHITE, ...content.Palette]; // by shade
function pixelsOf(paleness) {
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16) * (1 - paleness) + 255 * paleness;
  const bytes = hexOf.flatMap((hex) => [channel(hex, 1), channel(hex, 3), channel(hex, 5), 255]);
  return new Uint32Array(Uint8ClampedArray.from(bytes).buffer);
}
const [fullColors, paleColors] = [pixelsOf(0), pixelsOf(0.72)];

// In CSS pixels: the square of cells, and the room for the labels to its left and above it.
const square = { margin: 0, side: 1 };
const EDGE = 2; // beyond the square
const LABEL_GAP = 9; // holds the bars that mark ranks
const FEW_FRAME = 22; // the least side of the frame around one of a few marked cells
let hostLabels, pixels;

function labelAt(position) {
  const host = hostLabels[hostOf[position]];
  return hostLabels.length === content.Count ? host : `${host}.${numberAt(position)}`;
}

// layOut fits the square to the window.
function layOut() {
  const [narrowWidth, largestSide, leastSide, windowShare] = [600, 720, 240, 0.76];
  const width = $("frame").clientWidth;
  hostLabels = width < narrowWidth ? content.Hosts.Narrow : content.Hosts.Label;
  const longest = hostLabels.reduce((best, label, host) => (label.length > hostLabels[best].length ? host : best), 0);
  pen.font = FONT;
  const labelWidth = pen.measureText(labelAt(hostOf.indexOf(longest))).width;
  square.margin = Math.ceil(Math.min(labelWidth, width / 3)) + LABEL_GAP + EDGE;
  const height = Math.max(windowShare * innerHeight - square.margin, leastSide);
  square.side = clamp(Math.floor(width - square.margin - EDGE), 1, Math.floor(Math.min(height, largestSide)));
  canvas.style.width = `${square.margin + square.side + EDGE}px`;
}

const blockSize = () => square.side / view.span;

// level returns the finest level of the pyramid whose blocks are at least two pixels wide.
const level = () => Math.min(Math.max(Math.ceil(Math.log2(2 / blockSize())), 0), levels.length - 1);

// centerOf returns where in the square a block is.
const centerOf = (row, column) => [(column + 0.5 - view.left) * blockSize(), (row + 0.5 - view.top) * blockSize()];
const inSquare = (place) => place.every((at) => at >= 0 && at < square.side);

function draw() {
  const ratio = devicePixelRatio;
  canvas.width = canvas.height = Math.round((square.margin + square.side + EDGE) * ratio);
  drawCells(Math.round(square.side * ratio), Math.round(square.margin * ratio));
  pen.scale(ratio, ratio);
  pen.translate(square.margin, square.margin);
  pen.strokeStyle = MUTED;
  pen.strokeRect(-0.5, -0.5, square.side + 1, square.side + 1);
  drawLabels();
  drawBars(faultsIn(sweep.index).flatMap((fault) => fault.Runs ?? []), RED);
  if (marked && !marked.Fault) drawBars(marked.Runs ?? [], INK);
  pen.beginPath();
  pen.rect(-EDGE, -EDGE, square.side + 2 * EDGE, square.side + 2 * EDGE);
  pen.clip();
  drawRetests();
  for (const cell of fewCells()) drawFrame(...blockOfCell(cell, sweep.Block), RED, FEW_FRAME);
  if (cursor) drawFrame(cursor.row, cursor.column, INK, 10);
}

// fewCells returns the marked cells if they are too few to stand out by their colour.
function fewCells() {
  const few = 24;
  return marked && cellsOf(marked).size <= few ? [...cellsOf(marked)] : [];
}

function drawCells(size, offset) {
  if (pixels?.width !== size) pixels = new ImageData(size, size);
  const out = new Uint32Array(pixels.data.buffer);
  const shift = level();
  const { side: count, shades } = levels[shift];
  const blockAt = (first, i) => Math.min((first + ((i + 0.5) * view.span) / size) >> shift, count - 1);
  const blocks = (first) => Int32Array.from({ length: size }, (_, i) => blockAt(first, i));
  const [columns, rows] = [blocks(view.left), blocks(view.top)];
  const isMarked = hasCells(marked) ? testOf(marked, sweep.Block << shift) : () => true;
  const colorsOf = (row, column) => (isMarked(row, column) ? fullColors : paleColors);
  for (let y = 0; y < size; y++) {
    if (rows[y] === rows[y - 1]) {
      out.copyWithin(y * size, (y - 1) * size, y * size);
      continue;
    }
    for (let x = 0, color = 0; x < size; x++) {
      if (columns[x] !== columns[x - 1]) color = colorsOf(rows[y], columns[x])[shades[rows[y] * count + columns[x]]];
      out[y * size + x] = color;
    }
  }
  pen.putImageData(pixels, offset, offset);
}

function drawLabels() {
  const pitch = 14;
  const stride = 2 ** Math.max(Math.ceil(Math.log2(pitch / blockSize())), 0);
  const each = (first, put) => {
    for (let block = Math.ceil((first - 0.5) / stride) * stride; block + 0.5 < first + view.span; block += stride) {
      put(labelAt(block * sweep.Block), (block + 0.5 - first) * blockSize());
    }
  };
  const room = square.margin - LABEL_GAP;
  Object.assign(pen, { font: FONT, fillStyle: INK, textBaseline: "middle", textAlign: "right" });
  each(view.top, (label, y) => pen.fillText(label, -LABEL_GAP, y, room));
  pen.textAlign = "left";
  pen.rotate(-Math.PI / 2);
  each(view.left, (label, x) => pen.fillText(label, LABEL_GAP, x, room));
  pen.rotate(Math.PI / 2);
}

// drawBars marks runs of positions along both axes.
function drawBars(runs, color) {
  const [gap, thickness, leastLength] = [2, 4, 3];
  const along = (run, first) => {
    const [start, end] = run.map((position) => (position / sweep.Block - first) * blockSize());
    const [from, to] = [Math.max(start, 0), Math.min(end, square.side)];
    return [from, to > from ? Math.max(to - from, leastLength) : 0];
  };
  pen.fillStyle = color;
  for (const run of runs) {
    const [[x, width], [y, height]] = [along(run, view.left), along(run, view.top)];
    pen.fillRect(x, -gap - thickness, width, thickness);
    pen.fillRect(-gap - thickness, y, thickness, height);
  }
}

// drawFrame frames a block so that it shows on any colour.
function drawFrame(row, column, color, leastSize) {
  const [x, y] = centerOf(row, column);
  const size = Math.max(blockSize() - 2, leastSize);
  pen.beginPath();
  pen.rect(x - size / 2, y - size / 2, size, size);
  Object.assign(pen, { strokeStyle: WHITE, lineWidth: 4 }).stroke();
  Object.assign(pen, { strokeStyle: color, lineWidth: 2 }).stroke();
}

// drawRetests marks what became of slow cells, or of the marked ones. Marks that are larger than their cells keep apart.
function drawRetests() {
  const [leastRadius, largestRadius, apart] = [3, 9, 22];
  const radius = Math.min(Math.max(0.24 * blockSize(), leastRadius), largestRadius);
  const taken = new Set();
  for (const [at, { Cell, Outcome, Alone }] of sweep.retests) {
    if (hasCells(marked) && !covers(marked, ...Cell)) continue;
    const [x, y] = centerOf(Math.floor(at / sweep.Side), at % sweep.Side);
    const spot = blockSize() >= 4 * leastRadius ? at : [Math.floor(x / apart), Math.floor(y / apart)].join();
    const timed = sweep.layers.time.codes[at] >= content.FirstValue;
    if (!Outcome || !timed || !inSquare([x, y]) || taken.has(spot)) continue;
    taken.add(spot);
    pen.beginPath();
    if (Outcome === "cleared") {
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fillStyle = metric.ofTime ? hexOf[shadeOfValue(metric, metric.ofTime(Alone))] : MUTED;
    } else {
      for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + dx * radius, y + dy * radius);
      pen.closePath();
      pen.fillStyle = RED;
    }
    Object.assign(pen, { strokeStyle: WHITE, lineWidth: 2.5 }).stroke();
    pen.fill();
  }
}

// fillLegend sets the colour scale and the keys beside the matrix.
function fillLegend() {
  const steps = 5;
  const tick = (_, i) => {
    const value = valueAt(metric, i / steps);
    const alsoRate = metric.name === "time" && sweep.Bytes >= BULK_BYTES;
    const textContent = metric.print(value, 3) + (alsoRate ? `, ${rate(sweep.Bytes / value)}` : "");
    return Object.assign(document.createElement("li"), { textContent });
  };
  $("scale").hidden = !sweep.Measured;
  $("ramp").style.background = `linear-gradient(to top, ${content.Palette.slice(0, -1)})`;
  $("ticks").replaceChildren(...Array.from({ length: sweep.Measured ? steps + 1 : 0 }, tick));
  $("key-failed").hidden = !sweep.Failed;
  $("key-failed").firstChild.style.background = hexOf[FAILED];
  $("key-fault").hidden = !faultsIn(sweep.index).some((fault) => fault.Runs);
  for (const outcome of Object.keys(OUTCOMES)) {
    $(`key-${outcome}`).hidden = !sweep.Measured || !sweep.Retests.some((retest) => retest.Outcome === outcome);
  }
}
