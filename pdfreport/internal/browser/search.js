// Turns what was typed into a set of cells.

// termsOf splits a text at blanks and at the commas outside brackets. A name may come with the end of its sentence.
function termsOf(text) {
  const terms = text.toLowerCase().match(/(?:[^\s,[]|\[[^\]]*\]?)+/g) ?? [];
  return terms.map((term) => term.replace(/(?<=[^:])[.;:]$/, ""));
}

// JOINS stand between two names, as in "n01 to n02" and "leaf3:17 - spine1:3".
const JOINS = ["to", "and", "with", "-"];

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
  const kinds = Object.values(content.Hosts);
  aliases ??= content.Hosts.Full.map((_, host) => kinds.map((names) => names[host].toLowerCase()).filter(Boolean));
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
  return { Runs: runsWhere((position) => wanted.has(hostOf[position])), isEnd: hosts.length === 1 };
}

// markOfRank returns that of a label such as n05.017, or nothing.
function markOfRank(term) {
  const [, host, rank] = term.match(/^(.+)\.(\d+)$/) ?? [];
  const position = host ? ranks.indexOf(Number(rank)) : -1;
  const isLabel = position >= 0 && hostsNamed(host).includes(hostOf[position]);
  return isLabel ? { Runs: [[position, position + 1]], isEnd: true } : undefined;
}

const findingOfPort = (name) =>
  content.Findings.find((f) => hasCells(f) && f.Ports?.some((port) => port.toLowerCase() === name));

const partNamed = (name) => (Object.hasOwn(content.Parts, name) ? content.Parts[name] : undefined);

// lookUp returns the cells of one term, or nothing. A whole name wins, so that node1 does not bring node10 along.
function lookUp(term) {
  const exact = findingOfPort(term) ?? partNamed(term) ?? markOfRank(term);
  if (exact) return exact;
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
  if (owner && whole) return { ...whole, remark: `the cells of ${term} are not known, so these are of its switch` };
  const partly = hostsWhere((name) => name.includes(term));
  return partly.length ? markOfHosts(partly) : undefined;
}

function union(marks) {
  if (new Set(marks).size === 1) return marks[0];
  const flags = flagsOf(marks.flatMap((mark) => mark.Runs ?? []), 1);
  const connections = new Map(marks.flatMap((mark) => mark.Connections ?? []).map((cell) => [String(cell), cell]));
  const { OneWay, Sweep } = marks.find((mark) => mark.Connections) ?? {};
  return { Runs: runsWhere((position) => flags[position]), Connections: [...connections.values()], OneWay, Sweep };
}

// findingQuoted returns the finding whose headline has all of some terms in a row, or nothing.
function findingQuoted(terms) {
  const quotes = (number) => ` ${termsOf(summaryOf(number)).join(" ")} `.includes(` ${terms.join(" ")} `);
  return content.Findings.find((f, i) => terms.length > 2 && hasCells(f) && quotes(i + 1));
}

// search returns the cells that a text names, if any, and words for what it found.
// Of two hosts or ranks, those are the cells between them.
function search(text) {
  const quoted = findingQuoted(termsOf(text));
  if (quoted) return { mark: quoted, words: extentOf(quoted) };
  const terms = termsOf(text).filter((term, i) => !JOINS.includes(term) || i === 0);
  const results = terms.map(lookUp);
  const found = results.filter(Boolean);
  const missing = terms.filter((_, i) => !results[i]);
  const all = found.length ? union(found) : undefined;
  const words = [
    all && extentOf(all),
    ...found.map((term) => term.remark),
    missing.length && `not found: ${missing.join(", ")}`,
  ];
  const isPair = terms.length === 2 && results.every((term) => term?.isEnd);
  const mark = isPair ? { Runs: found[0].Runs, Partners: found[1].Runs } : all;
  return { mark, words: words.filter(Boolean).join("; ") };
}
