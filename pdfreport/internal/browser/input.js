// Answers the mouse, fingers and keys, and starts the page.

// sharesOf returns where in the square a pointer is, from 0 to 1.
function sharesOf({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top].map((at) => (at - square.margin) / square.side);
}

// blockUnder returns the worst of the blocks that show as one under a pointer, if it is in the square.
// A marked block that is too small to hit has all of its frame.
function blockUnder(event) {
  const [x, y] = sharesOf(event);
  if (!inSquare([x * square.side, y * square.side])) return undefined;
  for (const [row, column] of fewCells().map((cell) => blockOfCell(cell, sweep.Block))) {
    const apart = centerOf(row, column).map((at, i) => Math.abs(at - [x, y][i] * square.side));
    if (level() > 0 && Math.max(...apart) < FEW_FRAME / 2) return { row, column };
  }
  const shift = level();
  const span = (at) => [(at >> shift) << shift, ((at >> shift) + 1) << shift];
  return worstAmong(metric, sweep.Side, span(view.top + y * view.span), span(view.left + x * view.span));
}

function hover(event) {
  const gap = 16;
  const [tip, block] = [$("tip"), blockUnder(event)];
  tip.hidden = !block;
  if (!block) return;
  tip.textContent = describe(block);
  const below = event.clientY + gap + tip.offsetHeight <= innerHeight;
  tip.style.left = `${Math.max(Math.min(event.clientX + gap, innerWidth - tip.offsetWidth - gap), 0)}px`;
  tip.style.top = `${below ? event.clientY + gap : event.clientY - tip.offsetHeight - gap}px`;
}

// listenToPointers lets one pointer drag or tap, and two pinch.
function listenToPointers() {
  const tapPixels = 6;
  const pointers = new Map();
  let grip;
  const hold = () => {
    const [first, second = first] = [...pointers.values()];
    const middle = first.map((share, i) => (share + second[i]) / 2);
    return { middle, distance: Math.hypot(first[0] - second[0], first[1] - second[1]) };
  };
  const takeGrip = (isTap) => (grip = pointers.size ? { ...hold(), ...view, isTap } : undefined);
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, sharesOf(event));
    takeGrip(pointers.size === 1);
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return hover(event);
    pointers.set(event.pointerId, sharesOf(event));
    const { middle, distance } = hold();
    grip.isTap &&= middle.every((share, i) => Math.abs(share - grip.middle[i]) * square.side < tapPixels);
    if (grip.isTap) return;
    const span = grip.distance && distance ? spanOf((grip.span * grip.distance) / distance) : grip.span;
    const [x, y] = middle.map((share, i) => grip.middle[i] * grip.span - share * span);
    moveTo(grip.left + x, grip.top + y, span);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (grip?.isTap && event.type === "pointerup") {
      point(blockUnder(event));
      revealReadout();
    }
    pointers.delete(event.pointerId);
    takeGrip(false);
  };
  canvas.onpointerleave = onscroll = () => ($("tip").hidden = true);
  canvas.ondblclick = (event) => zoom(2, sharesOf(event));
  // The wheel alone scrolls the page. A touchpad reports a pinch as the wheel with Ctrl.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const perDoubling = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 300 : 8;
    zoom(2 ** (-event.deltaY / perDoubling), sharesOf(event));
  };
}

const ZOOM_STEP = 1.5;

function onKey(event) {
  const step = event.shiftKey ? Math.ceil(view.span / 4) : 1;
  const actions = {
    ArrowLeft: () => walk(0, -step),
    ArrowRight: () => walk(0, step),
    ArrowUp: () => walk(-step, 0),
    ArrowDown: () => walk(step, 0),
    Home: () => walk(0, -sweep.Side),
    End: () => walk(0, sweep.Side),
    Escape: () => point(undefined),
    "+": () => zoom(ZOOM_STEP),
    "=": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
  };
  if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[event.key]();
}

function listenToControls() {
  canvas.onkeydown = onKey;
  $("sweep").onchange = $("metric").onchange = () => show(Number($("sweep").value), $("metric").value);
  $("search").oninput = () => mark(0, $("search").value);
  $("search").onkeydown = (event) => {
    if (event.key === "Enter") visitMatch();
  };
  $("unmark").onclick = () => {
    mark(0, "");
    goToMatrix();
  };
  $("closer").onclick = () => zoom(ZOOM_STEP);
  $("further").onclick = () => zoom(1 / ZOOM_STEP);
  $("worst").onclick = () => {
    visitWorst();
    revealReadout();
  };
  $("reset").onclick = () => moveTo(0, 0, sweep.Side);
  onhashchange = () => restore(true);
  // A link to the address that the page has already changes nothing by itself.
  onclick = ({ target }) => void (target.closest("a")?.hash === location.hash && restore(true));
  onresize = () => {
    if (matchMedia("print").matches) return;
    layOut();
    redraw();
  };
}

function listenToText() {
  for (const button of document.querySelectorAll(".copy")) {
    button.onclick = async () => {
      const code = button.previousElementSibling;
      getSelection().selectAllChildren(code);
      // A page that came by plain HTTP has no clipboard.
      const written = navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
      button.textContent = (await written) || document.execCommand("copy") ? "Copied" : "Selected";
    };
    button.onblur = () => (button.textContent = "Copy");
  }
  let closed = [];
  onbeforeprint = () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const details of closed) details.open = true;
  };
  onafterprint = () => {
    for (const details of closed) details.open = false;
  };
}

async function start() {
  listenToText();
  const streams = [content.Ranks, content.HostOf, content.Cores];
  [ranks, hostOf, cores] = await Promise.all(streams.map((stream) => unpack(stream, new Int32Array(content.Count))));
  layOut();
  // After a reload the browser knows better where the reader was.
  await restore(performance.getEntriesByType("navigation")[0]?.type === "navigate");
  listenToPointers();
  listenToControls();
}

start().catch((error) => ($("loading").textContent = `This browser cannot show the matrix: ${error}`));
