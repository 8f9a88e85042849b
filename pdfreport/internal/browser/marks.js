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

// once returns a function that is worked out once for each mark.
function once(work) {
  const known = new WeakMap();
  return (mark) => known.get(mark) ?? known.set(mark, work(mark)).get(mark);
}

// cellsOf returns the cells of a mark's connections, each as row × ranks + column.
const cellsOf = once(({ Connections = [], OneWay }) => {
  const cells = new Set();
  for (const [row, column] of Connections) {
    cells.add(row * content.Count + column);
    if (!OneWay) cells.add(column * content.Count + row);
  }
  return cells;
});

// blockOfCell returns the row and column of one of those cells, among blocks of so many ranks.
const blockOfCell = (cell, group) => [cell / content.Count, cell % content.Count].map((at) => Math.floor(at / group));

// testOf returns the function that says whether a mark has a cell in a block of so many ranks a side.
function testOf(mark, group) {
  const { Runs = [], Leaving, Partners = [[0, content.Count]] } = mark; // a search may give Partners
  const own = flagsOf(Runs, group);
  const partners = Leaving ? own.map((flag) => 1 - flag) : flagsOf(Partners, group);
  const blocks = new Set();
  for (const cell of cellsOf(mark)) {
    const [row, column] = blockOfCell(cell, group);
    blocks.add(row * own.length + column);
  }
  return (row, column) =>
    (own[row] && partners[column]) || (partners[row] && own[column]) || blocks.has(row * own.length + column);
}

const cellTestOf = once((mark) => testOf(mark, 1));
const covers = (mark, from, to) => cellTestOf(mark)(from, to);
const hasCells = (mark) => Boolean(mark?.Runs?.length || mark?.Connections?.length);

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// extentOf counts what a mark has. A connection is what a finding counts: both cells of a pair, unless it is one way.
function extentOf(mark) {
  const flags = flagsOf(mark.Runs ?? [], 1);
  const own = hostOf.filter((_, position) => flags[position]);
  const hosts = new Set(own);
  const areWhole = hostOf.every((host, position) => flags[position] || !hosts.has(host));
  const ends = areWhole ? counted(hosts.size, "host") : counted(own.length, "rank");
  const connections = mark.Connections?.length;
  const cells = connections && `${counted(connections, "connection")} in ${counted(cellsOf(mark).size, "cell")}`;
  return [hosts.size && ends, cells].filter(Boolean).join(" and ");
}

// faultsIn returns the findings that are faults, and that a sweep shows or that no sweep does.
const faultsIn = (index) => content.Findings.filter((f) => f.Fault && (f.Sweep === index || f.Sweep < 0));

const summaryOf = (number) => $(`finding-${number}`).querySelector("h3").textContent;
