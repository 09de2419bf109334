// Draws the choices of block, wave and loop trip.
import type { Picker } from '../results';
import { add, byId, editor } from './dom';

const titleOf = ({ kind, line }: Picker) =>
  ({ block: 'Block', wave: 'Wave', trip: `Trip of line ${line + 1}` })[kind];

function drawPicker(parent: HTMLElement, picker: Picker): void {
  // Trips count from 1 and ids from 0, as in the messages about races.
  const first = picker.kind === 'trip' ? 1 : 0;
  const label = add(parent, 'label', titleOf(picker));
  const input = add(label, 'input');
  const last = Math.max(picker.count - 1, 0);
  Object.assign(input, { type: 'number', min: first, max: last + first, value: picker.chosen + first });
  add(label, 'span', first ? `of ${picker.count}` : `of 0–${last}`, 'faint');
  input.onchange = () => {
    const chosen = Math.min(Math.max(Math.round(input.valueAsNumber || 0) - first, 0), last);
    input.valueAsNumber = chosen + first;
    editor.postMessage({ ...picker, chosen });
  };
}

let drawn = '';

export function drawPickers(pickers: Picker[]): void {
  const parent = byId('pickers');
  const layout = JSON.stringify(pickers.map((each) => [titleOf(each), each.count]));
  // One that is in use keeps the focus, and what is typed in it.
  if (layout !== drawn || !(document.hasFocus() && parent.contains(document.activeElement))) {
    drawn = layout;
    parent.replaceChildren();
    pickers.forEach((picker) => drawPicker(parent, picker));
  }
}
