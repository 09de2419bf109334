// Debugs in a real editor, which finds the commands of the checkout's .venv on its PATH.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import {
  clickUntil, fromPalette, goTo, here, lens, open, page, panel, screenshot, shown, start, workspace,
} from './workbench.mjs';

const row = (view, text) => page.locator(`${view} .monaco-list-row`).filter({ hasText: text }).first();

before(async () => {
  cpSync(here('../../examples/running_max.mlir'), join(workspace, 'running_max.mlir'));
  cpSync(here('../../examples/kernels/racy_matmul.mlir'), join(workspace, 'racy.mlir'));
  await start('running_max.mlir', `${process.env.PATH}:${here('../../.venv/bin')}`, {
    'editor.inlayHints.enabled': 'off',
    'debug.openDebug': 'openOnSessionStart',
    'debug.internalConsoleOptions': 'neverOpen',
  });
});

test('a condition stops a loop, a vector is read, and the run steps back', async () => {
  await lens('Debug').first().waitFor();
  await goTo(11, 42);
  await fromPalette('Debug: Add Conditional Breakpoint');
  await page.locator('.breakpoint-widget .monaco-editor.focused').waitFor();
  await page.keyboard.insertText('%v >= 0');
  await page.keyboard.press('Enter');
  await page.locator('.codicon-debug-breakpoint-conditional').first().waitFor();
  await clickUntil(lens('Debug').first(), page.locator('.debug-toolbar'));
  await row('.debug-call-stack', 'trip 1000').waitFor();
  await shown('%v = [-3997, -3998, 0, 0]').waitFor();
  // The variables take the room of the other sections, and the call stack then opens at its first height.
  for (const section of ['Call Stack', 'Breakpoints', 'Watch', 'Call Stack']) {
    await page.getByRole('button', { name: `${section} Section` }).click({ position: { x: 10, y: 10 } });
  }
  await row('.debug-variables', /%i.*3996/).waitFor();
  await screenshot('debugging');
  await goTo(11, 38);
  await fromPalette('vector-lsp: Inspect Lanes');
  await panel().getByText("At the debugger's stop").waitFor();
  await page.locator('.debug-toolbar .codicon-debug-step-back').click();
  await row('.debug-call-stack', '10:5').waitFor();
  await page.locator('.debug-toolbar .codicon-debug-stop').click();
  await page.locator('.debug-toolbar').waitFor({ state: 'hidden' });
});

test('F5 without a launch.json stops at a race in a kernel', async () => {
  await open('racy.mlir');
  await page.keyboard.press('F5');
  await page.locator('.exception-widget').getByText(/overwrites %right\[0, 0\]/).waitFor();
  await row('.debug-call-stack', 'wave 0 of block (0, 0, 0)').waitFor();
});
