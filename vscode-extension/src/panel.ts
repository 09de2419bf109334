// Runs inside the inspector's page. All that comes from the user's file is set as text, never as markup.
import type { Lanes } from './lanes';

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

const element = (id: string) => document.getElementById(id) as HTMLElement;
const grid = element('grid') as HTMLTableElement;

function indices(lane: number, shape: number[]): number[] {
  const below = (axis: number) => shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  return shape.map((size, axis) => Math.floor(lane / below(axis)) % size);
}

function heading(row: HTMLTableRowElement, text: string): void {
  row.appendChild(document.createElement('th')).textContent = text;
}

function drawLane(cell: HTMLTableCellElement, lanes: Lanes, lane: number, heat: number): void {
  const value = lanes.values?.[lane];
  const source = lanes.sources?.[lane];
  cell.textContent = value ?? source ?? '?';
  cell.tabIndex = 0;
  cell.classList.toggle('poison', (value ?? source) === 'poison');
  cell.style.setProperty('--heat', `${Number.isFinite(heat) ? Math.round(5 + 50 * heat) : 0}%`);
  const place = lanes.shape.length ? `[${indices(lane, lanes.shape).join(', ')}]` : '';
  const description = `${lanes.name}${place}${value ? ` = ${value}` : ''}${source ? `, from ${source}` : ''}`;
  cell.onmouseenter = cell.onfocus = () => (element('lane').textContent = description);
}

function draw(lanes: Lanes | null): void {
  element('title').textContent = lanes ? `${lanes.name} : ${lanes.type}` : '';
  element('note').textContent = lanes ? lanes.note : 'Put the cursor on a value.';
  element('lane').textContent = '';
  grid.replaceChildren();
  const cells = lanes?.values ?? lanes?.sources;
  if (!lanes || !cells?.length) {
    return;
  }
  const finite = cells.map(Number).filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const columns = lanes.shape.at(-1) ?? 1;
  const top = grid.insertRow();
  ['', ...Array(columns).keys()].forEach((label) => heading(top, String(label)));
  for (let first = 0; first < cells.length; first += columns) {
    const row = grid.insertRow();
    heading(row, indices(first, lanes.shape).slice(0, -1).join(', '));
    for (let lane = first; lane < first + columns; lane++) {
      drawLane(row.insertCell(), lanes, lane, (Number(cells[lane]) - low) / (high - low));
    }
  }
}

element('heat').onchange = () => grid.classList.toggle('plain');
window.addEventListener('message', (event: MessageEvent<Lanes | null>) => draw(event.data));
acquireVsCodeApi().postMessage('ready');
