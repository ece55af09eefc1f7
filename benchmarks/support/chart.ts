import { availableParallelism, cpus } from 'node:os';

const WIDTH = 760;
const MARGIN = 16;
const LINE = 22;
const BAR = 16;
const GROUP_GAP = 12;
const CHARACTER = 7.5;
const ROOM_FOR_FIGURE = 80;
/** The Okabe-Ito palette, which colour-blind readers can tell apart. */
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00'];

/** Groups of bars from zero, each with its figure beside it. */
export interface Chart {
  /** The name of the chart's file. */
  readonly name: string;
  readonly title: string;
  /** By the group's label, and then by series. */
  readonly groups: ReadonlyMap<string, Readonly<Record<string, number>>>;
}

/** The chart names the machine, and has its own background so that it is legible on a dark page. */
export function svgOf({ title, groups }: Chart, scale: number): string {
  const bars = [...groups.values()].flatMap((group) => Object.entries(group));
  const series = [...new Set(bars.map(([name]) => name))];
  const colourOf = (name: string): string | undefined => COLOURS[series.indexOf(name) % COLOURS.length];
  const left = 2 * MARGIN + CHARACTER * Math.max(...Array.from(groups.keys(), (label) => label.length));
  const perUnit = (WIDTH - left - ROOM_FOR_FIGURE) / (Math.max(...bars.map(([, value]) => value)) || 1);
  const machine = `${cpus()[0]?.model}, ${availableParallelism()} cores, Node ${process.versions.node}`;

  const parts = [
    text(MARGIN, MARGIN, title, 'font-size="15" font-weight="bold"'),
    text(MARGIN, MARGIN + LINE, scale < 1 ? `A trial at scale ${scale}; ${machine}` : machine, 'fill="#666"'),
  ];
  let y = MARGIN + 2 * LINE;
  if (series.length > 1) {
    let x = MARGIN;
    for (const name of series) {
      parts.push(bar(x, y, BAR, colourOf(name)), text(x + LINE, y, name));
      x += LINE + MARGIN + CHARACTER * name.length;
    }
    y += LINE;
  }
  for (const [label, group] of groups) {
    y += GROUP_GAP;
    parts.push(text(left - GROUP_GAP, y + ((Object.keys(group).length - 1) * BAR) / 2, label, 'text-anchor="end"'));
    for (const [name, value] of Object.entries(group)) {
      const figure = value.toLocaleString('en', { maximumSignificantDigits: 3 });
      parts.push(bar(left, y, value * perUnit, colourOf(name)), text(left + value * perUnit + 6, y, figure));
      y += BAR;
    }
  }
  const size = `width="${WIDTH}" height="${y + MARGIN}" viewBox="0 0 ${WIDTH} ${y + MARGIN}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} role="img" font-family="sans-serif" font-size="12" fill="#222">`,
    `<title>${escape(title)}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}

function bar(x: number, top: number, width: number, colour: string | undefined): string {
  return `<rect x="${x}" y="${top + 1}" width="${width.toFixed(1)}" height="${BAR - 2}" fill="${colour}"/>`;
}

function text(x: number, top: number, words: string, attributes: string = ''): string {
  return `<text x="${x.toFixed(1)}" y="${top + BAR - 4}" ${attributes}>${escape(words)}</text>`;
}

function escape(words: string): string {
  return words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}
