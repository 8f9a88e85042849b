// Unpacks the cells that matrix.go packed, and turns them into shades and words.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);

// The shades between these two stand for values, and higher is worse.
const UNTESTED = 0;
const FAILED = 255;

async function unpack(base64, numbers) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  for (let i = 0, at = 0, previous = 0; i < numbers.length; i++) {
    let zigzag = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = bytes[at++];
      zigzag |= (byte & 127) << shift;
    }
    numbers[i] = previous += (zigzag >>> 1) ^ -(zigzag & 1);
  }
  return numbers;
}

// loadLayer returns a layer with its codes unpacked, and the function that gives a code's value.
async function loadLayer(layer, side) {
  const Codes = layer.Step < 1e-3 ? Uint32Array : Uint16Array;
  const codes = await unpack(layer.Codes, new Codes(side * side));
  const value = (code) => content.Origin * Math.exp(layer.Step * (code - content.FirstValue));
  return { ...layer, codes, value };
}

async function loadSweep(index) {
  const sweep = content.Sweeps[index];
  const layers = {};
  for (const [name, layer] of Object.entries(sweep.Layers)) layers[name] = await loadLayer(layer, sweep.Side);
  const retests = new Map();
  for (const retest of sweep.Retests) {
    const at = blockOf(sweep, retest.Cell[0]) * sweep.Side + blockOf(sweep, retest.Cell[1]);
    retest.Outcome = outcomeOf(index, retest);
    if (retests.get(at)?.Outcome !== "slow") retests.set(at, retest);
  }
  return { ...sweep, index, layers, retests };
}

const blockOf = (sweep, position) => Math.floor(position / sweep.Block);

function inUnits(value, factor, names, digits) {
  const rounded = () => Number(value.toPrecision(digits));
  let unit = 0;
  for (; rounded() >= factor && unit < names.length - 1; unit++) value /= factor;
  return `${rounded()} ${names[unit]}`;
}

const seconds = (t, digits) => (t > 2 * content.Origin ? inUnits(t * 1e9, 1000, ["ns", "us", "ms", "s"], digits) : "0");
const RATES = {
  bits: (bytes) => inUnits(8 * bytes, 1000, ["bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"], 3),
  bytes: (bytes) => inUnits(bytes, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"], 3),
  binary: (bytes) => inUnits(bytes, 1024, ["B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"], 3),
};
const rate = RATES[content.Units] ?? RATES.bits;

// From this size on, bandwidth says more than time.
const BULK_BYTES = 16384;

// The figures that a matrix can show, by the name that the address has for them.
const METRICS = {
  time: "time",
  bandwidth: "bandwidth",
  deviation: "standard deviation",
  samples: "samples",
  p50: "median",
  p99: "99th percentile",
  p999: "99.9th percentile",
};

// metricOf returns how a sweep shows a figure, or nothing if it has none. Its scale runs from best to worst.
// ofTime is set where the figure follows from the time of a message.
function metricOf(sweep, name) {
  const layer = sweep.layers[name === "bandwidth" ? "time" : name];
  if (!layer) return undefined;
  const plain = { name, layer, best: layer.Low, worst: layer.High, log: layer.Log, value: layer.value, print: seconds };
  const ofTime = (time) => sweep.Bytes / time;
  switch (name) {
    case "time":
      return { ...plain, ofTime: (time) => time };
    case "bandwidth": {
      const scale = { best: ofTime(layer.Low), worst: ofTime(layer.High) };
      const value = (code) => ofTime(layer.value(code));
      return sweep.Bytes > 0 && sweep.Measured ? { ...plain, ...scale, ofTime, value, print: rate } : undefined;
    }
    case "samples":
      return { ...plain, best: layer.High, worst: 0, print: (count) => String(Math.round(count)) };
    default:
      return plain;
  }
}

// valueAt returns the value at a share of the way from best to worst.
function valueAt({ best, worst, log }, share) {
  return log ? best * (worst / best) ** share : best + share * (worst - best);
}

function shadeOfValue({ best, worst, log }, value) {
  const share = log ? Math.log(value / best) / Math.log(worst / best) : (value - best) / (worst - best);
  return 1 + Math.round(253 * Math.min(Math.max(share, 0), 1));
}

function shadeOf(metric, code) {
  if (code < content.FirstValue) return code ? FAILED : UNTESTED;
  return shadeOfValue(metric, metric.value(code));
}

// pyramidOf returns the shades of all blocks, then of ever coarser levels in which
// four become their worst. Drawing from a level costs the same for any number of ranks.
function pyramidOf(metric, side) {
  const codes = metric.layer.codes;
  let shades = new Uint8Array(codes.length);
  if (codes instanceof Uint16Array) {
    const table = Uint8Array.from({ length: 1 << 16 }, (_, code) => shadeOf(metric, code));
    for (let i = 0; i < codes.length; i++) shades[i] = table[codes[i]];
  } else {
    for (let i = 0; i < codes.length; i++) shades[i] = shadeOf(metric, codes[i]);
  }
  const levels = [{ side, shades }];
  while (side > 1) {
    const half = (side + 1) >> 1;
    const coarse = new Uint8Array(half * half);
    for (let y = 0; y < side; y++) {
      for (let x = 0, from = y * side, to = (y >> 1) * half; x < side; x++) {
        if (shades[from + x] > coarse[to + (x >> 1)]) coarse[to + (x >> 1)] = shades[from + x];
      }
    }
    levels.push({ side: (side = half), shades: (shades = coarse) });
  }
  return levels;
}

// worstAmong returns the worst block of a rectangle of them. A span is the first, and the one after the last.
function worstAmong(metric, side, [top, bottom], [left, right]) {
  const { codes } = metric.layer;
  const rising = metric.value(content.FirstValue + 1) > metric.value(content.FirstValue);
  const sign = rising === metric.worst > metric.best ? 1 : -1;
  let worst = { row: top, column: left };
  let highest = -Infinity;
  for (let row = top; row < Math.min(bottom, side); row++) {
    for (let column = left; column < Math.min(right, side); column++) {
      const code = codes[row * side + column];
      if (code && code < content.FirstValue) return { row, column };
      if (code && sign * code > highest) [highest, worst] = [sign * code, { row, column }];
    }
  }
  return worst;
}

// figuresOf returns the lines that describe a block.
function figuresOf(sweep, row, column) {
  const at = row * sweep.Side + column;
  const code = sweep.layers.time.codes[at];
  if (!code) return ["not tested"];
  if (code < content.FirstValue) return [`failed: ${content.Causes[code - 1] || "cause unknown"}`];
  return Object.entries(METRICS).flatMap(([name, words]) => {
    const metric = metricOf(sweep, name);
    const own = metric?.layer.codes[at];
    return own ? [`${words}: ${metric.print(metric.value(own), metric.layer.Digits)}`] : [];
  });
}

// outcomeOf says what retests made of a cell that was slow. A fault's cell is held to what the fault expects of it,
// and any other to the median. A healthy verdict has explained all that stays slower than that, as by its distance.
function outcomeOf(index, { Cell, First, Alone, Failed }) {
  const fault = faultsIn(index).find((f) => f.Expected && f.Sweep === index && covers(f, ...Cell));
  const sound = fault?.Expected ?? content.Sweeps[index].Median;
  if (Failed || (Alone > content.Threshold * sound && !content.Healthy)) return "slow";
  return First > content.Threshold * Alone ? "cleared" : undefined;
}

const OUTCOMES = { cleared: "A spike: the retest cleared it.", slow: "Retests did not clear it." };

// retestLines returns the lines that describe the retests of a cell.
function retestLines(sweep, { Times = [], OneWay = [], Failed = [], Alone, Outcome }) {
  const timing = (time) => seconds(time, 3) + (sweep.Bytes > 0 ? ` (${rate(sweep.Bytes / time)})` : "");
  const lines = [];
  if (Times.length === 1) lines.push(`retested alone: ${timing(Alone)}`);
  if (Times.length > 1) lines.push(`retested alone, median of ${Times.length}: ${timing(Alone)}`);
  if (OneWay.length) lines.push(`retested one way: ${timing(Math.min(...OneWay))}`);
  if (Failed.length) lines.push(`retest failed: ${Failed[0] || "cause unknown"}`);
  return Outcome ? [...lines, OUTCOMES[Outcome]] : lines;
}
