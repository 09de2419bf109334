// Edits in a real editor, which has no `vector-lsp` on its PATH and so installs its own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import {
  clickUntil, fromPalette, goTo, here, home, install, lens, open, openAlso, page, panel, screenshot, shown, start, useTheme,
  workspace,
} from './workbench.mjs';

const shims = join(home, 'bin');
const twice = (op) => `func.func @twice(%x: i32) -> i32 {\n  %y = ${op} : i32\n  return %y : i32\n}\n`;

before(async () => {
  cpSync(here('../../examples/matmul.mlir'), join(workspace, 'matmul.mlir'));
  cpSync(here('../../examples/saxpy.mlir'), join(workspace, 'saxpy.mlir'));
  cpSync(here('../../examples/kernels/mfma_matmul.mlir'), join(workspace, 'kernel.mlir'));
  cpSync(here('tile.mlir'), join(workspace, 'tile.mlir'));
  cpSync(here('lit.mlir'), join(workspace, 'lit.mlir'));
  for (const name of ['transpose.mlir', 'racy_matmul.mlir']) {
    cpSync(here(`../../examples/kernels/${name}`), join(workspace, name));
  }
  writeFileSync(join(workspace, 'before.mlir'), twice('arith.addi %x, %x'));
  writeFileSync(join(workspace, 'after.mlir'), twice('arith.muli %x, %x'));
  const dumps = [['Inliner', 'arith.addi %x, %x'], ['CSE', 'arith.addi %x, %x'], ['Folder', 'arith.muli %x, %x']];
  const log = dumps.map(([pass, op]) => `// -----// IR Dump After ${pass} //----- //\n${twice(op)}\n`);
  writeFileSync(join(workspace, 'passes.mlir'), log.join(''));
  // An old Python, which the first attempt to install the server meets.
  mkdirSync(shims);
  writeFileSync(join(shims, 'python3'), '#!/bin/sh\necho 3.8.10 >&2\nexit 1\n', { mode: 0o755 });
  const withoutServer = process.env.PATH.split(':').filter((folder) => !existsSync(join(folder, 'vector-lsp')));
  await start('matmul.mlir', [shims, ...withoutServer].join(':'));
});

async function hoverAt(line, column) {
  await goTo(line, column);
  await fromPalette('Show or Focus Hover');
  return page.locator('.monaco-hover:visible');
}

const tab = (name) => page.locator('.tab').filter({ hasText: name }).first();
const result = (pattern) => page.locator('.part.panel .view-line').filter({ hasText: pattern }).first();
const colourOf = (element, property = 'color') => element.evaluate((e, name) => getComputedStyle(e)[name], property);
const brightness = (colour) => colour.match(/\d+/g).slice(0, 3).reduce((sum, part) => sum + Number(part), 0) / 3;

async function pick(title, number) {
  await panel().getByLabel(title).fill(String(number));
  await panel().getByLabel(title).press('Enter');
}

test('it highlights before there is a server', async () => {
  const token = (text) => shown('vector.transpose').getByText(text, { exact: true }).first();
  const colours = await Promise.all(['%b', 'vector.transpose', 'to'].map((text) => colourOf(token(text))));
  assert.equal(new Set(colours).size, 3);
});

test('it highlights the commands and directives of a lit test, the passes of a log, and no other comment', async () => {
  const inExplorer = (name) => page.locator('.explorer-folders-view').getByText(name, { exact: true });
  await inExplorer('lit.mlir').dblclick();
  const colour = (line, token) => colourOf(shown(line).getByText(token, { exact: true }).first());
  const [keyword, variable] = [await colour('RUN:', 'RUN:'), await colour('RUN:', '%s')];
  const note = shown('NOTE:').locator('span span');
  const [pattern, comment] = [await colour('CHECK-SAME:', '{{.*}}'), await colourOf(note.first())];
  assert.equal(new Set([keyword, variable, pattern, comment]).size, 4);
  for (const piece of await note.all()) {
    assert.equal(await colourOf(piece), comment);
  }
  for (const directive of ['CHECK-LABEL:', 'CHECK-SAME:', 'GFX942-COUNT-2:', 'CHECK{LITERAL}:']) {
    assert.equal(await colour(directive, directive), keyword, directive);
  }
  assert.equal(await colour('CHECK-SAME:', 'ARG'), variable);
  await inExplorer('passes.mlir').dblclick();
  assert.equal(await colour('After Inliner', 'Inliner'), keyword);
  await inExplorer('matmul.mlir').dblclick();
});

/** The offer goes by itself after a while, and a click in the status bar brings it back. */
async function acceptInstall() {
  const button = page.getByRole('button', { name: 'Install', exact: true });
  await fromPalette('Notifications: Clear All Notifications');
  await button.waitFor({ state: 'hidden' });
  await clickUntil(page.locator('.statusbar-item').getByText('vector-lsp'), button);
  await button.click();
}

test('it says what is missing if it cannot install its server', async () => {
  await acceptInstall();
  await page.locator('.notifications-toasts').getByText('Python 3.11 or newer is needed (3.8.10)').waitFor();
  rmSync(join(shims, 'python3'));
});

test('it offers to install its own server, and then values appear', async () => {
  await acceptInstall();
  await shown('= [[14, 32], [32, 77]]').waitFor({ timeout: 240_000 });
  await fromPalette('View: Toggle Primary Side Bar Visibility');
});

test('a squiggle appears and clears', async () => {
  await goTo(13, 27);
  await page.keyboard.insertText('x');
  await page.locator('.squiggly-error').waitFor();
  await page.keyboard.press('Backspace');
  await page.locator('.squiggly-error').waitFor({ state: 'detached' });
});

test('inline values follow an edit', async () => {
  await goTo(11, 31);
  await page.keyboard.press('Delete');
  await page.keyboard.insertText('2');
  await shown('= [[17, 36], [36, 77]]').waitFor();
});

test('hover shows a type and a value', async () => {
  const hover = (await hoverAt(15, 18)).filter({ hasText: '%product' });
  await hover.getByText('77').waitFor();
  assert.match(await hover.innerText(), /vector<2x2xf32>[\s\S]*17\s+36[\s\S]*36\s+77/);
  await screenshot('hover');
  await page.keyboard.press('Escape');
});

test('the inspector draws a value, and tells where a lane comes from', async () => {
  await goTo(13, 4);
  await fromPalette('vector-lsp: Inspect Lanes');
  await panel().locator('td').nth(1).hover();
  assert.deepEqual(await panel().locator('td').allInnerTexts(), ['2', '4', '2', '5', '3', '6']);
  await panel().getByText('%b[0, 1] = 4, from %a[1, 0]').waitFor();
});

test('a region folds', async () => {
  await fromPalette('View: Focus First Editor Group');
  await goTo(10, 1);
  await page.keyboard.press('Control+Shift+BracketLeft');
  await shown('vector.print').waitFor({ state: 'detached' });
});

test('a lens runs its function, and its output covers no panel', async () => {
  await clickUntil(lens('Run'), result(/Printed:/));
  await result(/17,\s36/).waitFor();
  await page.locator('.tab.active').filter({ hasText: 'Lanes: matmul.mlir' }).waitFor();
  await fromPalette('View: Toggle Panel Visibility');
  await fromPalette('File: Save All Files');
});

test('a comment gives arguments, and the inspector marks masked lanes, in a dark theme', async () => {
  const isDark = await useTheme('dark');
  await open('saxpy.mlir');
  await shown('~ [0, 3, 6, 9]').waitFor();
  await goTo(3, 1);
  await page.keyboard.insertText('// vector-eval: --arg 2 --arg iota:14 --arg iota:14 --vscale 2\n');
  await shown('trip 1 of 2').waitFor();
  await goTo(15, 6);
  await fromPalette('vector-lsp: Inspect Lanes');
  await pick('Trip of line 12', 2);
  await shown('trip 2 of 2').waitFor();
  await panel().locator('td.masked').first().hover();
  await panel().getByText('%xs[6] = 0, masked off').waitFor();
  assert.equal(await panel().locator('td.masked').count(), 2);
  assert.equal(brightness(await colourOf(panel().locator('td').first())) > 150, isDark);
  await screenshot('inline');
});

test('an op completes to its syntax, and its signature shows', async () => {
  await fromPalette('View: Focus First Editor Group');
  await goTo(20, 1);
  await page.keyboard.press('Control+Shift+Enter');
  await page.keyboard.type('vector.transpo');
  await page.locator('.suggest-widget .monaco-list-row.focused').filter({ hasText: 'vector.transpose' }).waitFor();
  await page.keyboard.press('Enter');
  await shown('vector.transpose %source, [1, 0] : vector<').waitFor();
  await fromPalette('Trigger Parameter Hints');
  await page.locator('.parameter-hints-widget .parameter.active').filter({ hasText: '%source' }).waitFor();
  await page.keyboard.press('Escape');
  await fromPalette('File: Save All Files');
});

test('the preview is linked to the source both ways', async () => {
  await open('kernel.mlir');
  await clickUntil(lens('Show AMDGPU preview').first(), tab('AMDGPU'));
  await panel().getByText('@mfma_matmul', { exact: true }).waitFor();
  await goTo(24, 20);
  await panel().locator('section.current').getByText('v_mfma_f32_16x16x16_f16', { exact: true }).first().waitFor();
  await screenshot('preview');
  await panel().locator('section').filter({ hasText: 'global_store' }).first().click();
  await page.getByText('Ln 28, Col 7').waitFor();
});

test("hover shows an op's instructions, and that a value is divergent", async () => {
  await (await hoverAt(24, 20)).getByText('v_mfma_f32_16x16x16_f16').last().waitFor();
  await page.keyboard.press('Escape');
  await (await hoverAt(17, 9)).getByText('Divergent').waitFor();
  await page.keyboard.press('Escape');
});

test('the preview follows its target, its wave switch and edits', async () => {
  await useTheme('light');
  await open('tile.mlir');
  await goTo(10, 18);
  await fromPalette('vector-lsp: Show AMDGPU Preview');
  await panel().getByText('per-thread model').waitFor();
  await panel().getByLabel('Whole wave').check();
  await panel().getByText('v_mfma_f32_16x16x16_f16', { exact: true }).waitFor();
  await panel().getByLabel('Target').selectOption('gfx1201');
  await panel().getByText('v_wmma_f32_16x16x16_f16', { exact: true }).waitFor();
  await panel().getByLabel('Target').selectOption('gfx942');
  await fromPalette('View: Focus First Editor Group');
  await goTo(8, 13);
  await page.keyboard.insertText('!');
  await panel().locator('.remark.error').getByText('Line 8').waitFor();
  await page.keyboard.press('Backspace');
  await panel().getByText('v_mfma_f32_16x16x16_f16', { exact: true }).waitFor();
});

test("the inspector draws a matrix instruction's layouts", async () => {
  await open('kernel.mlir');
  await goTo(24, 20);
  await fromPalette('vector-lsp: Inspect Lanes');
  // AMD's layout: lane 16 * (k / 4) + i holds A[i][k], two halves to a register.
  await panel().locator('.layout').first().locator('td').nth(3 * 16 + 6).hover();
  await panel().getByText('A[3, 6] is in lane 19, v1.[15:0]').waitFor();
  await screenshot('layouts');
});

test('a kernel has values across its threads, for a block, a wave and a trip', async () => {
  await open('transpose.mlir');
  await goTo(22, 10);
  await shown('= t0: 0, t1: 1').waitFor();
  await fromPalette('vector-lsp: Inspect Lanes');
  await pick('Block', 4);
  await panel().getByText('in block (1, 1, 0)').waitFor();
  await pick('Wave', 1);
  await pick('Trip of line 19', 3);
  // Thread 64 is in row 2 of its block, so it reads row 32 + 16 + 2 and column 32.
  await panel().getByText('5032', { exact: true }).hover();
  await panel().getByText('Thread (0, 2, 0): %element = 5032').waitFor();
  await shown('t64: 5032').waitFor();
  await screenshot('threads');
});

test('a race gets a squiggle that leads to the other access, and a buffer shows its writers', async () => {
  await useTheme('dark');
  await open('racy_matmul.mlir');
  await goTo(27, 27);
  await page.locator('.squiggly-warning').waitFor();
  await fromPalette('vector-lsp: Inspect Lanes');
  await panel().locator('td').nth(5 * 16 + 3).hover();
  await panel().getByText('%right[5, 3] = 3, last written on line 22 by thread 83 (wave 1)').waitFor();
  await screenshot('race');
  await fromPalette('View: Focus First Editor Group');
  const hover = await hoverAt(22, 9);
  await hover.getByText('data race').first().waitFor();
  await hover.getByText('racy_matmul.mlir(27, 14)').waitFor();
  await page.keyboard.press('Escape');
});

const conflict = () => panel().locator('.remark').filter({ hasText: 'bank conflict, 32-way' }).first();

test('the preview keeps its function while an alias is edited', async () => {
  await open('transpose.mlir');
  await goTo(22, 10);
  await fromPalette('vector-lsp: Show AMDGPU Preview');
  await tab('AMDGPU: transpose.mlir').waitFor();
  await panel().getByText('@transpose', { exact: true }).waitFor();
  assert.equal(await conflict().count(), 0);
  await goTo(3, 20);
  await page.keyboard.press('Delete');
  await page.keyboard.insertText('2');
  await conflict().waitFor();
  await page.locator('.squiggly-info').waitFor();
  await panel().getByText('lanes in each bank').click();
  await panel().locator('.clash').first().waitFor();
  await screenshot('advice');
  await tab(/^transpose.mlir/).click();
  await fromPalette('File: Save All Files');
  await page.locator('.tab.dirty').waitFor({ state: 'detached' });
});

test('a panel is empty beside an empty buffer, and after its file is closed', async () => {
  const empty = () => panel().getByText('No MLIR file is in view.').waitFor();
  await page.keyboard.press('Control+Alt+n');
  await empty();
  await tab('Untitled-1').click({ button: 'middle' });
  await conflict().waitFor();
  await page.keyboard.press('Control+Alt+n');
  await tab('Untitled-1').waitFor();
  await tab(/^transpose.mlir/).click({ button: 'middle' });
  await tab(/transpose.mlir/).waitFor({ state: 'detached' });
  await empty();
});

test('the preview shows a file that has changed on disk since it was closed', async () => {
  const path = join(workspace, 'transpose.mlir');
  writeFileSync(path, readFileSync(path, 'utf8').replaceAll('@transpose', '@flipped'));
  await openAlso('transpose.mlir');
  await goTo(22, 10);
  await panel().getByText('@flipped', { exact: true }).waitFor();
});

test('the preview comes back by itself once a killed server has restarted', async () => {
  const processes = execFileSync('ps', ['-eo', 'pid,args', '-ww']).toString().split('\n');
  const own = processes.filter((line) => line.includes(home) && line.endsWith('vector-lsp --stdio'));
  assert.equal(own.length, 1);
  const title = await panel().getByText('@flipped', { exact: true }).elementHandle();
  process.kill(parseInt(own[0]), 'SIGKILL');
  await title.waitForElementState('hidden');
  await panel().getByText('@flipped', { exact: true }).waitFor();
});

test('a panel survives a reload of the window', async () => {
  await page.reload();
  await tab('AMDGPU: transpose.mlir').waitFor();
  await panel().getByText('@flipped', { exact: true }).waitFor();
});

test('the inspector draws the banks of the access under the cursor', async () => {
  await useTheme('light');
  await open('transpose.mlir');
  await goTo(30, 10);
  await fromPalette('vector-lsp: Inspect Lanes');
  // Lanes 0 to 31 read one column of a tile that is as wide as the banks, and the rest the next column.
  await panel().locator('.clash').first().waitFor();
  assert.deepEqual(await panel().locator('.clash').allInnerTexts(), ['0–31', '32–63']);
  await screenshot('banks');
  await goTo(23, 10);
  await panel().getByText('no LDS bank conflicts').waitFor();
  await goTo(21, 10);
  await panel().getByText('%in_row : index').waitFor();
  assert.equal(await panel().locator('.remark').count(), 0);
});

test("a log's lenses find the pass that changes the result, and show what it did", async () => {
  await open('passes.mlir');
  await clickUntil(lens('Find the first pass').first(), result(/@twice\sdiffers\safter\sFolder/));
  await page.getByText('Ln 13, Col 1').waitFor();
  await page.locator('.notifications-toasts').getByText('Comparing the passes').first().waitFor({ state: 'hidden' });
  await screenshot('log');
  await fromPalette('View: Toggle Panel Visibility');
  await clickUntil(lens('Show changes').nth(1), tab('changes-13.diff'));
  await page.locator('.view-line').filter({ hasText: /^-.*arith.addi/ }).waitFor();
});

test('a command compares two open files', async () => {
  await open('after.mlir');
  await page.keyboard.press('Control+k');
  await page.keyboard.press('Enter');
  await openAlso('before.mlir');
  await fromPalette('vector-lsp: Compare Results with Open File');
  await page.locator('.quick-input-list .monaco-list-row.focused').filter({ hasText: 'after.mlir' }).click();
  await result(/@twice\sdiffers\son\sinput/).waitFor();
  await fromPalette('View: Toggle Panel Visibility');
});

test('it works beside another extension that owns the language and the mlir settings', async () => {
  const mock = join(home, 'neighbour.vsix');
  const flags = ['--no-dependencies', '--allow-missing-repository', '--skip-license', '-o', mock];
  execFileSync(here('../node_modules/.bin/vsce'), ['package', ...flags], { cwd: here('neighbour'), stdio: 'pipe' });
  install(mock);
  await page.reload();
  await page.locator('.view-line').first().waitFor();
  await open('matmul.mlir');
  await fromPalette('Unfold All');
  await shown('= [[17, 36], [36, 77]]').waitFor();
  await page.locator('.squiggly-info').waitFor();
  const hover = await hoverAt(15, 18);
  await hover.getByText('the neighbour runs mlir-lsp-server').waitFor();
  await hover.getByText('Defined on line 14').waitFor();
});
