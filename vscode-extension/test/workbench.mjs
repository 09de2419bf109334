// Installs the packaged extension in code-server, and uses it in Chromium as a person would. Both must be on PATH.
// SCREENSHOTS names a folder for pictures, and OTHER_THEME swaps light and dark.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, afterEach } from 'node:test';
import { fileURLToPath } from 'node:url';
import { launchBrowser } from './browser.mjs';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const home = mkdtempSync(join(tmpdir(), 'vector-lsp-'));
export const workspace = join(home, 'kernels');
export let page;

const PATIENCE_MS = 120_000;
const PATIENCE_AFTER_A_FAILURE_MS = 10_000;
const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoCheckUpdates': false,
  'chat.disableAIFeatures': true,
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'window.autoDetectColorScheme': true,
  'breadcrumbs.enabled': false,
  'editor.minimap.enabled': false,
  'editor.hover.above': false,
  'editor.stickyScroll.enabled': false,
  'editor.fontSize': 13,
};
const OPTIONS = [
  ...['--user-data-dir', join(home, 'data'), '--extensions-dir', join(home, 'extensions')],
  ...['--disable-telemetry', '--disable-update-check'],
];
// With VSCODE_CLI set, the editor keeps its PATH rather than ask a login shell.
const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, VSCODE_CLI: '1' };
let editor, browser;

export const install = (vsix) => execFileSync('code-server', [...OPTIONS, '--install-extension', vsix], { env });

function serve(programs) {
  const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-workspace-trust'];
  editor = spawn('code-server', [...OPTIONS, ...flags], { env: { ...env, PATH: programs }, detached: true });
  editor.stderr.resume();
  return new Promise((resolve, reject) => {
    editor.on('exit', () => reject(new Error('code-server ended')));
    editor.stdout.on('data', (text) => /http:\/\/127\.0\.0\.1:\d+/.exec(text)?.forEach(resolve));
  });
}

/** Opens a file of the workspace in an editor whose PATH is `programs`. */
export async function start(file, programs, settings = {}) {
  mkdirSync(join(home, 'data/User'), { recursive: true });
  writeFileSync(join(home, 'data/User/settings.json'), JSON.stringify({ ...SETTINGS, ...settings }));
  install(here('../vector-lsp.vsix'));
  const address = await serve(programs);
  browser = await launchBrowser();
  page = await browser.newPage({ viewport: { width: 1280, height: 640 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await useTheme('light');
  await page.goto(`${address}/?folder=${workspace}`);
  await page.locator('.explorer-folders-view').getByText(file, { exact: true }).dblclick();
}

/** Tells whether the editor is dark from now on. */
export async function useTheme(name) {
  const isDark = (name === 'dark') !== Boolean(process.env.OTHER_THEME);
  await page.emulateMedia({ colorScheme: isDark ? 'dark' : 'light' });
  return isDark;
}

export async function screenshot(name) {
  if (process.env.SCREENSHOTS) {
    await page?.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), animations: 'disabled' });
  }
}

afterEach(async (done) => {
  if (!done.passed) {
    // Each test goes on from the last, so the rest may well fail too.
    page?.setDefaultTimeout(PATIENCE_AFTER_A_FAILURE_MS);
    await screenshot(`failed ${done.name}`);
  }
});

after(async () => {
  await browser?.close();
  if (editor) process.kill(-editor.pid, 'SIGKILL');
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

// The editor draws spaces as non-breaking ones.
export function shown(text) {
  const pattern = new RegExp(text.replace(/[[\](){}]/g, '\\$&').replaceAll(' ', '\\s'));
  return page.locator('.view-line').filter({ hasText: pattern }).first();
}

export const panel = () => page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
export const lens = (title) => page.locator('.codelens-decoration').getByText(title);

/** The box closes whenever the focus moves, as it may a moment after a click in a panel. */
async function ask(key, text, answer) {
  for (let triesLeft = 5; ; triesLeft--) {
    try {
      await page.keyboard.press(key);
      await page.locator('.quick-input-box input').fill(text, { timeout: 5000 });
      await answer.waitFor({ timeout: 10_000 });
      return await page.keyboard.press('Enter');
    } catch (error) {
      if (!triesLeft) throw error;
      await page.keyboard.press('Escape');
    }
  }
}

const chosen = () => page.locator('.quick-input-list .monaco-list-row.focused');

export const fromPalette = (command) => ask('F1', `>${command}`, chosen().filter({ hasText: command }));

export async function goTo(line, column) {
  await ask('Control+g', `:${line}:${column}`, page.locator('.quick-input-list').getByText(new RegExp(`line ${line}`)));
  await page.getByText(`Ln ${line}, Col ${column}`).waitFor();
}

export async function openAlso(name) {
  await ask('Control+p', name, chosen().getByText(name, { exact: true }));
  await page.locator('.tab.active').filter({ hasText: name }).first().waitFor();
  await page.locator('.codelens-decoration').first().waitFor({ state: 'attached' });
}

export async function open(name) {
  await fromPalette('View: Close All Editors');
  await page.locator('.tab').first().waitFor({ state: 'detached' });
  await openAlso(name);
}

/** The editor draws its lenses anew now and then, and loses a click that comes meanwhile. */
export async function clickUntil(target, outcome) {
  for (let tries = 0; tries < 8 && !(await outcome.isVisible()); tries++) {
    await target.click();
    await outcome.waitFor({ timeout: 10_000 }).catch(() => {});
  }
  await outcome.waitFor();
}
