// Gives the built pages markup in every string that may come from a user's file. Needs `chromium` on PATH.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { launchBrowser } from './browser.mjs';

const MARKUP = '<img/src=x><a/href="command:quit">go</a>[go](command:quit)';
const browser = await launchBrowser();
after(() => browser.close());

/** How often the page shows the markup as text, and how many elements it has made of it. */
async function drawn(name, data, selector = 'img, a') {
  const page = await browser.newPage();
  await page.evaluate(() => {
    const { document } = globalThis;
    const make = (id) => Object.assign(document.createElement(id === 'grid' ? 'table' : 'div'), { id });
    document.getElementById = (id) => document.querySelector(`#${id}`) ?? document.body.appendChild(make(id));
    globalThis.acquireVsCodeApi = () => ({ postMessage() {} });
  });
  await page.addScriptTag({ path: fileURLToPath(new URL(`../out/pages/${name}.js`, import.meta.url)) });
  await page.evaluate((data) => globalThis.dispatchEvent(new globalThis.MessageEvent('message', { data })), data);
  const text = await page.locator('body').textContent();
  return [text.split(MARKUP).length - 1, await page.locator(selector).count()];
}

test("the inspector shows a user's text as text", async () => {
  const lanes = { name: MARKUP, type: MARKUP, shape: [1], values: null, sources: [MARKUP], note: MARKUP, pickers: [] };
  assert.deepEqual(await drawn('lanes', { kind: 'lanes', lanes }), [4, 0]);
  const access = { target: 'gfx942', line: 1, advice: [{ severity: 'info', message: MARKUP, line: 1 }] };
  assert.deepEqual(await drawn('lanes', { kind: 'access', access }), [1, 0]);
});

test("the preview shows a user's text as text", async () => {
  const remarks = [{ severity: 'error', message: MARKUP, line: 1 }];
  const instructions = [{ text: `s_call ${MARKUP}`, encoding: 'SOP1', explanation: MARKUP, line: 1, label: MARKUP }];
  const functions = [{ name: MARKUP, instructions, summary: [], advice: remarks }];
  const assembly = { description: '', functions, errors: remarks, notes: remarks };
  assert.deepEqual(await drawn('assembly', { kind: 'code', assembly, sources: { 1: MARKUP } }), [8, 0]);
});

test('the preview marks the instructions of a conflict, and the bank in which lanes clash', async () => {
  // Lanes 0 and 1 want two words of bank 0; lanes 2 and 3 share one of bank 1.
  const hits = [0, 128, 4, 4].map((address, lane) => ({ lane, address, group: 0, slots: [(address / 4) % 32] }));
  const advice = [{ severity: 'warning', message: 'slow', line: 1, also: [[3, 1]], picture: { unit: 'bank', slots: 32, hits } }];
  const instructions = [1, 2, 3].map((line) => ({ text: 'ds_read_b32', encoding: 'DS', explanation: '', line }));
  const assembly = { description: '', functions: [{ name: 'k', instructions, summary: [], advice }], errors: [], notes: [] };
  const count = async (selector) => (await drawn('assembly', { kind: 'code', assembly, sources: {} }, selector))[1];
  assert.deepEqual([await count('.clash:text-is("0 1")'), await count('.clash'), await count('.advised')], [1, 1, 2]);
});
