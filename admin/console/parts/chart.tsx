import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import UPlot from 'uplot';
import { formatTime, compact, NO_VALUE } from '../format.js';
import { theme } from '../state/theme.js';

export interface ChartSeries {
  readonly label: string;
  readonly colour: 'teal' | 'violet' | 'amber' | 'rose';
  readonly values: (number | null)[];
}

interface ChartProps {
  title: string;
  times: number[];
  series: readonly ChartSeries[];
  format: (value: number) => string;
  /** The values are bytes, so the axis steps in powers of two. */
  isBinary?: boolean;
}

const HEIGHT_PX = 176;
const MIN_SPAN_MS = 30_000;
const FONT = '11px Inter, sans-serif';
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

/** The legend gives the latest values, or those under the pointer. */
export function Chart(props: ChartProps): VNode {
  const { title, times, series, format } = props;
  const figure = useRef<HTMLElement>(null);
  const area = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot>(null);
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  // Reversed, so that the first line is drawn on top.
  const data: UPlot.AlignedData = [times, ...series.map(({ values }) => values).toReversed()];

  useEffect(() => {
    if (figure.current === null || area.current === null) return undefined;
    const chart = new UPlot(optionsFor(props, figure.current, setPointedAt), data, area.current);
    const observer = new ResizeObserver(([entry]) => {
      chart.setSize({ width: entry?.contentRect.width ?? 0, height: HEIGHT_PX });
    });
    observer.observe(area.current);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [theme.value]);
  useEffect(() => plot.current?.setData(data), [times.at(-1)]);

  const pointedTime = pointedAt === null ? undefined : times[pointedAt];
  return (
    <figure class="card chart" ref={figure}>
      <figcaption>
        <h2>
          {title} {pointedTime !== undefined && <small>at {formatTime(pointedTime)}</small>}
        </h2>
        <ul>
          {series.map(({ label, colour, values }) => {
            const value = values.at(pointedAt ?? -1) ?? null;
            return (
              <li key={label}>
                <span class={`swatch ${colour}`} />
                {label} <b>{value === null ? NO_VALUE : format(value)}</b>
              </li>
            );
          })}
        </ul>
      </figcaption>
      <div class="plot" ref={area} aria-hidden="true" />
    </figure>
  );
}

/** CSS does not apply to a canvas, so the colours are read from the figure and its legend. */
function optionsFor(
  { format, isBinary }: ChartProps,
  figure: HTMLElement,
  onPoint: (index: number | null) => void,
): UPlot.Options {
  const { color: textColour, borderTopColor: gridColour } = getComputedStyle(figure);
  const colours = [...figure.querySelectorAll('.swatch')].map((swatch) => getComputedStyle(swatch).color).toReversed();
  const axis: UPlot.Axis = {
    stroke: textColour,
    font: FONT,
    ticks: { show: false },
    grid: { stroke: gridColour, width: 1 },
  };
  return {
    width: figure.clientWidth,
    height: HEIGHT_PX,
    ms: 1,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
    scales: {
      x: {
        range({ data: [times] }) {
          const end = times[times.length - 1] ?? Date.now();
          return [Math.min(times[0] ?? end, end - MIN_SPAN_MS), end];
        },
      },
      y: { range: (_plot, _min, max) => [0, Math.max(max * 1.12, isBinary ? 1024 : 4)] },
    },
    axes: [
      { ...axis, grid: { show: false }, size: 28, space: 90, values: (_plot, ticks) => ticks.map(formatTime) },
      {
        ...axis,
        size: isBinary ? 64 : 48,
        space: 32,
        ...(isBinary && { incrs: POWERS_OF_TWO }),
        values: (_plot, ticks) => ticks.map(isBinary ? format : compact),
      },
    ],
    series: [
      {},
      ...colours.map((colour) => ({
        stroke: colour,
        fill: colour.replace('rgb(', 'rgba(').replace(')', ', 0.08)'),
        width: 1.75,
        // A line needs two values, so the latest also gets a dot.
        points: {
          show: false,
          size: 5,
          fill: colour,
          filter: ({ data: [times] }: UPlot) => [times.length - 1],
        },
      })),
    ],
  };
}
