import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

/** Starts the `chromium` on PATH. It can look up no host, so the tests talk to this machine alone. */
export const launchBrowser = () =>
  chromium.launch({
    executablePath: execFileSync('which', ['chromium']).toString().trim(),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
