// Debugs in code-server and Chromium, with the packaged extension and the commands of the checkout's .venv.
// SCREENSHOTS names a folder for pictures.
import { execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'vector-dap-'));
const workspace = join(home, 'kernels');
const folders = ['--user-data-dir', join(home, 'data'), '--extensions-dir', join(home, 'extensions')];
const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CONFIG_HOME: home, XDG_DATA_HOME: home };
// With VSCODE_CLI set, the editor keeps this PATH rather than ask a login shell.
Object.assign(env, { PATH: `${env.PATH}:${here('../../.venv/bin')}`, VSCODE_CLI: '1' });
let editor, browser, page;

const screenshot = (name) => process.env.SCREENSHOTS && page?.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
const row = (view, text) => page.locator(`${view} .monaco-list-row`).filter({ hasText: text }).first();
const debugLens = () => page.locator('.codelens-decoration a').filter({ hasText: 'Debug' }).first();

async function quickly(key, text, offered) {
  await page.keyboard.press(key);
  await page.locator('.quick-input-box input').fill(text);
  await row('.quick-input-list', offered).waitFor();
  await page.keyboard.press('Enter');
}

before(async () => {
  cpSync(here('../../examples/running_max.mlir'), join(workspace, 'running_max.mlir'));
  cpSync(here('../../examples/kernels/racy_matmul.mlir'), join(workspace, 'racy.mlir'));
  mkdirSync(join(home, 'data/User'), { recursive: true });
  const settings = {
    'telemetry.telemetryLevel': 'off',
    'workbench.startupEditor': 'none',
    'chat.disableAIFeatures': true,
    'editor.minimap.enabled': false,
    'editor.inlayHints.enabled': 'off',
    'debug.openDebug': 'openOnSessionStart',
    'debug.internalConsoleOptions': 'neverOpen',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
  };
  writeFileSync(join(home, 'data/User/settings.json'), JSON.stringify(settings));
  execFileSync('code-server', [...folders, '--install-extension', here('../vector-lsp.vsix')], { env });
  const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-workspace-trust', '--disable-telemetry'];
  editor = spawn('code-server', [...folders, ...flags, '--disable-update-check'], { env, detached: true });
  editor.stderr.resume();
  const address = await new Promise((resolve, reject) => {
    editor.on('exit', () => reject(new Error('code-server ended')));
    editor.stdout.on('data', (text) => /http:\/\/127\.0\.0\.1:\d+/.exec(text)?.forEach(resolve));
  });
  browser = await chromium.launch({ executablePath: execFileSync('which', ['chromium']).toString().trim() });
  page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
  page.setDefaultTimeout(120_000);
  await page.goto(`${address}/?folder=${workspace}`);
  await page.locator('.explorer-folders-view').getByText('running_max.mlir').dblclick();
});

afterEach((done) => done.passed || screenshot(`failed ${done.name}`));

after(async () => {
  await browser?.close();
  if (editor) process.kill(-editor.pid, 'SIGKILL');
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

test('a condition stops a loop, a vector is read, and the run steps back', async () => {
  await debugLens().waitFor();
  await quickly('Control+g', ':11:42', /line 11/);
  await quickly('F1', '>Debug: Add Conditional Breakpoint', 'Add Conditional Breakpoint');
  await page.locator('.breakpoint-widget .monaco-editor.focused').waitFor();
  await page.keyboard.insertText('%v >= 0');
  await page.keyboard.press('Enter');
  await page.locator('.codicon-debug-breakpoint-conditional').first().waitFor();
  // The editor draws its lenses anew now and then, and loses a click that comes meanwhile.
  const toolbar = page.locator('.debug-toolbar');
  for (let tries = 0; tries < 4 && !(await toolbar.isVisible()); tries++) {
    await debugLens().click();
    await toolbar.waitFor({ timeout: 20_000 }).catch(() => {});
  }
  await row('.debug-call-stack', 'trip 1000').waitFor();
  await page.locator('.view-line').filter({ hasText: /%v\s=\s\[-3997,\s-3998,\s0,\s0\]/ }).waitFor();
  await screenshot('debugging');
  await quickly('Control+g', ':11:38', /line 11/);
  await quickly('F1', '>vector-lsp: Inspect Lanes', 'Inspect Lanes');
  await page.frameLocator('iframe.webview.ready').frameLocator('#active-frame').getByText("At the debugger's stop").waitFor();
  await page.locator('.debug-toolbar .codicon-debug-step-back').click();
  await row('.debug-call-stack', '10:5').waitFor();
  await page.locator('.debug-toolbar .codicon-debug-stop').click();
  await page.locator('.debug-toolbar').waitFor({ state: 'hidden' });
});

test('F5 without a launch.json stops at a race in a kernel', async () => {
  await quickly('F1', '>View: Close All Editors', 'Close All Editors');
  await quickly('Control+p', 'racy.mlir', 'racy.mlir');
  await page.locator('.tab.active').filter({ hasText: 'racy.mlir' }).waitFor();
  await page.keyboard.press('F5');
  await page.locator('.exception-widget').getByText(/overwrites %right\[0, 0\]/).waitFor();
  await row('.debug-call-stack', 'wave 0 of block (0, 0, 0)').waitFor();
});
