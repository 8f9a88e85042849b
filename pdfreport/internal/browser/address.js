// Keeps the view in the address, so that a link and a reload bring it back.

let section = ""; // the last one that a link led to
let restoring = false;
let savedAt = -Infinity;
let saveTimer = 0;

function addressOfView() {
  const round = (value) => Number(value.toFixed(2));
  const fields = {
    sweep: sweep.index !== content.Sweep || finding ? String(sweep.index) : "",
    show: metric.name !== "time" && metric.name,
    finding,
    find: !finding && $("search").value,
    view: view.span < sweep.Side && [view.left, view.top, view.span].map(round).join("_"),
    cell: cursor && `${cursor.row}_${cursor.column}`,
    at: section,
  };
  return String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
}

// saveAddress waits for its turn, since browsers refuse more than about three changes a second.
function saveAddress() {
  const pause = 350;
  const save = () => {
    saveTimer = 0;
    const address = addressOfView();
    if (restoring || address === location.hash.slice(1)) return;
    savedAt = performance.now();
    history.replaceState(null, "", `#${address}`);
  };
  saveTimer ||= setTimeout(save, Math.max(savedAt + pause - performance.now(), 0));
}

// restore shows what the address says. What it lacks or garbles is as at the start.
async function restore(scroll) {
  const text = location.hash.slice(1);
  const isAnchor = text !== "" && !text.includes("=");
  if (isAnchor && sweep) {
    section = text;
    return saveAddress();
  }
  const fields = new URLSearchParams(text);
  const numbers = (name, count) => {
    const values = (fields.get(name) || "none").split("_").map(Number);
    return values.length === count && values.every(Number.isFinite) ? values : undefined;
  };
  const [number] = numbers("finding", 1) ?? [0];
  const wanted = [numbers("sweep", 1)?.[0], content.Findings[number - 1]?.Sweep, content.Sweep];
  section = isAnchor ? text : (fields.get("at") ?? "");
  restoring = true;
  const shown = await show(wanted.find((index) => content.Sweeps[index]), fields.get("show") ?? "time");
  restoring = false;
  if (!shown) return;
  mark(number, fields.get("find") ?? "");
  moveTo(...(numbers("view", 3) ?? [0, 0, sweep.Side]));
  const [row, column] = numbers("cell", 2) ?? [];
  point(row === undefined ? undefined : { row, column });
  if (scroll) $(section)?.scrollIntoView();
}
