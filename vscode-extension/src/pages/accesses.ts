// Draws which lanes of a wave go to which bank or cache line, for the preview and for the inspector.
import type { Hit, Picture } from '../results';
import { add } from './dom';

const SLOTS_IN_A_ROW = 16;

/** Lanes that want the same word of a bank share it. */
const clashes = (hits: Hit[]) => new Set(hits.map(({ address }) => Math.floor(address / 4))).size > 1;

/** Writes three or more neighbours as a range. */
function inShort(lanes: number[]): string {
  const firsts = lanes.filter((lane) => !lanes.includes(lane - 1));
  const lasts = lanes.filter((lane) => !lanes.includes(lane + 1));
  const run = (first: number, last = first) => (last === first ? first : `${first}${last > first + 1 ? '–' : ' '}${last}`);
  return firsts.map((first, number) => run(first, lasts[number])).join(' ');
}

function drawSlots(table: HTMLElement, { unit, hits }: Picture, slots: number[]): void {
  const head = add(table, 'tr', '', 'faint');
  [unit, ...slots].forEach((label) => add(head, 'th', String(label)));
  for (const group of new Set(hits.map((hit) => hit.group))) {
    const row = add(table, 'tr');
    add(row, 'th', unit === 'bank' ? `group ${group}` : 'lanes', 'faint');
    for (const slot of slots) {
      const here = hits.filter((hit) => hit.group === group && hit.slots.includes(slot));
      const cell = add(row, 'td', inShort(here.map(({ lane }) => lane)), unit === 'bank' && clashes(here) ? 'clash' : '');
      cell.title = here.map(({ lane, address }) => `lane ${lane}: byte ${address}`).join('\n');
    }
  }
}

export function drawAccess(parent: HTMLElement, picture: Picture, line: number): HTMLDetailsElement {
  const details = add(parent, 'details', '', 'access');
  const groups = picture.unit === 'bank' ? '; only those of one group compete' : '';
  add(details, 'summary', `The wave's lanes in each ${picture.unit}, on line ${line}${groups}`, 'faint');
  const table = add(details, 'table');
  const slots = [...Array(picture.slots).keys()];
  for (let first = 0; first < slots.length; first += SLOTS_IN_A_ROW) {
    drawSlots(table, picture, slots.slice(first, first + SLOTS_IN_A_ROW));
  }
  return details;
}
