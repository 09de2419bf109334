// Draws which lane and register hold each element of a matrix instruction's operands.
import type { Layout, Operand } from '../results';
import { add, byId } from './dom';

export const COLOURS = ['blue', 'orange', 'green', 'purple', 'yellow', 'red'];

/** The parts of one register share a colour. */
const registerOf = (operand: Operand, slot: number) => operand.registers[slot]?.split('.')[0] ?? '';

function paint(element: HTMLElement, operand: Operand, register: string): void {
  const first = operand.registers.map((_, slot) => registerOf(operand, slot));
  const colour = COLOURS[[...new Set(first)].indexOf(register) % COLOURS.length] ?? '';
  element.classList.add('register', colour);
}

function drawBlock(section: HTMLElement, layout: Layout, operand: Operand, block: number): void {
  const rows = operand.cells[block] ?? [];
  const table = add(section, 'table', '', 'layout');
  const top = add(table, 'tr');
  add(top, 'th', operand.cells.length > 1 ? `block ${block}` : '');
  rows[0]?.forEach((_, column) => add(top, 'th', String(column)));
  rows.forEach((cells, row) => {
    const line = add(table, 'tr');
    add(line, 'th', String(row));
    cells.forEach(([lane, slot], column) => {
      const cell = add(line, 'td', String(lane));
      paint(cell, operand, registerOf(operand, slot));
      cell.dataset.lane = String(lane);
      const holders = operand.copies > 1 ? `lanes ${lane} and ${lane + layout.lanes / operand.copies}` : `lane ${lane}`;
      cell.onmouseenter = () => {
        byId('lane').textContent = `${operand.name}[${row}, ${column}] is in ${holders}, ${operand.registers[slot]}`;
        for (const other of byId('layouts').querySelectorAll('td')) {
          other.classList.toggle('held', other.dataset.lane === cell.dataset.lane);
        }
      };
    });
  });
}

export function drawLayout(layout: Layout | null | undefined): void {
  const parent = byId('layouts');
  parent.replaceChildren();
  for (const operand of layout?.operands ?? []) {
    const section = add(parent, 'section');
    const [rows, columns] = [operand.cells[0]?.length, operand.cells[0]?.[0]?.length];
    const name = operand.name === 'D' ? 'C and D' : operand.name;
    const title = add(section, 'h2', `${name}: ${rows}×${columns} ${operand.element}, by lane`);
    for (const register of new Set(operand.registers.map((_, slot) => registerOf(operand, slot)))) {
      paint(add(title, 'code', register), operand, register);
    }
    operand.cells.forEach((_, block) => drawBlock(section, layout as Layout, operand, block));
  }
}
