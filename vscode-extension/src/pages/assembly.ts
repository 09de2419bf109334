// Runs inside the preview's page.
import type { Assembly, CompiledFunction, FromPreview, Remark, ToPreview } from '../results';
import { drawAccess } from './accesses';
import { add, byId, editor } from './dom';

// The header and the figures cover this much.
const MARGIN = 100;
const code = byId('code');
const target = byId<HTMLSelectElement>('target');
const wave = byId<HTMLInputElement>('wave');
const tell = (message: FromPreview) => editor.postMessage(message);

function link(element: HTMLElement, line: number | null): void {
  if (line === null) {
    return;
  }
  element.dataset.line = String(line);
  element.tabIndex = 0;
  element.onmouseenter = () => tell({ kind: 'point', line });
  element.onmouseleave = () => tell({ kind: 'point', line: null });
  // A drag selects text to copy.
  element.onclick = () => getSelection()?.isCollapsed && tell({ kind: 'go', line });
  element.onkeydown = (event) => void (event.key === 'Enter' && tell({ kind: 'go', line }));
}

function drawRemarks(remarks: Remark[]): void {
  for (const { severity, line, message, also, picture } of remarks) {
    const others = also?.length ? ` and ${also.length} more` : '';
    link(add(code, 'p', `Line ${line}${others}: ${message}`, `remark ${severity}`), line);
    if (picture) {
      drawAccess(code, picture, line);
    }
  }
}

function warningsOn(line: number | null, remarks: Remark[]): string {
  const isHere = (remark: Remark) => remark.line === line || remark.also?.some(([other]) => other === line);
  const found = remarks.filter((remark) => remark.severity === 'warning' && isHere(remark));
  return found.map(({ message }) => message).join('\n');
}

function drawFunction(compiled: CompiledFunction, sources: Record<number, string>): void {
  const title = add(code, 'h2');
  add(title, 'code', `@${compiled.name}`);
  add(title, 'span', compiled.kernel ? 'kernel' : 'device function', 'faint');
  const figures = add(code, 'dl');
  for (const [name, value] of [['instructions', String(compiled.instructions.length)], ...compiled.summary]) {
    const figure = add(figures, 'div');
    add(figure, 'dt', name, 'faint');
    add(figure, 'dd', value);
  }
  compiled.overview?.sentences.forEach((sentence) => add(code, 'p', sentence, 'faint'));
  drawRemarks(compiled.advice);
  let group: HTMLElement | undefined;
  let shown: number | null | undefined;
  for (const { text, encoding, explanation, line, label } of compiled.instructions) {
    if (label) {
      add(code, 'div', `${label}:`, 'label');
    }
    if (!group || label || line !== shown) {
      group = add(code, 'section');
      link(group, (shown = line));
      group.title = warningsOn(line, compiled.advice);
      group.classList.toggle('advised', group.title !== '');
      const source = add(group, 'div', '', 'source faint');
      add(source, 'span', String(line ?? ''), 'number');
      add(source, 'span', line === null ? 'for no one op' : sources[line]);
    }
    const row = add(group, 'div', '', 'instruction');
    const [mnemonic = ''] = text.split(' ', 1);
    const written = add(row, 'span', '', 'written');
    add(written, 'span', mnemonic, 'mnemonic');
    written.append(text.slice(mnemonic.length));
    add(row, 'span', (row.title = `${encoding}: ${explanation}`), 'explanation faint');
  }
}

function draw(assembly: Assembly, sources: Record<number, string>): void {
  add(code, 'p', assembly.description, 'model faint');
  drawRemarks([...assembly.errors, ...assembly.notes]);
  assembly.functions.forEach((compiled) => drawFunction(compiled, sources));
}

function markCursor(line: number): void {
  const groups = [...code.querySelectorAll('section')];
  const current = groups.filter((group) => group.classList.toggle('current', group.dataset.line === String(line)));
  const isInView = (group: HTMLElement) => {
    const { top, bottom } = group.getBoundingClientRect();
    return bottom > MARGIN && top < innerHeight - MARGIN;
  };
  if (!current.some(isInView)) {
    current[0]?.scrollIntoView({ block: 'start' });
  }
}

function receive(message: ToPreview): void {
  if (message.kind === 'choice') {
    target.replaceChildren(...message.targets.map((name) => new Option(name, name, false, name === message.target)));
    wave.checked = message.wave;
  } else if (message.kind === 'cursor') {
    markCursor(message.line);
  } else {
    document.body.classList.toggle('busy', message.kind === 'busy');
    byId('busy').textContent = message.kind === 'busy' ? 'Compiling…' : '';
    if (message.kind !== 'busy') {
      code.replaceChildren();
      if (message.kind === 'code') {
        draw(message.assembly, message.sources);
      } else {
        add(code, 'p', message.text, 'faint');
      }
    }
  }
}

target.onchange = wave.onchange = () => tell({ kind: 'choose', target: target.value, wave: wave.checked });
byId('explain').onchange = () => code.classList.toggle('brief');
window.addEventListener('message', (event: MessageEvent<ToPreview>) => receive(event.data));
editor.postMessage('ready');
