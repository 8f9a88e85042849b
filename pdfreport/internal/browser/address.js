// Keeps the view in the address, so that a link and a reload bring it back.

let restoring = false;
let saved = ""; // the address of the view, when it was last saved or restored
let seen = ""; // the address as it was then; a link changes it some time before the page is told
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
  };
  return String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
}

// saveAddress waits for its turn, since browsers refuse more than about three changes a second.
// A link to a section stays in the address until the view changes.
function saveAddress() {
  const pause = 350;
  const save = () => {
    saveTimer = 0;
    if (restoring || location.hash !== seen || addressOfView() === saved) return;
    [saved, savedAt] = [addressOfView(), performance.now()];
    history.replaceState(null, "", `#${saved}`);
    seen = location.hash;
  };
  saveTimer ||= setTimeout(save, Math.max(savedAt + pause - performance.now(), 0));
}

// restore shows what the address says, and if asked to, takes the reader there.
// What the address lacks or garbles is as at the start.
async function restore(lead) {
  seen = location.hash;
  const text = seen.slice(1);
  const isView = text.includes("=");
  if (text && !isView && sweep) return;
  const fields = new URLSearchParams(text);
  const numbers = (name, count) => {
    const values = (fields.get(name) || "none").split("_").map(Number);
    return values.length === count && values.every(Number.isFinite) ? values : undefined;
  };
  const [number] = numbers("finding", 1) ?? [0];
  const wanted = [numbers("sweep", 1)?.[0], content.Findings[number - 1]?.Sweep, content.Sweep];
  restoring = true;
  const shown = await show(wanted.find((index) => content.Sweeps[index]), fields.get("show") ?? "time");
  restoring = false;
  if (!shown) return;
  mark(number, fields.get("find") ?? "");
  moveTo(...(numbers("view", 3) ?? [0, 0, sweep.Side]));
  const [row, column] = numbers("cell", 2) ?? [];
  point(row === undefined ? loneCell() : { row, column });
  saved = addressOfView();
  if (lead && isView) goToMatrix();
  else if (lead) $(text)?.scrollIntoView(); // the matrix has moved it
}
