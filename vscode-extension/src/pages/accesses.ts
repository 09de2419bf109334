// Draws which lanes of a wave go to which bank or cache line.
import type { Hit, Picture } from '../results';
import { add } from './dom';

/** Lanes that want the same word of a bank share it. */
const clashes = (hits: Hit[]) => new Set(hits.map(({ address }) => Math.floor(address / 4))).size > 1;

export function drawAccess(parent: HTMLElement, { unit, slots, hits }: Picture): void {
  const details = add(parent, 'details', '', 'access');
  add(details, 'summary', `The lanes in each ${unit}`, 'faint');
  const table = add(details, 'table');
  const head = add(table, 'tr', '', 'faint');
  const numbers = [...Array(slots).keys()];
  add(head, 'th', unit);
  numbers.forEach((slot) => add(head, 'th', String(slot)));
  for (const group of new Set(hits.map((hit) => hit.group))) {
    const row = add(table, 'tr');
    add(row, 'th', unit === 'bank' ? `group ${group}` : 'lanes', 'faint');
    for (const slot of numbers) {
      const here = hits.filter((hit) => hit.group === group && hit.slots.includes(slot));
      const cell = add(row, 'td', here.map(({ lane }) => lane).join(' '), unit === 'bank' && clashes(here) ? 'clash' : '');
      cell.title = here.map(({ lane, address }) => `lane ${lane}: byte ${address}`).join('\n');
    }
  }
}
