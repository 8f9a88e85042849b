// Turns what was typed into a set of cells.

// termsOf splits a text at blanks and at the commas outside brackets.
const termsOf = (text) => text.toLowerCase().match(/(?:[^\s,[]|\[[^\]]*\]?)+/g) ?? [];

// matcherOf returns the test for the names that a term stands for. A host list is never expanded, so it may be huge.
function matcherOf(term) {
  const pieces = term.split(/\[([^\]]*)\]/);
  if (pieces.length === 1) return (name) => name === term;
  const within = (digits, span) => {
    const [low, high = low] = span.trim().split("-");
    const number = Number(digits);
    return number >= Number(low) && number <= Number(high) && digits === String(number).padStart(low.length, "0");
  };
  const matches = (rest, piece) => {
    if (!rest.startsWith(pieces[piece])) return false;
    rest = rest.slice(pieces[piece].length);
    if (piece === pieces.length - 1) return rest === "";
    const spans = pieces[piece + 1].split(",");
    return [...rest.match(/^\d*/)[0]].some((_, last) => {
      const digits = rest.slice(0, last + 1);
      return spans.some((span) => within(digits, span)) && matches(rest.slice(last + 1), piece + 2);
    });
  };
  return (name) => matches(name, 0);
}

const withoutDomain = (name) => name.replace(/\.[^\]]*$/, "");

let aliases; // by host, in lower case

function hostsWhere(test) {
  const { Full, Shown, Node } = content.Hosts;
  aliases ??= Full.map((name, i) => [name, Shown[i], Node[i]].filter(Boolean).map((alias) => alias.toLowerCase()));
  return aliases.flatMap((names, host) => (names.some(test) ? [host] : []));
}

// hostsNamed returns the hosts of a name or a host list, whether or not either side has the domain.
function hostsNamed(term) {
  const [whole, bare] = [matcherOf(term), matcherOf(withoutDomain(term))];
  const tests = [whole, (name) => whole(withoutDomain(name)), bare, (name) => bare(withoutDomain(name))];
  // The last two would take any address for any other in its network.
  for (const test of /^[\d.]+$/.test(term) ? [whole] : tests) {
    const hosts = hostsWhere(test);
    if (hosts.length) return hosts;
  }
  return [];
}

function markOfHosts(hosts) {
  const wanted = new Set(hosts);
  return { Runs: runsWhere((position) => wanted.has(hostOf[position])), hosts };
}

const partNamed = (name) => (Object.hasOwn(content.Parts, name) ? content.Parts[name] : undefined);

// lookUp returns the cells of one term, or nothing. A whole name wins, so that node1 does not bring node10 along.
function lookUp(term) {
  if (partNamed(term)) return partNamed(term);
  const [, owner, port] = term.match(/^(.*?)[:/](.+)$/) ?? [];
  const hosts = hostsNamed(owner ?? term);
  if (hosts.length && partNamed(port)?.Runs) {
    const [wanted, using] = [new Set(hosts), flagsOf(partNamed(port).Runs, 1)];
    return { Runs: runsWhere((position) => using[position] && wanted.has(hostOf[position])) };
  }
  if (hosts.length) return markOfHosts(hosts);
  const named = matcherOf(term);
  const parts = Object.keys(content.Parts).filter((name) => named(name) || name.startsWith(`${term}:`));
  if (parts.length) return union(parts.map(partNamed));
  const whole = partNamed(term.slice(0, term.lastIndexOf(":")));
  if (owner && whole) return { ...whole, remark: `the run does not know ${term}, so this is all of its switch` };
  const partly = hostsWhere((name) => name.includes(term));
  return partly.length ? markOfHosts(partly) : undefined;
}

function union(marks) {
  if (marks.length === 1) return marks[0];
  const flags = flagsOf(marks.flatMap((mark) => mark.Runs ?? []), 1);
  return { Runs: runsWhere((position) => flags[position]), Cells: marks.flatMap((mark) => mark.Cells ?? []) };
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// search returns the cells that a text names, if any, and words for what it found.
// Of two hosts, those are the cells between them, and ends has the runs of each.
function search(text) {
  const terms = termsOf(text).filter((term, i) => term !== "to" || i === 0); // as in "n01 to n02"
  const results = terms.map(lookUp);
  const found = results.filter(Boolean);
  const missing = terms.filter((_, i) => !results[i]);
  const mark = found.length ? { ...union(found) } : undefined;
  const hosts = new Set();
  for (const [start, end] of mark?.Runs ?? []) hostOf.subarray(start, end).forEach((host) => hosts.add(host));
  if (terms.length === 2 && hosts.size === 2 && found.every((term) => term.hosts?.length === 1)) {
    Object.assign(mark, { Reach: "both", ends: found.map((term) => term.Runs) });
  }
  const words = [
    hosts.size && counted(hosts.size, "host"),
    mark?.Cells?.length && counted(mark.Cells.length, "connection"),
    ...found.map((term) => term.remark),
    missing.length && `not found: ${missing.join(", ")}`,
  ];
  return { mark, words: words.filter(Boolean).join("; ") };
}
