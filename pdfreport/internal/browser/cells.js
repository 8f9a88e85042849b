"use strict";
// Unpacks the cells that matrix.go packed, and turns them into shades and words.

const content = JSON.parse(document.getElementById("content").textContent);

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
  if (!layer) return null;
  const Codes = layer.Step < 1e-3 ? Uint32Array : Uint16Array;
  const codes = await unpack(layer.Codes, new Codes(side * side));
  return { ...layer, codes, value: (code) => content.Origin * Math.exp(layer.Step * (code - content.FirstValue)) };
}

async function loadSweep(index) {
  const sweep = content.Sweeps[index];
  const [time, deviation, samples] = await Promise.all([sweep.Time, sweep.Deviation, sweep.Samples].map((l) => loadLayer(l, sweep.Side)));
  return { ...sweep, index, time, deviation, samples };
}

function inUnits(value, factor, names, digits) {
  const rounded = () => Number(value.toPrecision(digits));
  let unit = 0;
  for (; rounded() >= factor && unit < names.length - 1; unit++) value /= factor;
  return `${rounded()} ${names[unit]}`;
}

const seconds = (t, digits) => (t > 2 * content.Origin ? inUnits(t * 1e9, 1000, ["ns", "us", "ms", "s"], digits) : "0");
const rate = (r, digits) => inUnits(r, 1024, ["B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s"], digits);

// metricOf returns how a sweep shows a figure, or null if it has none. Its scale runs from best to worst.
function metricOf(sweep, name) {
  const over = (layer, more) =>
    layer && { layer, best: layer.Low, worst: layer.High, log: layer.Log, value: layer.value, print: seconds, ...more };
  const { time, deviation, samples, Bytes } = sweep;
  switch (name) {
    case "bandwidth":
      return Bytes > 0 ? over(time, { best: Bytes / time.Low, worst: Bytes / time.High, value: (c) => Bytes / time.value(c), print: rate }) : null;
    case "deviation":
      return over(deviation);
    case "samples":
      return over(samples, { best: samples?.High, worst: 0, print: (n) => String(Math.round(n)) });
    default:
      return over(time);
  }
}

// valueAt returns the value at a share of the way from best to worst.
function valueAt({ best, worst, log }, share) {
  return log ? best * (worst / best) ** share : best + share * (worst - best);
}

function shadeOf({ best, worst, log, value }, code) {
  if (code < content.FirstValue) return code ? FAILED : UNTESTED;
  const share = log ? Math.log(value(code) / best) / Math.log(worst / best) : (value(code) - best) / (worst - best);
  return 1 + Math.round(253 * Math.min(Math.max(share, 0), 1));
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

// worstWithin returns the worst block of a square of them.
function worstWithin(metric, side, top, left, size) {
  const { codes } = metric.layer;
  const sign = metric.value(content.FirstValue + 1) > metric.value(content.FirstValue) === metric.worst > metric.best ? 1 : -1;
  let worst = { row: top, column: left };
  let highest = -Infinity;
  for (let row = top; row < Math.min(top + size, side); row++) {
    for (let column = left; column < Math.min(left + size, side); column++) {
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
  const code = sweep.time.codes[at];
  if (!code) return ["not tested"];
  if (code < content.FirstValue) return [`failed: ${content.Causes[code - 1] || "cause unknown"}`];
  return ["time", "bandwidth", "deviation", "samples"].flatMap((name) => {
    const metric = metricOf(sweep, name);
    const digits = name === "deviation" ? 2 : sweep.Digits;
    return metric?.layer.codes[at] ? [`${name}: ${metric.print(metric.value(metric.layer.codes[at]), digits)}`] : [];
  });
}
