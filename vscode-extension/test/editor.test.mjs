// Installs the packaged extension in code-server, and uses it in Chromium as a person would.
// Needs `code-server` and `chromium` on PATH, but no `vector-lsp`. SCREENSHOTS names a folder for pictures.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'vector-lsp-'));
const workspace = join(home, 'kernels');
const folders = ['--user-data-dir', join(home, 'data'), '--extensions-dir', join(home, 'extensions')];
const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CONFIG_HOME: home, XDG_DATA_HOME: home };
let editor, browser, page;

function startEditor() {
  const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-workspace-trust', '--disable-telemetry'];
  editor = spawn('code-server', [...folders, ...flags, '--disable-update-check'], { env, detached: true });
  editor.stderr.resume();
  return new Promise((resolve, reject) => {
    editor.on('exit', () => reject(new Error('code-server ended')));
    editor.stdout.on('data', (text) => {
      const address = /http:\/\/127\.0\.0\.1:\d+/.exec(text);
      if (address) resolve(address[0]);
    });
  });
}

before(async () => {
  cpSync(here('../../examples/matmul.mlir'), join(workspace, 'matmul.mlir'));
  mkdirSync(join(home, 'data/User'), { recursive: true });
  const settings = {
    'workbench.startupEditor': 'none',
    'chat.disableAIFeatures': true,
    'editor.minimap.enabled': false,
    'editor.hover.above': false,
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
  };
  writeFileSync(join(home, 'data/User/settings.json'), JSON.stringify(settings));
  execFileSync('code-server', [...folders, '--install-extension', here('../vector-lsp.vsix')], { env });
  const address = await startEditor();
  browser = await chromium.launch({ executablePath: execFileSync('which', ['chromium']).toString().trim() });
  page = await browser.newPage({ viewport: { width: 1300, height: 530 } });
  page.setDefaultTimeout(60_000);
  await page.goto(`${address}/?folder=${workspace}`);
  await page.locator('.explorer-folders-view').getByText('matmul.mlir').dblclick();
});

after(async () => {
  await browser?.close();
  if (editor) process.kill(-editor.pid, 'SIGKILL');
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

// The editor draws spaces as non-breaking ones.
const shown = (text) => {
  const pattern = new RegExp(text.replace(/[[\]]/g, '\\$&').replaceAll(' ', '\\s'));
  return page.locator('.view-line').filter({ hasText: pattern }).first();
};

async function fromPalette(command) {
  await page.keyboard.press('F1');
  await page.locator('.quick-input-box input').fill(`>${command}`);
  await page.locator('.quick-input-list .monaco-list-row.focused').filter({ hasText: command }).waitFor();
  await page.keyboard.press('Enter');
}

async function goTo(line, column) {
  await page.keyboard.press('Control+g');
  await page.locator('.quick-input-box input').fill(`:${line}:${column}`);
  await page.locator('.quick-input-list').getByText(new RegExp(`line ${line}`)).waitFor();
  await page.keyboard.press('Enter');
  await page.getByText(`Ln ${line}, Col ${column}`).waitFor();
}

async function screenshot(name) {
  if (process.env.SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), animations: 'disabled' });
  }
}

test('it offers to install its own server, and then values appear', async () => {
  await page.getByRole('button', { name: 'Install', exact: true }).click();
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
  await goTo(15, 18);
  await fromPalette('Show or Focus Hover');
  const hover = page.locator('.monaco-hover:visible').filter({ hasText: '%product' });
  await hover.getByText('77').waitFor();
  assert.match(await hover.innerText(), /vector<2x2xf32>[\s\S]*17\s+36[\s\S]*36\s+77/);
  await screenshot('hover');
  await page.keyboard.press('Escape');
});

test('the inspector draws a value, and tells where a lane comes from', async () => {
  await goTo(13, 4);
  await fromPalette('vector-lsp: Inspect Lanes');
  const panel = page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
  await panel.locator('td').nth(1).hover();
  assert.deepEqual(await panel.locator('td').allInnerTexts(), ['2', '4', '2', '5', '3', '6']);
  await panel.getByText('%b[0, 1] = 4, from %a[1, 0]').waitFor();
  await screenshot('inspector');
});

test('a region folds', async () => {
  await shown('vector.print').click();
  await goTo(10, 1);
  await page.keyboard.press('Control+Shift+BracketLeft');
  await shown('vector.print').waitFor({ state: 'detached' });
});
