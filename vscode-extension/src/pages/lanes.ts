// Runs inside the inspector's page.
import type { Access, Lanes, LastWrite, ThreadRow, ToInspector } from '../results';
import { drawAccess } from './accesses';
import { add, byId, editor } from './dom';
import { COLOURS, drawLayout } from './layouts';
import { drawPickers } from './pickers';

const DENSE_FROM = 9;
const SCALARS_IN_A_ROW = 8;
const grid = byId<HTMLTableElement>('grid');
const byWriter = byId<HTMLInputElement>('writers');
let shown: Lanes | undefined;

function indices(lane: number, shape: number[], origin: number[] = []): number[] {
  const below = (axis: number) => shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  return shape.map((size, axis) => (Math.floor(lane / below(axis)) % size) + (origin[axis] ?? 0));
}

function laneName({ name, shape, buffer }: Lanes, lane: number): string {
  return shape.length ? `${name}[${indices(lane, shape, buffer?.origin).join(', ')}]` : name;
}

/** Gives a text's place between the least and the greatest of these. */
function heatAmong(texts: string[]): (text: string | undefined) => number {
  const finite = texts.map(Number).filter(Number.isFinite);
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  return (text) => (Number(text) - low) / (high - low);
}

function drawCell(row: HTMLTableRowElement, text: string, heat: number, description: string): HTMLElement {
  const cell = add(row, 'td', text, text === 'poison' ? 'poison' : '');
  cell.tabIndex = 0;
  cell.style.setProperty('--heat', `${Number.isFinite(heat) ? Math.round(5 + 50 * heat) : 0}%`);
  cell.onmouseenter = cell.onfocus = () => (byId('lane').textContent = description);
  return cell;
}

function drawHead(corner: string, labels: string[]): void {
  grid.classList.toggle('dense', labels.length >= DENSE_FROM);
  const top = grid.insertRow();
  [corner, ...labels].forEach((label) => add(top, 'th', label));
}

const writeText = ({ thread, wave, block, line }: LastWrite) =>
  `last written on line ${line + 1} by thread ${thread} (wave ${wave}) of block (${block.join(', ')})`;

function drawLane(row: HTMLTableRowElement, lanes: Lanes, lane: number, heat: number, showsWriters: boolean): void {
  const [value, source, writer] = [lanes.values?.[lane], lanes.sources?.[lane], lanes.buffer?.writers[lane]];
  const isMasked = lanes.masked?.[lane] ?? false;
  const facts = [isMasked && 'masked off', source && `from ${source}`, writer && writeText(writer)];
  const description = [laneName(lanes, lane) + (value ? ` = ${value}` : ''), ...facts].filter(Boolean).join(', ');
  const text = showsWriters ? String(writer?.thread ?? '') : (value ?? source ?? '?');
  const cell = drawCell(row, text, showsWriters ? NaN : heat, description);
  cell.classList.toggle('masked', isMasked);
  if (showsWriters && writer) {
    cell.classList.add('register', COLOURS[writer.wave % COLOURS.length] ?? '');
  }
}

function drawLanes(lanes: Lanes, cells: string[], showsWriters: boolean): void {
  const heat = heatAmong(cells.filter((_, lane) => !lanes.masked?.[lane]));
  const [columns, origin] = [lanes.shape.at(-1) ?? 1, lanes.buffer?.origin];
  drawHead('', [...Array(columns).keys()].map((column) => String(column + (origin?.at(-1) ?? 0))));
  for (let first = 0; first < cells.length; first += columns) {
    const row = grid.insertRow();
    add(row, 'th', indices(first, lanes.shape, origin).slice(0, -1).join(', '));
    for (let lane = first; lane < first + columns; lane++) {
      drawLane(row, lanes, lane, heat(cells[lane]), showsWriters);
    }
  }
}

/** A row for each thread of the wave, and a column for each lane. Scalars share rows, so that all are in view. */
function drawThreads(lanes: Lanes, threads: ThreadRow[]): void {
  const heat = heatAmong(threads.flatMap((thread) => thread.values ?? []));
  const columns = [...Array(lanes.shape.reduce((a, b) => a * b, 1)).keys()];
  const across = lanes.shape.length ? 1 : SCALARS_IN_A_ROW;
  const labels = columns.map((lane) => indices(lane, lanes.shape).join(','));
  drawHead('thread', across > 1 ? [...Array(across).keys()].map((step) => `+${step}`) : labels);
  let row: HTMLTableRowElement | undefined;
  for (const { number, id, values } of threads) {
    if (!row || number % across === 0) {
      add((row = grid.insertRow()), 'th', String(number));
    }
    for (const lane of columns) {
      const [value, source] = [values?.[lane], lanes.sources?.[lane]];
      const fact = value ? ` = ${value}${source ? `, from ${source}` : ''}` : ' is not computed';
      const description = `Thread (${id.join(', ')}): ${laneName(lanes, lane)}${fact}`;
      drawCell(row, value ?? '', heat(value), description).classList.toggle('masked', !values);
    }
  }
}

function draw(lanes: Lanes | undefined, note: string): void {
  const hasWriters = lanes?.buffer?.writers.some(Boolean) ?? false;
  const showsWriters = hasWriters && byWriter.checked;
  shown = lanes;
  byId('title').textContent = lanes ? `${lanes.name} : ${lanes.type}` : '';
  byId('note').textContent = note + (showsWriters ? ' A number is a thread, and a colour a wave.' : '');
  byId('lane').textContent = '';
  byId('switch').hidden = showsWriters || !(lanes?.values ?? lanes?.threads);
  byId('by-writer').hidden = !hasWriters;
  grid.replaceChildren();
  grid.classList.toggle('threads', Boolean(lanes?.threads));
  drawPickers(lanes?.pickers ?? []);
  drawLayout(lanes?.layout);
  // Beside a matrix instruction's layouts, the 64 rows of a wave would hide them.
  byId('scroller').classList.toggle('short', Boolean(lanes?.layout));
  const cells = lanes?.values ?? lanes?.sources;
  if (lanes?.threads) {
    drawThreads(lanes, lanes.threads);
  } else if (lanes && cells?.length) {
    drawLanes(lanes, cells, showsWriters);
  }
}

function drawAdvice(access: Access | null): void {
  const parent = byId('access');
  parent.replaceChildren();
  if (!access?.advice.length) {
    return;
  }
  if (!shown) {
    byId('note').textContent = '';
  }
  add(parent, 'h2', `The access of line ${access.line}, on ${access.target}`);
  for (const { severity, line, message, picture } of access.advice) {
    // One remark stands for several accesses, and tells of the worst.
    add(parent, 'p', line === access.line ? message : `Line ${line}: ${message}`, `remark ${severity}`);
    if (picture) {
      drawAccess(parent, picture, line).open = true;
    }
  }
}

function receive(message: ToInspector): void {
  document.body.classList.toggle('busy', message.kind === 'busy');
  if (message.kind === 'access') {
    drawAdvice(message.access);
  } else if (message.kind === 'lanes') {
    drawAdvice(null);
    draw(message.lanes, message.lanes.note);
  } else if (message.kind === 'message') {
    drawAdvice(null);
    draw(undefined, message.text);
  }
}

byId('heat').onchange = () => grid.classList.toggle('plain');
byWriter.onchange = () => draw(shown, shown?.note ?? '');
window.addEventListener('message', (event: MessageEvent<ToInspector>) => receive(event.data));
editor.postMessage('ready');
