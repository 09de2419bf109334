// Runs inside the inspector's page.
import type { Lanes } from '../results';
import { add, byId, editor } from './dom';
import { drawLayout } from './layouts';

const DENSE_FROM = 9;
const grid = byId<HTMLTableElement>('grid');

function indices(lane: number, shape: number[]): number[] {
  const below = (axis: number) => shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  return shape.map((size, axis) => Math.floor(lane / below(axis)) % size);
}

function drawLane(cell: HTMLTableCellElement, lanes: Lanes, lane: number, heat: number): void {
  const value = lanes.values?.[lane];
  const source = lanes.sources?.[lane];
  const isMasked = lanes.masked?.[lane] ?? false;
  cell.textContent = value ?? source ?? '?';
  cell.tabIndex = 0;
  cell.classList.toggle('poison', (value ?? source) === 'poison');
  cell.classList.toggle('masked', isMasked);
  cell.style.setProperty('--heat', `${Number.isFinite(heat) ? Math.round(5 + 50 * heat) : 0}%`);
  const place = lanes.shape.length ? `[${indices(lane, lanes.shape).join(', ')}]` : '';
  const origin = isMasked ? ', masked off' : source ? `, from ${source}` : '';
  const description = `${lanes.name}${place}${value ? ` = ${value}` : ''}${origin}`;
  cell.onmouseenter = cell.onfocus = () => (byId('lane').textContent = description);
}

function draw(lanes: Lanes | null): void {
  byId('title').textContent = lanes ? `${lanes.name} : ${lanes.type}` : '';
  byId('note').textContent = lanes ? lanes.note : 'Put the cursor on a value.';
  byId('lane').textContent = '';
  grid.replaceChildren();
  byId('switch').hidden = !lanes?.values;
  drawLayout(lanes?.layout);
  const cells = lanes?.values ?? lanes?.sources;
  if (!lanes || !cells?.length) {
    return;
  }
  const finite = cells.filter((_, lane) => !lanes.masked?.[lane]).map(Number).filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const columns = lanes.shape.at(-1) ?? 1;
  grid.classList.toggle('dense', columns >= DENSE_FROM);
  const top = grid.insertRow();
  ['', ...Array(columns).keys()].forEach((label) => add(top, 'th', String(label)));
  for (let first = 0; first < cells.length; first += columns) {
    const row = grid.insertRow();
    add(row, 'th', indices(first, lanes.shape).slice(0, -1).join(', '));
    for (let lane = first; lane < first + columns; lane++) {
      drawLane(row.insertCell(), lanes, lane, (Number(cells[lane]) - low) / (high - low));
    }
  }
}

byId('heat').onchange = () => grid.classList.toggle('plain');
window.addEventListener('message', (event: MessageEvent<Lanes | null>) => draw(event.data));
editor.postMessage('ready');
