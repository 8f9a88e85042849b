// Sets of cells, as marks.go describes them, and the names of ranks.

let ranks, hostOf, cores; // by position

const numberAt = (position) => String(ranks[position]).padStart(String(content.Count - 1).length, "0");
const nameAt = (position) => `${content.Hosts.Shown[hostOf[position]]}.${numberAt(position)}`;

// runsWhere returns the runs of the positions that pass a test.
function runsWhere(test) {
  const runs = [];
  for (let position = 0; position < content.Count; position++) {
    if (!test(position)) continue;
    if (runs.at(-1)?.[1] === position) runs.at(-1)[1]++;
    else runs.push([position, position + 1]);
  }
  return runs;
}

// flagsOf returns, for each group of so many positions, whether some runs have one of them.
function flagsOf(runs, group) {
  const flags = new Uint8Array(Math.ceil(content.Count / group));
  for (const [start, end] of runs) flags.fill(1, Math.floor(start / group), Math.ceil(end / group));
  return flags;
}

// reaches says whether a mark has a cell of which so many ends are among its ranks.
function reaches({ Reach }, ends) {
  if (Reach === "both") return ends === 2;
  return Reach === "one" ? ends === 1 : ends > 0;
}

function covers(mark, from, to) {
  const { Runs = [], Cells = [] } = mark;
  const has = (position) => Runs.some(([start, end]) => position >= start && position < end);
  const withinHost = mark.Reach === "both" && hostOf[from] === hostOf[to];
  if (Cells.some(([row, column]) => row === from && column === to)) return true;
  return !withinHost && reaches(mark, has(from) + has(to));
}

// faultsIn returns the findings that are faults, and that a sweep shows or that no sweep does.
const faultsIn = (index) => content.Findings.filter((f) => f.Fault && (f.Sweep === index || f.Sweep < 0));

const summaryOf = (number) => $(`finding-${number}`).querySelector("h3").textContent;
